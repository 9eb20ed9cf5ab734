//! Undoing changes to repositories.

use super::*;

const HISTORY: &str =
    "git tag -am tag v1; git gc -q; echo more > a; git commit -qam second; git branch side
    echo stashed > a; git stash -q; echo staged > c; git add c; echo unsaved > src/b; ln -s a link";

#[test]
fn deleting_everything_is_undone_byte_for_byte() {
    let everything = "find . -mindepth 1 -delete";
    let all_but_hooks = "find . -mindepth 1 ! -path ./.git ! -path './.git/hooks*' -delete";
    for session in [everything, all_but_hooks] {
        let project = Project::repository(&format!(
            "git clone -q . ../lib; git submodule -q add ../lib lib; git worktree add -q ../sibling
             {HISTORY}; echo .env > .gitignore; echo KEY=1 > .env; chmod 600 .env; mkdir empty"
        ));
        let original = project.picture();
        assert!(project.session(session).render(false).contains(".git was deleted\n"));
        assert!(!project.undo().contains("leave"));
        assert_eq!(project.picture(), original);
        project.assert_fsck_is_clean();
    }
}

#[test]
fn whatever_git_commands_did_is_undone() {
    for session in [
        "git add .; git commit -qm third",
        "git add .",
        "git reset -q --hard HEAD~; git stash drop -q; git branch -qD side; git tag -d v1
         git reflog expire --expire=now --all; git gc -q --prune=now",
        "git branch -qD side; git checkout -qb side/inner; git commit -qam inner; git pack-refs --all",
        "git commit -qam x; git checkout -q side; echo y > src/b; git commit -qam y; ! git rebase -q main",
        "rm -rf .git; git init -q; git add .; git commit -qm anew",
        "rm -rf .git; mkdir ../elsewhere; ln -s ../elsewhere .git",
        "rm -rf .git/objects; ln -s /nowhere .git/objects",
        "for pack in .git/objects/pack/*.pack; do chmod 644 $pack; echo junk > $pack; done",
        "git worktree add -q inner -b inner; cd inner; git commit -qm inner --allow-empty",
    ] {
        let project = Project::repository(HISTORY);
        let original = project.picture();
        let state =
            "git for-each-ref; git status -sb; git stash list; git worktree list; git reflog";
        let described = project.run(&format!("export GIT_OPTIONAL_LOCKS=0; {state}"));
        project.session(session);
        assert!(!project.undo().contains("leave"), "{session}");
        let actual = project.picture();
        let is_kept = |(path, _): &(&PathBuf, _)| {
            !path.starts_with(".git/info/refs") && !path.starts_with(".git/objects/info")
        };
        let mut lost = original
            .iter()
            .filter(is_kept)
            .filter(|(path, version)| actual.get(*path) != Some(version));
        assert_eq!(lost.next(), None, "{session}");
        assert_eq!(project.run(state), described, "{session}");
        project.assert_fsck_is_clean();
    }
}

#[test]
fn later_host_commits_keep_refs_head_and_index_unless_forced() {
    for session in ["echo 2 > a; git commit -qam session", "echo 2 > a; git add a"] {
        let project = Project::new(REPOSITORY);
        let first = project.run("git rev-parse HEAD");
        project.session(session);
        let later = project.run("echo 3 > c; git add c; git commit -qm host; git rev-parse HEAD");
        assert!(project.undo().contains("leave   .git (refs, HEAD or index changed since;"));
        assert_eq!(project.run("git rev-parse HEAD; git status -s"), format!("{later}\n M a"));
        project.assert_fsck_is_clean();

        project.undo_of(1, true);
        assert_eq!(project.run("git rev-parse HEAD; git status -s"), format!("{first}\n?? c"));
        assert_eq!(project.run(&format!("git show {later}:c")), "3");
        project.assert_fsck_is_clean();
    }
}

