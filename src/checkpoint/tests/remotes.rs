//! An undo cannot take back a push, and does not pretend to.

use super::*;

const STATE: &str = "git log -1 --format=%s main; git log -1 --format=%s origin/main";

fn project() -> Project {
    Project::repository(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main",
    )
}

#[test]
fn a_push_is_named_and_its_remote_tracking_ref_stays() {
    for (before, after, force) in
        [(":", ":", false), (":", "git gc -q", true), ("git pack-refs --all", ":", false)]
    {
        let project = project();
        project.run(before);
        let receipt =
            project.session(&format!("echo 2 > a; git commit -qam second; git push -q; {after}"));
        let shown = receipt.render(false);
        assert_shows(&shown, "1 new commit; pushed to origin/main:\n");
        assert!(!shown.contains(".git"), "{shown}");
        let shown = project.undo_with(&[], force);
        assert_shows(&shown, "leave   refs/remotes/origin/main (the commits were pushed");
        assert_eq!(project.run(STATE), "first\nsecond");
        assert_eq!(project.run("git reflog origin/main | wc -l").trim(), "2");
        project.assert_fsck_is_clean();
    }
}

#[test]
fn a_push_after_the_session_is_named_too() {
    let project = project();
    project.session("git commit -qm second --allow-empty");
    project.run("git push -q");
    assert!(project.undo().contains("the commits were pushed"));
    assert_eq!(project.run(STATE), "first\nsecond");
}

#[test]
fn a_fetch_is_no_push_and_a_lost_ref_comes_back() {
    let project = project();
    project.run("git clone -q ../remote ../other; cd ../other; git commit -qm theirs --allow-empty; git push -q");
    assert!(project.session("git pull -q").pushed.is_empty());
    assert!(project.undo().contains("leave   refs/remotes/origin/main (it mirrors the remote)"));
    for session in ["git remote remove origin", "echo junk > .git/refs/remotes/origin/main"] {
        project.session(session);
        project.undo();
        assert_eq!(project.run(STATE), "first\ntheirs");
    }
}
