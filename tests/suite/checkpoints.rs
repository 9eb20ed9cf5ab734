//! The receipt, `diff` and `undo` around real sessions.

use rustix::process::Signal;

use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};

pub const REPOSITORY: &str = "git config --global user.name T; git config --global user.email t@example.com; \
    git init -qb main; echo one >a; echo .env >.gitignore; git add .; git commit -qm first";
const PICTURE: &str =
    "find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha256sum {} + | sort";

on_both_engines! {
    fn a_session_that_deletes_everything_is_undone_byte_for_byte(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; echo secret >.env; echo draft >b; chmod 700 b; ln -s a link"));
        let before = sandbox.sh(PICTURE);
        sandbox.inside(&[], "sudo rm -rf * .[a-z]*; ls -A .git").ends(0, "clause undo");
        assert!(!sandbox.has("a") && !sandbox.has(".git/HEAD"));
        sandbox.run(&["undo"]).ends(1, "pass -y");
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(sandbox.sh(PICTURE), before);
        sandbox.sh("git fsck --strict");
    }

    fn the_receipt_names_what_the_host_may_run_and_hooks_are_read_only(sandbox) {
        sandbox.sh(REPOSITORY);
        assert_eq!(sandbox.inside(&[], "git status -s").stderr.lines().count(), 1, "only the launch line");
        let script = "! sudo touch .git/hooks/pre-commit 2>/dev/null && ! mv .git other 2>/dev/null && \
            echo two >>a && git commit -qam 'Second thoughts' && git config core.fsmonitor ./inert && \
            mkdir .vscode && echo {} >.vscode/tasks.json && sudo apt-get install -y some-tool >/dev/null 2>&1; true";
        let outcome = sandbox.inside(&[], script);
        for said in ["Second thoughts", "core.fsmonitor", ".vscode/tasks.json", "some-tool", "-S"] {
            outcome.ends(0, said);
        }
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn diff_and_undo_take_paths_from_a_subfolder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.run(&["diff"]).ends(1, "has no checkpoints");
    sandbox.write("sub/a", "one\n");
    sandbox.inside(&[], "echo two >sub/a; echo new >b").success();
    sandbox.inside(&["--no-checkpoint"], "touch unrecorded").success();
    sandbox.project = sandbox.path("sub");
    let patch = sandbox.run(&["diff", "--", "a"]).success();
    assert!(patch.contains("-one\n+two") && !patch.contains("new"), "{patch}");
    assert_eq!(sandbox.run(&["diff", "--list", "--json"]).json()[0]["files_changed"], 2);
    assert!(sandbox.run(&["diff", "--stat", "1"]).success().contains("sub/a"));
    sandbox.set("PAGER", "/usr/bin/sed s/^/paged:/");
    sandbox.terminal(&["diff"]).wait_for("paged:+two");
    sandbox.run(&["undo", "-y", "--", "a"]).ends(0, "`clause undo 2` takes this back");
    assert!(sandbox.read("a") == "one\n" && sandbox.has("../b"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn undo_waits_for_a_session_and_a_killed_one_still_gets_its_receipt() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.inside(&[], "touch first").success();
    let script = "curl -s http://refused.example >/dev/null; echo x >.envrc; sleep 600";
    let child = sandbox.spawn(&["--network", "allowlist", "-t", "--", "-c", script]);
    wait_until("it has written", || sandbox.has(".envrc"));
    sandbox.run(&["undo", "-y"]).ends(1, "running");
    signal(child.id(), Signal::KILL);
    assert_eq!(sandbox.finish(child).code, -9);
    let next = sandbox.run(&["diff", "--list"]);
    next.ends(0, ".envrc");
    next.ends(0, "refused.example");
}
