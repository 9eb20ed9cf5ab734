//! Tasks, names and notifications, with the real Claude Code.

mod news;
mod web;

use serde_json::json;

use super::*;
use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, on_both_engines};
use crate::mock::{Mock, Reply, Request, free_port};

/// A prompt is words, and then steps that each follow ` :: `. A step is a command, `bg COMMAND`,
/// `ask QUESTION` or `say TEXT`.
fn stepwise(request: &Request) -> Reply {
    if !request.is_model_call() {
        return Reply::error(404);
    }
    let mut prompt = request.last_user_text();
    if prompt.contains(".clause-conflicts") {
        prompt = "resolve :: echo both >a; rm .clause-conflicts/*.txt :: say Resolved".into();
    }
    let steps = prompt.trim().split(" :: ").skip(1).filter(|_| !request.is_side_request());
    let calls = request.blocks("tool_use");
    for step in steps {
        let (kind, rest) = step.split_once(' ').unwrap_or_default();
        let text = if ["bg", "ask", "say"].contains(&kind) { rest } else { step };
        let is_it =
            |input: &Value| input["command"] == text || input["questions"][0]["question"] == text;
        let options = ["Yes", "No"].map(|label| json!({ "label": label, "description": label }));
        return match kind {
            _ if calls.iter().any(|call| is_it(&call["input"])) => continue,
            "say" => Reply::text(text),
            "fail" => Reply::error(400),
            "bg" => Reply::tool("Bash", json!({ "command": text, "run_in_background": true })),
            "ask" => {
                let question = json!({ "question": text, "header": "Pick", "multiSelect": false, "options": options });
                Reply::tool("AskUserQuestion", json!({ "questions": [question] }))
            }
            _ => Reply::bash(text),
        };
    }
    Reply::text("Done")
}

fn start(sandbox: &mut Sandbox) -> Mock {
    let mock = Mock::start(stepwise);
    sandbox.use_api(&mock);
    sandbox.sh(REPOSITORY);
    mock
}

impl Sessions<'_> {
    fn named(&self, name: &str) -> Value {
        self.all().into_iter().find(|session| session["name"] == name).unwrap_or_default()
    }

    #[track_caller]
    fn wait_for_message(&self, name: &str, waiting_for: &str, message: &str) {
        wait_until(&format!("{name} waits with {message:?}"), || {
            let session = self.named(name);
            session["waiting_for"] == waiting_for && session["message"] == message
        });
    }
}

#[track_caller]
fn assert_nothing_is_left(sandbox: &Sandbox, sessions: &Sessions) {
    sessions.wait_for_end();
    let left = "git worktree list | wc -l; git branch; git fsck --strict; ls -d ../*.worktrees 2>/dev/null || true
        cd ~/.clause; ls projects | wc -l; find run/names run/sessions git-sessions -type f ! -name lock";
    assert_eq!(sandbox.sh(left), "1\n* main\n1");
}

