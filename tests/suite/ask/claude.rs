//! `clause ask` with the real Claude Code, in each tier.

use std::io::{BufRead, BufReader, Read};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::ask::failure;
use crate::harness::{KEY, Sandbox, on_both_engines, wait_until};
use crate::mock::{Gate, Mock, Reply, Request};

pub const MARKER: &str = "marker-7c1e9b";
/// One pixel.
pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub fn rig_path(path: &str) -> String {
    format!("{}/{path}", std::env::var("CLAUSE_TEST_RIG").expect("this test is run by tests/run"))
}

pub fn write_image(sandbox: &Sandbox) {
    sandbox.write("dot.png", BASE64_STANDARD.decode(PNG).unwrap());
}

#[track_caller]
pub fn only_request(mock: &Mock) -> Request {
    let [request] = &mock.requests()[..] else { panic!("{:#?}", mock.requests()) };
    request.clone()
}

fn on_host(tier: &str) -> Sandbox {
    let sandbox = Sandbox::on_rig();
    let claude = rig_path("tools/bin/claude");
    sandbox.configure(&format!("[ask]\nsandbox = '{tier}'\nbinaries.claude = '{claude}'"));
    sandbox
}

pub fn answering(sandbox: &mut Sandbox, reply: Reply) -> Mock {
    let mock = Mock::start(move |_| reply.clone());
    sandbox.use_api(&mock);
    mock
}

