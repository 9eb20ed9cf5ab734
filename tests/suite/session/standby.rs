//! An unused container waits for the next launch.

use crate::harness::{Sandbox, on_both_engines, wait_until};

fn ticket(sandbox: &Sandbox) -> serde_json::Value {
    let mut ticket = String::new();
    wait_until("a container is on standby", || {
        ticket = sandbox.sh("cat ~/.clause/run/standby/*.json 2>/dev/null || true");
        !ticket.is_empty()
    });
    serde_json::from_str(&ticket).unwrap()
}

/// The waiting container's id, as its own host name gives it.
fn waiting(sandbox: &Sandbox) -> String {
    let ticket = ticket(sandbox);
    sandbox.engine(&[
        "inspect",
        "--format",
        "{{.Config.Hostname}}",
        ticket["name"].as_str().unwrap(),
    ])
}

on_both_engines! {
    fn it_is_fresh_claimed_once_dropped_on_a_change_and_ends_by_itself(sandbox) {
        let launch = ["-t", "--", "-c", "test ! -e /tmp/used && touch /tmp/used && curl -s http://x.example >&2 && echo $HOSTNAME"];
        sandbox.configure("standby = '10m'\nnetwork.mode = 'allowlist'");
        sandbox.run(&launch).ends(0, "net allow");
        let first = waiting(&sandbox);
        let claimed = sandbox.run(&launch);
        claimed.ends(0, "net allow");
        assert_eq!(claimed.success(), first);

        // The same path is now another folder.
        let outdated = waiting(&sandbox);
        sandbox.sh("mv ../project ../old; mkdir ../project");
        assert_ne!(sandbox.run(&launch).success(), outdated);

        let contested = waiting(&sandbox);
        let held = ["-t", "--", "-c", "echo $HOSTNAME; touch $HOSTNAME; read; true"];
        let both = [sandbox.spawn(&held), sandbox.spawn(&held)];
        wait_until("both are up", || sandbox.sh("ls").lines().count() == 2);
        let names = both.map(|mut child| {
            drop(child.stdin.take());
            sandbox.finish(child).success()
        });
        assert_eq!(names.iter().filter(|name| **name == contested).count(), 1);

        // Both sessions leave a container, and the later one replaces the earlier.
        ticket(&sandbox);
        sandbox.configure("standby = '1s'");
        sandbox.inside(&[], "true").success();
        sandbox.wait_for_no_containers();
        sandbox.configure("");
        sandbox.inside(&[], "true").success();
    }
}
