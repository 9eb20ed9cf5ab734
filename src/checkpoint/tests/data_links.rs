//! What gets a hard link, how long that stays, and what comes back from it.

use super::data_limits::{links, with_large_files};
use super::*;
use crate::protocol::reclaim::has_capabilities;

#[test]
fn a_file_that_git_tracks_or_the_host_may_run_has_no_link_and_every_write_shows() {
    let project = with_large_files();
    project.run("seq 1000 | tee tracked .envrc > lib.so; git add tracked");
    let recording = project.begin();
    assert_eq!(project.run("stat -c %h tracked .envrc lib.so movie"), "1\n1\n1\n2");
    assert_eq!(
        recording.not_covered(),
        [
            "Not covered by the checkpoint: .envrc (too large), lib.so (too large), tracked (too large)"
        ]
    );
    project.run(
        "sleep 0.02; for file in tracked .envrc lib.so; do
         touch -r $file ../time; printf X 1<> $file; touch -r ../time $file; done",
    );
    assert_shows(
        &finish(recording).render(false),
        "not covered: .envrc (too large), lib.so (too large), tracked (too large)\n",
    );
}

fn with_a_large_untracked_file() -> Project {
    let project = with_large_files();
    project.run("mkdir sets; seq 1000 > sets/train.csv");
    project
}

#[test]
fn a_large_untracked_file_comes_back_with_or_without_git() {
    for (setup, session) in [(":", "git clean -qfd"), ("rm -rf .git .gitignore", "rm -r sets")] {
        let project = with_a_large_untracked_file();
        project.run(setup);
        let original = project.picture();
        let receipt = project.session(session);
        assert_eq!(receipt.not_covered, []);
        assert_shows(&receipt.render(false), "brings it back): sets/train.csv\n");
        let destroyed = project.picture();
        for expected in [&original, &destroyed, &original] {
            assert!(!project.undo().contains("leave"));
            project.assert_is(expected);
        }
    }
}

#[test]
fn the_launch_promises_nothing_for_a_large_untracked_file_that_got_no_link() {
    let mut project = with_a_large_untracked_file();
    project.checkpoints.limits.data_links = 0;
    assert_eq!(
        project.begin().not_covered(),
        ["Not covered by the checkpoint: sets/train.csv (too large)"]
    );
}

#[test]
fn a_large_untracked_file_that_was_replaced_comes_back_when_named() {
    let project = with_a_large_untracked_file();
    let original = project.picture();
    let receipt = project.session("echo short > new; mv new sets/train.csv");
    assert_eq!(receipt.data_overwritten, ["sets/train.csv"]);
    project.undo_with(&["sets/train.csv"], false);
    project.assert_is(&original);
    project.undo();
    assert_eq!(project.run("cat sets/train.csv"), "short");
}

#[test]
fn a_large_untracked_file_that_was_renamed_or_written_to_is_named_and_stays() {
    for (command, path) in [("mv sets/train.csv", "b"), ("echo 1 >>", "sets/train.csv")] {
        let project = with_a_large_untracked_file();
        let session = format!("{command} {path}; echo 2 > a");
        assert_shows(&project.session(&session).render(false), "sets/train.csv (too large)");
        project.undo();
        assert_eq!(project.run(&format!("sed -n 1000p {path}")), "1000");
    }
}

#[test]
fn a_new_mode_of_a_large_untracked_file_is_named() {
    let receipt = with_a_large_untracked_file().session("chmod 666 sets/train.csv");
    assert_shows(&receipt.render(false), "not covered: sets/train.csv (too large)\n");
}

#[test]
fn a_large_file_that_was_renamed_over_another_goes_only_if_forced_by_name() {
    for (from, to) in [("data/video", "movie"), ("movie", "sets/train.csv")] {
        let project = with_a_large_untracked_file();
        let sum = |path: &str| project.run(&format!("cksum < {path}"));
        let (moved, replaced) = (sum(from), sum(to));
        project.session(&format!("mv {from} {to}"));
        for (paths, force) in [(&[][..], true), (&[to][..], false)] {
            let shown = project.plan(paths, force).files.render(false);
            assert_shows(&shown, &format!("leave   {to} (may be the only copy of {from},"));
        }
        project.undo_with(&[to], true);
        assert_eq!(sum(to), replaced);
        project.undo();
        assert_eq!(sum(to), moved);
    }
}

