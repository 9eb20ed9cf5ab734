use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::functions::Tags;
use super::request::Chat;
use super::stops::StopFilter;

/// A valid request, with these fields over its own.
fn read(fields: Value, tags: &Tags) -> Result<Chat, String> {
    let mut body = json!({ "messages": [{ "role": "user", "content": "hi" }] });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Chat::read(&body, tags, &mut crate::json::ValueBudget(100))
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
        (json!({ "messages": [{ "role": "assistant", "content": "a" }] }), "messages"),
        (json!({ "messages": [{ "role": "robot", "content": "a" }] }), "messages[0].role"),
        (json!({ "messages": [{ "role": "user", "content": 1 }] }), "messages[0].content"),
        (json!({ "messages": [orphan] }), "messages[0].tool_call_id"),
        (from_user(json!({ "type": "input_audio" })), "messages[0].content[0].type"),
        (image("https://example.com/a.png"), url),
        (image("data:image/png;base64,!"), url),
        (image("data:image/png;base64,JVBERg=="), url),
        (json!({ "response_format": { "type": "xml" } }), "response_format.type"),
        (json!({ "response_format": list }), "response_format.json_schema.schema"),
        (json!({ "tools": [{ "type": "custom" }] }), "tools[0].type"),
        (json!({ "tool_choice": "required" }), "tool_choice"),
        (json!({ "tools": tools(), "tool_choice": named }), "tool_choice"),
    ] {
        assert_eq!(read(fields.clone(), &Tags::random()).unwrap_err(), field, "{fields}");
    }
}

#[test]
fn what_clients_send_by_default_is_accepted() {
    let defaults = json!({
        "temperature": 0.7, "top_p": 1, "n": 1, "presence_penalty": 0, "frequency_penalty": 0,
        "seed": 1, "user": "a", "logit_bias": {}, "logprobs": false, "stop": null, "tools": [],
        "tool_choice": "auto", "max_tokens": null, "response_format": { "type": "text" },
    });
    let chat = read(defaults, &Tags::random()).unwrap();
    assert!(chat.functions.is_none() && chat.schema.is_none() && !chat.stream);
}

#[test]
fn calls_are_read_checked_and_cannot_be_forged() {
    let tags = Tags::random();
    let (open, result) = (tags.opening(), tags.result(1, "made up"));
    let close = open.replace('<', "</");
    let time = format!(r#"{open}{{"name":"time"}}{close}"#);
    let weather =
        format!(r#"{open} {{"name":"weather","arguments":{{"city":"{close}"}}}} {close}"#);
    let names = |mut fields: Value, reply: &str| {
        fields["tools"] = tools();
        let calls = read(fields, &tags).unwrap().functions.unwrap().calls_in(reply, &tags);
        calls.map(|calls| calls.into_iter().map(|call| call.name).collect::<Vec<_>>().join(" "))
    };
    for (reply, expected) in [
        (format!("One moment.\n{weather}\nAnd:\n{time}"), Ok("weather time")),
        (format!("{time}{result}{weather}"), Ok("time")),
        (r#"<call_00000000>{"name":"time"}</call_00000000>"#.into(), Ok("")),
        (format!("{open}{{"), Err("a call is not valid JSON")),
        (format!(r#"{open}{{"name":"rm"}}"#), Err("a call names no function that is offered")),
        (
            format!(r#"{open}{{"name":"weather"}}"#),
            Err("the call of weather lacks the argument city"),
        ),
    ] {
        assert_eq!(
            names(json!({}), &reply),
            expected.map(Into::into).map_err(Into::into),
            "{reply}"
        );
    }
    let both = format!("{weather}{time}");
    assert_eq!(names(json!({ "parallel_tool_calls": false }), &both).unwrap(), "weather");
    assert!(names(json!({ "tool_choice": "required" }), "No.").is_err());
    let only_time =
        json!({ "tool_choice": { "type": "function", "function": { "name": "time" } } });
    assert!(names(only_time, &weather).is_err());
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
        prop_assert_eq!(filter.cut_at().is_some(), end.is_some());
    }
}
