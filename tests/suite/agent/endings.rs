//! Limits, rejected credentials and signals.

use rustix::process::Signal;
use serde_json::json;

use super::with_claude;
use crate::harness::{Sandbox, on_both_engines, signal, wait_until};
use crate::mock::{Mock, Reply};

fn status(sandbox: &Sandbox, name: &str) -> serde_json::Value {
    sandbox.run(&["session", "show", name, "--json"]).json()["status"].clone()
}

with_claude! {
    fn turns_and_budget_stop_the_work(mut sandbox) {
        let mock = Mock::start(|_| Reply::bash("true").usage(100_000, 1));
        sandbox.use_api(&mock);
        let outcome = sandbox.direct(&["run", "--json", "--max-turns", "2", "hi"]);
        outcome.ends(1, "raise --max-turns");
        assert_eq!((outcome.json()["status"].as_str(), mock.requests().len()), (Some("out_of_turns"), 2));
        let outcome = sandbox.direct(&["run", "--json", "--max-budget", "0.01", "hi"]);
        outcome.ends(1, "raise --max-budget");
        assert_eq!((outcome.json()["status"].as_str(), mock.requests().len()), (Some("out_of_budget"), 3));
    }

    fn a_rejected_credential_exits_with_2_and_is_not_tried_for_long(mut sandbox) {
        for variable in ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"] {
            let mock = Mock::start(|_| Reply::error(401));
            sandbox.set("ANTHROPIC_BASE_URL", mock.url());
            sandbox.set(variable, "made-up-and-wrong");
            for command in ["run", "cowork"] {
                let outcome = sandbox.direct(&[command, "hi"]);
                outcome.ends(2, &format!("{variable} was rejected"));
                assert_eq!(outcome.stdout, "");
            }
            assert!(mock.requests().len() <= 6, "{} requests", mock.requests().len());
            sandbox.variables.remove(variable);
        }
    }

    fn a_signal_ends_claude_and_its_commands(mut sandbox) {
        let is_running = |pid: &str| std::fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
        for (sent, code) in [(Signal::INT, 130), (Signal::KILL, -9)] {
            let _mock = sandbox.script([Reply::bash("echo $$ $PPID >draft; mv draft pids; exec sleep 600")]);
            let name = format!("ended{code}");
            let child = sandbox.spawn(&["--no-container", "chat", "--no-stdin", "-s", &name, "hi"]);
            wait_until("the command runs", || sandbox.has("pids"));
            assert_eq!(status(&sandbox, &name), "active");
            sandbox.direct(&["chat", "-s", &name, "too"]).ends(1, "is in use");
            sandbox.run(&["session", "delete", &name]).ends(1, "is in use");
            signal(child.id(), sent);
            assert_eq!(sandbox.finish(child).code, code);
            wait_until("both have ended", || !sandbox.read("pids").split_whitespace().any(is_running));
            assert_eq!(status(&sandbox, &name), "interrupted");
            sandbox.sh("rm pids");
            assert_eq!(sandbox.direct(&["chat", "-s", &name, "again"]).success(), "done");
        }
    }

    fn the_summary_waits_for_a_background_subagent(mut sandbox) {
        let task = json!({ "description": "Look", "prompt": "Be the subagent", "run_in_background": true });
        let mock = Mock::start(move |request| {
            match (request.last_user_text().as_str(), request.tool_results().len()) {
                ("Be the subagent", 0) => Reply::bash("sleep 1; touch late"),
                ("Be the subagent", _) => Reply::text("found it"),
                (_, 0) => Reply::tool("Agent", task.clone()),
                _ if request.contains("found it") => Reply::text("all in"),
                _ => Reply::text("started"),
            }
        });
        sandbox.use_api(&mock);
        let summary = sandbox.direct(&["run", "--json", "hi"]).json();
        assert_eq!(json!([summary["result"], summary["tools_used"]]), json!(["all in", { "Agent": 1, "Bash": 1 }]));
        assert_eq!(summary["receipt"]["files"][0]["path"], "late");
    }
}

on_both_engines! {
    fn a_timeout_or_a_signal_leaves_no_container(mut sandbox) {
        let mock = Mock::start(|_| Reply::hang());
        sandbox.use_api(&mock);
        let outcome = sandbox.run(&["cowork", "--json", "--timeout", "2", "-n", "slow", "hi"]);
        outcome.ends(124, "the time ran out after 2s");
        assert_eq!(outcome.json()["status"], "timed_out");
        sandbox.wait_for_no_containers();

        let earlier = mock.requests().len();
        let child = sandbox.spawn(&["run", "--no-stdin", "--json", "-n", "ended", "hi"]);
        wait_until("Claude asks", || mock.requests().len() > earlier);
        signal(child.id(), Signal::TERM);
        let outcome = sandbox.finish(child);
        assert_eq!((outcome.code, outcome.json()["status"].as_str()), (143, Some("interrupted")));
        assert_eq!(status(&sandbox, "ended"), "interrupted");
        sandbox.wait_for_no_containers();
    }
}