#[test]
fn the_link_to_an_untracked_file_is_no_change_through_rewinds_and_later_sessions() {
    let project = with_a_large_untracked_file();
    let mut recording = project.begin();
    project.turn(&mut recording, "echo 2 > a");
    project.turn(&mut recording, "rm -r sets");
    project.rewind(&mut recording, 1, Keep::Harmless);
    assert!(!finish(recording).render(false).contains("train.csv"));
    let mut recording = project.checkpoints.resume(1, |_| {}).unwrap();
    project.turn(&mut recording, "git add sets; git reset -q");
    assert!(!finish(recording).render(false).contains("train.csv"));
    assert!(!project.undo().contains("train.csv"));
    assert_eq!(project.run("stat -c %h sets/train.csv; cat a"), "1\none");
}

#[test]
fn a_write_to_a_link_after_the_session_is_named() {
    let project = with_large_files();
    project.session("rm movie");
    project.run("echo more | tee -a ../store/links/*");
    assert_shows(&project.undo(), "restore movie (as it was last written");
}

#[test]
fn a_file_with_new_rights_comes_back_as_a_plain_copy() {
    let mut changes = vec!["chmod u+s movie", "chmod g+s movie"];
    // Only root can give a file another owner or a capability.
    if rustix::process::geteuid().is_root() {
        changes.extend(["chown 1234 movie", "chgrp 1234 movie", "capability"]);
    }
    for change in changes {
        let project = with_large_files();
        let movie = project.root.join("movie");
        let describe = || project.run("stat -c '%a %u %g %h' movie; cksum movie");
        let (original, inode) = (describe(), project.run("stat -c %i movie"));
        let recording = project.begin();
        if change == "capability" {
            let net_raw = [0x0200_0001_u32, 1 << 13, 0, 0, 0].map(u32::to_le_bytes);
            let flags = rustix::fs::XattrFlags::empty();
            rustix::fs::setxattr(&movie, "security.capability", net_raw.as_flattened(), flags)
                .unwrap();
        } else {
            project.run(change);
        }
        project.run("rm movie");
        finish(recording);
        assert_eq!(project.run("stat -c %a ../store/links"), "700");
        project.undo();
        assert_eq!(describe(), original, "{change}");
        assert_ne!(project.run("stat -c %i movie"), inode, "{change}");
        assert!(!has_capabilities(&movie));
    }
}

#[test]
fn a_scratch_file_is_not_held_on_to() {
    let project = with_large_files();
    project.run("mkdir data/cache; seq 1000 > data/cache/blob");
    project.session("rm data/cache/blob; echo 2 > a");
    assert_eq!(links(&project), 0);
}

#[test]
fn links_expire_and_sooner_on_a_low_disk() {
    for (low_disk_bytes, young, old) in [(0, "13 days", "15 days"), (u64::MAX, "1 hour", "2 days")]
    {
        let mut project = with_large_files();
        project.checkpoints.limits.low_disk_bytes = low_disk_bytes;
        project.session("cp movie copy; rm movie");
        for (age, count) in [(young, 1), (old, 0)] {
            project.run(&format!("touch -d '{age} ago' ../store/finished/1.json"));
            project.session(":");
            assert_eq!(links(&project), count, "{age}");
        }
        let shown = project.undo_of(1, true);
        assert_shows(&shown, "leave   movie (not in the checkpoint");
        assert_shows(&shown, "leave   copy (may be the only copy of movie");
    }
}

#[test]
fn holes_that_a_session_adds_are_not_copied_out() {
    let project = with_large_files();
    project.session("truncate -s 1G movie; chmod u+s movie; rm movie");
    let plan = project.plan(&[], false);
    let outcome = format!("{:?}", project.checkpoints.apply(&plan));
    assert_shows(&outcome, "extended with holes");
    assert!(!project.root.join("movie").exists());
}