on_both_engines! {
    #[slow(docker)]
    fn a_task_works_apart_is_applied_after_its_claude_resolves_a_conflict_and_is_discarded(mut sandbox) {
        let mock = start(&mut sandbox);
        let (sessions, port) = (Sessions(&sandbox), free_port());
        sandbox.sh("echo draft >notes; echo A=1 >.env; echo .env >.worktreeinclude");
        sandbox.inside(&[], "echo cached >~/tool").success();
        let _busy = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        let look = format!("cat notes .env ~/tool >seen; ls -A {} >>seen", sandbox.project.display());
        let prompt = format!(
            "Please fix the login page now :: {look}; echo task >a; git commit -qam fix :: bg python3 -m http.server 8000 :: say It is fixed."
        );
        let name = sandbox.run(&["--task", &prompt, "--port", &format!("{port}:8000")]).success();
        assert_eq!(name, "fix-login-page-now");
        assert_ne!(sessions.named(&name)["waiting_for"], "prompt");
        sessions.wait_for_message(&name, "prompt", "It is fixed.");

        let listed = sessions.only();
        let moved = listed["ports"][0]["host"].as_u64().unwrap();
        assert!(moved > port.into() && listed["state"] == "waiting", "{listed}");
        assert!(mock.requests()[0].contains(&format!("Port 8000 here is localhost:{moved} ")));
        let seen = sandbox.sh(&format!("curl -s --retry 20 --retry-all-errors --retry-delay 1 localhost:{moved}/seen"));
        assert_eq!(seen, "draft\nA=1\ncached\n.git");
        let table = sandbox.run(&["ps"]).success();
        assert!(table.contains(&format!("{name}  done ")) && table.ends_with("It is fixed."), "{table}");
        for spelling in [&name, "fix-l", listed["container"].as_str().unwrap()] {
            assert_eq!(sandbox.run(&["shell", spelling, "--", "cat", "a"]).success(), "task");
        }
        sandbox.run(&["stop", "fix-l"]).ends(1, "takes a whole name");
        sandbox.run(&["discard", "fix-l", "-y"]).ends(1, "there is no task");
        // The checkout's own session is not kept from starting by a port that a task may hold.
        sandbox.inside(&["--port", &format!("{moved}:8000")], "true").success();
        assert!(sandbox.run(&["port", "--session", &name]).success().contains(&moved.to_string()));

        sandbox.write("a", "mine\n");
        sandbox.run(&["apply", &name]).ends(1, "conflict:\n  a\nError: nothing was applied");
        sandbox.run(&["apply", &name, "-y"]).ends(1, "is resolving them");
        sessions.wait_for_message(&name, "prompt", "Resolved");
        sandbox.run(&["apply", &name, "-n"]).ends(0, "M a     +1 -1\nA seen  +4 -0");
        assert_eq!(sandbox.read("a"), "mine\n");
        sandbox.run(&["apply", &name, "-y"]).ends(0, "Applied");
        assert_eq!(sandbox.sh(&format!("cat a; git log --format=%s; git log -1 --format=%s {name}")), "both\nfirst\nfix");

        sandbox.run(&["discard", &name, "-y"]).ends(0, &format!("Discarded {name}.\n"));
        assert_nothing_is_left(&sandbox, &sessions);
        assert_eq!(sandbox.inside(&[], "cat ~/tool").success(), "cached");
        assert_eq!(sandbox.sh("ls ~/.clause/profiles/default/.claude/projects/fixlogin*/*.jsonl | wc -l"), "1");
    }

    #[slow(docker)]
    fn ten_tasks_at_once_start_run_and_end_with_nothing_lost_or_left(mut sandbox) {
        let _mock = start(&mut sandbox);
        let sessions = Sessions(&sandbox);
        let starting = Vec::from_iter((0..10).map(|n| {
            let work = format!("echo {n} >file{n}; git add .; git commit -qm {n}; echo {n} >loose{n}");
            let mut child = sandbox.spawn(&["--task", &format!("Do the same old job :: {work} :: say Finished")]);
            drop(child.stdin.take());
            child
        }));
        let names = Vec::from_iter(starting.into_iter().map(|child| sandbox.finish(child).success()));
        for name in &names {
            sessions.wait_for_message(name, "prompt", "Finished");
        }
        for name in &names[..5] {
            sandbox.run(&["apply", name, "-y"]).ends(0, "2 files changed");
        }
        let names = Vec::from_iter(names.iter().map(String::as_str));
        sandbox.run(&[&["discard", "-y"], &names[..]].concat()).success();
        assert_nothing_is_left(&sandbox, &sessions);
        assert_eq!(sandbox.sh("cat file? loose? | xargs"), "0 1 2 3 4 0 1 2 3 4");
        let saved = "for ref in $(git for-each-ref --format='%(refname)' refs/clause/discarded); do
            git log -1 --format=%s $ref~; git grep -h . $ref -- 'loose*'; done | sort | xargs";
        assert_eq!(sandbox.sh(saved), "5 5 6 6 7 7 8 8 9 9");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_task_lasts_over_its_sessions_and_starts_again_to_resolve_a_conflict() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = start(&mut sandbox);
    sandbox.project = sandbox.create_folder("web");
    let sessions = Sessions(&sandbox);
    sandbox.write("index.html", "");
    let words =
        ["--task", "-go :: pwd >here :: say First", "--worktree", "fix/login", "--network", "ask"];
    assert_eq!(sandbox.run(&words).success(), "fix/login");
    sessions.wait_for_message("fix/login", "prompt", "First");
    sandbox.run(&["stop", "fix/login"]).ends(0, "Stopped fix/login.");
    sandbox.run(&["ps"]).ends(0, "`discard`: fix/login");
    sandbox
        .run(&["attach", "fix/login"])
        .ends(1, "`clause --worktree fix/login --network ask -c` goes on");
    sandbox.inside(&["--worktree", "fix/login"], "echo task >a; git switch -qc other").success();
    let stat = sandbox.run(&["diff", "fix/login", "--stat"]).success();
    assert_eq!(stat, "A web/a     +1 -0\nA web/here  +1 -0\n2 files changed, +2 -0");
    assert!(
        sandbox
            .run(&["diff", "fix/login", "--", "here"])
            .success()
            .ends_with("+[ROOT]/project.worktrees/fix-login/web")
    );

    sandbox.write("a", "mine\n");
    sandbox.run(&["apply", "fix/login", "-y"]).ends(1, "is resolving them");
    wait_until("Claude goes on with its conversation", || {
        mock.requests().iter().any(|it| it.contains("First") && it.contains("Your work conflicts"))
    });
    sandbox
        .run(&["discard", "fix/login", "-y"])
        .ends(0, "git branch saved-fix-login refs/clause/discarded/fix-login");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_branch_that_exists_gets_a_task_too_and_stays() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    let _mock = start(&mut sandbox);
    let sessions = Sessions(&sandbox);
    sandbox.sh("git branch old; echo two >a; git commit -qam two; echo A=1 >.env; echo .env >.worktreeinclude");
    sandbox.run(&["--task", "go :: cat a .env >seen :: say Seen", "--worktree", "old"]).success();
    sessions.wait_for_message("old", "prompt", "Seen");
    sandbox.run(&["apply", "old", "-y"]).ends(0, "1 file changed");
    assert_eq!(sandbox.sh("cat a seen | xargs"), "two one A=1");
    sandbox.run(&["discard", "old", "-y"]).ends(0, "The branch old stays.");
    assert!(!sandbox.has("../project.worktrees"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_repository_with_reftables_gets_a_task_and_keeps_its_discarded_work() {
    for format in ["sha1", "sha256"] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        let mock = Mock::start(stepwise);
        sandbox.use_api(&mock);
        let init = format!("git init --ref-format=reftable --object-format={format}");
        let first = REPOSITORY.replace("git init", &init);
        sandbox.sh_with_new_git(&format!("{first}; echo two >>a; git add a; touch b"));
        let prompt = "go :: git status -s >~/seen; git commit -qm work; mv ~/seen . :: say Seen";
        sandbox.run(&["--task", prompt, "--worktree", "work"]).success();
        Sessions(&sandbox).wait_for_message("work", "prompt", "Seen");
        sandbox.run(&["discard", "work", "-y"]).success();
        let saved = "git gc -q --prune=now; git fsck --strict; git branch; git worktree list | wc -l
            git log --format=%s refs/clause/discarded/work~; git show refs/clause/discarded/work:seen";
        assert_eq!(sandbox.sh_with_new_git(saved), "* main\n1\nwork\nfirst\nM  a\n?? b");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_submodules_task_has_its_settings_and_home() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _mock = start(&mut sandbox);
    sandbox.sh("git -c protocol.file.allow=always submodule -q add \"$PWD\" lib");
    sandbox.project.push("lib");
    sandbox.run(&["config", "set", "--project", "container.env.RULE", "strict"]).success();
    sandbox.inside(&[], "echo cached >~/tool").success();
    sandbox.run(&["--task", "go :: say Seen", "--worktree", "work"]).success();
    // Your git could take a folder below `.git/modules` for a submodule's git folder.
    assert_eq!(Sessions(&sandbox).only()["workspace"], "[ROOT]/project/lib.worktrees/work");
    let look = "echo $RULE $(cat ~/tool)";
    let seen = sandbox.inside(&["-w", "../lib.worktrees/work"], look).success();
    assert_eq!(seen, "strict cached");
    sandbox.inside(&["--worktree", "plain"], "git commit -qm plain --allow-empty").success();
    sandbox.inside(&["-w", ".."], "git status -s && ! rm lib.worktrees/work/.git").success();
    assert_eq!(sandbox.sh("git log -1 --format=%s plain"), "plain");
    sandbox.run(&["discard", "work", "plain", "-y"]).success();
    assert_eq!(sandbox.sh("cd ..; git status -s; ls .git/modules"), "A  .gitmodules\nA  lib\nlib");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_worktree_keeps_the_home_that_an_earlier_release_gave_it_until_that_is_pruned() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh(REPOSITORY);
    sandbox.inside(&[], "echo shared >~/tool").success();
    let read = || sandbox.inside(&["--worktree", "old"], "cat ~/tool").success();
    assert_eq!(read(), "shared");
    sandbox.sh(
        "cd ~/.clause/projects; cp -a project-*/home old-*/; echo own | tee old-*/home/*/*/tool",
    );
    assert_eq!(read(), "own");
    sandbox.run(&["prune", "--homes", "-y", "-w", "../project.worktrees/old"]).success();
    assert_eq!(read(), "shared");
}

#[test]
fn a_task_that_cannot_start_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run(&["--task", "fix it"]).ends(1, "is not in a git repository");
    sandbox.sh(REPOSITORY);
    sandbox.run(&["--task", " "]).ends(1, "--task takes one prompt");
    let planned = sandbox.run(&["--task", "fix it", "--dry-run"]).success();
    assert_eq!(planned, "Would add a worktree at [ROOT]/project.worktrees/fix");
    // There is no engine.
    assert_eq!(sandbox.run(&["--task", "fix it"]).code, 1);
    assert_eq!(
        sandbox.sh("git for-each-ref | wc -l; git worktree list | wc -l; ls .. | xargs"),
        "1\n1\nhome project"
    );
    sandbox.run(&["apply", "fix"]).ends(1, "there is no task \"fix\"");
}
