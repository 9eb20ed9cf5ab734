//! Hooks in the session's own git folder.

use crate::checkpoint::REPOSITORY;
use crate::harness::on_both_engines;

const HOOK: &str =
    "hook() { printf '#!/bin/sh\\necho %s' $2 >.git/hooks/$1; chmod +x .git/hooks/$1; }";
const COMMIT: &str = "git commit -qm more --allow-empty 2>&1";

on_both_engines! {
    fn hooks_are_installed_and_run_inside_while_the_hosts_stay(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; {HOOK}; hook commit-msg hosts"));
        let script = format!("{HOOK}; hook pre-commit own; {COMMIT}");
        assert_eq!(sandbox.inside(&[], &script).success(), "own\nhosts");
        assert_eq!(sandbox.sh(&format!("{HOOK}; hook post-commit later; {COMMIT}")), "hosts\nlater");
        assert_eq!(sandbox.inside(&[], COMMIT).success(), "own\nhosts\nlater");

        sandbox.inside(&[], "rm .git/hooks/pre-commit").success();
        sandbox.sh("mv .git/hooks tools; ln -s ../tools .git/hooks");
        let outcome = sandbox.inside(&[], &format!("{HOOK}; hook pre-push own"));
        outcome.ends(0, "tools/pre-push (git hook)");
    }
}
