//! A completion as OpenAI's JSON, whole or in chunks.

use serde_json::{Value, json};
use uuid::Uuid;

use super::completion::Completion;
use super::functions::Call;
use crate::ask::{StopReason, Usage};

/// What every part of one reply repeats.
pub struct Envelope {
    id: String,
    created: i64,
    model: String,
    wants_usage: bool,
}

impl Envelope {
    pub fn new(model: &str, wants_usage: bool) -> Self {
        let id = format!("chatcmpl-{}", Uuid::new_v4());
        Self { id, created: jiff::Timestamp::now().as_second(), model: model.into(), wants_usage }
    }

    pub fn whole(&self, completion: &Completion) -> Value {
        let Completion { content, calls, .. } = completion;
        let content =
            Some(content).filter(|content| calls.is_empty() || !content.trim().is_empty());
        let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
        if !calls.is_empty() {
            message["tool_calls"] = calls.iter().map(call).collect();
        }
        let mut reply =
            self.around("chat.completion", choices("message", message, Some(completion)));
        reply["usage"] = usage(completion.usage);
        reply
    }

    pub fn text(&self, text: &str) -> Value {
        self.chunk(choices("delta", json!({ "content": text }), None))
    }

    /// The chunks that follow the content.
    pub fn ending(&self, completion: &Completion) -> Vec<Value> {
        let mut chunks = Vec::new();
        for (index, mut call) in completion.calls.iter().map(call).enumerate() {
            call["index"] = index.into();
            chunks.push(self.chunk(choices("delta", json!({ "tool_calls": [call] }), None)));
        }
        chunks.push(self.chunk(choices("delta", json!({}), Some(completion))));
        if self.wants_usage {
            let mut last = self.chunk(json!([]));
            last["usage"] = usage(completion.usage);
            chunks.push(last);
        }
        chunks
    }

    fn chunk(&self, choices: Value) -> Value {
        self.around("chat.completion.chunk", choices)
    }

    fn around(&self, object: &str, choices: Value) -> Value {
        let Self { id, created, model, .. } = self;
        json!({ "id": id, "object": object, "created": created, "model": model, "choices": choices })
    }
}

/// The first chunk of a stream says who speaks.
pub fn introduce(chunks: &mut [Value]) {
    if let Some(first) = chunks.first_mut() {
        first["choices"][0]["delta"]["role"] = "assistant".into();
    }
}

fn choices(key: &str, said: Value, finished: Option<&Completion>) -> Value {
    let reason = finished.map(|completion| match completion.stop_reason {
        StopReason::MaxTokens => "length",
        StopReason::Refusal => "content_filter",
        StopReason::End if completion.calls.is_empty() => "stop",
        StopReason::End => "tool_calls",
    });
    json!([{ "index": 0, key: said, "logprobs": null, "finish_reason": reason }])
}

fn call(Call { name, arguments }: &Call) -> Value {
    let id = format!("call_{}", Uuid::new_v4().simple());
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    json!({ "id": id, "type": "function", "function": function })
}

fn usage(usage: Usage) -> Value {
    let prompt = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
    json!({
        "prompt_tokens": prompt,
        "completion_tokens": usage.output_tokens,
        "total_tokens": prompt + usage.output_tokens,
        "prompt_tokens_details": { "cached_tokens": usage.cache_read_tokens },
    })
}
