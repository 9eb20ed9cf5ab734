//! `/prompt`.

use serde_json::json;

use super::{CHAT, Served, chat, local_processes, local_sandbox, obedient, task, with};
use crate::harness::{Engine, KEY, Sandbox, on_both_engines, wait_until};
use crate::mock::{Mock, Reply};

on_both_engines! {
    fn each_request_has_a_fresh_container_that_was_ready_for_it(mut sandbox) {
        let mock = obedient(&mut sandbox);
        sandbox.write("docs/fact", "from the context\n");
        let served = Served::start(&sandbox, &["--openai", "--warm", "1", "--context", "docs"]);
        let ready = sandbox.containers();
        assert_eq!(ready.len(), 2);

        let script = format!(
            "bash pwd; ls; curl -so /dev/null -w '%{{http_code}}\\n' http://example.test; cat context/fact; touch left ~/.claude/left; \
             touch context/x 2>/dev/null || echo read-only; env | grep -c '{}[-]made-up'; true",
            &KEY[..22]
        );
        let expected = "/workspace\ncontext\n403\nfrom the context\nread-only\n0";
        assert_eq!(served.client.post("/prompt", task(&script)).answer(), expected);
        assert_eq!(served.client.post(CHAT, chat("say sealed")).answer(), "sealed");
        assert!(mock.requests().pop().unwrap().tool_names().is_empty());
        assert!(served.requests_logged().iter().all(|request| request["warm"] == true));
        let look = task("bash ls . ~/.claude | grep left || echo nothing left");
        assert_eq!(served.client.post("/prompt", look).answer(), "nothing left");
        wait_until("others have taken their place", || {
            let now = sandbox.containers();
            now.len() == 2 && now.iter().all(|name| !ready.contains(name))
        });

        // What a restart of the engine does to them.
        let mut killed = sandbox.containers();
        killed.retain(|name| sandbox.try_engine(&["kill", name]).code == 0);
        wait_until("they are gone", || sandbox.containers().iter().all(|name| !killed.contains(name)));
        assert_eq!(served.client.post("/prompt", task("say again")).answer(), "again");
        assert_eq!(served.client.post(CHAT, chat("say again")).answer(), "again");
        served.stop();
        sandbox.wait_for_no_containers();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_shared_workspace_can_be_undone_and_only_listed_hosts_are_reached() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _mock = obedient(&mut sandbox);
    let [listed, unlisted] = [(); 2].map(|()| Mock::start(|_| Reply::raw("text/plain", "reached")));
    sandbox.write("~/domains", format!("\u{feff}# ours\r\n\r\n 127.0.0.1:{} \r\n", listed.port()));
    sandbox.write("sub/kept", "");
    sandbox.write("~/docs/fact", "");
    let options = ["-w", ".", "--context", "~/docs", "--allowed-domains", "~/domains"];
    let served = Served::start(&sandbox, &options);
    let fetch = "curl -s -o /dev/null -w '%{http_code} ' --noproxy ''";
    let script = format!(
        "bash touch made; {fetch} {}; {fetch} {}; ls ../context",
        listed.url(),
        unlisted.url()
    );
    let within = |cwd| with(task(&script), "options", json!({ "cwd": cwd }));
    assert_eq!(served.client.post("/prompt", within("/workspace/sub")).answer(), "200 403 fact");
    assert!(sandbox.owns("sub/made") && sandbox.owns("context"));
    sandbox.run(&["undo", "-y"]).success();
    assert!(!sandbox.has("sub/made") && sandbox.has("sub/kept"));
    assert_eq!(served.client.post("/prompt", within("none")).refusal(), "400 invalid_value");

    crate::harness::signal(served.pid, rustix::process::Signal::KILL);
    sandbox.wait_for_no_containers();
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn every_option_reaches_claude_and_failures_keep_its_result() {
    let mut sandbox = local_sandbox();
    let mock = obedient(&mut sandbox);
    sandbox.write("docs/fact", "linked");
    let served = Served::start(&sandbox, &["--context", "docs"]);
    let post = |prompt: &str, options| {
        served.client.post("/prompt", with(task(prompt), "options", options))
    };

    let system = "é".repeat(100_000);
    let options = json!({
        "model": "haiku", "systemPrompt": system, "appendSystemPrompt": "APPENDED",
        "allowedTools": ["Read", "Bash"], "cwd": "/workspace/a b", "maxTurns": 3, "maxBudgetUsd": 5,
    });
    let response = post("bash basename \"$PWD\"; cat ../context/fact", options);
    assert_eq!(response.answer(), "a b\nlinked");
    assert_eq!(
        (&response.json()["type"], &response.json()["num_turns"]),
        (&json!("result"), &json!(2))
    );
    let request = mock.requests().pop().unwrap();
    assert!(request.model().contains("haiku"));
    assert!(request.system().contains(&system) && request.system().contains("APPENDED"));
    assert_eq!(request.usable_tools(), ["Bash", "Read"]);

    assert_eq!(post("/context --help", json!(null)).answer(), "--help");
    let stopped = post("bash true", json!({ "maxTurns": 1 }));
    assert_eq!(stopped.refusal(), "500 max_turns");
    assert_eq!(stopped.json()["subtype"], "error_max_turns");
    assert_eq!(post("bash true", json!({ "maxBudgetUsd": 1e-9 })).refusal(), "500 max_budget");
    assert_eq!(post("fail 401", json!({})).refusal(), "502 server_credential");
    assert_eq!(post("fail 429", json!({})).refusal(), "429 rate_limit_exceeded");
    assert_eq!(post(" ", json!({})).refusal(), "400 invalid_value");
    assert_eq!(served.client.post(CHAT, chat("say a")).refusal(), "404 unknown_route");

    served.stop();
    assert_eq!(local_processes(&sandbox), [""; 0]);
    assert_eq!(sandbox.sh("ls -A $TMPDIR | grep clause- || true"), "");
    assert!(sandbox.has("docs/fact"));
}
