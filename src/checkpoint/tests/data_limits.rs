//! Data past the limits has only a hard link, and all that is kept is freed again.

use std::sync::atomic::{AtomicU64, Ordering};

use super::data::{is_stored, project};
use super::*;

/// Both `data/video` and `movie` are ignored, and too large to copy.
pub fn with_large_files() -> Project {
    let mut project = project();
    project.run("rm dev.sqlite; seq 1000 > data/video; seq 2000 > movie; echo movie >> .gitignore");
    project.checkpoints.limits.file_bytes = 1000;
    project.checkpoints.limits.ignored_file_bytes = 1000;
    project
}

pub fn links(project: &Project) -> usize {
    fs::read_dir(project.base.join("store/links")).unwrap().count()
}

#[test]
fn large_files_come_back_from_their_links() {
    let project = with_large_files();
    let original = project.picture();
    let receipt = project.session("chmod 600 movie; rm -r data movie");
    assert_eq!((receipt.not_covered.len(), links(&project)), (0, 2));
    let destroyed = project.picture();
    for (expected, count) in [(&original, 0), (&destroyed, 2), (&original, 0)] {
        assert!(!project.undo().contains("leave"));
        assert_eq!((&project.picture(), links(&project)), (expected, count));
    }
}

#[test]
fn a_link_lasts_only_while_a_session_runs_and_is_no_change() {
    let project = with_large_files();
    let (first, second) = (project.begin(), project.begin());
    assert!(finish(first).is_empty());
    assert_eq!(project.run("stat -c %h data/video movie"), "2\n2");
    assert!(finish(second).is_empty());
    assert_eq!(project.run("stat -c %h data/video movie"), "1\n1");
}

#[test]
fn two_links_to_one_file_still_save_it() {
    let project = with_large_files();
    let first = project.begin();
    project.run("echo more >> movie");
    let second = project.begin();
    project.run("rm movie");
    finish(first);
    assert_eq!(finish(second).not_covered, []);
    project.undo_with(&[], true);
    assert_eq!(project.run("tail -n 1 movie"), "more");
}

#[test]
fn what_a_link_cannot_save_is_named() {
    let project = with_large_files();
    let shown = project.session("echo more | tee -a data/video movie; rm movie").render(false);
    assert_shows(&shown, "Changed but not covered: data/video (too large), movie (too large)\n");
    assert_eq!(
        project.undo_with(&[], true),
        "  restore movie (as it was last written; the version before that was not copied)\n  \
         leave   data/video (not in the checkpoint: too large)\n"
    );
    assert_eq!(project.run("tail -qn 1 data/video movie"), "more\nmore");
}

#[test]
fn a_large_file_that_was_moved_stays_where_it_is() {
    let project = with_large_files();
    project.session("mv data data2");
    assert_eq!(links(&project), 0);
    assert_shows(&project.undo_with(&[], true), "leave   data2 (may be the only copy of data");
    assert_eq!(project.run("tail -qn 1 data2/video data/rows.csv"), "1000\n50");
}

#[test]
fn small_folders_are_copied_first_and_what_has_no_room_is_named() {
    let mut project = project();
    let limits = &mut project.checkpoints.limits;
    (limits.data_bytes, limits.data_links) = (10, 1);
    let shown = project.session("rm -r data dev.sqlite; echo lost > src/notes/n").render(false);
    assert_shows(&shown, "back): data/ (3 files)\n");
    assert_shows(&shown, "name it): src/notes/n\n");
    assert_shows(&shown, "not covered: dev.sqlite (past the checkpoint's limits)\n");
}

#[test]
fn a_folder_with_too_many_entries_is_named() {
    let mut project = project();
    project.run("mkdir data/many; touch $(seq -f data/many/%g 20)");
    project.checkpoints.limits.data_folder_entries = 10;
    let shown = project.session("rm -r data").render(false);
    assert_shows(&shown, "back): data/ (3 files)\n");
    assert_shows(&shown, "not covered: data/many (past the checkpoint's limits)\n");
}

#[test]
fn a_killed_launcher_loses_nothing() {
    let project = with_large_files();
    let original = project.picture();
    drop(project.begin());
    project.run("rm -r data");
    assert_eq!(project.recover()[0].data_deleted[0].files, 4);
    assert_eq!(project.run("stat -c %h movie"), "1");
    project.undo();
    project.assert_is(&original);
}

#[test]
fn expiry_frees_copies_and_links_but_not_before_their_checkpoint_goes() {
    let mut project = with_large_files();
    let limits = &mut project.checkpoints.limits;
    (limits.kept_checkpoints, limits.kept_bytes) = (2, 1 << 20);
    // Each session writes enough for a sweep.
    let busy = "for n in $(seq 10); do head -c 100 /dev/urandom > file$n; done";
    project.session(&format!("rm -r src/notes movie; {busy}"));
    project.session(busy);
    assert!(is_stored(&project, "my-plan") && links(&project) == 1);
    project.session(busy);
    assert!(!is_stored(&project, "my-plan") && links(&project) == 0);
}

#[test]
fn a_sweep_keeps_what_a_running_session_needs() {
    let mut project = project();
    project.checkpoints.limits.kept_bytes = 1;
    let recording = project.begin();
    project.run("rm -r src/notes");
    project.session("echo new > new");
    finish(recording);
    project.undo();
    assert_eq!(project.run("cat src/notes/n"), "my-plan");
}

#[test]
fn a_later_launch_reads_only_the_data_that_changed() {
    let project = project();
    project.session("echo z > data/deep/y");
    let read = AtomicU64::new(0);
    let count = |_| _ = read.fetch_add(1, Ordering::Relaxed);
    finish(project.checkpoints.begin("launch", None, Value::Null, &count).unwrap());
    assert_eq!(read.into_inner(), 1);
}

#[test]
fn long_paths_cannot_swell_the_list() {
    let mut project = project();
    project.run("mkdir data/long; touch $(seq -f data/long/%0200g 10)");
    project.checkpoints.limits.data_path_bytes = 1000;
    let shown = project.session("rm -r data").render(false);
    assert_shows(&shown, "back): data/ (3 files)\n");
    assert_shows(&shown, "not covered: data/long (past the checkpoint's limits)\n");
}

#[test]
fn old_data_goes_before_any_checkpoint_does() {
    let mut project = project();
    project.checkpoints.limits.kept_bytes = 4 << 20;
    for number in 1..=5 {
        project.session(&format!("echo {number} | tee -a dev.sqlite > file{number}"));
    }
    assert_eq!(project.checkpoints.list().unwrap().len(), 5);
    assert_eq!(
        project.undo_of(1, true),
        "  delete  file1\n  leave   . (the copies of its data have expired)\n"
    );
    assert_shows(&project.undo_of(5, true), "revert  dev.sqlite");
    assert_eq!(project.run("tail -n 1 dev.sqlite"), "4");
}

#[test]
fn a_list_counts_at_its_real_size() {
    let mut project = project();
    project.run("rm dev.sqlite; mkdir data/long; touch $(seq -f data/long/%0200g 3000)");
    project.checkpoints.limits.kept_bytes = 1 << 20;
    project.session("rm -r data/long");
    project.session("seq 20000 > new");
    assert!(project.plan_of(1, false).files.is_empty());
}