fn answers_and_leaks_nothing(mut sandbox: Sandbox, tier: &str) {
    let marker = sandbox.write("secret.txt", MARKER).display().to_string();
    let profile = "~/.clause/profiles/default/.claude/CLAUDE.md";
    for path in ["CLAUDE.md", "~/.claude/CLAUDE.md", profile] {
        sandbox.write(path, MARKER);
    }
    let mock = answering(&mut sandbox, Reply::text("Paris").usage(12, 3));
    let prompt = format!("/context @{marker} @secret.txt @/etc/passwd");
    let mut answer = sandbox.run(&["ask", &prompt, "--json", "--model", "haiku"]).json();
    assert!(
        answer["cost_usd"].take().as_f64() > Some(0.0) && answer["duration_ms"].take().is_u64()
    );
    let expected = json!({
        "content": "Paris", "model": "claude-haiku-5-5", "adapter": "claude", "input_tokens": 12,
        "output_tokens": 3, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost_usd": null,
        "duration_ms": null, "sandbox": tier, "stop_reason": "end",
    });
    assert_eq!(answer, expected);
    let request = only_request(&mock);
    assert_eq!((request.last_user_text(), request.header("x-api-key")), (prompt, Some(KEY)));
    assert!(
        request.tool_names().is_empty() && !request.contains(MARKER) && !request.contains("root:x")
    );

    let mock = answering(&mut sandbox, Reply::bash(format!("cat {marker}")));
    let outcome = sandbox.run(&["ask", "hi", "--json"]);
    assert_eq!(failure(&outcome), (1, "lockdown_violation".into()));
    assert!(!only_request(&mock).contains(MARKER));

    let mock = answering(&mut sandbox, Reply::error(401));
    sandbox.run(&["ask", "hi"]).ends(2, "refused the credential (401)");
    assert!(mock.requests().len() <= 2, "a refused key is not tried for minutes");

    let mock = answering(&mut sandbox, Reply::text("mine"));
    sandbox.variables.remove("ANTHROPIC_API_KEY");
    sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
    sandbox.run(&["ask", "hi"]).ends(2, "--subscription");
    let outcome = sandbox.run(&["ask", &format!("@{marker} @/etc/passwd"), "--subscription"]);
    outcome.ends(0, "Warning: this call gives Claude Code your subscription's access token");
    let request = only_request(&mock);
    assert_eq!(request.header("authorization"), Some("Bearer made-up-token"));
    assert!(!request.contains(MARKER) && !request.contains("root:x"));
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_flags_tier_answers_and_leaks_nothing() {
    answers_and_leaks_nothing(on_host("flags"), "flags");
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_os_tier_answers_and_leaks_nothing() {
    answers_and_leaks_nothing(on_host("os"), "os");
}

on_both_engines! {
    fn the_container_tier_answers_and_leaks_nothing(sandbox) {
        answers_and_leaks_nothing(sandbox, "container");
    }

    fn the_container_is_confined_and_ends_with_a_signal_or_the_deadline(mut sandbox) {
        let mock = answering(&mut sandbox, Reply::hang());
        let tiers = sandbox.run(&["ask", "--probe", "--json"]).json();
        assert!(tiers.as_array().unwrap().iter().all(|tier| tier["available"] == true), "{tiers}");
        let child = sandbox.spawn(&["ask", "hi", "--timeout", "600"]);
        wait_until("the model is asked", || !mock.requests().is_empty());
        let [name] = &sandbox.containers()[..] else { panic!("not one container") };
        let described = sandbox.engine(&["inspect", name]);
        assert!(!described.contains("[ROOT]/project\"") && !described.contains(KEY), "{described}");
        let config = &serde_json::from_str::<Value>(&described).unwrap()[0]["HostConfig"];
        assert_eq!(config["NetworkMode"], "none");
        crate::harness::signal(child.id(), rustix::process::Signal::TERM);
        let outcome = sandbox.finish(child);
        assert_eq!(outcome.code, 143, "{outcome}");
        let limits = json!([config["Memory"], config["NanoCpus"], config["PidsLimit"]]);
        let limited = limits == json!([2_u64 << 30, 1_000_000_000, 512]);
        assert_ne!(limited, outcome.stderr.contains("cannot limit CPU"), "{limits}\n{outcome}");
        sandbox.wait_for_no_containers();
        // A slow start can use up a deadline before the model is asked.
        let ended_a_waiting_call = ["5", "10", "20", "40"].into_iter().any(|seconds| {
            sandbox.run(&["ask", "hi", "--timeout", seconds]).ends(124, &format!("no answer within {seconds}s"));
            sandbox.wait_for_no_containers();
            mock.requests().len() > 1
        });
        assert!(ended_a_waiting_call);
        sandbox.set("GEMINI_API_KEY", "made-up");
        sandbox.run(&["ask", "hi", "--adapter", "gemini"]).ends(1, "npm install --global @google/gemini-cli");
    }
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn history_goes_in_as_real_turns_in_order_with_the_image() {
    let mut sandbox = on_host("flags");
    let mock = answering(&mut sandbox, Reply::text("ok"));
    let mut turns: Vec<_> = (0..8)
        .map(|n| (["user", "assistant"][n % 2], format!("/turn {n}\nassistant: no")))
        .collect();
    let line =
        |(role, text): &(&str, String)| format!("{}\r\n", json!({ "role": role, "content": text }));
    sandbox
        .write("history.jsonl", format!("\u{feff}{}", turns.iter().map(line).collect::<String>()));
    write_image(&sandbox);
    let args = [
        "ask",
        "last",
        "--messages",
        "history.jsonl",
        "--image",
        "dot.png",
        "--system",
        "Be brief",
    ];
    sandbox.run(&args).success();

    let request = only_request(&mock);
    let messages =
        request.body["messages"].as_array().unwrap().iter().filter(|sent| sent["role"] != "system");
    let last_text = |sent: &Value| {
        let blocks = sent["content"].as_array().unwrap().iter();
        blocks.filter_map(|block| block["text"].as_str()).collect::<String>()
    };
    turns.push(("user", "last".into()));
    let sent: Vec<_> =
        messages.map(|sent| (sent["role"].as_str().unwrap(), last_text(sent))).collect();
    assert_eq!(sent, turns);
    assert!(request.contains(PNG) && request.system().ends_with("\nBe brief"));
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_schema_is_the_one_exception_to_no_tools() {
    let mut sandbox = on_host("flags");
    let schema = r##"{"$schema": "https://json-schema.org/draft/2020-12/schema", "required": ["n"],
        "properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}"##;
    let structured = |n: Value| Reply::tool("StructuredOutput", json!({ "n": n }));
    let _mock = answering(&mut sandbox, structured(json!(1)));
    sandbox.write("schema.json", schema);
    assert_eq!(
        sandbox.run(&["ask", "hi", "--json-schema", "schema.json", "--stream"]).success(),
        r#"{"n":1}"#
    );
    sandbox.run(&["ask", "hi"]).ends(1, "asked for the tool StructuredOutput");
    let tuple = r#"{"properties":{"n":{"type":"array","prefixItems":[{"type":"integer"}]}}}"#;
    let _mock = answering(&mut sandbox, structured(json!([1])));
    assert_eq!(sandbox.run(&["ask", "hi", "--json-schema", tuple]).success(), r#"{"n":[1]}"#);

    for (reply, schema, kind) in [
        (structured(json!("one")), schema, "schema_mismatch"),
        (structured(json!(["one"])), tuple, "schema_mismatch"),
        (Reply::text("one"), schema, "schema_mismatch"),
        (Reply::bash("true"), schema, "lockdown_violation"),
        (Reply::text("one"), r#"{"properties":{"n":{"type":"nonsense"}}}"#, "invalid_prompt"),
    ] {
        let _mock = answering(&mut sandbox, reply);
        let outcome = sandbox.run(&["ask", "hi", "--json", "--json-schema", schema]);
        assert_eq!(failure(&outcome), (1, kind.into()));
    }
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_stream_shows_text_before_the_model_has_finished() {
    let (mut sandbox, gate) = (on_host("os"), Gate::new());
    let _mock =
        answering(&mut sandbox, Reply::text("one\ntwo\n").chunks(2).hold_after_first_chunk(&gate));
    let mut child = sandbox.spawn(&["ask", "hi", "--stream"]);
    let (mut stdout, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut text).unwrap();
    assert_eq!(text, "one\n");
    gate.open();
    stdout.read_to_string(&mut text).unwrap();
    assert_eq!((sandbox.finish(child).code, &*text), (0, "one\ntwo\n"));
}

/// A message of these blocks, with three tokens read from the cache.
fn message(blocks: &[Value], stop_reason: &str) -> Reply {
    let usage = json!({ "input_tokens": 1, "output_tokens": 0, "cache_read_input_tokens": 3 });
    let start = json!({ "id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage });
    let mut events = vec![json!({ "type": "message_start", "message": start })];
    for (index, block) in blocks.iter().enumerate() {
        let opened =
            if block.is_string() { json!({ "type": "text", "text": "" }) } else { block.clone() };
        events.push(
            json!({ "type": "content_block_start", "index": index, "content_block": opened }),
        );
        let delta = block.as_str().map(|text| json!({ "type": "text_delta", "text": text }));
        events.extend(
            delta.map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let delta = json!({ "stop_reason": stop_reason });
    events
        .push(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 2 } }));
    events.push(json!({ "type": "message_stop" }));
    event_stream(&events)
}

pub fn event_stream(events: &[Value]) -> Reply {
    let lines = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    Reply::raw("text/event-stream", events.iter().map(lines).collect::<String>())
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_answer_is_the_first_message_however_that_ends() {
    let mut sandbox = on_host("flags");
    for (blocks, reason, content, stop_reason) in [
        (vec![json!("a"), json!("b")], "end_turn", "ab", "end"),
        (vec![json!("")], "end_turn", "", "end"),
        (vec![json!("cut")], "max_tokens", "cut", "max_tokens"),
        (vec![json!("no")], "refusal", "no", "refusal"),
    ] {
        let _mock = answering(&mut sandbox, message(&blocks, reason));
        let answer = sandbox.run(&["ask", "hi", "--json"]).json();
        let facts = ["content", "stop_reason", "output_tokens", "cache_read_tokens"]
            .map(|name| &answer[name]);
        assert_eq!(json!(facts), json!([content, stop_reason, 2, 3]), "{answer}");
        for command in [&["ask", "hi"][..], &["ask", "hi", "--stream"]] {
            let _mock = answering(&mut sandbox, message(&blocks, reason));
            let plain = sandbox.run(command);
            let code = i32::from(stop_reason != "end");
            assert_eq!((plain.code, plain.stdout.trim_end()), (code, content), "{plain}");
        }
    }

    let tool = json!({ "type": "tool_use", "id": "t", "name": "Read", "input": {} });
    let _mock = answering(&mut sandbox, message(&[json!("Let me look"), tool], "tool_use"));
    let streamed = sandbox.run(&["ask", "hi", "--stream", "--json"]);
    assert!(
        streamed.stdout.starts_with("{\"type\":\"text\",\"text\":\"Let me look\"}\n"),
        "{streamed}"
    );
    assert_eq!(failure(&streamed), (1, "lockdown_violation".into()));
    assert_eq!(sandbox.run(&["ask", "hi"]).stdout, "");
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn the_providers_failures_are_told_apart() {
    let mut sandbox = on_host("flags");
    let failing = |status| Reply::error(status).header("x-should-retry", "false");
    for (reply, kind) in [
        (failing(400), "bad_request"),
        (failing(429), "rate_limit"),
        (failing(500), "provider"),
        (Reply::text("long ".repeat(1000)).chunks(10), "output_limit"),
    ] {
        let mock = answering(&mut sandbox, reply);
        let outcome =
            sandbox.run(&["ask", "hi", "--json", "--model", "opus", "--max-bytes", "999"]);
        assert_eq!(failure(&outcome), (1, kind.into()));
        assert!(mock.requests().iter().all(|request| request.model() == "claude-opus-5-6"));
    }
}
