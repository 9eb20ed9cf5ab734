//! Receipts, the list of checkpoints, killed launchers and expiry.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::json;

use super::*;
use crate::checkpoint::{ScanProgress, WayBack};

fn ids(project: &Project) -> Vec<u64> {
    project.checkpoints.list().unwrap().iter().map(|listed| listed.id).collect()
}

#[test]
fn the_receipt_is_a_few_lines() {
    let project = Project::new(REPOSITORY);
    let recording = project.begin();
    project.run(
        r#"printf 'x\ny\n' > a; git commit -qam "$(printf 'Fix \033[2Jit')"; echo : > .envrc"#,
    );
    let extras = ReceiptExtras {
        blocked_hosts: vec!["a\x1b.example".into()],
        sudo_packages: vec!["jq".into()],
        profile: Some("work".into()),
        ..ReceiptExtras::default()
    };
    let receipt = recording.finish(&extras, |_| {});
    let id = project.run("git rev-parse HEAD");
    assert_eq!(
        receipt.render(false).replace(&id[..7], "1234567"),
        "2 files changed, +3 -1\n1 new commit:\n  1234567 Fix [2Jit\nBlocked: a.example\n\
         Installed with sudo: jq (`clause -S -P work` helps to keep them)\n\
         Review with `clause diff 1`, revert with `clause undo 1`\n\n\
         Check these; your machine may run or obey them:\n  .envrc (shell environment)\n"
    );
    assert_eq!(
        json!(receipt),
        json!({
            "checkpoint": 1,
            "interrupted": false,
            "overlapped": false,
            "error": null,
            "pushed": [],
            "files": [
                {"path": ".envrc", "status": "added", "binary": false, "lines_added": 1, "lines_removed": 0},
                {"path": "a", "status": "modified", "binary": false, "lines_added": 2, "lines_removed": 1},
            ],
            "lines_added": 3,
            "lines_removed": 1,
            "commits": [{"id": id, "subject": "Fix [2Jit"}],
            "repositories": [{"path": ".git", "deleted": false, "reftable": false, "refs": ["refs/heads/main"]}],
            "blocked_hosts": ["a.example"],
            "rules_to_allow": [],
            "secrets_used": [],
            "replaced_folders": [], "set_aside": [],
            "moved_to": null,
            "folder_lost": false,
            "sudo_packages": ["jq"],
            "data_deleted": [],
            "data_overwritten": [],
            "not_covered": [],
            "host_run": [{"path": ".envrc", "reason": "shell", "details": []}],
        })
    );
}

#[test]
fn a_session_that_only_looks_leaves_nothing() {
    let project = Project::repository("echo target > .gitignore");
    project.session("echo new > a");
    let index = fs::read(project.root.join(".git/index")).unwrap();
    let receipt = project
        .session("touch -t 200101010000 src/b; git status; git log; mkdir target; : > target/x");
    assert_ne!(fs::read(project.root.join(".git/index")).unwrap(), index);
    assert!(receipt.is_empty());
    assert_eq!(receipt.render(false), "");
    assert_eq!(ids(&project), [1]);
}

#[test]
fn extras_alone_make_a_receipt_but_no_checkpoint() {
    let project = Project::new("");
    let extras = blocked("example.com");
    let receipt = project.begin().finish(&extras, |_| {});
    assert_eq!(receipt.render(false), "Blocked: example.com\n");
    assert_eq!(receipt, Receipt::of_extras(&extras));
    assert_eq!(
        project.checkpoints.diff(None, &[]).unwrap_err().message,
        "this folder has no checkpoints"
    );
}

#[test]
fn later_records_read_only_what_changed() {
    let mut project = Project::new("for n in 1 2 3; do echo $n > $n; done");
    let files_read = |project: &mut Project| {
        project.settle();
        let read = AtomicU64::new(0);
        let progress = |progress: ScanProgress| {
            read.fetch_max(progress.files, Ordering::Relaxed);
        };
        let recording = project.checkpoints.begin("launch", None, Value::Null, &progress).unwrap();
        finish(recording);
        read.into_inner()
    };
    assert_eq!(files_read(&mut project), 3);
    assert_eq!(files_read(&mut project), 0);
    project.run("cp -p 1 ../time; echo 9 > 1; touch -r ../time 1");
    assert_eq!(files_read(&mut project), 1);
}

#[test]
fn objects_lost_in_a_power_failure_are_stored_again() {
    let mut project = Project::new("echo precious > a");
    project.settle();
    project.session(":");
    project.run("for object in ../store/objects/*/*; do : > $object; done; touch -t 200101010000 ../store/cache");
    project.session("rm a");
    project.undo();
    assert_eq!(project.run("cat a"), "precious");
}

#[test]
fn a_killed_launchers_record_is_finished_once() {
    let project = Project::new("echo one > a");
    let recording = project.checkpoints.begin("run", None, json!({"log": 7}), &|_| {}).unwrap();
    project.run("rm a");
    assert_eq!(
        project.checkpoints.recover(|_| unreachable!("it is still alive"), |_| {}).unwrap(),
        []
    );
    drop(recording);
    let extras = |note: &Value| ReceiptExtras {
        sudo_packages: vec![note["log"].to_string()],
        ..ReceiptExtras::default()
    };
    let receipts = project.checkpoints.recover(|note| Ok(extras(note)), |_| {}).unwrap();
    assert_eq!((receipts.len(), receipts[0].interrupted), (1, true));
    assert_eq!(
        (changed(&receipts[0]), &receipts[0].sudo_packages),
        (vec!["a"], &vec!["7".to_owned()])
    );
    assert_eq!(project.recover(), []);
    project.undo();
    assert_eq!(project.run("cat a"), "one");
}

