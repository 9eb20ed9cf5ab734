//! Named conversations, and Claude's own ways to go on with one.

use serde_json::json;

use super::{cost, with_claude};
use crate::harness::Sandbox;
use crate::mock::Reply;

const ID: &str = "11111111-2222-4333-8444-555555555555";
const FOLDER: &str = "~/.clause/profiles/default/conversations";

with_claude! {
    fn a_chat_remembers_and_each_turn_has_its_own_cost(mut sandbox) {
        let mock = sandbox.script([1000, 3000, 1000].map(|tokens| Reply::text("noted").usage(tokens, 0)));
        let first = sandbox.direct(&["chat", "--json", "-s", "my plan", "alpha"]).json();
        let second = sandbox.direct(&["chat", "--json", "-s", "my plan", "--append-system-prompt", "Say arr", "beta"]).json();
        let other = sandbox.create_folder("~/other");
        let third = sandbox.direct(&["run", "--json", "--resume", "my plan", "-w", other.to_str().unwrap(), "gamma"]).json();
        let unit = cost(&first["cost_usd"]);
        assert!(unit > 0);
        assert_eq!([&second["cost_usd"], &third["cost_usd"], &third["total_cost_usd"]].map(cost), [3 * unit, unit, 5 * unit]);
        let requests = mock.requests();
        assert!(requests[1].system().contains("Say arr"));
        assert!(requests[2].contains("alpha") && requests[2].contains("beta"));

        let record = &sandbox.run(&["session", "--json"]).json()[0];
        assert_eq!(json!([record["id"], record["turns"], record["status"]]), json!([first["session_id"], 3, "completed"]));
        assert_eq!(cost(&record["cost_usd"]), 5 * unit);

        sandbox.sh("rm -r ~/.clause/profiles/default/.claude/projects");
        sandbox.direct(&["chat", "-s", "my plan", "delta"]).ends(1, "no longer has the conversation");
    }

    fn ids_forks_and_continuing_reach_claude(mut sandbox) {
        let mock = sandbox.script([]);
        let run = |args: &[&str]| {
            let outcome = sandbox.direct(&[&["run", "--json"], args].concat());
            outcome.success();
            (outcome.json(), mock.requests().pop().unwrap())
        };
        let (first, _) = run(&["--session-id", ID, "-n", "root", "alpha"]);
        assert_eq!(first["session_id"], ID);
        run(&["--no-session-persistence", "unsaved"]);
        let (second, request) = run(&["--continue", "beta"]);
        assert!(second["session_id"] == ID && request.contains("alpha") && !request.contains("unsaved"));
        let (fork, request) = run(&["--resume", "root", "--fork-session", "-n", "branch", "gamma"]);
        assert!(fork["session_id"] != ID && request.contains("beta"));
        assert_eq!([&second, &fork].map(|summary| cost(&summary["cost_usd"])), [cost(&first["cost_usd"]); 2]);
        assert!(!run(&["--resume", ID, "delta"]).1.contains("gamma"));
        assert!(run(&["--resume", "branch", "epsilon"]).1.contains("gamma"));
        sandbox.direct(&["run", "--resume", "nothing", "hi"]).ends(1, "nothing");
    }

    fn a_cost_that_would_include_earlier_turns_is_unknown(mut sandbox) {
        let _mock = sandbox.script([]);
        // The real Claude gets a request that it does not know in the place of the one for the cost.
        let real = crate::harness::rig_folder().join("tools/bin/claude");
        sandbox.write("~/bin/claude", format!("#!/bin/sh\nsed -u s/get_usage/unheard_of/ | {} \"$@\"", real.display()));
        sandbox.sh("chmod +x ~/bin/claude");
        sandbox.set("PATH", format!("{}:{}", sandbox.path("~/bin").display(), sandbox.variables["PATH"]));
        assert!(cost(&sandbox.direct(&["run", "--json", "alpha"]).json()["cost_usd"]) > 0);
        let second = sandbox.direct(&["run", "--json", "--continue", "beta"]).json();
        assert!(second["cost_usd"].is_null() && cost(&second["total_cost_usd"]) > 0, "{second}");
    }

    fn a_chat_with_no_name_gets_one(mut sandbox) {
        let mock = sandbox.script([]);
        let first = sandbox.direct(&["chat", "--json", "alpha"]).json();
        sandbox.direct(&["chat", "-s", first["session_name"].as_str().unwrap(), "beta"]).ends(0, "session session-2");
        assert!(mock.requests()[1].contains("alpha"));
    }
}

#[test]
fn stored_records_are_listed_shown_and_deleted() {
    let mut sandbox = Sandbox::new();
    sandbox.set("TZ", "UTC");
    assert_eq!(sandbox.run(&["session", "list", "--json"]).json(), json!([]));
    // Format 1, which must stay readable.
    let record = json!({
        "format": 1, "name": "review", "id": ID, "created": "2026-01-02T03:04:05Z",
        "last_used": "2026-01-03T03:04:05Z", "turns": 2, "cost_usd": 0.25, "workdir": "/src/app",
        "status": "completed",
    });
    sandbox.write(format!("{FOLDER}/a.json"), record.to_string());
    sandbox.write(format!("{FOLDER}/b.json"), "{");
    sandbox.write(format!("{FOLDER}/c.json"), r#"{"format": 2}"#);
    let listed = sandbox.run(&["session"]);
    insta::assert_snapshot!(listed.success(), @r"
    SESSION ID                            NAME    TURNS  STATUS     LAST USED         COST
    11111111-2222-4333-8444-555555555555  review  2      completed  2026-01-03 03:04  $0.2500
    ");
    listed.ends(0, "b.json is damaged");
    listed.ends(0, "c.json is from a newer clause");
    assert_eq!(sandbox.run(&["session", "show", ID, "--json"]).json(), record);
    sandbox.run(&["session", "delete", "reveiw"]).ends(1, "did you mean 'review'?");
    sandbox.run(&["session", "rm", "review"]).success();
    assert!(!sandbox.has(format!("{FOLDER}/a.json")) && sandbox.has(format!("{FOLDER}/b.json")));
}
