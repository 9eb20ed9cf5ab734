//! A client's functions and JSON formats, as the model's tools.

use serde_json::{Value, json};

use super::{CHAT, Served, chat, local_sandbox, structured, with};
use crate::harness::{Engine, Sandbox};
use crate::image::builds::OwnProfile;
use crate::mock::{Gate, Mock, Reply, Request};

fn offering(functions: &[Value]) -> Value {
    let tools =
        functions.iter().map(|function| json!({ "type": "function", "function": function }));
    with(chat("plan"), "tools", tools.collect())
}

fn weather() -> Value {
    let city = json!({ "city": { "type": "string" } });
    let parameters = json!({ "type": "object", "properties": city, "required": ["city"] });
    json!({ "name": "weather", "description": "Looks outside. ".repeat(300).trim(), "parameters": parameters })
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn functions_are_the_only_tools_and_none_is_run() {
    let (mut sandbox, gate) = (local_sandbox(), Gate::new());
    let touch = json!({ "command": format!("touch {}", sandbox.path("ran").display()) });
    let mock = Mock::script([
        Reply::tool("weather", json!({ "city": "Oslo" }))
            .and_tool("Bash", touch.clone())
            .chunks(2)
            .hold_after_first_chunk(&gate),
        Reply::text("Take a coat."),
        Reply::tool("Bash", touch.clone()),
        Reply::tool("weather", json!({ "city": "Oslo" }))
            .and_tool("weather", json!({ "city": "Rome" })),
    ]);
    sandbox.use_api(&mock);
    let served = Served::start(&sandbox, &["--openai"]);
    let post = |body: Value| served.client.post(CHAT, body);
    let last = || mock.requests().pop().unwrap();

    let either = json!({ "anyOf": [{ "required": ["a"] }, { "required": ["b"] }] });
    let functions =
        [weather(), json!({ "name": "Bash" }), json!({ "name": "a.b", "parameters": either })];
    let mut pending =
        served.client.send("POST", CHAT, with(offering(&functions), "stream", json!(true)));
    // The model has not yet written the rest of the arguments.
    pending.read_until(r#""arguments":"{\"city"#);
    gate.open();
    let (events, mut arguments) = (pending.finish().events(), [String::new(), String::new()]);
    for call in events.iter().filter_map(|event| event.pointer("/choices/0/delta/tool_calls/0")) {
        arguments[call["index"].as_u64().unwrap() as usize] +=
            call["function"]["arguments"].as_str().unwrap();
    }
    assert_eq!(arguments, [r#"{"city":"Oslo"}"#.into(), touch.to_string()]);
    assert_eq!(events.last().unwrap()["choices"][0]["finish_reason"], "tool_calls");
    let request = last();
    assert_eq!(request.tool_names().len(), 3);
    let declared =
        request.body["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "weather");
    assert_eq!(declared.unwrap()["input_schema"], weather()["parameters"]);
    assert_eq!(declared.unwrap()["description"], weather()["description"]);
    assert!(!request.system().contains("weather"));

    let call = |id, name| json!({ "id": id, "function": { "name": name, "arguments": r#"{"city":"Oslo"}"# } });
    let result = |id, text| json!({ "role": "tool", "tool_call_id": id, "content": text });
    let history = json!([
        { "role": "user", "content": "plan" },
        { "role": "assistant", "tool_calls": [call("one", "weather"), call("call:2", "gone")] },
        result("call:2", "noon"), result("one", "rain"),
        { "role": "assistant", "content": "Again.", "tool_calls": [call("one", "weather")] },
        result("one", "snow"),
    ]);
    assert_eq!(post(with(offering(&functions), "messages", history)).answer(), "Take a coat.");
    let request = last();
    let names: Vec<_> = request.blocks("tool_use").iter().map(|block| &block["name"]).collect();
    assert_eq!(names, ["weather", "gone", "weather"]);
    assert_eq!(request.blocks("tool_use")[0]["input"], json!({ "city": "Oslo" }));
    assert_eq!(request.tool_results(), ["rain", "noon", "snow"]);

    assert_eq!(post(offering(&[weather()])).refusal(), "502 lockdown_violation");

    let named = json!({ "type": "function", "function": { "name": "weather" } });
    let reply = post(with(offering(&functions), "tool_choice", named)).json();
    assert_eq!(reply["choices"][0]["message"]["tool_calls"].as_array().unwrap().len(), 1);
    assert_eq!(last().tool_names(), ["weather"]);
    assert_eq!(last().body["tool_choice"]["disable_parallel_tool_use"], true);

    assert_eq!(post(with(offering(&functions), "tool_choice", json!("none"))).answer(), "done");
    assert!(last().tool_names().is_empty());

    // Names that mean something to Claude Code come first.
    let own = "Read Agent Task Skill WebSearch WebFetch AskUserQuestion ToolSearch mcp__ide__a";
    let names = own.split(' ').map(String::from).chain((0..).map(|n| format!("f{n}"))).take(512);
    let many: Vec<_> = names.map(|name| with(weather(), "name", json!(name))).collect();
    assert_eq!(post(offering(&many)).answer(), "done");
    let sent = last();
    let lost = many.iter().map(|function| &function["name"]);
    let lost: Vec<_> =
        lost.filter(|name| !sent.tool_names().iter().any(|tool| *name == tool)).collect();
    assert!(lost.is_empty() && sent.tool_names().len() == 512, "{lost:?}");
    assert_eq!(mock.requests().len(), 6);
    served.stop();
    assert!(!sandbox.has("ran"));
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_tool_loop_gets_its_own_thinking_back_and_no_other() {
    for credential in ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"] {
        let call =
            |city: &str| Reply::tool("weather", json!({ "city": city })).after_thinking(city);
        let (mut sandbox, mock) = (local_sandbox(), Mock::script([call("Oslo"), call("Rome")]));
        sandbox.set(credential, "made-up");
        let settings = json!({ "env": { "ANTHROPIC_BASE_URL": mock.url() } });
        sandbox.write("~/.claude/settings.json", settings.to_string());
        let served = Served::start(&sandbox, &["--openai", "--warm=0"]);
        let mut body = offering(&[weather()]);
        for _ in 0..2 {
            let message = served.client.post(CHAT, &body).json()["choices"][0]["message"].take();
            let id = &message["tool_calls"][0]["id"];
            let result = json!({ "role": "tool", "tool_call_id": id, "content": "rain" });
            body["messages"].as_array_mut().unwrap().extend([message, result]);
        }
        assert_eq!(served.client.post(CHAT, &body).answer(), "done");
        body["messages"][0]["content"] = "another plan".into();
        assert_eq!(served.client.post(CHAT, &body).answer(), "done");
        served.stop();

        // A request that the API refused, and that Claude Code sent again, would be a fifth.
        let thoughts = |request: &Request| -> Value {
            request.blocks("thinking").iter().map(|block| block["thinking"].clone()).collect()
        };
        let sent: Value = mock.requests().iter().map(thoughts).collect();
        assert_eq!(sent, json!([[], ["Oslo"], ["Oslo", "Rome"], []]), "{credential}");
    }
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_wrong_reply_gets_one_more_try() {
    let json = |days: Value| structured(json!({ "days": days }));
    let call = |city: Value| Reply::tool("weather", json!({ "city": city }));
    let prose = || Reply::text("Two days.");
    let steps = [
        [json("two".into()), json(2.into())],
        [prose(), json("two".into())],
        [call(1.into()), call("Oslo".into())],
        [prose(), prose()],
        [prose(), json(2.into())],
    ];
    let (mut sandbox, mock) = (local_sandbox(), Mock::script(steps.concat()));
    sandbox.use_api(&mock);
    // With a login, Claude Code starts in another mode than with a key.
    sandbox.variables.remove("ANTHROPIC_API_KEY");
    sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
    let served = Served::start(&sandbox, &["--openai"]);
    let post = |body: &Value| served.client.post(CHAT, body);

    let schema = json!({ "type": "object", "properties": { "days": { "type": "integer" } } });
    let format = json!({ "type": "json_schema", "json_schema": { "name": "a", "schema": schema } });
    let formatted = with(chat("plan"), "response_format", format.clone());
    assert_eq!(post(&formatted).answer(), r#"{"days":2}"#);
    assert_eq!(post(&formatted).refusal(), "422 schema_mismatch");

    let strict = offering(&[with(weather(), "strict", json!(true))]);
    let mended = post(&strict).json();
    let message = &mended["choices"][0]["message"];
    assert_eq!(message["tool_calls"][0]["function"]["arguments"], r#"{"city":"Oslo"}"#);
    assert_eq!((&message["content"], &mended["usage"]["total_tokens"]), (&json!(null), &json!(30)));
    assert!(mock.requests().pop().unwrap().tool_results()[0].contains("at /city"));
    let forced = with(strict.clone(), "tool_choice", json!("required"));
    assert_eq!(post(&forced).refusal(), "422 invalid_tool_call");

    assert_eq!(post(&with(strict, "response_format", format)).answer(), r#"{"days":2}"#);
    assert_eq!(mock.requests().len(), 2 * steps.len());
    served.stop();
}

#[test]
#[ignore = "needs the tools of tests/run"]
fn a_stream_that_breaks_after_a_whole_block_is_the_providers_failure() {
    let replies = [Reply::tool("weather", json!({ "city": "Oslo" })), Reply::text("Rain.")];
    for reply in replies {
        let mock = Mock::start(move |_| reply.clone().overloaded_after_last_block());
        let mut sandbox = local_sandbox();
        sandbox.use_api(&mock);
        let served = Served::start(&sandbox, &["--openai"]);
        let response = served.client.post(CHAT, offering(&[weather()]));
        assert_eq!(response.refusal(), "502 provider_failed");
        served.stop();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn managed_settings_that_would_drop_the_functions_are_named() {
    let steps = r#"FROM clause
USER root
RUN mkdir -p /etc/claude-code \
    && echo '{"env":{"CLAUDE_CODE_EXTRA_BODY":"{}"}}' >/etc/claude-code/managed-settings.json
USER claude
"#;
    let (mut sandbox, mock) = (Sandbox::on(Engine::Docker), Mock::start(|_| Reply::text("Rain.")));
    sandbox.use_api(&mock);
    let _profile = OwnProfile::new(&sandbox, steps);
    let served = Served::start(&sandbox, &["--openai", "--warm=0"]);
    assert_eq!(served.client.post(CHAT, chat("plan")).answer(), "Rain.");
    let response = served.client.post(CHAT, offering(&[weather()]));
    assert_eq!(response.status, 503);
    assert!(response.body.contains("set CLAUDE_CODE_EXTRA_BODY"), "{response:?}");
    served.stop();
}
