//! An answer as a chat completion, whole or in chunks.

use axum::response::sse::Event;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::ask::{FunctionCall, Piece, StopReason};
use crate::server::openai::ReplyWriter;
use crate::server::openai::completion::CompletionEnd;
use crate::server::openai::functions::new_call_id;
use crate::server::refusal::Refusal;

#[derive(Default)]
pub struct ChatWriter {
    id: String,
    created: i64,
    model: String,
    wants_usage: bool,
    introduced: bool,
    content: String,
    /// Each with its id.
    calls: Vec<(String, FunctionCall)>,
}

impl ChatWriter {
    pub fn new(model: &str, wants_usage: bool) -> Self {
        Self {
            id: format!("chatcmpl-{}", Uuid::new_v4()),
            created: jiff::Timestamp::now().as_second(),
            model: model.into(),
            wants_usage,
            ..Self::default()
        }
    }

    /// The first says who speaks.
    fn chunk(&mut self, mut delta: Value, finish_reason: Option<&str>) -> Event {
        if !std::mem::replace(&mut self.introduced, true) {
            delta["role"] = "assistant".into();
        }
        event(&self.around("chat.completion.chunk", choices("delta", delta, finish_reason)))
    }

    fn around(&self, object: &str, choices: Value) -> Value {
        let Self { id, created, model, .. } = self;
        json!({ "id": id, "object": object, "created": created, "model": model, "choices": choices })
    }
}

impl ReplyWriter for ChatWriter {
    fn add(&mut self, piece: Piece) -> Vec<Event> {
        let mut call = match piece {
            Piece::Text(text) => {
                self.content += text;
                return vec![self.chunk(json!({ "content": text }), None)];
            }
            Piece::Call { name, arguments } => {
                let call = FunctionCall { name: name.into(), arguments: arguments.into() };
                let begun = (new_call_id(), call);
                let announced = tool_call(&begun);
                self.calls.push(begun);
                announced
            }
            Piece::Arguments(more) => {
                let Some((_, call)) = self.calls.last_mut() else { return Vec::new() };
                call.arguments += more;
                json!({ "function": { "arguments": more } })
            }
        };
        call["index"] = (self.calls.len() - 1).into();
        vec![self.chunk(json!({ "tool_calls": [call] }), None)]
    }

    fn finish(&mut self, ending: CompletionEnd) -> (Value, Vec<Event>) {
        let reason = Some(match ending.stop_reason {
            StopReason::MaxTokens => "length",
            StopReason::Refusal => "content_filter",
            StopReason::End if self.calls.is_empty() => "stop",
            StopReason::End => "tool_calls",
        });
        let usage = json!({
            "prompt_tokens": ending.input_tokens(),
            "completion_tokens": ending.usage.output_tokens,
            "total_tokens": ending.input_tokens() + ending.usage.output_tokens,
            "prompt_tokens_details": { "cached_tokens": ending.usage.cache_read_tokens },
        });
        let mut events = vec![self.chunk(json!({}), reason)];
        if self.wants_usage {
            let mut last = self.around("chat.completion.chunk", json!([]));
            last["usage"] = usage.clone();
            events.push(event(&last));
        }
        events.push(event(&DONE));

        let Self { content, calls, .. } = &*self;
        let content =
            Some(content).filter(|content| calls.is_empty() || !content.trim().is_empty());
        let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
        if !calls.is_empty() {
            message["tool_calls"] = calls.iter().map(tool_call).collect();
        }
        let mut whole = self.around("chat.completion", choices("message", message, reason));
        whole["usage"] = usage;
        (whole, events)
    }

    fn fail(&mut self, refusal: &Refusal) -> Vec<Event> {
        vec![event(&refusal.for_openai()), event(&DONE)]
    }
}

const DONE: &str = "[DONE]";

fn event(data: &impl ToString) -> Event {
    Event::default().data(data.to_string())
}

fn choices(key: &str, said: Value, finish_reason: Option<&str>) -> Value {
    json!([{ "index": 0, key: said, "logprobs": null, "finish_reason": finish_reason }])
}

fn tool_call((id, FunctionCall { name, arguments }): &(String, FunctionCall)) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}
