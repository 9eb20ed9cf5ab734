//! Linked worktrees and submodules as the workspace, and `--worktree`.

use crate::checkpoint::REPOSITORY;
use crate::harness::{ALLOWLIST, Engine, Sandbox, on_both_engines};

on_both_engines! {
    fn git_works_in_a_linked_worktree_and_cannot_damage_its_siblings(mut sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; git worktree add -q ../one; git worktree add -q ../two"));
        sandbox.sh("echo 'gitdir: ../project/.git/worktrees/two' >../two/.git");
        let harm = "git worktree repair; git worktree prune --expire now; git gc -q --prune=now";
        sandbox.inside(ALLOWLIST, harm).success();
        for name in ["one", "two"] {
            sandbox.project = sandbox.root.join(name);
            let outcome = sandbox.inside(ALLOWLIST, &format!("echo {name} >>a && git commit -qam from-{name} && {harm}"));
            outcome.ends(0, "git folder [ROOT]/project/.git");
            outcome.ends(0, &format!("from-{name}"));
        }
        let logs = "for w in one two; do git -C ../$w log -1 --format=%s; git -C ../$w status -s; done; git fsck --no-dangling";
        assert_eq!(sandbox.sh(logs), "from-one\nfrom-two");
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(sandbox.sh(logs), "from-one\nfirst");
    }

    fn a_submodule_gets_its_git_folder_and_a_forged_pointer_gets_nothing(mut sandbox) {
        sandbox.sh(&format!("mkdir ../lib; (cd ../lib; {REPOSITORY}); {REPOSITORY}"));
        sandbox.sh("git -c protocol.file.allow=always submodule add -q ../lib lib");
        sandbox.project = sandbox.path("lib");
        sandbox.inside(&[], "echo x >a && git commit -qam inner").success();
        assert_eq!(sandbox.sh("git log -1 --format=%s"), "inner");
        let other = sandbox.root.join("lib/.git").display().to_string();
        sandbox.write(".git", format!("gitdir: {other}\n"));
        sandbox.inside(&[], &format!("test ! -e {other}")).ends(0, "does not point back here");
    }

    fn a_worktree_is_made_without_running_anything_on_the_host(sandbox) {
        let marker = sandbox.path("~/ran-on-host").display().to_string();
        sandbox.sh(&format!("{REPOSITORY}; git config core.fsmonitor 'touch {marker}; false'"));
        sandbox.create_folder("~/.clause/profiles/work");
        sandbox.run(&["work", "-m"]).success();
        for script in ["touch kept; git branch --show-current", "rm kept && git branch --show-current"] {
            let outcome = sandbox.inside(&["--worktree", "fix/login"], script);
            outcome.ends(0, "clause: work · ");
            assert_eq!(outcome.stdout, "fix/login\n");
        }
        assert!(!sandbox.has(&marker) && sandbox.owns("../project.worktrees/fix-login/a"));
        assert!(sandbox.sh("git worktree list").contains("[ROOT]/project.worktrees/fix-login"));
        sandbox.inside(&["--worktree", "no good"], "true").ends(1, "not a valid branch name");
        assert!(!sandbox.has("../project.worktrees/no good"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn forged_git_files_lead_no_launch_to_another_folder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    let forge = "echo 'ref: refs/heads/fix' >$(git rev-parse --git-common-dir)/HEAD";
    sandbox.inside(&["--worktree", "fix"], forge).success();
    assert_eq!(
        sandbox.inside(&["--worktree", "fix"], "pwd").success(),
        "[ROOT]/project.worktrees/fix"
    );

    sandbox.sh("mkdir objects sub; touch HEAD; printf '[core]\\nworktree=sub\\n' >config; echo 'gitdir: ..' >sub/.git");
    sandbox.project = sandbox.path("sub");
    sandbox.inside(&[], "test ! -e ../a").ends(0, "does not point back here");
}
