//! Worktrees that a session makes outside the workspace, which the host's git knows nothing of.

use super::*;

const IN_TREE: &str = "cd $HOME/elsewhere; unset GIT_DIR GIT_WORK_TREE";
const LAST_DROPPED: &str = "git gc -q --prune=now; subjects $(git rev-list -g -1 clause/dropped)";

#[test]
fn the_host_cannot_prune_what_a_detached_head_builds_on() {
    let place = Place::new("git switch -qc old; commit base; git switch -q main");
    let mut bridge = place.open();
    place.inside("git worktree add -q --detach $HOME/elsewhere old");
    meet(&mut bridge);
    place.host("git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now");
    meet(&mut bridge);
    place.inside(&format!("{IN_TREE}; commit more"));
    meet(&mut bridge);
    assert_eq!(place.on_both("subjects --glob=refs/detached"), "more base first");
    place.assert_sound();

    place.inside("rm -r $HOME/elsewhere; git worktree prune");
    meet(&mut bridge);
    assert_eq!(place.on_both("git for-each-ref refs/detached"), "");
    assert_eq!(place.host(LAST_DROPPED), "more base first");
}

#[test]
fn a_sessions_end_keeps_the_commit_and_leaves_no_ref_even_after_a_kill() {
    for is_killed in [false, true] {
        let place = Place::new("");
        let bridge = place.open();
        place.inside(&format!("git worktree add -q --detach $HOME/elsewhere; {IN_TREE}; commit c"));
        if is_killed {
            drop(bridge);
            place.recover();
        } else {
            bridge.finish();
        }
        assert_eq!(place.on_both("git for-each-ref refs/detached"), "");
        assert_eq!(place.host(LAST_DROPPED), "c first");

        let (listing, later) = ("git for-each-ref; git reflog clause/dropped", place.open());
        let during = place.host(listing);
        later.finish();
        assert_eq!(place.host(listing), during);
        assert_eq!(place.told(), "");
    }
}

#[test]
fn a_branch_that_the_host_deletes_stays_inside_until_the_session_ends() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside(&format!("git worktree add -qb feat $HOME/elsewhere; {IN_TREE}; commit one"));
    let merge = "git merge -q feat; git branch -qd feat";
    meet(&mut bridge);
    place.host(merge);
    meet(&mut bridge);
    assert_eq!(place.host("git branch --list feat"), "");
    place.inside(&format!("{IN_TREE}; commit two"));
    meet(&mut bridge);
    assert_eq!(place.on_both("subjects feat"), "two one first");

    place.host(merge);
    bridge.finish();
    assert_eq!(place.on_both("git branch --list feat"), "");
}

#[test]
fn no_name_keeps_other_work_from_the_host() {
    let long = format!("git worktree add -q --detach $HOME/{}", "n".repeat(245));
    let blocked = "git update-ref refs/detached HEAD; git worktree add -q --detach $HOME/elsewhere";
    for script in [&long, blocked] {
        let place = Place::new("");
        let bridge = place.open();
        place.inside(&format!("{script}; commit c"));
        bridge.finish();
        assert_eq!((place.host("subjects"), place.told()), ("c first".into(), String::new()));
    }
}
