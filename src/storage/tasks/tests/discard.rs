use super::*;
use crate::checkpoint::ReceiptExtras;
use crate::storage::prune;

const LEFT: &str = "git for-each-ref --format='%(refname)' | xargs; git worktree list | wc -l; ls ..; ls ~/.clause/projects | wc -l";

#[test]
fn work_that_was_not_applied_comes_back_whole() {
    for options in ["", "--object-format=sha256"] {
        let repository =
            Repository::made_with(options, "echo A=1 >.env; echo .env >.worktreeinclude");
        let task = repository.task(
            "echo x >>a; git commit -qam committed; rm src/b; mkdir -p src/c src.d; echo y >src/c/d; touch src.d/e src/c.txt
             ln -s a link; echo z >run; chmod +x run; for n in $(seq 120); do echo $n >src/$n; done; echo A=2 >.env",
        );
        let picture =
            repository.run_in(&task.root, "mv .env ~") + &repository.picture_of(&task.root);
        repository.run_in(&task.root, "mv ~/.env .");
        let discarded = task.discard(&repository.setup()).unwrap();
        assert_eq!(discarded.saved_as.unwrap(), "refs/clause/discarded/work");
        let refs = "refs/clause/discarded/work refs/clause/discarded/work-ignored refs/heads/main";
        assert_eq!(repository.run(LEFT), format!("{refs}\n1\napp\n1"));
        repository.run("git gc -q --prune=now; git fsck --strict; git worktree add -q ../back refs/clause/discarded/work");
        assert_eq!(repository.picture_of(&repository.home.join("back")), picture);
        let rest = "git log -1 --format=%s refs/clause/discarded/work~; git show refs/clause/discarded/work-ignored:.env";
        assert_eq!(repository.run(rest), "committed\nA=2");
    }
}

#[test]
fn new_ignored_files_are_saved_unless_they_are_large_or_hidden() {
    for has_start in [true, false] {
        let repository =
            Repository::new("echo \"workspace.hide = ['.env.key']\" >~/.clause/config.toml");
        let task = repository.task(
            "echo x >>a; echo A=1 >.env.local; touch .env.key; truncate -s 2M .env.db; mkdir build; touch build/o",
        );
        repository.apply(&task).unwrap();
        let setup = repository.setup();
        if !has_start {
            std::fs::remove_file(checkpoints::task_file(&setup.home, &task.root)).unwrap();
        }
        let mut lost = task.disposal(&setup).unwrap().paths.ignored;
        lost.sort();
        assert_eq!(lost, [".env.db", ".env.key", "build"].map(PathBuf::from));
        let discarded = task.discard(&setup).unwrap();
        assert_eq!(discarded.saved_as.is_none(), has_start);
        let saved = discarded.ignored_saved_as.unwrap();
        let look = format!(
            "git gc -q --prune=now; git ls-tree -r --name-only {saved}; git show {saved}:.env.local"
        );
        assert_eq!(repository.run(&look), ".env.local\nA=1");
    }
}

#[test]
fn the_commits_of_nested_clones_are_kept() {
    let repository = Repository::new("");
    let task = repository.task(
        "for name in lib lib/inner build; do git init -q $name; git -C $name commit -qm $name --allow-empty; done
         git clone -q --bare lib src/bare; echo key >lib/.gitignore; echo own >lib/key",
    );
    let kept = task.discard(&repository.setup()).unwrap().clones_kept_in.unwrap();
    let look = "for name in lib lib/inner build src/bare; do
        git clone -q $name ~/back; git -C ~/back log --format=%s; rm -rf ~/back; done | xargs";
    assert_eq!(repository.run_in(&kept, look), "lib lib/inner build lib");
    let rest = "git fsck --strict; git show refs/clause/discarded/work-ignored:lib/key";
    assert_eq!(repository.run(rest), "own");
    assert!(!task.root.exists());
}

#[test]
fn a_hidden_clone_is_not_moved_to_where_sessions_can_read_it() {
    let repository = Repository::new("echo \"workspace.hide = ['keys']\" >~/.clause/config.toml");
    let task = repository.task("git init -q keys; git -C keys commit -qm key --allow-empty");
    let setup = repository.setup();
    assert_eq!(task.disposal(&setup).unwrap().paths.ignored, [PathBuf::from("keys")]);
    assert_eq!(task.discard(&setup).unwrap().clones_kept_in, None);
}

