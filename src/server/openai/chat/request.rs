//! Reads a chat request. Pure.

use serde_json::{Value, json};

use crate::json::ValueBudget;
use crate::server::body::Field;
use crate::server::openai::functions::{Functions, ToolShape};
use crate::server::openai::history::{ChatHistory, MAX_ITEMS};
use crate::server::openai::request::{self, CompletionRequest};
use crate::server::refusal::Refusal;

const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 256;

pub fn read(body: &Field, budget: &mut ValueBudget) -> Result<CompletionRequest, Refusal> {
    let unsupported = [
        ("n", json!(1), "only 1 is supported; send the request again for another choice"),
        ("logprobs", json!(false), "is not supported"),
        ("top_logprobs", json!(0), "is not supported"),
        ("modalities", json!(["text"]), "only text is supported"),
        ("audio", Value::Null, "is not supported"),
        ("web_search_options", Value::Null, "is not supported"),
        ("functions", json!([]), "is not supported; use tools"),
        ("function_call", json!("none"), "is not supported; use tool_choice"),
    ];
    request::refuse_unsupported(body, &unsupported)?;
    let (messages, mut history) = (body.get("messages"), ChatHistory::default());
    for message in messages.items_up_to(MAX_ITEMS)? {
        let message = message.object()?;
        if message.value["role"] == "tool" {
            history.add_result(&message.get("tool_call_id"), &message.get("content"))?;
            continue;
        }
        history.add_message(&message)?;
        if message.value["role"] == "assistant" {
            for call in message.get("tool_calls").items()? {
                history.add_call(&call.get("id"), &call.get("function"), budget)?;
            }
        }
    }
    let (system, turns) = history.finish(&messages)?;
    let tokens = |name| request::tokens(&body.get(name));
    Ok(CompletionRequest {
        model: body.get("model").text_if_any()?,
        stream: body.get("stream").flag()? == Some(true),
        system,
        turns,
        functions: Functions::read(body, ToolShape::Nested, body.get("response_format"))?.into(),
        stops: stops(&body.get("stop"))?,
        max_tokens: tokens("max_completion_tokens")?.or(tokens("max_tokens")?),
        effort: request::effort(&body.get("reasoning_effort"))?,
    })
}

fn stops(field: &Field) -> Result<Vec<String>, Refusal> {
    let stops = field.texts()?;
    if stops.len() > MAX_STOPS || stops.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
        let fault = format!("takes up to {MAX_STOPS} strings of up to {MAX_STOP_BYTES} bytes");
        return Err(field.wrong(fault));
    }
    Ok(stops.into_iter().filter(|stop| !stop.is_empty()).map(Into::into).collect())
}
