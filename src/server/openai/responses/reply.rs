//! An answer as a response, whole or in events.

use std::sync::Arc;

use axum::response::sse::Event;
use serde_json::{Value, json};

use crate::ask::{Piece, StopReason};
use crate::server::openai::ReplyWriter;
use crate::server::openai::completion::CompletionEnd;
use crate::server::openai::functions::new_call_id;
use crate::server::openai::store::ResponseStore;
use crate::server::refusal::Refusal;

#[derive(Default)]
pub struct ResponseWriter {
    /// What its id and those of its items share.
    key: String,
    /// Without its output.
    response: Value,
    finished_items: Vec<Value>,
    open: Option<OpenItem>,
    /// Those that are not yet handed on.
    events: Vec<Event>,
    sequence: u64,
    /// Where it is to be kept, and its input.
    storing: Option<(Arc<ResponseStore>, String)>,
}

struct OpenItem {
    id: String,
    /// The call's id and its function's name, unless this is a message.
    call: Option<(String, String)>,
    /// Or the arguments.
    text: String,
}

impl OpenItem {
    fn to_json(&self, status: &str) -> Value {
        let Self { id, text, .. } = self;
        match &self.call {
            Some((call_id, name)) => json!({
                "id": id, "type": "function_call", "status": status,
                "call_id": call_id, "name": name, "arguments": text,
            }),
            None => {
                let content = Vec::from_iter((status != "in_progress").then(|| text_part(text)));
                json!({ "id": id, "type": "message", "status": status, "role": "assistant", "content": content })
            }
        }
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}

impl ResponseWriter {
    pub fn new(echo: Value, storing: Option<(Arc<ResponseStore>, String)>) -> Self {
        let key = uuid::Uuid::new_v4().simple().to_string();
        let own = json!({
            "id": format!("resp_{key}"),
            "object": "response",
            "created_at": jiff::Timestamp::now().as_second(),
            "status": "in_progress",
            "error": null,
            "incomplete_details": null,
            "output": [],
            "usage": null,
        });
        let mut writer = Self { key, response: merged(own, echo), storing, ..Self::default() };
        for kind in ["response.created", "response.in_progress"] {
            writer.emit(kind, json!({ "response": writer.response }));
        }
        writer
    }

    fn emit(&mut self, kind: &str, fields: Value) {
        let data = merged(json!({ "type": kind, "sequence_number": self.sequence }), fields);
        self.events.push(Event::default().event(kind).data(data.to_string()));
        self.sequence += 1;
    }

    fn emit_about(&mut self, item: &OpenItem, kind: &str, fields: Value) {
        let mut place = json!({ "item_id": item.id, "output_index": self.finished_items.len() });
        if item.call.is_none() {
            place["content_index"] = 0.into();
        }
        self.emit(kind, merged(place, fields));
    }

    fn begin(&mut self, call: Option<(String, String)>) -> OpenItem {
        self.end_item("completed");
        let (index, prefix) =
            (self.finished_items.len(), if call.is_some() { "fc" } else { "msg" });
        let item =
            OpenItem { id: format!("{prefix}_{}_{index}", self.key), call, text: String::new() };
        let added = json!({ "output_index": index, "item": item.to_json("in_progress") });
        self.emit("response.output_item.added", added);
        if item.call.is_none() {
            self.emit_about(&item, "response.content_part.added", json!({ "part": text_part("") }));
        }
        item
    }

    fn end_item(&mut self, status: &str) {
        let Some(item) = self.open.take() else { return };
        let text = &item.text;
        if let Some((_, name)) = &item.call {
            let fields = json!({ "name": name, "arguments": text });
            self.emit_about(&item, "response.function_call_arguments.done", fields);
        } else {
            let fields = json!({ "text": text, "logprobs": [] });
            self.emit_about(&item, "response.output_text.done", fields);
            let fields = json!({ "part": text_part(text) });
            self.emit_about(&item, "response.content_part.done", fields);
        }
        let (index, item) = (self.finished_items.len(), item.to_json(status));
        self.emit("response.output_item.done", json!({ "output_index": index, "item": item }));
        self.finished_items.push(item);
    }

    fn end(&mut self, status: &str) -> Vec<Event> {
        self.response["status"] = status.into();
        self.response["output"] = std::mem::take(&mut self.finished_items).into();
        self.emit(&format!("response.{status}"), json!({ "response": self.response }));
        std::mem::take(&mut self.events)
    }
}

impl ReplyWriter for ResponseWriter {
    fn add(&mut self, piece: Piece) -> Vec<Event> {
        let (item, more) = match piece {
            Piece::Text(text) => {
                let message = self.open.take_if(|item| item.call.is_none());
                (Some(message.unwrap_or_else(|| self.begin(None))), text)
            }
            Piece::Call { name, arguments } => {
                (Some(self.begin(Some((new_call_id(), name.into())))), arguments)
            }
            Piece::Arguments(more) => (self.open.take_if(|item| item.call.is_some()), more),
        };
        if let Some(mut item) = item {
            item.text += more;
            let (kind, fields) = match item.call {
                Some(_) => ("response.function_call_arguments.delta", json!({ "delta": more })),
                None => ("response.output_text.delta", json!({ "delta": more, "logprobs": [] })),
            };
            if !more.is_empty() {
                self.emit_about(&item, kind, fields);
            }
            self.open = Some(item);
        }
        std::mem::take(&mut self.events)
    }

    fn finish(&mut self, ending: CompletionEnd) -> (Value, Vec<Event>) {
        let (status, details) = match ending.stop_reason {
            StopReason::End => ("completed", Value::Null),
            StopReason::MaxTokens => ("incomplete", json!({ "reason": "max_output_tokens" })),
            StopReason::Refusal => ("incomplete", json!({ "reason": "content_filter" })),
        };
        // Clients look for a message even in an empty answer.
        if self.open.is_none() {
            self.open = Some(self.begin(None));
        }
        self.end_item(status);
        self.response["incomplete_details"] = details;
        self.response["usage"] = json!({
            "input_tokens": ending.input_tokens(),
            "input_tokens_details": {
                "cached_tokens": ending.usage.cache_read_tokens,
                "cache_write_tokens": ending.usage.cache_write_tokens,
            },
            "output_tokens": ending.usage.output_tokens,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": ending.input_tokens() + ending.usage.output_tokens,
        });
        let events = self.end(status);
        if let Some((store, input)) = self.storing.take() {
            store.add(&self.key, input, self.response["output"].to_string());
        }
        (self.response.take(), events)
    }

    fn fail(&mut self, refusal: &Refusal) -> Vec<Event> {
        // The API's reference has these fields beside the type, and its clients look under `error`.
        let Refusal { code, message, param, .. } = refusal;
        let fields = json!({ "code": code, "message": message, "param": param });
        self.emit("error", merged(fields, refusal.for_openai()));
        self.response["error"] = json!({ "code": code, "message": message });
        self.end("failed")
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
