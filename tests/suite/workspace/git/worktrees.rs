//! Worktrees that are made inside, beside those of the host.

use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

on_both_engines! {
    fn a_worktree_under_the_workspace_works_on_both_sides_and_others_survive(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../beside; git worktree add -q trees/hosts"));
        // Clause puts the entry of a host's worktree back, and may do so while `rm` is still at work.
        let script = "set -e; git worktree add -q trees/inside; git worktree add -q /tmp/lost; \
            git -C trees/hosts commit -qm one --allow-empty; touch up; \
            until test -e $0; do sleep 0.1; done; \
            git worktree prune 2>&1; until rm -r .git/worktrees/beside; do sleep 0.1; done; \
            until test -e .git/worktrees/beside/HEAD; do sleep 0.1; done; git worktree add -q trees/last; \
            git worktree add -q trees/brief; git worktree add -q trees/old; sleep 1; \
            git worktree remove trees/brief; git worktree move trees/old trees/moved";
        let child = sandbox.spawn(&["-t", "--", "-c", script, ".git/worktrees/late"]);
        wait_until("it is up", || sandbox.has("up"));
        sandbox.sh("git worktree add -q ../late");
        assert_eq!(sandbox.finish(child).success(), "");
        let commit = "for w in ../beside ../late trees/*; do git -C $w commit -qm two --allow-empty; done";
        sandbox.sh(commit);
        assert!(sandbox.owns("trees/inside/.git"));

        let later = "git worktree prune && git -C trees/inside commit -qm three --allow-empty && \
            git worktree remove trees/last";
        sandbox.inside(&[], later).ends(128, "move or remove it on the host");
        let listed = sandbox.sh("git worktree prune; git worktree list --porcelain | sed -n 's/^worktree //p' | sort");
        let expected = "[ROOT]/beside\n[ROOT]/late\n[ROOT]/project\n[ROOT]/project/trees/hosts\n[ROOT]/project/trees/inside\n[ROOT]/project/trees/last\n[ROOT]/project/trees/moved";
        assert_eq!(listed, expected);
        sandbox.sh(&format!("{commit}; git worktree remove trees/inside"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn claudes_own_worktrees_and_isolated_subagents_work_in_later_sessions() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../beside"));
    let commit = |name: &str| Reply::bash(format!("echo {name} >>a; git commit -qam {name}"));
    let subagent = serde_json::json!({
        "description": "Work apart", "prompt": "commit", "isolation": "worktree", "run_in_background": false,
    });
    for (options, replies) in [
        (&["--worktree", "own"][..], vec![commit("one")]),
        (&["--worktree", "own"], vec![commit("two")]),
        (&[], vec![Reply::tool("Agent", subagent), commit("apart")]),
    ] {
        let mock = Mock::script(replies);
        sandbox.use_api(&mock);
        let outcome =
            sandbox.run(&[&["--network", "allowlist", "--", "-p", "go"], options].concat());
        assert!(outcome.code == 0 && !outcome.stderr.contains("Check these"), "{outcome}");
    }
    let logs = "for w in .claude/worktrees/* .; do git -C $w log --format=%s | xargs; done";
    assert_eq!(sandbox.sh(logs), "apart first\ntwo one first\nfirst");
}
