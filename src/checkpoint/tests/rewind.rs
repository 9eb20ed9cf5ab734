//! Going back to a turn, and forward again.

use super::*;
use crate::checkpoint::WhichSession;

const GIT_STATE: &str = "git branch; git log --format=%s; git status -s; git stash list";

#[test]
fn every_turn_can_be_reached_from_every_other() {
    let project = Project::repository("");
    let mut recording = project.begin();
    let state = || {
        (project.run("cat a; find . -name .git -prune -o -print | sort"), project.run(GIT_STATE))
    };
    let mut states = vec![state()];
    for script in [
        "echo 1 >> a; git add a",
        "git commit -qm second; mkdir -p deep/er; ln -s a deep/er/link",
        "git checkout -qb side; rm -r src; git commit -qam third; echo 3 >> a; git stash -q",
        "git checkout -q main; git branch -qD side; git stash drop -q; git reflog expire --expire=now --all; git gc -q --prune=now",
    ] {
        project.turn(&mut recording, script);
        states.push(state());
    }
    for turn in [3, 4, 0, 3, 1, 4, 2, 0, 4] {
        let plan = project.rewind(&mut recording, turn, Keep::Harmless);
        assert_eq!(state(), states[turn as usize], "turn {turn}\n{plan}");
        project.assert_fsck_is_clean();
    }
}

#[test]
fn the_users_edits_stay_on_the_way_back_and_on_the_way_forward() {
    let project = Project::new("seq 12 > text");
    let text = || project.run("echo $(cat text)");
    let mut recording = project.begin();
    project.turn(&mut recording, "sed -i s/^1$/one/ text");
    project.turn(&mut recording, "sed -i s/^4$/four/ text");
    project.run("sed -i s/^7$/MINE/ text");
    project.turn(&mut recording, "sed -i s/^10$/ten/ text");
    let preview =
        project.checkpoints.plan_rewind(WhichSession::Running, 1, Keep::Harmless).unwrap();
    assert_eq!(
        (preview.taken_back, preview.way_back.to_string()),
        (vec![2, 3], "clause rewind 3".into())
    );
    assert_eq!(project.rewind(&mut recording, 1, Keep::Harmless), preview.files.render(false));
    assert_eq!(text(), "one 2 3 4 5 6 MINE 8 9 10 11 12");

    project.run("sed -i s/^12$/LATER/ text");
    project.turn(&mut recording, "touch other-way");
    project.rewind(&mut recording, 3, Keep::Harmless);
    assert_eq!(
        (text(), project.run("ls")),
        ("one 2 3 four 5 6 MINE 8 9 ten 11 LATER".into(), "text".into())
    );
    let turns = project.checkpoints.turns(WhichSession::Running).unwrap();
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn.rewound)), [false, false, false, true]);
    finish(recording);
    project.undo();
    assert_eq!(text(), "1 2 3 4 5 6 MINE 8 9 10 11 LATER");
}

#[test]
fn a_forced_rewind_is_taken_back_whole() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "touch one");
    project.turn(&mut recording, "touch two");
    project.run("touch mine .envrc");
    let before = project.picture();
    assert_eq!(recording.rewind(2, Keep::Nothing).unwrap().way_back.to_string(), "clause rewind 3");
    for turn in [1, 2] {
        project.rewind(&mut recording, turn, Keep::Harmless);
    }
    assert_eq!(project.run("ls -A"), "one\ntwo");
    project.rewind(&mut recording, 3, Keep::Harmless);
    project.assert_is(&before);
}

#[test]
fn what_changed_during_a_set_up_command_has_a_way_back() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "touch one");
    project.turn(&mut recording, "touch two");
    recording.hand_to(Author::Session).unwrap();
    project.run("touch meanwhile");
    for (turn, way_back, wanted) in [(1, 3, "one"), (3, 1, "meanwhile\none\ntwo")] {
        let plan = recording.rewind(turn, Keep::Harmless).unwrap();
        assert_eq!(plan.way_back.to_string(), format!("clause rewind {way_back}"));
        assert_eq!(project.run("ls"), wanted);
    }
}

#[test]
fn a_file_that_a_turn_made_stays_that_turns_once_it_is_hidden() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "touch secret");
    recording.add_hidden(&[project.root.join("secret")]).unwrap();
    assert_eq!(project.checkpoints.turns(WhichSession::Running).unwrap()[0].files_changed, 1);
    assert_eq!(project.rewind(&mut recording, 0, Keep::Harmless), "  delete  secret\n");
}

