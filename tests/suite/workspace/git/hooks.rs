//! Hooks in the session's own git folder.

use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, Sandbox, on_both_engines};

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

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_hooks_that_format_2_stored_move_into_the_git_copy() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!("{REPOSITORY}; {HOOK}; hook commit-msg old; hook pre-commit own"));
    let plan = sandbox.run(&["--dry-run", "--json"]).json();
    let store = plan["plan"]["runtime"]["container"]["mounts"]["git"]["copies"][0]["old_hooks"]
        .as_str()
        .unwrap();
    let store = store.replace("[ROOT]", sandbox.root.to_str().unwrap());
    let taken = blake3::hash(b"0 \"commit-msg\" program 18\n#!/bin/sh\necho old");
    sandbox.sh(&format!(
        "mkdir -p {store}; mv .git/hooks {store}/copy; rm {store}/copy/*.sample; mkdir .git/hooks; {HOOK}; hook commit-msg new
         echo '{{\"commit-msg\": \"{taken}\"}}' >{store}/taken.json"
    ));
    for _ in 0..2 {
        assert_eq!(sandbox.inside(&[], COMMIT).success(), "own\nnew");
    }
    assert!(store.ends_with("/hooks/default") && !sandbox.has(&store));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn hooks_that_are_too_large_to_copy_still_run() {
    for settings in ["", "workspace.hide = ['.git/description']"] {
        let sandbox = Sandbox::on(Engine::Docker);
        sandbox.configure(settings);
        sandbox.sh(&format!(
            "{REPOSITORY}; {HOOK}; hook pre-commit hosts; hook post-commit linked; truncate -s 65M .git/hooks/big
             mv .git/hooks/post-commit check; ln -s ../../check .git/hooks/post-commit"
        ));
        let script = format!("{HOOK}; hook commit-msg own; {COMMIT}");
        assert_eq!(sandbox.inside(&[], &script).success(), "hosts\nown\nlinked", "{settings}");
    }
}
