//! The session's own git folder, in real containers.

use rustix::process::Signal;

use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};

const LIBRARY: &str = "git config --global protocol.file.allow always; git init -qb main ../lib; \
    git -C ../lib commit -qm lib --allow-empty";
/// Git inside has none of the host's `protocol.*` settings.
const SUBMODULE: &str = "git -c protocol.file.allow=always submodule -q";

/// A session that has run `script`, and waits for a file named `done`.
fn waiting_after(sandbox: &Sandbox, script: &str) -> std::process::Child {
    let script = format!("{script}\ntouch up; until test -e done; do sleep 0.1; done; rm up done");
    let child = sandbox.spawn(&["-t", "--", "-c", &script]);
    wait_until("the script has run", || sandbox.has("up"));
    child
}

on_both_engines! {
    fn the_hosts_git_runs_nothing_of_a_sessions_while_it_runs_or_after(sandbox) {
        sandbox.sh(&format!(
            "{REPOSITORY}; {LIBRARY}; git submodule -q add ../lib deep/lib; git submodule -q add ../lib unused
             git commit -qm libs; git submodule -q deinit unused; git clone -q ../lib nested; git worktree add -q trees/one
             git init -q --bare remote.git; touch shared; git config include.path ../shared; git clone -q ../lib ../other"
        ));
        let ran = sandbox.path("~/ran").display().to_string();
        let script = format!(
            r#"exec 2>/dev/null; arm() {{ sudo git config -f $1 core.fsmonitor 'touch {ran}; false'; }}
            git init -q evil; git -C evil commit -qm x --allow-empty; arm evil/.git/config; git add evil
            git init -q unused; git -C unused commit -qm x --allow-empty; arm unused/.git/config
            for file in .git/config .git/modules/deep/lib/config nested/.git/config remote.git/config shared \
                /other/.git/config /var/lib/clause/git/*/config; do arm $file; done
            for folder in deep/lib deep trees/one trees nested .git; do sudo mv $folder $folder.old; done
            for file in deep/lib/.git trees/one/.git; do echo "gitdir: $PWD/evil/.git" | sudo tee $file; sudo rm $file; done
            echo "$PWD/evil/.git" | sudo tee .git/commondir .git/worktrees/one/commondir nested/.git/commondir"#
        );
        sandbox.configure(&format!("container.mounts = [\"{}:/other\"]", sandbox.path("../other").display()));
        let look = "for folder in . deep/lib nested trees/one ../other; do git -C $folder status >/dev/null; done; \
            ! grep -l fsmonitor remote.git/config && ! ls -d *.old */*.old 2>/dev/null";
        let child = waiting_after(&sandbox, &script);
        wait_until("the host sees the staging", || sandbox.sh("git status -s evil") == "A  evil");
        sandbox.sh(look);
        sandbox.write("done", "");
        sandbox.finish(child).ends(0, "Set aside, so that your git does not run them:\n  evil/.git/config (core.fsmonitor)");
        sandbox.sh(&format!("{look}; git -C evil status; git -C unused status"));
        assert!(!sandbox.has(&ran));
    }

    fn each_side_sees_the_others_work_while_the_session_runs(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; git init -q --bare remote.git; echo remote.git >.git/info/exclude
            git remote add origin ./remote.git"));
        let child = waiting_after(
            &sandbox,
            "git switch -qc topic; echo two >a; git commit -qam inside; git push -qu origin topic; git gc -q --prune=now
             (until git log -1 --format=%s | grep -q outside; do sleep 0.1; done; git tag seen) &",
        );
        wait_until("the host has the commit", || sandbox.sh("git status -sbuno") == "## topic...origin/topic");
        sandbox.sh("echo three >a; git commit -qam outside; git gc -q --prune=now");
        wait_until("the session has seen the host's", || sandbox.sh("git tag") == "seen");
        sandbox.write("done", "");
        sandbox.finish(child).ends(0, "pushed to origin/topic");
        assert_eq!(sandbox.sh("git fsck --no-dangling; git -C remote.git log -1 --format=%s topic"), "inside");
        assert_eq!(sandbox.inside(&[], "git fsck --no-dangling; git status -s; git log --format=%s").success(), "outside\ninside\nfirst");
    }

    fn submodules_work_whichever_side_sets_them_up(sandbox) {
        sandbox.sh(&format!("{REPOSITORY}; {LIBRARY}; git submodule -q add ../lib old; git commit -qm old"));
        let script = format!(
            "set -e; git -C old commit -qm changed --allow-empty; git clone -q old /tmp/lib; {SUBMODULE} add /tmp/lib new
             git -C new commit -qm mine --allow-empty; git commit -qam both"
        );
        sandbox.inside(&[], &script).success();
        let view = "git status -s; git ls-files -v new old; git -C new log --format=%s; git -C new status -s; git -C old log -1 --format=%s";
        assert_eq!(sandbox.sh(view), "H new\nH old\nmine\nchanged\nlib\nchanged");
        sandbox.sh("git -C new commit -qm hosts --allow-empty; git commit -qam newer; git -C new fsck --no-dangling");
        assert_eq!(sandbox.inside(&[], view).success(), sandbox.sh(view));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn what_a_killed_session_had_not_handed_over_comes_with_the_next_command() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!("{REPOSITORY}; touch .git/index.lock"));
    let script =
        "git commit -qm late --allow-empty; git init -q new; git -C new config core.pager x";
    let child = waiting_after(&sandbox, script);
    let listed = sandbox.sh("cat $HOME/.clause/run/sessions/*.json");
    let supervisor =
        serde_json::from_str::<serde_json::Value>(&listed).unwrap()["launcher"].as_u64();
    signal(child.id(), Signal::KILL);
    signal(supervisor.unwrap() as u32, Signal::KILL);
    assert_ne!(sandbox.finish(child).code, 0);
    assert_eq!(sandbox.sh("rm .git/index.lock; git log -1 --format=%s"), "first");
    let outcome = sandbox.run(&["diff", "--stat"]);
    outcome.ends(0, "new/.git/config (core.pager)");
    assert!(outcome.stdout.contains("1 new commit"), "{outcome}");
    assert_eq!(sandbox.sh("git log -1 --format=%s"), "late");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn lfs_contents_pass_both_ways() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    let add = "git lfs track '*.bin' >/dev/null; for text in old new; do echo $text >a.bin; git add .; git commit -qm $text; done";
    sandbox.inside(&[], add).success();
    assert_eq!(sandbox.sh("cat .git/lfs/objects/*/*/* | sort | xargs"), "new old");
    // Another profile has a copy of its own, so it knows these only from the host.
    sandbox.create_folder("~/.clause/profiles/work");
    let push = "set -e; git init -q --bare /tmp/far; git lfs install >/dev/null; git push -q file:///tmp/far main >/dev/null
        cat /tmp/far/lfs/objects/*/*/* | sort | xargs; git checkout -q HEAD~; cat a.bin";
    assert_eq!(
        sandbox.inside(&["-P", "work", "--image", "clause"], push).success(),
        "new old\nold"
    );
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn unusual_layouts_work_or_name_a_fix_that_does() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!(
        "{REPOSITORY}; cd ..; git clone -q --shared project shared; git clone -q --separate-git-dir apart.git project apart
         mkdir trees; git clone -q --bare project trees/.bare; cd trees; echo 'gitdir: ./.bare' >.git; git worktree add -q main"
    ));
    let commit = "git commit -qm inside --allow-empty";
    for (folder, below, needs_fix) in [
        ("shared", ".", true),
        ("apart", ".", true),
        ("trees", "main", false),
        ("trees/main", ".", false),
    ] {
        sandbox.project = sandbox.root.join(folder);
        if needs_fix {
            let said = sandbox
                .inside(&[], "true")
                .stderr
                .replace("[ROOT]", sandbox.root.to_str().unwrap());
            sandbox.sh(said.split("run `").nth(1).unwrap().split('`').next().unwrap());
        }
        let hook = "touch $(git rev-parse --git-path hooks)/planted";
        let outcome = sandbox.inside(&[], &format!("cd {below} && {commit} -m {folder} && {hook}"));
        assert!(
            outcome.code == 0
                && !outcome.stderr.contains("run `")
                && !outcome.stderr.contains("Warning"),
            "{outcome}"
        );
        let view = format!(
            "cd {below}; git log -1 --format=%b; git status -s; find .. -name planted -not -path '*/.clause/*'"
        );
        assert_eq!(sandbox.sh(&view), folder);
    }
    sandbox.project = sandbox.create_folder(sandbox.root.join("linked"));
    sandbox.sh("ln -s ../project/.git .git");
    sandbox.inside(&[], "true").ends(1, "is a link, which a session could point");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn what_is_hidden_in_a_git_folder_stays_hidden() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!(
        "{REPOSITORY}; git remote add origin https://t0ken@example.com/a; echo t0ken >.git/a.key
        git clone -q . private; git -C private config a.b t0ken"
    ));
    sandbox.configure("workspace.hide = ['.git/config', '*.key', 'private']");
    let script = "git commit -qm inside --allow-empty && ! sudo grep -r t0ken . /var/lib/clause";
    sandbox.inside(&[], script).success();
    assert_eq!(sandbox.sh("git log -1 --format=%s; git remote"), "inside\norigin");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn reftables_work_both_ways() {
    for format in ["sha1", "sha256"] {
        let sandbox = Sandbox::on(Engine::Docker);
        sandbox.sh("git config --global user.name T; git config --global user.email t@example.com");
        let host = |script: &str| sandbox.sh_with_new_git(script);
        host(&format!(
            "git init -qb main --ref-format=reftable --object-format={format}; echo one >a; git add a; git commit -qm first
             git branch gone; echo x >>a; git stash -q; seq 400 | sed 's,.*,create refs/heads/many/& HEAD,' | git update-ref --stdin"
        ));
        let work = "git commit -qm inside --allow-empty && git tag -am v1 v1 && git branch -qD gone && git stash pop -q \
            && git stash -qm again && git switch -qc new && git worktree add -q tree";
        sandbox.inside(&[], work).success();
        host(
            "git -C tree commit -qm outside --allow-empty; git fsck --no-dangling; git pack-refs --all",
        );
        let view = "git -C tree log --format=%s; git describe; git branch --show-current; git branch | wc -l
            git stash list --format=%gs; git reflog --format=%gs main; git reflog --format=%gs clause/dropped | grep deleted";
        let expected = "outside\ninside\nfirst\nv1\nnew\n403\nOn main: again\ncommit: inside\n\
            commit (initial): first\ndeleted refs/heads/gone";
        assert_eq!(host(view), expected);
        assert_eq!(sandbox.inside(&[], view).success(), expected);

        sandbox.inside(&[], "! git cherry-pick tree").success();
        host("git rev-parse CHERRY_PICK_HEAD; git cherry-pick --abort");
        sandbox.inside(&[], "test ! -e .git/CHERRY_PICK_HEAD").success();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn no_session_takes_a_guard_off_the_next() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(&format!("{REPOSITORY}; git clone -q . vendor/lib; git init -q --bare remote.git"));
    let first = "touch vendor/CACHEDIR.TAG HEAD; mkdir objects refs a1; echo 'gitdir: ../.git' >a1/.git; git init -q a1/x; git add -f remote.git";
    sandbox.inside(&[], first).success();
    let ran = sandbox.path("~/ran").display().to_string();
    let second = format!(
        "git init -q x; git -C x commit -qm x --allow-empty; git add x 2>/dev/null
         for file in x/.git vendor/lib/.git remote.git; do git config -f $file/config core.fsmonitor 'touch {ran}; false'; done"
    );
    let child = waiting_after(&sandbox, &second);
    wait_until("the host sees the staging", || sandbox.sh("git status -s x") == "A  x");
    sandbox.sh("git -C vendor/lib status; ! grep fsmonitor remote.git/config");
    sandbox.write("done", "");
    assert!(sandbox.finish(child).code == 0 && !sandbox.has(&ran));

    sandbox.sh("git config include.path ../local");
    sandbox.inside(&[], "true").ends(1, "project/local, which a session could make or redirect");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_can_remove_the_submodules_and_worktrees_that_it_adds() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    let script = format!(
        "set -e; git init -q /tmp/lib; git -C /tmp/lib commit -qm lib --allow-empty
         add() {{ {SUBMODULE} add /tmp/lib my-modules; until test -e /var/lib/clause/git/*/modules/my-modules; do sleep 0.1; done; sleep 0.5; }}
         add; git rm -qf my-modules
         # A slow `rm -r` must not meet a file that has come back.
         rm .git/modules/my-modules/config; sleep 0.5; test ! -e .git/modules/my-modules/config
         rm -rf .git/modules/my-modules
         while test -e /var/lib/clause/git/*/modules/my-modules; do sleep 0.1; done; add; git commit -qm added
         git worktree add -q tree; (cd tree; {SUBMODULE} update --init); sleep 1; git worktree remove -f tree; sleep 1; git branch -qD tree"
    );
    let outcome = sandbox.inside(&[], &script);
    assert!(outcome.code == 0 && !outcome.stderr.contains("Git in"), "{outcome}");
    assert_eq!(
        sandbox.sh("git status -s; git -C my-modules log --format=%s; git worktree list | wc -l"),
        "lib\n1"
    );
}
