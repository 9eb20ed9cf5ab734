//! Undoing changes to working files.

use super::*;

#[test]
fn only_what_the_session_changed_is_reverted() {
    let project = Project::new("echo 1 | tee a b c d");
    project.session("echo 2 | tee a b; rm d; mkdir new empty; : > new/theirs");
    project.run("echo 3 | tee b c new/mine");
    assert_eq!(
        project.undo(),
        "  revert  a\n  restore d\n  delete  empty/\n  delete  new/theirs\n  leave   b (changed since; --force reverts it)\n"
    );
    assert_eq!(project.run("cat a b c d; ls new"), "1\n3\n3\n1\nmine");
}

#[test]
fn force_reverts_later_edits_and_can_itself_be_undone() {
    let project = Project::new("echo 1 | tee a b");
    let original = project.picture();
    project.session("echo 2 | tee a b");
    project.run("echo 3 > a; rm b; mkdir b; echo 4 > b/inner");
    let edited = project.picture();
    project.undo_with(&[], true);
    assert_eq!(project.picture(), original);
    assert_eq!(project.checkpoints.list().unwrap()[0].undoes, Some(1));
    project.undo();
    assert_eq!(project.picture(), edited);
}

#[test]
fn paths_narrow_it_and_bring_their_folders_back() {
    let project = Project::new("mkdir -p a/b; echo 1 | tee a/b/c a/d e; chmod 750 a");
    let original = project.picture();
    project.session("rm -r a e");
    let error = project.checkpoints.plan_undo(None, &["typo".into()], Keep::Harmless).unwrap_err();
    assert_eq!(error.message, "checkpoint 1 has no change at typo");
    assert_eq!(project.undo_with(&["./a/b/c"], false), "  restore a/b/c\n");
    assert_eq!(project.run("find . -type f"), "./a/b/c");
    project.undo_of(1, false);
    assert_eq!(project.picture(), original);
}

#[test]
fn an_earlier_session_is_undone_without_the_later_ones() {
    let project = Project::new("");
    project.session(": > first");
    project.session(": > second");
    let plan = project.plan_of(1, false);
    assert_eq!(
        plan.question(),
        "Undo checkpoint 1 (launch)? Your own edits during that session are reverted too"
    );
    project.apply(&plan);
    assert_eq!(project.run("ls"), "second");
    assert!(project.plan_of(1, false).files.is_empty());
}

#[test]
fn no_link_leads_a_write_outside() {
    let setup = "mkdir ../out folder later; echo outside > ../out/a; echo 1 | tee folder/a later/a soft hard";
    for force in [false, true] {
        let project = Project::new(setup);
        let outside = picture(&project.base.join("out"));
        project.session("rm -r folder soft hard; ln -s ../out folder; ln -s ../out/a soft; ln ../out/a hard; rm later/a");
        project.run("rmdir later; ln -s ../out later");
        let shown = project.undo_with(&[], force);
        assert_eq!(
            shown.contains("leave   later/a (something that is kept is in the way)"),
            !force
        );
        assert_eq!(
            project.run("cat folder/a soft hard later/a"),
            if force { "1\n1\n1\n1" } else { "1\n1\n1\noutside" }
        );
        assert_eq!(picture(&project.base.join("out")), outside);
    }
}

#[test]
fn a_change_between_the_question_and_the_answer_stops_it() {
    let project = Project::new("mkdir ../out a; echo 1 > a/b");
    project.session("echo 2 > a/b");
    let plan = project.plan(&[], true);
    project.run("rm -r a; ln -s ../out a");
    assert!(
        project.checkpoints.apply(&plan).unwrap_err().message.starts_with("the workspace changed")
    );
    assert_eq!(project.run("ls ../out"), "");
}

#[test]
fn a_workspace_that_became_a_link_is_refused() {
    let project = Project::new("echo 1 > a");
    project.session("rm a");
    project.run("cd ..; mv work moved; ln -s moved work");
    let error = project.checkpoints.plan_undo(None, &[], Keep::Nothing).unwrap_err();
    assert!(error.message.ends_with("it now lies behind a symlink"));
}

#[test]
fn read_only_folders_come_and_go() {
    let project = Project::new("mkdir old kept; echo 1 | tee old/a kept/a; chmod 555 old kept");
    let original = project.picture();
    project
        .session("chmod 755 old; rm -r old; echo 2 > kept/a; mkdir new; : > new/a; chmod 500 new");
    project.undo();
    assert_eq!(project.picture(), original);
    project.run("chmod 755 old kept");
}

#[test]
fn a_damaged_object_stops_it_before_any_write() {
    let project = Project::new("echo 1 > a; echo precious > b");
    project.session("rm a b");
    project.run("echo worthles > $(grep -rl precious ../store/objects)");
    let error = project.checkpoints.apply(&project.plan(&[], false)).unwrap_err();
    assert!(error.message.starts_with("the checkpoint is damaged"));
    assert_eq!(project.run("ls -A"), "");
}

#[test]
fn it_can_be_run_again_after_a_crash_at_any_point() {
    let project = Project::repository(
        "git branch old; git pack-refs --all; echo 3 > c; git commit -qm 2 --allow-empty",
    );
    let original = project.picture();
    project.session("rm -r a src; mkdir a; : > a/b; ln -s a src; chmod 700 c; git checkout -qb x/y; git add .; git commit -qm next; git branch -qD main old");
    let edited = project.picture();
    let mut crashes = 0;
    while project.checkpoints.apply_first(&project.plan_of(1, false), crashes).is_err() {
        assert_eq!(project.recover(), []);
        let id = (crashes == 0).then_some(1);
        let plan = project.checkpoints.plan_undo(id, &[], Keep::Harmless).unwrap();
        let shown = project.apply(&plan);
        assert!(!shown.contains("leave"), "after {crashes} steps: {shown}");
        project.assert_is(&original);
        project.undo();
        project.assert_is(&edited);
        crashes += 1;
        assert!(crashes < 45, "checkpoint 1 would expire");
        let spent = project.checkpoints.list().unwrap().into_iter().filter(|listed| listed.id > 1);
        spent.for_each(|listed| {
            record::remove_finished(&project.checkpoints.store, listed.id).unwrap()
        });
    }
    assert!(crashes > 15);
    project.assert_is(&original);
    project.assert_fsck_is_clean();
}
