//! A session's turns, and the user's edits between them.

use super::*;
use crate::checkpoint::{Look, WhichSession};

const TEN_LINES: &str = "seq 10 > text";

#[test]
fn each_turn_is_listed_and_shown_while_the_session_runs_and_after_it() {
    let project = Project::repository("");
    let mut recording = project.begin();
    project.turn(&mut recording, "echo more >> a");
    project.run("echo mine > mine");
    project.turn(&mut recording, "git commit -qam second");
    project.turn(&mut recording, "git status");
    let turn = recording.begin_turn(prompt("cut short")).unwrap();
    recording.hand_to(Author::Turn(turn)).unwrap();
    project.run("rm src/b");
    let listed = |which| {
        let turns = project.checkpoints.turns(which).unwrap();
        Vec::from_iter(turns.iter().map(|turn| format!("{}: {}", turn.size(), turn.title())))
    };
    let first =
        ["1 file +1 -0: echo more >> a", "git: git commit -qam second", "nothing: git status"];
    assert_eq!(listed(WhichSession::Running), [&first[..], &["1 file +0 -1: cut short"]].concat());

    // The launcher is killed.
    drop(recording);
    assert_eq!(changed(&project.recover()[0]), ["a", "mine", "src/b"]);
    let ended = WhichSession::Checkpoint(1);
    assert_eq!(listed(ended), [&first[..], &["1 file +0 -1: (interrupted) cut short"]].concat());
    let diff = project.checkpoints.diff_of_turn(ended, 1, &[]).unwrap();
    assert!(diff.patch(Look::Exact).ends_with(b"+++ b/a\n@@ -1 +1,2 @@\n one\n+more\n"));
    let error = project.checkpoints.diff_of_turn(ended, 5, &[]).unwrap_err();
    assert_eq!(error.message, "the session has no turn 5; its last is 4");
}

#[test]
fn without_hooks_a_session_is_one_turn_and_all_changes_are_its_own() {
    let project = Project::new("");
    project.session("echo one > a; echo two > b");
    let [turn] = &project.checkpoints.turns(WhichSession::Checkpoint(1)).unwrap()[..] else {
        panic!()
    };
    assert_eq!((turn.size(), turn.interrupted), ("2 files +2 -0".into(), false));
    assert!(project.plan(&[], false).question().ends_with("are reverted too"));
    project.undo();
    assert_eq!(project.run("ls"), "");
}

#[test]
fn undo_keeps_what_changed_between_turns_unless_it_is_forced() {
    for force in [false, true] {
        let project = Project::new(&format!(
            "{TEN_LINES}; echo 1 > both; echo 1 > gone; mkdir old; touch old/x"
        ));
        let original = project.picture();
        let mut recording = project.begin();
        project.run("echo first > early");
        project.turn(
            &mut recording,
            "sed -i s/^1$/one/ text; echo 2 > both; mkdir new; touch new/a; rm old/x",
        );
        project.run("sed -i s/^5$/five/ text; echo 3 > both; rm gone; touch new/mine; rmdir old");
        project.turn(&mut recording, "sed -i s/^9$/nine/ text");
        assert_eq!(changed(&finish(recording)).len(), 7, "the receipt covers everything");
        let shown = project.undo_with(&[], force);
        if force {
            project.assert_is(&original);
            continue;
        }
        assert_eq!(
            shown,
            "  revert  text (your edit stays)\n  delete  new/a\n  restore old/x\n  \
             leave   both (your edit conflicts with the session's; --force reverts both)\n  \
             leave   early (your edit; --force reverts it)\n  \
             leave   gone (your edit; --force reverts it)\n  \
             leave   new/mine (your edit; --force reverts it)\n"
        );
        assert_eq!(
            project.run("echo $(cat text both) * new/*"),
            "1 2 3 4 five 6 7 8 9 10 3 both early new old text new/mine"
        );
    }
}

#[test]
fn an_edit_after_the_session_is_merged_too() {
    let project = Project::new(TEN_LINES);
    project.session("sed -i s/^1$/one/ text; chmod +x text");
    project.run("sed -i s/^9$/nine/ text");
    assert_eq!(project.undo(), "  revert  text (your edit stays)\n");
    assert_eq!(project.run("test ! -x text; echo $(cat text)"), "1 2 3 4 5 6 7 8 nine 10");
}

