use super::*;
use crate::checkpoint::{Look, ReceiptExtras};

#[test]
fn all_of_the_work_arrives_uncommitted_beside_the_users_own() {
    let repository = Repository::new(
        "sed -i s/5/early/ a; git add a; echo A=1 >.env; chmod 600 .env; echo .env >.worktreeinclude",
    );
    let task = repository.task(
        "sed -i s/9/nine/ a; git commit -qam nine; git mv src lib; echo x >run; chmod +x run; ln -s a link
         echo B=2 >.env2; mv .env2 .env; touch .env.new; mkdir build empty; touch build/out; echo x >.envrc2",
    );
    repository.run("sed -i s/1/one/ a; echo mine >own; git add own; git commit -qm own own");
    let git = || repository.run("git rev-parse HEAD work; git ls-files --stage");
    let (before, picture) = (git(), repository.picture_of(&repository.root));
    insta::assert_snapshot!(repository.apply(&task).unwrap(), @r"
    M .env   +1 -1
    M a      +1 -1
    A lib/b  +1 -0
    A link   +1 -0
    A run    +1 -0
    D src/b  +0 -1
    6 files changed, +5 -3
    Not applied: .env.new (ignored by git)
    Not applied: .envrc2 (ignored by git)
    ");
    let state = "xargs <a; ls | xargs; cat .env lib/b; stat -c %a .env run";
    assert_eq!(
        repository.run(state),
        "one 2 3 4 early 6 7 8 nine\na lib link own run\nB=2\ntwo\n600\n755"
    );
    assert_eq!(git(), before);
    repository.undo(&[]);
    assert_eq!(repository.picture_of(&repository.root), picture);
}

#[test]
fn applying_again_brings_what_is_new_or_was_undone_and_not_what_the_user_took_out() {
    let repository = Repository::new("");
    let task = repository.task("sed -i s/1/one/ a; echo x >x; echo y >y");
    let state = || repository.run("echo $(cat a) *");
    repository.apply(&task).unwrap();
    repository.run("sed -i s/one/uno/ a; rm x");
    assert_eq!(repository.apply(&task).unwrap(), "");
    repository.run_in(&task.root, "sed -i s/9/nine/ a; rm y; echo z >z");
    repository.apply(&task).unwrap();
    let both = "uno 2 3 4 5 6 7 8 nine a src z";
    assert_eq!(state(), both);

    repository.undo(&["z".into()]);
    assert_eq!(repository.apply(&task).unwrap(), "A z  +1 -0\n1 file changed, +1 -0\n");
    repository.undo(&[]);
    repository.undo(&[]);
    assert_eq!((repository.apply(&task).unwrap().as_str(), state().as_str()), ("", both));
}

#[test]
fn it_applies_what_it_showed_or_nothing() {
    let repository = Repository::new("");
    let task = repository.task("echo shown >x; echo shown >>a");
    let transfer = repository.transfer(&task);
    let (plan, stale) = (transfer.plan(false).unwrap(), transfer.plan(false).unwrap());
    repository.run_in(&task.root, "echo later >x; echo later >.envrc");
    repository.run("sed -i s/1/one/ a");
    assert!(transfer.apply(&stale).unwrap_err().message.contains("nothing was applied"));
    repository.run("test ! -e x; git checkout -q a; echo unrelated >>src/b");
    transfer.apply(&plan).unwrap();
    assert_eq!(repository.run("cat x; ls -A | xargs"), "shown\n.git .gitignore a src x");
}

#[test]
fn each_kind_of_conflict_changes_nothing() {
    for (theirs, ours, path) in [
        ("sed -i s/1/x/ a", "sed -i s/1/y/ a", "a"),
        ("rm a", "echo y >>a", "a"),
        ("echo x >>a", "rm a", "a"),
        ("echo x >n", "echo y >n", "n"),
        ("printf 'x\\0' >>a", "sed -i s/1/y/ a", "a"),
        ("mkdir n; echo x >n/f", "echo y >n", "n/f"),
        ("mkdir n; echo x >n/f", "ln -s src n", "n/f"),
        ("rm -r src; echo x >src", "echo y >src/mine", "src"),
        ("ln -sf b a", "echo y >>a", "a"),
    ] {
        let repository = Repository::new("");
        let task = repository.task(&format!("touch fine; {theirs}"));
        repository.run(ours);
        let before = repository.picture_of(&repository.root);
        assert_eq!(repository.apply(&task), Err(vec![path.into()]), "{theirs}");
        let transfer = repository.transfer(&task);
        let plan = transfer.plan(false).unwrap();
        assert!(transfer.apply(&plan).is_err());
        transfer.hand_conflicts_to_task(&plan).unwrap();
        assert_eq!(repository.apply(&task), Err(vec![path.into()]), "{theirs}");
        assert_eq!(repository.picture_of(&repository.root), before);
    }
}

#[test]
fn a_conflict_is_resolved_once_the_task_has_removed_its_note() {
    let repository = Repository::new("");
    let task = repository.task("sed -i s/1/task/ a");
    repository.run("sed -i s/1/user/ a");
    let transfer = repository.transfer(&task);
    transfer.hand_conflicts_to_task(&transfer.plan(false).unwrap()).unwrap();
    let note = repository.run_in(&task.root, "git status -s; cat .clause-conflicts/*.txt");
    assert!(
        note.starts_with(" M a\nConflict in: a\n") && note.contains("<<<<<<< ours\nuser\n"),
        "{note}"
    );
    repository.run_in(&task.root, "sed -i s/task/both/ a; rm .clause-conflicts/*.txt");
    repository.run("sed -i s/9/later/ a");
    assert!(repository.apply(&task).unwrap().contains("as the task has resolved it"));
    assert_eq!(
        repository.run("echo $(cat a) $(ls -A)"),
        "both 2 3 4 5 6 7 8 later .git .gitignore a src"
    );
}

#[test]
fn a_task_that_tidies_up_neither_resolves_a_conflict_nor_removes_the_users_ignored_files() {
    let repository = Repository::new(
        "echo A=1 >.env; head -c 2000000 /dev/zero >.env.db; echo '.env*' >.worktreeinclude; git add .",
    );
    let task = repository.task("sed -i s/1/task/ a; echo row >>.env.db");
    assert!(
        repository.transfer(&task).plan(false).unwrap().render(false).contains(".env.db (ignored")
    );
    repository.run("sed -i s/1/user/ a");
    let transfer = repository.transfer(&task);
    transfer.hand_conflicts_to_task(&transfer.plan(false).unwrap()).unwrap();
    repository.run_in(&task.root, "git clean -qfdx");
    assert_eq!(repository.apply(&task), Err(vec!["a".into()]));
    repository.run_in(&task.root, "sed -i s/task/both/ a");
    assert!(repository.apply(&task).unwrap().contains("Not applied: .env (removed there"));
    assert_eq!(repository.run("head -1 a; cat .env; wc -c <.env.db"), "both\nA=1\n2000000");
}

#[test]
fn a_task_cannot_have_an_ignored_file_shown_to_it_as_a_conflict() {
    let repository = Repository::new("echo secret >.env.live");
    let task = repository.task("echo bait >.env.live; git add -f .env.live");
    let shown = repository.apply(&task).unwrap();
    assert_eq!(shown, "Not applied: .env.live (you have one that git ignores)\n");
    assert_eq!(repository.run("cat .env.live"), "secret");
}

#[test]
fn work_in_an_ignored_folder_that_the_task_was_given_is_named() {
    let repository =
        Repository::new("mkdir -p .claude/notes; touch .claude/notes/a; echo .claude >>.gitignore");
    let task = repository.task("mkdir -p .claude/skills/s; touch .claude/skills/s/SKILL.md");
    assert!(repository.apply(&task).unwrap().starts_with("Not applied: .claude/skills/s/SKILL.md"));
    repository.run_in(&task.root, "git checkout -q .gitignore; echo x >.claude/notes/b");
    let shown = repository.apply(&task).unwrap();
    assert!(shown.contains("Not applied: .claude/notes/b"), "{shown}");
    let saved = task.discard(&repository.setup()).unwrap().saved_as.unwrap();
    assert_eq!(repository.run(&format!("git show {saved}:.claude/notes/b")), "x");
}

#[test]
fn what_is_hidden_or_what_git_would_obey_is_never_applied() {
    let repository = Repository::new(
        "echo \"workspace.hide = ['*.key', '/vault']\" >~/.clause/config.toml; echo mine >my.key
         touch shared; git config include.path ../shared; mkdir -p half/objects half/refs; touch half/refs/x",
    );
    let task = repository.task(
        "echo x | tee my.key new.key shared >>a; mkdir vault; touch vault/x half/HEAD
         git init -q clone; touch clone/c; mkdir .claude; touch .claude/settings.local.json .mcp.json",
    );
    // What was hidden at its start stays so.
    repository.run("rm ~/.clause/config.toml");
    insta::assert_snapshot!(repository.apply(&task).unwrap(), @r"
    A .mcp.json  +0 -0
    M a          +1 -0
    2 files changed, +1 -0
    Check these; your machine may run or obey them:
      .mcp.json (Claude settings, hooks or MCP servers)
    Not applied: half/HEAD (part of a new git folder, which your git would obey)
    Not applied: my.key (hidden)
    Not applied: new.key (hidden)
    Not applied: shared (your git or clause obeys it)
    Not applied: vault/x (hidden)
    Not applied: clone (a repository of its own)
    ");
    assert_eq!(
        repository.run("cat my.key shared; ls . half | xargs"),
        "mine\n.: a half my.key shared src half: objects refs"
    );
}

#[test]
fn an_apply_beside_a_running_session_is_undone_by_itself() {
    let repository = Repository::new("");
    let task = repository.task("touch applied");
    let recording =
        repository.checkpoints().begin("launch", None, serde_json::Value::Null, &|_| {}).unwrap();
    repository.apply(&task).unwrap();
    repository.run("touch sessions");
    recording.finish(&ReceiptExtras::default(), |_| {});
    let checkpoints = repository.checkpoints();
    checkpoints.apply(&checkpoints.plan_undo(Some(1), &[], Keep::Harmless).unwrap()).unwrap();
    assert_eq!(repository.run("git status -s"), "?? sessions");
}

#[test]
fn a_tasks_diff_has_its_own_work_since_it_began() {
    let repository = Repository::new("echo mine >>a");
    let task =
        repository.task("echo x >x; git add x; git commit -qm own; echo y >>src/b; touch .env.log");
    repository.task("git commit -qam other");
    let diff = task.checkpoints(&repository.setup().host).unwrap().diff_of_task(&[]).unwrap();
    let stat = diff.stat(false);
    assert!(
        stat.starts_with("M src/b  +1 -0\nA x      +1 -0\n2 files changed, +2 -0\n1 new commit:"),
        "{stat}"
    );
    std::fs::write(repository.home.join("patch"), diff.patch(Look::Exact)).unwrap();
    assert_eq!(repository.run("git apply ~/patch; cat x src/b | xargs"), "x two y");
}
