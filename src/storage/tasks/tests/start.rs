use super::*;

const STATUS: &str = "git status --porcelain; git diff; git diff --cached";

#[test]
fn a_task_is_the_checkout_as_it_is_with_any_hash_or_index() {
    let changes =
        "echo staged >>a; git add a; echo more >>a; rm src/b; echo new >'n w'; ln -s a link
        mkdir bin; echo x >bin/run; chmod 750 bin/run; chmod 700 . bin; touch src/c; printf x >\"$(printf 'caf\\351')\"";
    for (options, more) in [
        ("", ""),
        ("--object-format=sha256", ""),
        ("", "git checkout -q --detach; git update-index --split-index --index-version 4"),
        (
            "",
            "mkdir far; echo f >far/f; git add far; git commit -qm far far; git sparse-checkout set --sparse-index src bin",
        ),
    ] {
        let repository = Repository::made_with(options, &format!("{more}\n{changes}"));
        let task = repository.task(":");
        let inside = |script| repository.run_in(&task.root, script);
        assert_eq!(inside(STATUS), repository.run(STATUS), "{options} {more}");
        assert_eq!(
            inside("stat -c %a . bin bin/run src | xargs; git branch --show-current"),
            "700 700 750 755\nwork"
        );
        inside("git add -A; git commit -qm all; git fsck --strict HEAD");
        assert_eq!(inside("git rev-parse HEAD~"), repository.run("git rev-parse HEAD"));
        assert!(!repository.run("git worktree list --porcelain").contains("locked"));
    }
}

#[test]
fn git_need_not_read_or_filter_a_copied_file() {
    let repository = Repository::new("touch -d 2020-01-01 a src/b .gitignore; git status -s");
    let task = repository.task(":");
    assert_eq!(repository.run_in(&task.root, "git diff-files --name-only"), "");
}

#[test]
fn only_the_ignored_files_that_are_named_come_and_no_hidden_one() {
    let repository = Repository::new(
        "echo \"workspace.hide = ['*.key']\" >~/.clause/config.toml
         echo s >tracked.key; echo .claude >>.gitignore; git add .; git commit -qm key
         mkdir -p build/deep/keep .claude/skills .claude/worktrees; git init -q clone
         touch .env .env.local .env.key src/.env.local build/.env.local build/deep/keep/x build/deep/y
         touch .claude/skills/s .claude/worktrees/w clone/c
         printf '\\357\\273\\277# mine\\r\\n\\r\\n.env.*\\r\\nbuild/deep/keep/\\r\\n!/build/.env.local\\r\\n' >.worktreeinclude",
    );
    let task = repository.task(":");
    let files = repository
        .run_in(&task.root, "find . -type f | cut -c3- | LC_ALL=C sort | xargs; git status -s");
    let wanted = ".claude/skills/s .env.local .git .gitignore .worktreeinclude a build/deep/keep/x src/.env.local src/b";
    assert_eq!(files, format!("{wanted}\n?? .worktreeinclude"));
}

#[test]
fn a_submodules_files_come_and_go_back_as_plain_files() {
    let repository = Repository::new(
        "git clone -q . ../lib; git submodule -q add ../lib lib; git submodule -q add ../lib empty
         git commit -qm lib; git submodule -q deinit empty",
    );
    let task =
        repository.task("test -z \"$(git status -s)\"; test ! -e lib/.git; echo mine >>lib/a");
    repository.apply(&task).unwrap();
    assert_eq!(repository.run("git -C lib status -s; tail -1 lib/a"), " M a\nmine");
}

#[test]
fn tasks_that_start_at_once_get_names_that_nothing_has() {
    let repository = Repository::new(
        "git branch work; git tag work-2; git update-ref refs/remotes/o/work-3 HEAD",
    );
    let names = std::thread::scope(|scope| {
        let starting = [(); 4].map(|()| scope.spawn(|| repository.task("git status").name));
        std::collections::BTreeSet::from_iter(starting.map(|thread| thread.join().unwrap()))
    });
    assert_eq!(Vec::from_iter(names), ["work-4", "work-5", "work-6", "work-7"]);
    let named = |name| Task::choose(&repository.setup().home, &repository.root, name);
    assert_eq!(named("work-5").unwrap().name, "work-5");
    assert_eq!(named("work").err().unwrap().message, "there is no task \"work\"");
}

#[test]
fn a_start_that_cannot_be_made_says_why_and_leaves_nothing() {
    let conflict = "git checkout -qb x; echo x >a; git commit -qam x; git checkout -q main
        echo y >a; git commit -qam y; git merge -q x || true";
    for (script, branch, said) in [
        (conflict, "t", "this checkout has conflicts"),
        ("git checkout -q --orphan none", "t", "this repository has no commit yet"),
        ("", "main/t", "git can have no branch \"main/t\" here"),
        ("", "a..b", "git can have no branch \"a..b\" here"),
        ("ln -s /etc/passwd .worktreeinclude", "t", ".worktreeinclude is not a regular file"),
    ] {
        let repository = Repository::new(script);
        let state = || repository.run("git for-each-ref; git worktree list; ls ..");
        let before = state();
        let error = repository.origin().start_task(&TaskName::Branch(branch.into())).err().unwrap();
        assert!(error.message.ends_with(said), "{error}");
        assert_eq!((state(), Task::all(&repository.setup().home).len()), (before, 0));
    }
}