#[test]
fn a_file_that_the_user_made_loses_the_lines_that_a_turn_added() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.run("echo mine > notes");
    project.turn(&mut recording, "echo theirs >> notes");
    finish(recording);
    assert_eq!(project.undo(), "  revert  notes (your edit stays)\n");
    assert_eq!(project.run("cat notes"), "mine");
}

#[test]
fn an_edit_is_doubtful_while_background_work_runs() {
    let project = Project::new("");
    let mut recording = project.begin();
    let turn = recording.begin_turn(prompt("serve")).unwrap();
    recording.end_turn(turn, false, Author::User { doubtful: true }).unwrap();
    project.run("touch log");
    finish(recording);
    assert_shows(&project.undo(), "leave   log (doubtful: ");
}

#[test]
fn a_file_that_the_receipt_warns_of_is_offered_whatever_the_turns_say() {
    let project = Project::repository("");
    let mut recording = project.begin();
    project.turn(&mut recording, "true");
    project.run("echo run > .envrc; echo run > .mcp.json; git init -q inner; echo x > inner/.git/hooks/pre-commit");
    // What is gone again has no warning, and must not come back as the user's.
    project.turn(&mut recording, "rm .mcp.json inner/.git/hooks/pre-commit");
    finish(recording);
    let keeping = project.checkpoints.plan_undo(None, &[], Keep::All).unwrap();
    assert!(keeping.files.is_empty(), "{}", keeping.files.render(false));
    assert_shows(
        &project.undo(),
        "delete  .envrc (changed between turns, but your machine may run it)",
    );
    project
        .run("for path in .envrc .mcp.json inner/.git/hooks/pre-commit; do test ! -e $path; done");
}

#[test]
fn an_edit_that_a_turn_overwrote_comes_back_only_if_its_path_is_named() {
    let project = Project::new(&format!("{TEN_LINES}; echo safe > same; seq 2 > check; mkdir d"));
    let mut recording = project.begin();
    project.turn(&mut recording, "echo x > d/HEAD");
    // Any of this may be the session's, and no diff would show it.
    project.run("sed -i s/^5$/mine/ text; echo unseen > same; echo unseen > new; sed -i 1d check");
    project
        .run("cd d; echo 'ref: refs/heads/a' > HEAD; mkdir objects refs; echo '[core]' > config");
    project.turn(
        &mut recording,
        "sed -i s/mine/theirs/ text; echo safe > same; seq 2 > check; rm -r new d/config d/objects d/refs",
    );
    finish(recording);
    assert_shows(&project.undo(), "leave   text (a later turn overwrote your edit; name its path");
    assert_eq!(
        project.run("find . -type f | sort | xargs; cat same check; sed -n 5p text"),
        "./check ./same ./text\nsafe\n1\n2\ntheirs"
    );
    project.apply(
        &project
            .checkpoints
            .plan_undo(Some(1), &["text".into(), "new".into()], Keep::Harmless)
            .unwrap(),
    );
    assert_eq!(project.run("sed -n 5p text; cat new"), "mine\nunseen");
}

#[test]
fn a_stash_that_is_popped_again_and_a_hidden_file_are_told_from_the_turns_work() {
    let project = Project::repository("");
    let mut recording = project.begin();
    recording.add_hidden(&[project.root.join("secret")]).unwrap();
    project.turn(&mut recording, "echo two >> a; touch new secret");
    project.run("git stash -qu");
    project.turn(&mut recording, "true");
    project.run("git stash pop -q");
    finish(recording);
    project.undo();
    assert_eq!(project.run("git status -s"), "?? secret");

    let mut without_hooks = project.begin();
    without_hooks.add_hidden(&[project.root.join("secret")]).unwrap();
    project.run("echo rotated > secret; touch new");
    finish(without_hooks);
    project.undo();
    assert_eq!(project.run("git status -s; cat secret"), "?? secret\nrotated");
}