#[test]
fn an_edit_that_the_host_may_run_comes_back_only_when_the_user_says_so() {
    let project = Project::new("");
    let mut recording = project.begin();
    // Before the first prompt, as it can be from the panel.
    recording.rewind(1, Keep::Harmless).unwrap();
    project.turn(&mut recording, "true");
    project.run("echo mine > .envrc");
    project.turn(&mut recording, "rm .envrc");
    for _ in 0..2 {
        assert_shows(
            &project.rewind(&mut recording, 1, Keep::Harmless),
            "leave   .envrc (a later turn overwrote",
        );
        assert_eq!(project.run("ls -A"), "");
    }
    project.rewind(&mut recording, 1, Keep::All);
    assert_eq!(project.run("cat .envrc"), "mine");
}

#[test]
fn force_reaches_a_turn_as_it_ended_and_what_it_discards_stays_away() {
    let project = Project::new("touch b");
    let mut recording = project.begin();
    project.turn(&mut recording, "echo one > a");
    project.turn(&mut recording, "echo two > a");
    project.run("echo mine > a; rm b");
    for turn in [1, 1, 2] {
        project.rewind(&mut recording, turn, Keep::Harmless);
        assert_eq!(project.run("cat a; ls"), "mine\na");
    }
    project.rewind(&mut recording, 1, Keep::Nothing);
    assert_eq!(project.run("cat a; ls"), "one\na\nb");
    project.rewind(&mut recording, 0, Keep::Harmless);
    assert_eq!(project.run("ls"), "b");
}

#[test]
fn the_users_work_in_a_repository_that_the_session_made_stays() {
    for folder in [".", "inner"] {
        for (between, wanted) in
            [("git tag v1", "v1 first"), ("git commit -qm mine --allow-empty", "mine first")]
        {
            let project = Project::new("");
            let mut recording = project.begin();
            project.turn(&mut recording, &format!("mkdir -p {folder}; cd {folder}; {REPOSITORY}"));
            project.run(&format!("cd {folder}; {between}"));
            project
                .turn(&mut recording, &format!("git -C {folder} commit -qm second --allow-empty"));
            project.rewind(&mut recording, 1, Keep::Harmless);
            let state = format!("cd {folder}; echo $(git tag; git log --format=%s)");
            assert_eq!(project.run(&state), wanted);
            assert_shows(
                &project.rewind(&mut recording, 0, Keep::Harmless),
                "what you did in git stays",
            );
            assert_eq!(project.run(&state), wanted);
        }
    }
}

#[test]
fn a_session_that_was_undone_can_be_rewound_to_any_turn() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "touch one");
    project.turn(&mut recording, "touch two");
    finish(recording);
    project.undo();
    assert_eq!(project.checkpoints.session(None).unwrap(), WhichSession::Checkpoint(1));
    project.rewind(&mut project.checkpoints.resume(1, |_| {}).unwrap(), 1, Keep::Harmless);
    assert_eq!(project.run("ls"), "one");
}

#[test]
fn a_session_that_has_ended_goes_on_in_its_own_checkpoint() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "touch one");
    project.turn(&mut recording, "touch two");
    finish(recording);
    // No session could have written this, so it is not offered.
    project.run("touch .envrc");
    for (turn, wanted) in [(0, ".envrc"), (2, ".envrc\none\ntwo")] {
        let mut recording = project.checkpoints.resume(1, |_| {}).unwrap();
        project.rewind(&mut recording, turn, Keep::Harmless);
        assert_eq!((finish(recording).checkpoint, project.run("ls -A")), (Some(1), wanted.into()));
    }

    // An older checkpoint stays as it is.
    project.session("touch three");
    let mut recording = project.checkpoints.resume(1, |_| {}).unwrap();
    project.rewind(&mut recording, 1, Keep::Harmless);
    assert_eq!((finish(recording).checkpoint, project.run("ls")), (Some(3), "one\nthree".into()));
    assert_eq!(project.checkpoints.list().unwrap().len(), 3);
}

#[test]
fn a_session_without_hooks_goes_back_to_its_start_and_returns() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.run("touch one");
    recording.rewind(0, Keep::Harmless).unwrap();
    recording.hand_to(Author::Unheard).unwrap();
    project.run("touch two");
    assert_eq!(project.checkpoints.turns(WhichSession::Running).unwrap().len(), 2);
    recording.rewind(1, Keep::Harmless).unwrap();
    assert_eq!(project.run("ls"), "one");
}

#[test]
fn nothing_is_rewound_beside_another_session_or_from_a_damaged_store() {
    let project = Project::new("");
    let mut recording = project.begin();
    project.turn(&mut recording, "echo one > a");
    project.turn(&mut recording, "echo two > a; touch b");
    let mut refusal = || recording.rewind(1, Keep::Harmless).err().unwrap().message;
    let other = project.checkpoints.occupy().unwrap();
    assert_eq!(refusal(), "another session is running in this folder");
    drop(other);
    project.run("echo bad > $(grep -rlx one ../store/objects)");
    assert_shows(&refusal(), "is damaged");
    assert_eq!(project.run("cat a; ls"), "two\na\nb");
}
