//! `clause cowork`.

use serde_json::{Value, json};

use super::{cost, verdict, with_claude};
use crate::harness::on_both_engines;
use crate::mock::Reply;

fn phases(summary: &Value) -> Vec<&str> {
    summary["phases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|phase| phase["phase"].as_str().unwrap())
        .collect()
}

on_both_engines! {
    fn failures_feed_the_retries_in_one_container_until_it_passes(mut sandbox) {
        let mock = sandbox.script([
            Reply::text("1. Write it"),
            Reply::text("claimed without doing"),
            Reply::bash("touch /tmp/outside-the-workspace"),
            Reply::text("second account"),
            verdict(&["the docs are missing"]),
            Reply::bash("echo hi >docs.md"),
            Reply::text("third account"),
            verdict(&[]),
        ]);
        let check = "ls /tmp/outside-the-workspace";
        let outcome = sandbox.run(&["cowork", "--json", "--check", "true", "--check", check, "Build the thing"]);
        outcome.ends(0, "▸ Attempt 3 of 4");
        outcome.ends(0, "passed · 3 attempts · 8 turns");
        let summary = outcome.json();
        assert_eq!(phases(&summary), ["plan", "execute", "execute", "verify", "execute", "verify"]);
        let picked = ["status", "attempts", "num_turns", "result"].map(|key| summary[key].clone());
        assert_eq!(json!(picked), json!(["passed", 3, 8, "third account"]));
        assert_eq!(cost(&summary["cost_usd"]), 8 * cost(&summary["phases"][0]["cost_usd"]));
        assert_eq!(summary["receipt"]["files"][0]["path"], "docs.md");

        let requests = mock.requests();
        assert!(requests[1].last_user_text().contains("1. Write it"));
        assert!(requests[2].last_user_text().contains("No such file") && requests[2].contains("claimed without"));
        assert!(requests[5].last_user_text().contains("the docs are missing"));
        assert!(requests[4].contains("second account") && !requests[4].contains("claimed without"));
        for (index, edits) in [(0, false), (1, true), (4, false)] {
            assert_eq!(requests[index].tool_names().iter().any(|name| ["Edit", "Write"].contains(name)), edits);
        }
        sandbox.wait_for_no_containers();
    }
}

with_claude! {
    fn no_verdict_is_a_failure(mut sandbox) {
        let _mock = sandbox.script((0..20).map(|_| Reply::text("VERIFICATION_STATUS: PASS")));
        let outcome = sandbox.direct(&["cowork", "--no-plan", "--retries", "0", "hi"]);
        outcome.ends(1, "The verifier gave no verdict");
        outcome.ends(1, "did not pass in 1 attempt");
        assert_eq!(sandbox.run(&["session", "--json"]).json()[0]["status"], "failed");
    }

    fn a_conversation_that_cannot_be_resumed_is_not_retried(mut sandbox) {
        let _mock = sandbox.script([]);
        let summary = sandbox.direct(&["cowork", "--json", "--no-plan", "--resume", "nothing", "hi"]).json();
        assert_eq!(json!([summary["status"], summary["attempts"], summary["session_id"]]), json!(["failed", 1, null]));
    }

    fn a_check_decides_without_the_verifier(mut sandbox) {
        let _mock = sandbox.script([]);
        sandbox.set("CLAUDE_AGENT_COWORK_RETRIES", "1");
        let summary = sandbox.direct(&["cowork", "--json", "--no-plan", "--no-verify", "--check", "echo no >&2; exit 3", "hi"]).json();
        assert_eq!(phases(&summary), ["execute", "execute"]);
        assert_eq!(json!([summary["status"], summary["checks"][0]["exit_code"], summary["checks"][0]["output"]]), json!(["failed", 3, "no"]));
    }

    fn an_api_error_uses_up_one_attempt(mut sandbox) {
        let _mock = sandbox.script([Reply::error(500).header("x-should-retry", "false"), Reply::text("done"), verdict(&[])]);
        // A rule must not keep the verifier from answering.
        let outcome = sandbox.direct(&["cowork", "--model", "sonnet", "--no-plan", "--tools", "Bash(ls *)", "hi"]);
        outcome.ends(0, "passed · 2 attempts");
        assert_eq!(outcome.stdout, "done\n");
    }

    fn the_budget_is_a_total(mut sandbox) {
        let reply = Reply::text("step").usage(10_000, 0);
        let mock = sandbox.script(vec![reply; 20]);
        let unit = sandbox.direct(&["run", "--json", "hi"]).json()["cost_usd"].clone();
        let budget = (unit.as_f64().unwrap() * 2.5).to_string();
        let outcome = sandbox.direct(&["cowork", "--json", "--check", "false", "--max-budget", &budget, "hi"]);
        outcome.ends(1, "the budget ran out");
        let summary = outcome.json();
        assert_eq!((summary["status"].as_str(), cost(&summary["cost_usd"])), (Some("out_of_budget"), 3 * cost(&unit)));
        assert_eq!(mock.requests().len(), 1 + 3);
    }

    fn the_turns_are_a_total(mut sandbox) {
        let mock = sandbox.script([Reply::text("plan")].into_iter().chain(vec![Reply::bash("true"); 9]));
        let summary = sandbox.direct(&["cowork", "--json", "--max-turns", "3", "hi"]).json();
        assert_eq!(json!([summary["status"], summary["num_turns"], mock.requests().len()]), json!(["out_of_turns", 3, 3]));
    }

    fn it_works_as_root_from_an_entry_point(mut sandbox) {
        sandbox.user = None;
        sandbox.write("prompt.md", "Make a file");
        let _mock = sandbox.script([Reply::text("plan"), Reply::bash("id -u >uid"), Reply::text("made"), verdict(&[])]);
        assert_eq!(sandbox.run(&["--no-container", "cowork", "-f", "prompt.md"]).success(), "made");
        assert_eq!(sandbox.read("uid"), "0\n");
    }
}
