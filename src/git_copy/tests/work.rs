//! A day's work with git, seen from the other side.

use super::*;

const VIEW: &str = "git for-each-ref; git status -sb; git stash list; git reflog; git ls-files -s";

#[test]
fn each_side_sees_what_the_other_does() {
    let steps = [
        "echo more >>a; git add a; echo new >c; git add -N c",
        "git commit -qam second; git tag -am v1 v1; git tag light",
        "git switch -qc topic/one; commit d; git commit -q --amend -m amended",
        "echo x >>a; git stash -q; echo y >>a; git stash -q",
        "git stash drop -q 'stash@{1}'",
        "git stash pop -q; git switch -q --detach; git commit -qam detached",
        "git switch -q main; git branch -m topic/one topic; git pack-refs --all",
        "git branch -qD topic; git tag -d light >/dev/null; git gc -q --prune=now",
        "git notes add -m note; git rm -q src/b; git update-index --split-index",
    ];
    for is_inside in [true, false] {
        let place = Place::new("");
        let mut bridge = place.open();
        for step in steps {
            let run = |script| if is_inside { place.inside(script) } else { place.host(script) };
            run(step);
            let own_view = |view: String| {
                Vec::from_iter(
                    view.lines().filter(|it| !it.contains("refs/clause")).map(String::from),
                )
            };
            let expected = own_view(run(VIEW));
            meet(&mut bridge);
            assert_eq!(own_view(place.on_both(VIEW)), expected, "{step}");
        }
        bridge.finish();
        place.assert_sound();
        assert_eq!(place.told(), "");
        assert_eq!(
            place.host("find .git -name 'clause-*' -o -name '*.lock' -o -name '*.keep'"),
            ""
        );
    }
}

#[test]
fn two_commits_at_once_are_both_kept_and_neither_is_reverted() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside("commit sessions");
    place.host("commit hosts");
    meet(&mut bridge);
    assert_eq!(
        place.on_both("subjects; subjects --branches='main-clause-*'"),
        "hosts first\nsessions first"
    );
    assert_eq!(place.on_both("git status -s"), "A  sessions");
    assert!(place.told().contains("main changed on both sides at once. Yours stays"));

    place.inside("git commit -qm again");
    place.host("echo staged >>a; git add a");
    meet(&mut bridge);
    assert_eq!(place.on_both("subjects -1; git status -s"), "again\nM  a");
}

#[test]
fn a_branch_that_one_side_checks_out_as_the_other_deletes_it_stays() {
    let place = Place::new("git branch one; git branch two");
    let mut bridge = place.open();
    place.inside("git branch -qD one");
    place.host("git switch -q one");
    meet(&mut bridge);
    assert_eq!(place.on_both("subjects"), "first");
    place.inside("git switch -q two");
    place.host("git branch -qD two");
    meet(&mut bridge);
    assert_eq!(place.on_both("git branch --show-current; subjects"), "two\nfirst");
}

#[test]
fn a_branch_waits_for_its_index() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside("commit waiting; git branch other");
    place.host("touch .git/index.lock");
    meet(&mut bridge);
    assert_eq!(place.host("subjects -1; subjects -1 other"), "first\nwaiting");
    bridge.finish();
    assert!(place.told().contains("The next clause command here brings that over"));
    place.host("rm .git/index.lock");
    place.recover();
    assert_eq!(place.host("subjects -1; git status -s"), "waiting");
}

#[test]
fn a_head_waits_for_its_new_branch() {
    for [one, other] in [[Place::host, Place::inside], [Place::inside, Place::host]] {
        let place = Place::new("");
        let mut bridge = place.open();
        one(&place, "git switch -qc topic");
        other(&place, "touch ${GIT_DIR:-.git}/refs/heads/topic.lock");
        meet(&mut bridge);
        assert_eq!(other(&place, "git branch --show-current"), "main");
        other(&place, "rm ${GIT_DIR:-.git}/refs/heads/topic.lock");
        meet(&mut bridge);
        assert_eq!(place.on_both("git branch --show-current; subjects"), "topic\nfirst");
    }
}

#[test]
fn a_merge_or_rebase_can_be_finished_on_the_other_side() {
    let place = Place::new(
        "git switch -qc side; echo side >a; git commit -qam side; commit later
        git switch -q main; echo main >a; git commit -qam main",
    );
    let mut bridge = place.open();
    place.inside("! git merge side");
    meet(&mut bridge);
    assert_eq!(place.on_both("git status -s"), "UU a\nA  later");
    place.host("git merge --abort; git switch -q side; ! git rebase -r main");
    meet(&mut bridge);
    place.inside("git rebase --abort; echo dirty >>src/b; ! git rebase --autostash -r main");
    meet(&mut bridge);
    place.host("git gc -q; echo both >a; git add a; git rebase --continue");
    meet(&mut bridge);
    assert_eq!(
        place.on_both("subjects; git status -sb"),
        "later side main first\n## side\n M src/b"
    );
    place.inside("git stash -q; git bisect start HEAD HEAD~3");
    meet(&mut bridge);
    assert_eq!(place.inside("git bisect reset 2>/dev/null; git branch --show-current"), "side");
}

