//! Worktrees that are made inside, beside those of the host.

use crate::checkpoints::REPOSITORY;
use crate::harness::{on_both_engines, wait_until};

on_both_engines! {
    fn a_worktree_under_the_workspace_works_on_both_sides_and_others_survive(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../beside; git worktree add -q trees/hosts"));
        let script = "set -e; git worktree add -q trees/inside; git worktree add -q /tmp/lost; \
            git -C trees/hosts commit -qm one --allow-empty; touch up; \
            until test -e $0; do sleep 0.1; done; \
            git worktree prune 2>&1; ! sudo rm -r .git/worktrees/beside 2>/dev/null || exit 1; git worktree add -q trees/last";
        let child = sandbox.spawn(&["-t", "--", "-c", script, sandbox.root.join("late/.git").to_str().unwrap()]);
        wait_until("it is up", || sandbox.has("up"));
        sandbox.sh("git worktree add -q ../late");
        assert_eq!(sandbox.finish(child).success(), "");
        let commit = "for w in ../beside ../late trees/*; do git -C $w commit -qm two --allow-empty; done";
        sandbox.sh(commit);
        assert!(sandbox.owns("trees/inside/.git"));

        let later = "git worktree prune && git -C trees/inside commit -qm three --allow-empty && \
            git worktree remove trees/last && git worktree move trees/hosts trees/moved";
        sandbox.inside(&[], later).success();
        let listed = sandbox.sh("git worktree prune; git worktree list --porcelain | sed -n 's/^worktree //p' | sort");
        let expected = "[ROOT]/beside\n[ROOT]/late\n[ROOT]/project\n[ROOT]/project/trees/inside\n[ROOT]/project/trees/moved";
        assert_eq!(listed, expected);
        sandbox.sh(&format!("{commit}; git worktree remove trees/inside"));
    }
}