#[test]
fn a_file_that_was_rewritten_whole_is_not_merged() {
    let project = Project::new("seq 3000 > text");
    project.session("sed -i '2,$s/^/x/' text; echo end >> text");
    project.run("sed -i '1i mine' text");
    assert_eq!(project.undo(), "  leave   text (changed since; --force reverts it)\n");
}

#[test]
fn what_the_user_did_in_git_stays() {
    let commit = |name: &str| format!("touch {name}; git add {name}; git commit -qm {name}");
    for (first, between, second, wanted) in [
        ("touch x".into(), commit("mine"), commit("y"), "main|mine first|"),
        (commit("x"), "git status; git gc -q".into(), commit("y"), "main|first|"),
        (
            commit("x"),
            "git branch side; git pack-refs --all".into(),
            commit("y"),
            "main side|first|",
        ),
        ("touch x".into(), "touch m; git add m".into(), commit("y"), "main|first|A m"),
        // These build on the session's commit, so git stays as it is.
        (commit("x"), commit("mine"), "true".into(), "main|mine x first|D x"),
        (commit("x"), "git checkout -qb side".into(), "true".into(), "main side|x first|D x"),
    ] {
        let project = Project::repository("");
        let mut recording = project.begin();
        project.turn(&mut recording, &first);
        project.run(&between);
        project.turn(&mut recording, &second);
        finish(recording);
        let shown = project.undo();
        let state = "echo $(git branch --format='%(refname:short)')\\|$(git log --format=%s)\\|$(git status -s)";
        assert_eq!(project.run(state).replace("| ", "|"), wanted, "{between}\n{shown}");
        project.assert_fsck_is_clean();
    }
}

#[test]
fn turns_take_about_the_room_of_their_files_and_expire_with_their_checkpoint() {
    let mut project = Project::new("mkdir many; cd many; seq 300 | split -l1");
    project.settle();
    let objects = |project: &Project| {
        project.run("find ../store/objects -type f | wc -l").parse::<usize>().unwrap()
    };
    let mut recording = project.begin();
    let at_start = objects(&project);
    for number in 0..50 {
        project.turn(&mut recording, &format!("echo turn {number} > many/xaa"));
    }
    assert_eq!(objects(&project), at_start + 50);
    assert!(project.run("cat ../store/running/*.turns").len() < 50 * 1024);

    // With so little room, each session's end sweeps the store.
    project.checkpoints.limits.kept_bytes = 4 << 20;
    project.session("head -c 200000 /dev/urandom > other");
    assert!(project.checkpoints.diff_of_turn(WhichSession::Running, 7, &[]).is_ok());
    finish(recording);
    project.session("head -c 200000 /dev/urandom > other");
    assert!(project.checkpoints.diff_of_turn(WhichSession::Checkpoint(2), 7, &[]).is_ok());
    project.checkpoints.limits.kept_checkpoints = 1;
    project.session("head -c 200000 /dev/urandom > other");
    assert!(objects(&project) < at_start + 10);
}

#[test]
fn each_limit_on_turns_is_reached_and_leaves_the_start_whole() {
    for limit in 0..3 {
        let mut project = Project::new("echo first > a");
        let limits = &mut project.checkpoints.limits;
        match limit {
            0 => limits.turn_entries = 9,
            1 => limits.turn_log_bytes = 2000,
            _ => limits.turn_bytes = 10_000,
        }
        limits.kept_bytes = 1;
        let mut recording = project.begin();
        for number in 0.. {
            assert!(number < 10, "limit {limit}");
            project.turn(&mut recording, &format!("echo {number} > a"));
            if recording.is_full() {
                break;
            }
        }
        recording.give_up_turns();
        project.run("touch later");
        let way_back = recording.rewind(0, Keep::Harmless).unwrap().way_back.to_string();
        recording
            .rewind(way_back.rsplit(' ').next().unwrap().parse().unwrap(), Keep::Harmless)
            .unwrap();
        assert_eq!(project.run("ls"), "a\nlater");
        finish(recording);
        project.undo();
        assert_eq!(project.run("ls; cat a"), "a\nfirst");
    }
}