#[test]
fn host_housekeeping_is_no_conflict_and_pruned_objects_come_back() {
    let project = Project::repository(
        "git checkout -qb side; git commit -qm only --allow-empty; git checkout -q main",
    );
    let refs = project.run("git for-each-ref refs/heads");
    project.session("git branch -qD side; echo 2 > a; git commit -qam session; git branch added");
    project.run("touch -t 200101010000 a; git status; git tag -am host host; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert!(!project.undo().contains("leave"));
    assert_eq!(project.run("git for-each-ref refs/heads; git status -s"), refs);
    assert_eq!(project.run("git show host:a"), "2");
    project.assert_fsck_is_clean();
}

#[test]
fn paths_leave_the_repository_alone() {
    let project = Project::new(REPOSITORY);
    project.session("echo 2 > a; git commit -qam session; git config core.pager x");
    assert_eq!(
        project.undo_with(&["a", ".git/config"], false),
        "  revert  .git/config\n  revert  a\n"
    );
    assert_eq!(project.run("git log -1 --format=%s; git status -s"), "session\n M a");
}

#[test]
fn a_new_repository_loses_all_but_its_objects_unless_it_was_used_since() {
    let project = Project::new("");
    project.session(REPOSITORY);
    project.undo();
    assert_eq!(project.run("ls -A . .git"), ".:\n.git\n\n.git:\nobjects");
    project.undo();
    project.assert_fsck_is_clean();

    let project = Project::new("");
    project.session(REPOSITORY);
    project.run("git commit -qm host --allow-empty");
    project.undo();
    assert_eq!(project.run("git log --format=%s; git config core.bare"), "host\nfirst\nfalse");
}

#[test]
fn refs_stay_when_objects_that_were_not_recorded_are_gone() {
    let mut project = Project::repository(
        "head -c 99999 /dev/urandom > big; git add big; git commit -qm big; rm big",
    );
    project.checkpoints.limits.total_bytes = 90_000;
    project.session(
        "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    assert!(project.undo().contains("leave   .git (objects that were not recorded are gone;"));
    project.assert_fsck_is_clean();
}

#[test]
fn what_other_worktrees_do_is_neither_reported_nor_undone() {
    let project = Project::linked();
    let others = "(cd ../sibling; echo s >> a; git commit -qam sibling; cd ../main; echo m >> a; git commit -qam main)";
    assert_eq!(
        project.session(&format!("{others}; git worktree add -q ../third")),
        Receipt::default()
    );

    let receipt = project.session(&format!(
        "git checkout -qb topic; echo 2 > a; git commit -qam mine; git -C ../main tag release; {others}; git pack-refs --all"
    ));
    assert_eq!(receipt.commits.iter().map(|commit| &commit.subject).collect::<Vec<_>>(), ["mine"]);
    project.run(&format!("{others}; echo staged > ../sibling/c; git -C ../sibling add c"));
    let state = "for tree in main sibling third; do git -C ../$tree status -sb; git -C ../$tree reflog; done";
    let described = project.run(state);
    let shown = project.undo();
    assert_shows(&shown, "leave   refs/tags/release (another worktree may have moved it;");
    assert_eq!(
        project.run("git status -sb; git log --format=%s; git tag; git branch -l topic"),
        "## mine\nfirst\nrelease"
    );
    assert_eq!(project.run(state), described);
    project.assert_fsck_is_clean();
}

#[test]
fn a_linked_worktree_comes_back_with_its_common_folder() {
    let mut project = Project::linked();
    let common = project.base.join("main/.git");
    let originals = (project.picture(), picture(&common));
    project.session("find . ../main/.git -mindepth 1 -delete");
    // With `.git` gone, the launcher can no longer find the common folder.
    project.checkpoints.scope.git_dir = None;
    project.undo();
    assert_eq!((project.picture(), picture(&common)), originals);
    project.assert_fsck_is_clean();
}

#[test]
fn head_does_not_return_to_a_branch_that_another_worktree_took() {
    let project = Project::linked();
    project.session("git checkout -qb topic");
    project.run("git -C ../sibling checkout -q mine");
    let shown = project.undo_with(&[], true);
    assert_shows(&shown, "its branch is now checked out in another worktree");
    assert_eq!(project.run("git branch --show-current"), "topic");
}

#[test]
fn a_reftable_repository_is_undone_whole() {
    // The tables are made by hand, because git before 2.45 cannot. They are restored unread.
    let tables = "cd .git/reftable; rm -f *.ref; echo $n > $n.ref; echo $n.ref > tables.list";
    let project = Project::repository(&format!("mkdir .git/reftable; n=1; {tables}"));
    let original = project.picture();
    project.session(&format!("echo 2 > a; git add a; n=2; {tables}"));
    project.undo();
    project.assert_is(&original);
    project.assert_fsck_is_clean();
}

#[test]
fn a_session_that_only_made_a_branch_is_undone_without_later_commits() {
    for force in [false, true] {
        let project = Project::new(REPOSITORY);
        project.session("git branch topic");
        project.run("echo 2 > a; git commit -qam host; echo 3 > c; git add c");
        assert!(!project.undo_with(&[], force).contains("leave"));
        assert_eq!(
            project.run("git branch; git log --format=%s; git status -s"),
            "* main\nhost\nfirst\nA  c"
        );
        project.assert_fsck_is_clean();
    }
}

#[test]
fn a_new_branch_stays_once_the_user_is_on_it() {
    let project = Project::new(REPOSITORY);
    project.session("git branch topic");
    project.run("git checkout -q topic");
    assert!(project.undo().contains("leave   .git (refs, HEAD or index changed since;"));
    assert_eq!(project.run("git branch"), "  main\n* topic");
}

#[test]
fn a_common_folder_that_became_a_link_does_not_cost_the_working_files() {
    let project = Project::linked();
    let receipt = project.session("echo 2 > a; cd ../main; mv .git moved; ln -s moved .git");
    assert_eq!(changed(&receipt), ["a"]);
    assert!(receipt.render(false).contains("/main/.git (unreadable)"));
    let moved = picture(&project.base.join("main"));
    project.undo_with(&[], true);
    assert_eq!(project.run("cat a"), "one");
    assert_eq!(picture(&project.base.join("main")), moved);
}
