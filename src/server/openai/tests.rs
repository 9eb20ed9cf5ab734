use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::functions::ReplyFault;
use super::request::CompletionRequest;
use super::stops::StopFilter;
use super::store::ResponseStore;
use super::{chat, responses};
use crate::ask::FunctionCall;
use crate::json::ValueBudget;
use crate::server::body::Field;

/// A valid chat request, with these fields over its own. An error is the field that it names.
fn read(fields: Value) -> Result<CompletionRequest, String> {
    let mut body = json!({ "messages": [{ "role": "user", "content": "hi" }] });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    chat::request::read(&Field::root(&body), &mut ValueBudget(100))
        .map_err(|refusal| refusal.param.unwrap())
}

fn tools() -> Value {
    let weather = json!({ "name": "weather", "parameters": { "required": ["city"] } });
    json!([
        { "type": "function", "function": weather },
        { "type": "function", "function": { "name": "time" } },
    ])
}

#[test]
fn a_refusal_names_its_field() {
    let from_user = |part: Value| json!({ "messages": [{ "role": "user", "content": [part] }] });
    let image = |url| from_user(json!({ "type": "image_url", "image_url": { "url": url } }));
    let url = "messages[0].content[0].image_url.url";
    let file = |file| from_user(json!({ "type": "file", "file": file }));
    let strict = json!({ "name": "a", "strict": true, "parameters": { "required": 1 } });
    let named = json!({ "type": "function", "function": { "name": "other" } });
    let list = json!({ "type": "json_schema", "json_schema": { "schema": { "type": "array" } } });
    let orphan = json!({ "role": "tool", "tool_call_id": "a", "content": "b" });
    for (fields, field) in [
        (json!({ "n": 2 }), "n"),
        (json!({ "logprobs": true }), "logprobs"),
        (json!({ "modalities": ["text", "audio"] }), "modalities"),
        (json!({ "functions": [{ "name": "a" }] }), "functions"),
        (json!({ "stream": "yes" }), "stream"),
        (json!({ "max_tokens": 0 }), "max_tokens"),
        (json!({ "stop": [1] }), "stop[0]"),
        (json!({ "stop": vec!["a"; 17] }), "stop"),
        (json!({ "reasoning_effort": "much" }), "reasoning_effort"),
        (json!({ "messages": null }), "messages"),
        (json!({ "messages": "hi" }), "messages"),
        (json!({ "messages": ["hi"] }), "messages[0]"),
        (json!({ "messages": [{ "role": "user", "content": " " }] }), "messages"),
        (json!({ "messages": [{ "role": "robot", "content": "a" }] }), "messages[0].role"),
        (json!({ "messages": [{ "role": "user", "content": 1 }] }), "messages[0].content"),
        (json!({ "messages": [orphan] }), "messages[0].tool_call_id"),
        (from_user(json!({ "type": "input_audio" })), "messages[0].content[0].type"),
        (image("https://example.com/a.png"), url),
        (image("data:image/png;base64,!"), url),
        (image("data:image/png;base64,JVBERg=="), url),
        (file(json!({ "file_id": "file-1" })), "messages[0].content[0].file.file_id"),
        (file(json!({ "file_data": "AAEC" })), "messages[0].content[0].file.file_data"),
        (
            json!({ "tools": [{ "type": "function", "function": strict }] }),
            "tools[0].function.parameters",
        ),
        (json!({ "response_format": { "type": "xml" } }), "response_format.type"),
        (json!({ "response_format": list }), "response_format.json_schema.schema"),
        (json!({ "tools": [{ "type": "custom" }] }), "tools[0].type"),
        (json!({ "tool_choice": "required" }), "tool_choice"),
        (json!({ "tools": tools(), "tool_choice": named }), "tool_choice"),
    ] {
        assert_eq!(read(fields.clone()).unwrap_err(), field, "{fields}");
    }
}