#[test]
fn upstreams_and_new_remotes_reach_the_host_and_other_settings_last_inside() {
    let place = Place::new(
        "git init -q --bare ../origin; git remote add origin ../origin; echo '# mine' >>.git/config",
    );
    let mut bridge = place.open();
    place.inside("(unset GIT_WORK_TREE; git push -qu origin main); git remote add fork https://example.com/a.git
        git remote add brief git@example.com:a; git config alias.mine status; echo secret >>$GIT_DIR/info/exclude");
    place.host("git config pull.rebase true");
    meet(&mut bridge);
    place.inside("git remote remove brief");
    bridge.finish();
    let shared = "git remote | xargs; git rev-parse --abbrev-ref @{u}; git config pull.rebase; git check-ignore secret";
    assert_eq!(place.on_both(shared), "fork origin\norigin/main\ntrue\nsecret");
    assert_eq!(place.host("grep -c '# mine' .git/config; ! git config alias.mine"), "1");
    place.open();
    assert_eq!(place.inside("git config alias.mine"), "status");
}

#[test]
fn a_long_history_arrives_as_one_pack_with_its_deltas() {
    let place = Place::new(
        "git clone -q . ../far; cd ../far; seq 20000 >big
        for n in $(seq 60); do echo $n >>big; git add big; git commit -qm $n; done; git gc -q",
    );
    let mut bridge = place.open();
    place.inside("git fetch -q ../far main:far");
    meet(&mut bridge);
    assert_eq!(
        place.host("git rev-list --count far; git verify-pack .git/objects/pack/*.idx"),
        "61"
    );
    let kilobytes: u32 =
        place.host("cat .git/objects/pack/*.pack | wc -c").parse::<u32>().unwrap() / 1024;
    assert!(kilobytes < 200, "{kilobytes}");
    place.assert_sound();
}

#[test]
fn an_object_that_the_host_prunes_as_it_arrives_is_brought_again() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside("commit pruned");
    meet(&mut bridge);
    place.host("file=objects/$(git rev-parse HEAD:pruned | sed 's,..,&/,'); rm .git/$file ../state/own/copy/$file");
    meet(&mut bridge);
    place.assert_sound();
}

#[test]
fn work_that_nothing_on_the_host_names_yet_outlasts_both_sides_pruning() {
    // One commit arrives as loose objects, and forty arrive as a pack.
    for batches in [&[1][..], &[40], &[1, 40], &[40, 1]] {
        let place = Place::new("touch .git/refs/heads/side.lock");
        let mut bridge = place.open();
        place.inside("git branch side");
        for count in batches {
            // Without a log, only the branch names these commits.
            place.inside(&format!(
                "git switch -q side; for n in $(seq {count}); do commit f{count}-$n; done
                git switch -q main; git gc -q; rm -r $GIT_DIR/logs"
            ));
            meet(&mut bridge);
        }
        place.inside("git repack -qadl");
        drop(bridge);
        // Another profile's meetings must leave this one's objects guarded.
        let mut other = place.open_with(place.guard("other"));
        place.run(Some(&place.copy("other")), "commit others");
        meet(&mut other);
        other.finish();
        place.host("rm .git/refs/heads/side.lock; git gc -q --prune=now");

        place.recover();
        let commits = batches.iter().sum::<u32>().to_string();
        assert_eq!(place.on_both("git rev-list --count main..side"), commits);
        place.assert_sound();
        assert_eq!(place.host("find .git ../state -name '*.keep' -o -name transit"), "");
    }
}

#[test]
fn a_good_stash_beside_a_damaged_one_is_not_pruned() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside(
        "echo good >a; git stash -q; git gc -q; echo damaged >a; git stash -q
        rm $GIT_DIR/objects/$(git rev-parse stash:a | sed 's,..,&/,')",
    );
    meet(&mut bridge);
    assert!(place.told().contains("so it stays inside"));
    place.inside("git stash drop -q; git repack -qadl");
    drop(bridge);
    place.host("git prune");
    place.recover();
    assert_eq!(place.on_both("git show stash:a"), "good");
}

#[test]
fn a_damaged_stash_keeps_its_place_inside_and_holds_back_no_other() {
    let place = Place::new("");
    let mut bridge = place.open();
    place.inside(
        "for name in first damaged later; do echo $name >a; git stash -qm $name; done
        rm $GIT_DIR/objects/$(git rev-parse stash@{1}:a | sed 's,..,&/,')",
    );
    meet(&mut bridge);
    place.host("echo hosts >a; git stash -qm hosts");
    meet(&mut bridge);
    let list = "git stash list --format=%s | sed 's/.* //' | xargs";
    assert_eq!(place.host(list), "hosts later first");
    assert_eq!(place.inside(list), "hosts later damaged first");
    assert_eq!(place.host("git show stash@{1}:a"), "later");
}

