//! A workspace that the user moves, replaces or deletes while a session runs.

use super::*;
use crate::files;

#[test]
fn a_moved_folder_gets_its_true_receipt_and_is_undone_once_it_is_back() {
    for in_its_place in ["true", "mkdir work; touch work/other", "ln -s moved work"] {
        let project = Project::new(REPOSITORY);
        let (before, recording) = (project.picture(), project.begin());
        project.run(&format!(
            "echo : >.envrc; mv ../work ../moved; git commit -qm Empty --allow-empty; rm a
             cd ..; {in_its_place}"
        ));
        let moved = project.base.join("moved");
        assert_eq!(recording.root(), moved);
        let receipt = finish(recording);
        assert_eq!((changed(&receipt), receipt.commits.len()), (vec![".envrc", "a"], 1));
        assert_eq!((receipt.moved_to.as_deref(), receipt.folder_lost), (moved.to_str(), false));
        let shown = receipt.render(false);
        assert_shows(&shown, ".envrc (shell environment)");
        assert!(!shown.contains("deleted"), "{shown}");

        files::remove_tree(&project.root).ok();
        fs::rename(moved, &project.root).unwrap();
        project.undo();
        project.assert_is(&before);
    }
}

#[test]
fn a_worktree_whose_repository_moves_is_not_said_to_have_deleted_it() {
    let project = Project::linked();
    let receipt = project.session("echo more >>a; git commit -qam More; mv ../main ../zoo");
    assert_eq!((changed(&receipt), receipt.commits.len()), (vec!["a"], 1));
    assert!(receipt.repositories.iter().all(|repository| !repository.deleted));
    assert_eq!(project.diff().receipt.commits, receipt.commits);
}

#[test]
fn a_folder_that_cannot_be_followed_is_said_to_be_lost() {
    for in_its_place in ["true", "mkdir work"] {
        let project = Project::new(REPOSITORY);
        // This is what a move to another disk does.
        let receipt =
            project.session(&format!("cd ..; cp -a work far; rm -r work; {in_its_place}"));
        assert_eq!((receipt.folder_lost, &receipt.moved_to), (true, &None));
        assert!(receipt.render(false).starts_with("Warning: the session's folder was moved or"));
    }
}

#[test]
fn a_killed_sessions_record_waits_for_its_folder() {
    let project = Project::new(REPOSITORY);
    let recording = project.begin();
    project.run("echo : >.envrc; mv ../work ../moved");
    let error = project.checkpoints.diff_so_far(&[]).err().unwrap();
    assert_eq!(error.message, "the session's folder has been moved or deleted");
    drop(recording);
    // No session wrote the folder that has taken its place.
    fs::create_dir(&project.root).unwrap();
    assert_eq!(
        project.recover(),
        [Receipt { interrupted: true, folder_lost: true, ..Receipt::default() }]
    );
    assert_eq!(project.recover(), []);
    fs::rename(project.base.join("moved"), &project.root).unwrap();
    let receipts = project.recover();
    assert_eq!((changed(&receipts[0]), receipts[0].folder_lost), (vec![".envrc"], false));
}

#[test]
fn a_killed_sessions_folder_is_known_on_a_disk_that_has_given_it_a_new_number() {
    let project = Project::new(REPOSITORY);
    let recording = project.begin();
    project.run(
        r#"echo : >.envrc; record=$(ls ../store/running/*.json)
           sed 's/"root_inode":/&1/' $record >../new; ! cmp -s ../new $record && mv ../new $record"#,
    );
    drop(recording);
    // Where the disk keeps no time of creation either, nothing tells the folder from another.
    let is_lost = files::created(&project.root).is_none();
    let receipts = project.recover();
    assert_eq!((receipts[0].folder_lost, changed(&receipts[0]).is_empty()), (is_lost, is_lost));
}
