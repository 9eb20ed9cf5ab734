//! Claude's background agents.

use super::{PROMPT, Sessions, replace_claude};
use crate::harness::{Engine, Sandbox, Tmux, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

pub const QUESTION: &str = "Keep the session running? [y/n]";

/// Its task waits for the file `go`. Claude starts it again after `/bg`.
pub fn waiting_task() -> Mock {
    Mock::start(|request| match request {
        _ if !request.is_model_call() => Reply::error(404),
        _ if request.is_side_request() => Reply::text("aside"),
        _ if request.contains("42-finished") => Reply::text("The task is finished"),
        _ => Reply::bash(
            "touch began; until [ -e go ]; do sleep 0.1; done; echo $((6 * 7))-finished | tee result",
        ),
    })
}

/// Each key waits for its echo, since letters that arrive together count as a paste.
fn answer(tmux: &Tmux, text: &str) {
    for end in 1..=text.len() {
        tmux.send(&text[end - 1..end]);
        let echo = format!("[y/n] {}", &text[..end]);
        tmux.wait_for_screen(&echo, |screen| screen.ends_with(&echo));
    }
    tmux.press("Enter");
}

on_both_engines! {
    #[slow(docker)]
    fn work_that_bg_leaves_is_kept_on_request_and_ends_the_session_when_it_is_over(mut sandbox) {
        let mock = waiting_task();
        sandbox.use_api(&mock);
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        tmux.enter("clause -n 'do the long task'");
        wait_until("the task runs", || sandbox.has("began"));
        tmux.submit("/bg");
        tmux.wait_for(QUESTION);
        // A command that was meant for the shell.
        answer(&tmux, "npm");
        tmux.wait_for("Type y or n");
        answer(&tmux, "y");
        tmux.wait_for("` goes to it.\nexit=0");
        sessions.wait_for("state", "working");
        // Only the job's own container knows that it still runs.
        let jobs = sandbox.run(&["--as-claude", "agents", "--json"]).json();
        let logs = sandbox.run(&["--as-claude", "logs", jobs[0]["id"].as_str().unwrap()]);
        assert!(logs.success().contains("task") && !logs.stderr.contains("clause: "), "{logs}");
        sandbox.run(&["--network", "allowlist", "agents", "--json"]).ends(0, "network allowlist");
        tmux.enter("clause attach");
        tmux.wait_for("do the long task");
        tmux.wait_for(PROMPT);
        drop(tmux);
        sessions.wait_for("attached", false);
        sandbox.write("go", "");
        sessions.wait_for_end();
        assert_eq!(sandbox.read("result"), "42-finished\n");
        let told = sandbox.run(&["ps"]);
        for line in ["background work is over", "Tokens: ", "3 files changed"] {
            told.ends(0, line);
        }
        let command = told.stderr.split("conversation: clause ").nth(1).unwrap().lines().next().unwrap();
        sandbox.run(&[&Vec::from_iter(command.split(' '))[..], &["-p", "and?"]].concat()).success();
        assert!(mock.requests().pop().unwrap().contains("The task is finished"));
    }

    fn neither_the_container_nor_an_args_file_keeps_a_session(sandbox) {
        let script = r#"echo '{"sessionId":"00000000-0000-0000-0000-000000000001","jobId":"a1","status":"busy"}' >~/.claude/sessions/1.json
            until rm go 2>/dev/null; do sleep 0.1; done; printf '\033[c\033[>c\033[6n\033[>q\033]10;?\033\\'; exit 3"#;
        replace_claude(&sandbox, "", script);
        sandbox.write(".clause-args", "--bg");
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        let end_once_seen_at_work = || {
            sessions.wait_for("state", "working");
            sandbox.write("go", "");
        };
        tmux.enter("clause -n");
        end_once_seen_at_work();
        tmux.wait_for(QUESTION);
        tmux.send("\x1b]ly\x1b\\\x1b[200~y\x1b[201~");
        // Enter may arrive with those bytes, and then be dropped with them.
        wait_until("Enter is taken for an empty answer", || {
            tmux.press("Enter");
            tmux.screen().contains("Type y or n")
        });
        tmux.press("C-c");
        tmux.wait_for("exit=3");
        assert!(tmux.screen().contains("background work ends with the session"));
        sessions.wait_for_end();
        let without_terminal = sandbox.spawn(&["-n"]);
        end_once_seen_at_work();
        sandbox.finish(without_terminal).ends(3, "background work ends with the session");
        sessions.wait_for_end();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_command_on_jobs_joins_no_session_that_has_more_than_was_typed() {
    let (mut sandbox, mock) = (Sandbox::on(Engine::Docker), waiting_task());
    sandbox.use_api(&mock);
    let _sessions = Sessions(&sandbox);
    let run = |line: &str| sandbox.run(&Vec::from_iter(line.split(' ')));
    let started = run("--allow a.test --allow b.test --as-claude --bg work").success();
    let id = started.split("claude stop ").nth(1).unwrap().split_whitespace().next().unwrap();
    // Only a new session has a launch line.
    let joins = |options: &str| {
        let outcome = run(&format!("{options} agents --json"));
        outcome.success();
        !outcome.stderr.contains("network allowlist")
    };
    assert!(joins("--allow b.test --allow a.test --allow c.test"));
    assert!(!joins("--allow a.test") && !joins("--network allowlist"));
    run(&format!("--allow a.test --as-claude logs {id}")).ends(1, "more than these options allow");
    run(&format!("--as-claude stop {id}")).success();
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_job_can_be_stopped_as_soon_as_it_is_started() {
    let (mut sandbox, mock) = (Sandbox::on(Engine::Docker), waiting_task());
    sandbox.use_api(&mock);
    let sessions = Sessions(&sandbox);
    let started = sandbox.run(&["--as-claude", "--bg", "do the long task"]).success();
    let id = started.split("claude stop ").nth(1).unwrap().split_whitespace().next().unwrap();
    sandbox.run(&["--as-claude", "stop", id]).success();
    // The task itself would wait for ever.
    sessions.wait_for_end();
    sandbox.run(&["--as-claude", "logs", id]).ends(1, "`clause --resume` opens");
}
