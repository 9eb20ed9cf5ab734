//! Which session an undo belongs to.

use super::*;

#[test]
fn a_change_in_two_checkpoints_is_left_unless_forced() {
    let project = Project::new(REPOSITORY);
    let idle = project.begin();
    let busy = project.session("echo 2 > a; git commit -qam work");
    project.run("echo own > own");
    for receipt in [busy, finish(idle)] {
        assert!(receipt.render(false).contains("overlapped with another"));
    }
    let why = "(an overlapping session's checkpoint holds this change too; --force reverts it)";
    assert_eq!(
        project.undo_of(2, false),
        format!("  delete  own\n  leave   .git {why}\n  leave   a {why}\n")
    );
    assert_eq!(project.run("cat a; git log -1 --format=%s"), "2\nwork");
    project.undo_of(1, true);
    assert_eq!(project.run("cat a; git log -1 --format=%s"), "one\nfirst");
    assert!(!project.session(": > later").overlapped);
}

#[test]
fn changes_to_one_file_that_follow_each_other_are_told_apart() {
    let project = Project::new("echo 1 > a");
    let first = project.begin();
    project.run("echo 2 > a");
    let second = project.begin();
    finish(first);
    project.run("echo 3 > a");
    finish(second);
    assert_eq!(project.undo_of(2, false), "  revert  a\n");
    assert_eq!(project.run("cat a"), "2");
}

#[test]
fn a_running_sessions_changes_are_shown_and_leave_nothing_behind() {
    let mut project = Project::new("echo 1 > a");
    project.session(": > earlier");
    assert!(project.checkpoints.diff_so_far(&[]).is_err());
    let recording = project.begin();
    project.run("echo 2 > a; echo x > .envrc");
    project.settle();
    let (checkpoints, objects) = (&project.checkpoints, || project.run("find ../store/objects"));
    let stored = objects();
    assert!(checkpoints.is_newest_running().unwrap());
    // The second look starts from a cache whose objects the first has deleted.
    for _ in 0..2 {
        let diff = checkpoints.diff_so_far(&[]).unwrap();
        assert_eq!((changed(&diff.receipt), diff.receipt.checkpoint), (vec![".envrc", "a"], None));
        assert!(diff.stat(false).ends_with("  .envrc (shell environment)\n"));
        assert_eq!(objects(), stored);
    }
    project.session(": > beside");
    assert!(!checkpoints.is_newest_running().unwrap() && checkpoints.has_running_record().unwrap());
    assert_eq!(changed(&finish(recording)), [".envrc", "a", "beside"]);
    project.undo_of(3, true);
    assert_eq!(project.run("cat a; ls -A"), "1\na\nearlier");
}

#[test]
fn a_bare_undo_does_not_reach_past_the_last_session() {
    let project = Project::new("git init -q; echo out > .gitignore; mkdir out");
    let refusal = || project.checkpoints.plan_undo(None, &[], Keep::Harmless).unwrap_err();
    project.session(": > first");
    project.session(": > out/x");
    assert_eq!(refusal().message, "the last session left nothing to undo");
    assert!(refusal().spelt_hints()[1].starts_with("`clause undo 1`"));
    project.session(": > second");
    assert_eq!(project.undo(), "  delete  second\n");
    drop(project.checkpoints.occupy().unwrap());
    project.recover();
    assert_eq!(refusal().message, "the last session left nothing to undo");
    assert_eq!(project.undo_of(1, false), "  delete  first\n");
}

#[test]
fn a_later_session_does_not_cover_what_a_running_one_has_changed() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let has_changed =
        |name: &str| project.checkpoints.has_changed_so_far(&[project.root.join(name)]).unwrap();
    let _first = project.begin();
    project.run("echo 22 > a; echo 3 > c");
    let _second = project.begin();
    assert_eq!(["a", "b", "c"].map(has_changed), [true, false, true]);
}