#[test]
fn what_clients_send_by_default_is_accepted() {
    let defaults = json!({
        "temperature": 0.7, "top_p": 1, "n": 1, "presence_penalty": 0, "frequency_penalty": 0,
        "seed": 1, "user": "a", "logit_bias": {}, "logprobs": false, "stop": null, "tools": [],
        "tool_choice": "auto", "max_tokens": null, "response_format": { "type": "text" },
    });
    let chat = read(defaults).unwrap();
    assert!(chat.functions.declared().is_empty() && !chat.stream);
}

#[test]
fn calls_are_checked() {
    let check = |mut fields: Value, calls: &[(&str, &str)]| {
        fields["tools"] = tools();
        let call = |&(name, arguments): &(&str, &str)| FunctionCall {
            name: name.into(),
            arguments: arguments.into(),
        };
        read(fields).unwrap().functions.check(&calls.iter().map(call).collect::<Vec<_>>())
    };
    let wrong = |fault: &str| Err(ReplyFault::Call(fault.into()));
    let both = [("time", "{}"), ("weather", "{}")];
    assert_eq!(check(json!({}), &[("weather", r#"{"city":1}"#)]), Ok(()));
    assert_eq!(check(json!({}), &both), wrong("the call of weather lacks the argument city"));
    assert_eq!(check(json!({ "parallel_tool_calls": false }), &both), Ok(()));
    assert_eq!(
        check(json!({}), &[("time", "{")]),
        wrong("the arguments of time are not an object")
    );
    assert_eq!(check(json!({ "tool_choice": "required" }), &[]), wrong("no function was called"));
}

#[test]
fn a_name_that_the_api_refuses_is_changed_and_changed_back() {
    let names = ["a.b", "a b", "a_b", "StructuredOutput", "天気", &"n".repeat(65)];
    let tools = names.map(|name| json!({ "type": "function", "function": { "name": name } }));
    let functions = read(json!({ "tools": tools })).unwrap().functions;
    for (name, declared) in names.into_iter().zip(functions.declared()) {
        assert!(super::functions::is_plain(&declared.name));
        assert_eq!(
            (declared.name == name, functions.client_name(&declared.name)),
            (name == "a_b", name)
        );
    }
}

#[test]
fn an_earlier_response_is_recalled_or_named_in_the_refusal() {
    let store = ResponseStore::default();
    let output =
        json!([{ "id": "msg_a_0", "type": "message", "role": "assistant", "content": "two" }]);
    store.add("a", json!([{ "role": "user", "content": "one" }]).to_string(), output.to_string());
    let said = |body: Value| {
        let read = responses::request::read(&Field::root(&body), &store, &mut ValueBudget(100));
        let turns = read.map_err(|refusal| refusal.param.unwrap())?.request.turns;
        Ok::<_, String>(turns.into_iter().map(|turn| turn.text).collect::<Vec<_>>().join(" "))
    };
    let three = json!({ "role": "user", "content": "three" });
    let after = |id| json!({ "input": [{ "type": "item_reference", "id": id }, three] });
    for (body, expected) in [
        (json!({ "previous_response_id": "resp_a", "input": "three" }), Ok("one two three")),
        (json!({ "previous_response_id": "resp_b", "input": "a" }), Err("previous_response_id")),
        (after("msg_a_0"), Ok("two three")),
        (after("msg_a_1"), Err("input[0].id")),
        (json!({ "input": "a", "tools": [{ "type": "web_search" }] }), Err("tools[0].type")),
        (json!({ "input": "a", "background": true }), Err("background")),
        (json!({}), Err("input")),
    ] {
        assert_eq!(said(body.clone()), expected.map(Into::into).map_err(Into::into), "{body}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_is_cut_at_the_same_place_however_it_arrives(
        pieces in prop::collection::vec("[abé]{0,4}", 0..8),
        markers in prop::collection::vec("[abé]{1,4}", 0..3),
    ) {
        let whole = pieces.concat();
        let end = markers.iter().filter_map(|marker| whole.find(marker)).min();
        let mut filter = StopFilter::new(markers);
        let passed: String = pieces.iter().map(|piece| filter.push(piece)).collect();
        prop_assert_eq!(passed + &filter.finish(), &whole[..end.unwrap_or(whole.len())]);
        prop_assert_eq!(filter.has_cut(), end.is_some());
    }
}
