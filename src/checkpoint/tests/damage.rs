//! Stores that have lost something, and workspaces that cannot be read.

use super::*;

#[test]
fn a_launch_stores_a_removed_object_again() {
    let mut project = Project::new("echo precious > a");
    project.settle();
    project.session(":");
    project.run("rm $(grep -rl precious ../store/objects)");
    project.session("rm a");
    project.undo();
    assert_eq!(project.run("cat a"), "precious");
}

#[test]
fn a_damaged_checkpoint_is_called_so_and_costs_no_other() {
    let project = Project::new("");
    project.session(": > first");
    project.session(": > second");
    project.run("echo '{' > ../store/finished/2.json");
    let checkpoints = &project.checkpoints;
    for id in [None, Some(2)] {
        for error in [
            checkpoints.diff(id, &[]).unwrap_err(),
            checkpoints.plan_undo(id, &[], Keep::Harmless).unwrap_err(),
        ] {
            assert!(error.message.starts_with("checkpoint 2 is damaged: "), "{error}");
        }
    }
    let listed = checkpoints.list().unwrap();
    assert_eq!(
        listed.iter().map(|row| (row.id, row.damaged)).collect::<Vec<_>>(),
        [(2, true), (1, false)]
    );
    project.undo_of(1, false);
    assert_eq!(project.run("ls"), "second");
}

#[test]
fn a_killed_launchers_damaged_record_is_a_warning() {
    let project = Project::new("");
    drop(project.begin());
    project.run("for record in ../store/running/*.json; do : > $record; done");
    assert!(project.recover()[0].render(false).contains("  . (cannot be read"));
    assert_eq!(project.recover(), []);
}

#[test]
fn a_workspace_that_cannot_be_opened_is_a_warning_and_another_in_its_place_is_not_blamed() {
    let project = Project::new("");
    let shown = project
        .session("cd ..; rmdir work; mkdir other; : > other/.envrc; ln -s other work")
        .render(false);
    assert!(shown.contains("  . (cannot be read") && shown.contains("behind a symlink"), "{shown}");
    project.run("cd ..; rm work; mv other work");
    let [receipt] = project.recover().try_into().unwrap();
    assert!(receipt.folder_lost && receipt.files.is_empty() && receipt.checkpoint.is_none());
}
