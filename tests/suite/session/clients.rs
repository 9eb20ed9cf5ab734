//! `clause ps`, `shell` and `stop`.

use crate::harness::{on_both_engines, wait_until};

on_both_engines! {
    fn a_session_is_listed_joined_and_stopped(sandbox) {
        sandbox.run(&["shell"]).ends(1, "no session runs in");
        let child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", "echo here >/tmp/only; touch up; sleep 600"]);
        wait_until("it is up", || sandbox.has("up"));
        let listed = sandbox.run(&["ps", "--json"]).json();
        assert_eq!((&listed[0]["profile"], &listed[0]["workspace"]), (&"default".into(), &"[ROOT]/project".into()));
        let joined = sandbox.run(&["shell", "--", "sh", "-c", "cat /tmp/only; curl -s http://x.example; exit 5"]);
        assert!(joined.code == 5 && joined.stdout.starts_with("here\n") && joined.stdout.contains("net allow"), "{joined}");
        sandbox.terminal(&["shell"]).wait_for("claude@");
        sandbox.run(&["stop"]).success();
        sandbox.finish(child).ends(143, "clause undo");
        sandbox.wait_for_no_containers();
    }
}
