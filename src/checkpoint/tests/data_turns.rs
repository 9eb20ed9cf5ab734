//! Turns do not look at data, so a rewind restores what is missing as it was at the session's start.

use super::data::{is_stored, project};
use super::*;
use crate::checkpoint::WhichSession;

#[test]
fn a_rewind_to_before_the_deletion_brings_data_back() {
    let mut project = project();
    project.checkpoints.limits.file_bytes = 1 << 20;
    let mut recording = project.begin();
    project.turn(&mut recording, "rm -r src/notes");
    let after_first = project.picture();
    project.turn(&mut recording, "rm -r data dev.sqlite");
    let so_far = project.checkpoints.diff_so_far(&[]).unwrap().receipt;
    assert_eq!((so_far.data_deleted.len(), so_far.not_covered.len()), (3, 0));
    let first = project.checkpoints.diff_of_turn(WhichSession::Running, 1, &[]).unwrap();
    assert_eq!(first.stat(false), "Data deleted (undo brings it back): src/notes/ (1 file)\n");
    assert_eq!(
        project.rewind(&mut recording, 1, Keep::Harmless),
        "  restore 4 paths in data/ (as at the session's start)\n  \
         restore dev.sqlite (as at the session's start)\n"
    );
    project.assert_is(&after_first);
    assert_eq!(finish(recording).data_deleted.len(), 1);
    assert_eq!(project.run("stat -c %h dev.sqlite"), "1");
}

#[test]
fn a_session_that_has_ended_can_be_rewound() {
    let project = project();
    let original = project.picture();
    let mut recording = project.begin();
    project.turn(&mut recording, "rm data/rows.csv");
    finish(recording);
    let plan = project.checkpoints.plan_rewind(WhichSession::Checkpoint(1), 0, Keep::Harmless);
    let mut recording = project.checkpoints.resume(1, |_| {}).unwrap();
    let shown = project.rewind(&mut recording, 0, Keep::Harmless);
    assert_eq!(shown, plan.unwrap().files.render(false));
    project.assert_is(&original);
    project.turn(&mut recording, "rm -r data");
    finish(recording);
    project.undo();
    project.assert_is(&original);
}

#[test]
fn hidden_data_is_not_copied_when_another_command_goes_on_with_the_session() {
    let mut project = project();
    project.checkpoints.hidden = vec![project.root.join("src/notes")];
    project.session("echo two > a");
    project.checkpoints.hidden.clear();
    finish(project.checkpoints.resume(1, |_| {}).unwrap());
    assert!(!is_stored(&project, "my-plan"));
    project.session(":");
    assert!(is_stored(&project, "my-plan"));
}

#[test]
fn turns_store_no_database_and_a_rewind_reverts_none() {
    let project = project();
    let mut recording = project.begin();
    project.turn(&mut recording, "echo fresh-$((1 + 1)) >> dev.sqlite");
    assert_eq!(
        project.rewind(&mut recording, 0, Keep::Nothing),
        "  leave   dev.sqlite (overwritten data; only `clause undo` with its path reverts it)\n"
    );
    finish(recording);
    assert!(!is_stored(&project, "fresh-2"));
}

#[test]
fn a_folder_that_the_user_deleted_between_turns_stays_deleted() {
    let project = project();
    let mut recording = project.begin();
    project.turn(&mut recording, "echo two > a");
    project.run("rm -r data");
    project.turn(&mut recording, "rm -r src/notes");
    finish(recording);
    assert_shows(&project.undo(), "leave   data (your edit; --force reverts it)");
    assert_eq!(project.run("test ! -e data; cat src/notes/n"), "my-plan");
    project.undo_of(1, true);
    assert_eq!(project.run("cat data/deep/y"), "y");
}