#[test]
fn saved_work_keeps_what_a_sparse_checkout_leaves_out() {
    let repository = Repository::new(
        "mkdir -p far/deep; touch far/f far/deep/g; chmod +x far/f; git add .; git commit -qm far
         git sparse-checkout set --sparse-index src",
    );
    let saved = repository.task("mkdir far; touch far/new").discard(&repository.setup()).unwrap();
    let changes =
        format!("git fsck --strict; git diff --name-status HEAD {}", saved.saved_as.unwrap());
    assert_eq!(repository.run(&changes), "A\tfar/new");
}

#[test]
fn work_counts_as_applied_only_while_the_checkout_has_it() {
    let repository = Repository::new("");
    let tasks = ["x", "y"]
        .map(|name| repository.task(&format!("touch {name}; git add .; git commit -qm {name}")));
    for task in &tasks {
        repository.apply(task).unwrap();
    }
    repository.run("rm y");
    let saved = tasks.map(|task| task.discard(&repository.setup()).unwrap().saved_as);
    assert_eq!(saved, [None, Some("refs/clause/discarded/work-2".into())]);
    assert_eq!(repository.run("git log -g --format=%s clause/dropped"), "x");
}

#[test]
fn commits_that_the_worktree_no_longer_shows_are_saved() {
    for script in ["git checkout -q --detach HEAD~", "git worktree remove ."] {
        let repository = Repository::new("");
        let task = repository.task(&format!("touch x; git add x; git commit -qm away; {script}"));
        Task::choose(&repository.setup().home, &repository.root, "work").unwrap();
        task.discard(&repository.setup()).unwrap();
        assert_eq!(repository.run("git log -1 --format=%s refs/clause/discarded/work"), "away");
        assert_eq!(repository.run(LEFT), "refs/clause/discarded/work refs/heads/main\n1\napp\n1");
    }
}

#[test]
fn only_what_clause_made_is_removed() {
    let repository = Repository::new(
        "git worktree add -q ../own; git branch old; git worktree add -q ../made old",
    );
    let (setup, origin) = (repository.setup(), repository.origin());
    let own = origin.adopt(&repository.home.join("own"), "own", false, false).unwrap();
    let made = origin.adopt(&repository.home.join("made"), "old", true, false).unwrap();
    let taken_over = repository.task("git checkout -q --detach");
    repository.run("touch ../own/mine; git checkout -q work");
    for task in [own, made, taken_over] {
        assert_eq!(task.discard(&setup).unwrap().kept_branch, Some(task.branch));
    }
    assert_eq!(
        repository.run("git branch --format='%(refname:short)' | xargs; ls .. ../own/mine | xargs"),
        "main old own work\n../own/mine ..: app own"
    );

    // The user's own, at the path of a task that they have removed.
    let task = repository.task(":");
    repository.run(&format!(
        "git worktree remove {0}; git worktree add -q {0} work-2",
        task.root.display()
    ));
    assert!(Task::all(&setup.home).is_empty());
}

#[test]
fn a_worktree_that_is_locked_or_moved_stays() {
    for (script, said) in
        [("git worktree lock .", "is locked"), ("git worktree move . ~/moved", "has been moved")]
    {
        let repository = Repository::new("");
        let task = repository.task(&format!("touch x; {script}"));
        let error = task.discard(&repository.setup()).err().unwrap();
        assert!(error.message.ends_with(said), "{error}");
        assert_eq!(repository.run("git worktree list | wc -l; find ~ -name x | wc -l"), "2\n1");
    }
}

#[test]
fn another_session_neither_reports_nor_undoes_a_discard() {
    let repository = Repository::new("");
    let task = repository.task("touch x");
    let recording =
        repository.checkpoints().begin("launch", None, serde_json::Value::Null, &|_| {}).unwrap();
    task.discard(&repository.setup()).unwrap();
    repository.run("touch sessions");
    assert_eq!(recording.finish(&ReceiptExtras::default(), |_| {}).repositories, []);
    repository.undo(&[]);
    assert_eq!(repository.run(LEFT), "refs/clause/discarded/work refs/heads/main\n1\napp\n1");
}

#[test]
fn pruning_checkpoints_leaves_a_tasks_start() {
    let repository = Repository::new("");
    let task = repository.task("echo x >>a");
    let home = repository.setup().home;
    for stored in prune::survey(&Default::default(), &home) {
        for part in &stored.parts {
            stored.free(&Default::default(), &home, Some(part)).unwrap();
        }
    }
    repository.run("sed -i s/1/one/ a");
    repository.apply(&task).unwrap();
    assert_eq!(repository.run("xargs <a"), "one 2 3 4 5 6 7 8 9 x");
}