#[test]
fn the_pack_of_a_deleted_copy_is_not_kept_for_ever() {
    let place = Place::new("touch .git/refs/heads/side.lock");
    let mut bridge = place.open();
    place
        .inside("git switch -qc side; for n in $(seq 40); do commit f$n; done; git switch -q main");
    meet(&mut bridge);
    drop(bridge);
    assert_eq!(place.host("rm -r ../state/own; ls .git/objects/pack/*.keep | wc -l"), "1");
    place.host("rm .git/refs/heads/side.lock; echo mine >.git/objects/pack/pack-0.keep");
    let mut bridge = place.open();
    place.inside("commit later");
    meet(&mut bridge);
    assert_eq!(place.host("cat .git/objects/pack/*.keep"), "mine");
}

#[test]
fn hooks_follow_the_host_except_where_a_session_has_its_own() {
    let place = Place::new("rm -r .git/hooks; mkdir -p .git/hooks/lib; cd .git/hooks; mkfifo pipe; ln -s /etc/passwd link
        for name in both changed dropped enabled gone lib/a; do echo 1 >$name; done");
    let listed = || {
        place.inside("cd $GIT_DIR/hooks; (grep -r . | sort; find . -type l -o -type f -perm -100 | sort) | xargs")
    };
    place.open().finish();
    assert_eq!(listed(), "both:1 changed:1 dropped:1 enabled:1 gone:1 lib/a:1 ./link");

    place.inside("cd $GIT_DIR/hooks; echo own >both; rm dropped; ln -s ../../outside planted");
    place.host("cd .git/hooks; for name in both changed lib/a new planted; do echo 2 >$name; done; rm gone link; chmod +x enabled");
    place.open().finish();
    assert_eq!(listed(), "both:own changed:2 enabled:1 lib/a:2 new:2 ./enabled ./planted");
    place.host("test ! -e ../state/own/outside; truncate -s 65M .git/hooks/huge");
    place.open().finish();
    assert_eq!(
        place.inside("cd $GIT_DIR/hooks; cat both changed lib/a new | xargs; test -L huge"),
        "own 2 2 2"
    );
    place.host("rm .git/hooks/huge");
    place.open().finish();
    assert_eq!(listed(), "both:own changed:2 enabled:1 lib/a:2 new:2 ./enabled ./planted");
}

#[test]
fn a_stash_whose_ref_lags_behind_its_log_is_mended() {
    let place = Place::new("for n in 1 2; do echo $n >a; git stash -qm s$n; done");
    place.open().finish();
    let lag = "git rev-parse stash@{1} >$HOME/old; mv $HOME/old ${GIT_DIR:-.git}/refs/stash";
    for side in [Place::host, Place::inside] {
        side(&place, lag);
        place.open().finish();
        assert_eq!(place.on_both("git show stash:a; git stash list | wc -l"), "2\n2");
    }
}

#[test]
fn a_tracked_file_that_the_session_does_not_see_stays_in_its_commits() {
    let place = Place::new("commit src.txt; commit own; git update-index --skip-worktree own");
    let marks = "git ls-files -t | grep ^S | xargs";
    place.open().finish();
    let unseen = ["a", "src", "own"].map(|name| place.root().join(name)).into();
    let mut bridge = place.open_with(GitGuard { unseen, ..place.guard("own") });
    assert_eq!(place.inside(marks), "S a S own S src/b");

    // This is how the session's mounts show them.
    place.inside(": >a; mv src $HOME; echo more >>src.txt; git add -A; git commit -qam work");
    place.host("echo one >a; mv $HOME/src .");
    meet(&mut bridge);
    assert_eq!(place.host("git show --format= --name-only; git status -s"), "src.txt");
    place.host("echo new >>a; commit src/c; git commit -qam host");
    meet(&mut bridge);
    assert_eq!(place.inside(marks), "S a S own S src/b S src/c");
    assert_eq!(place.host(marks), "S own");
    bridge.finish();

    place.open().finish();
    assert_eq!(place.on_both(marks), "S own");
    assert_eq!(place.on_both("git status -s"), "");
}

#[test]
fn a_hidden_file_stays_in_the_commits_of_a_sparse_checkout() {
    let place = Place::new("git sparse-checkout set src");
    let unseen = [place.root().join("a")].into();
    let mut bridge = place.open_with(GitGuard { unseen, ..place.guard("own") });
    place.inside(": >a; git switch -qc work; echo more >>src/b; git commit -qam work");
    place.host("echo one >a");
    meet(&mut bridge);
    bridge.finish();
    assert_eq!(place.host("git show --format= --name-only; git ls-files -v a"), "src/b\nH a");
}