#[test]
fn sessions_run_side_by_side_and_keep_undo_out() {
    let project = Project::new("");
    let first = project.begin();
    project.run(": > a");
    assert_eq!(changed(&project.session(": > b")), ["b"]);
    let refusal = || project.checkpoints.plan_undo(None, &[], Keep::Nothing).unwrap_err().message;
    assert_eq!(refusal(), "a session is running in this folder");
    assert_eq!(changed(&finish(first)), ["a", "b"]);

    let plan = project.plan(&[], true);
    let presence = project.checkpoints.occupy().unwrap();
    assert_eq!(project.checkpoints.apply(&plan).unwrap_err().message, refusal());
    drop(presence);
    assert_eq!(project.checkpoints.apply(&plan).unwrap(), WayBack::Checkpoint(3));
}

#[test]
fn checkpoints_expire_by_count() {
    let mut project = Project::new("");
    project.checkpoints.limits.kept_checkpoints = 2;
    (1..=4).for_each(|number| drop(project.session(&format!("echo {number} > a"))));
    assert_eq!(ids(&project), [4, 3]);
    assert_eq!(
        project.checkpoints.diff(Some(1), &[]).unwrap_err().message,
        "this folder has no checkpoint 1"
    );
}

#[test]
fn checkpoints_expire_by_size_but_never_a_running_one() {
    let mut project = Project::new("echo first > a");
    project.checkpoints.limits.kept_bytes = 400_000;
    let running = project.begin();
    (1..=9).for_each(|number| drop(project.session(&format!("yes {number} | head -c 100000 > a"))));
    assert_eq!(ids(&project), [9, 8]);
    assert_eq!(project.run("find ../store/objects -size +90k | wc -l").trim(), "3");
    finish(running);
    project.undo_with(&[], true);
    assert_eq!(project.run("cat a"), "first");
}

#[test]
fn nothing_that_the_workspace_names_is_run() {
    let project = Project::new(REPOSITORY);
    project.session("git config core.fsmonitor 'touch ../ran'; git config diff.external 'touch ../ran'; echo x > a");
    project.diff();
    project.undo();
    assert!(!project.base.join("ran").exists());
}

#[test]
fn a_damaged_record_is_reported_once_and_stops_no_later_session() {
    for (lost, expected) in [
        ("^precious", "a (unreadable)\n"),
        ("^ref: refs/heads/main", ". (unreadable)\n"),
        ("only-a-name", ". (unreadable)\n"),
    ] {
        let project = Project::repository("echo precious > a; : > only-a-name");
        drop(project.begin());
        project.run(&format!("rm a; git checkout -qb x; rm $(grep -rl '{lost}' ../store/objects)"));
        let shown = project.recover()[0].render(false);
        assert!(shown.contains(&format!("Changed but not covered: {expected}")), "{shown}");
        assert_eq!(project.recover(), []);
        assert_eq!(changed(&project.session(": > b")), ["b"]);
    }
}

#[test]
fn a_harmless_git_setting_is_mentioned_without_a_warning() {
    assert_eq!(
        Project::new(REPOSITORY).session("git config user.name x").render(false),
        ".git changed: HEAD, index, objects or settings\n\
         Review with `clause diff 1`, revert with `clause undo 1`\n"
    );
}

#[test]
fn a_receipt_is_handed_over_whole_before_its_record_is_finished() {
    let project = Project::new("");
    let extras = blocked("a.example");
    let (store, mut kept) = (&project.checkpoints.store, Vec::new());
    let mut keep =
        |receipt: &Receipt| kept.push((receipt.clone(), record::finished_ids(store).unwrap()));
    let recording = project.begin();
    project.run("touch .envrc");
    let first = recording.finish(&extras, &mut keep);

    drop(project.begin());
    let stuck =
        project.checkpoints.recover(|_| Err(crate::error::Error::new("it runs")), &mut keep);
    assert_eq!(stuck.unwrap_err().message, "it runs");
    let write_to_the_end = |_: &Value| {
        project.run("touch last");
        Ok(extras.clone())
    };
    let second = project.checkpoints.recover(write_to_the_end, &mut keep).unwrap().remove(0);
    assert_eq!(changed(&second), ["last"]);
    assert_eq!(kept, [(first, vec![]), (second, vec![1])]);
}

#[test]
fn a_commit_without_a_message_is_counted() {
    let project = Project::new("git init -q");
    let receipt = project.session(
        "commit='git commit -q --allow-empty-message --allow-empty'
         $commit -m ''; touch a; git add a; $commit -m ''; touch b; git add b; $commit --amend -m ''
         git switch -qc side HEAD~; $commit -m 'ends with:'; git cherry-pick main",
    );
    let subjects: Vec<_> = receipt.commits.iter().map(|commit| commit.subject.as_str()).collect();
    assert_eq!(subjects, ["", "", "", "ends with:", ""]);
    assert!(receipt.render(false).contains(" (no message)\n"));
}
