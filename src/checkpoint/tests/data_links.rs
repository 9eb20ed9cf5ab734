//! What gets a hard link, how long that stays, and what comes back from it.

use super::data_limits::{links, with_large_files};
use super::*;
use crate::protocol::reclaim::has_capabilities;

#[test]
fn a_file_that_git_does_not_ignore_has_no_link_and_every_write_shows() {
    let project = with_large_files();
    project.run("seq 1000 | tee tracked untracked > lib.so; git add tracked lib.so");
    let recording = project.begin();
    assert_eq!(project.run("stat -c %h tracked untracked movie"), "1\n1\n2");
    project.run(
        "sleep 0.02; echo more >> lib.so; for file in tracked untracked; do
         touch -r $file ../time; printf X 1<> $file; touch -r ../time $file; done",
    );
    assert_shows(
        &finish(recording).render(false),
        "not covered: lib.so (too large), tracked (too large), untracked (too large)\n",
    );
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
