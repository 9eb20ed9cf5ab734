//! A prompt as the lines that Claude Code reads.

use std::collections::VecDeque;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::thinking::{Prefix, ThinkingStore};
use crate::ask::adapter::CliJob;
use crate::ask::prompt::Speaker;
use crate::ask::{CallResult, Document, EarlierCall, Function, Message, Prompt};
use crate::claude::stream::input;
use crate::home::settings::Effort;
use crate::schema;

/// The API's least budget for thinking, which `max_tokens` must be above.
const LEAST_THINKING: u64 = 1024;
/// Thinking counts against `max_tokens`, and below this it could leave nothing for the answer.
const ROOM_TO_THINK: u64 = 4096;

pub const EXTRA_BODY: &str = "CLAUDE_CODE_EXTRA_BODY";
pub const SETTINGS_QUESTION: &str = "settings";

/// It holds nothing of a call, so it can be answered before one.
pub fn settings_question() -> String {
    input::control(SETTINGS_QUESTION, json!({ "subtype": "get_settings" }))
}

/// Each batch ends with a user's line, and the next is sent when that has its result. The prefix
/// is that of the answer.
pub fn batches(job: &CliJob, store: &ThinkingStore) -> (VecDeque<String>, Prefix) {
    let (mut batch, mut batches) = (configuration(job), VecDeque::new());
    let mut prefix = Prefix::default();
    prefix.add(&json!([job.model, job.prompt.system, extra_body(job.prompt)["tools"]]).to_string());
    let mut messages = job.prompt.messages.iter().filter(|message| !message.is_empty()).peekable();
    while let Some(message) = messages.next() {
        let mut content = content(message);
        let calls = message.calls.iter().map(|call| (call.name.as_str(), call.arguments.clone()));
        let thinking = match message.calls.is_empty() {
            true => None,
            false => store.recall(prefix.key(calls)),
        };
        if let Some(thinking) = &thinking {
            thinking.restore(&mut content);
        }
        prefix.add(&serde_json::to_string(&content).unwrap_or_default());
        batch += &match (message.role, messages.peek()) {
            (Speaker::Assistant, _) => {
                input::earlier_assistant(content, thinking.as_ref().map(|it| it.model.as_str()))
            }
            (Speaker::User, Some(_)) => input::earlier_user(content),
            (Speaker::User, None) => input::verbatim_user(content),
        };
        if message.role == Speaker::User {
            batches.push_back(std::mem::take(&mut batch));
        }
    }
    (batches, prefix)
}

/// Claude Code merges this into its request. So the model has the functions as its tools, while
/// Claude Code has none that it could run.
fn extra_body(prompt: &Prompt) -> Value {
    let tool = |Function { name, description, parameters }: &Function| {
        let schema = schema::for_tool(parameters);
        json!({ "name": name, "description": description, "input_schema": schema })
    };
    let mut body = json!({ "tools": prompt.functions.iter().map(tool).collect::<Value>() });
    if prompt.one_call {
        body["tool_choice"] = json!({ "type": "auto", "disable_parallel_tool_use": true });
    }
    body
}

fn configuration(job: &CliJob) -> String {
    let prompt = job.prompt;
    let system = prompt.system.as_deref().unwrap_or_default();
    let mut initialize = json!({ "subtype": "initialize", "systemPrompt": [system] });
    // Claude Code drops a schema that names a newer draft, as generated ones do, or that uses one.
    if let Some(given) = prompt.schema.as_ref().map(schema::of_object) {
        let newer = schema::is_newer_than_draft_7(&given);
        initialize["jsonSchema"] = if newer { schema::described(&given) } else { given };
    }

    let no_thinking = prompt.max_tokens.is_some_and(|tokens| {
        tokens <= LEAST_THINKING || (tokens < ROOM_TO_THINK && prompt.effort.is_none())
    });
    // Unlike `set_model`, this spends no API call on checking the name.
    let mut settings = json!({ "model": job.model });
    // The newest models always think, and can only be told to think little.
    if let Some(effort) = prompt.effort.or(no_thinking.then_some(Effort::Low)) {
        settings["effortLevel"] = json!(effort);
    }
    if let Some(tokens) = prompt.max_tokens {
        settings["env"]["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = tokens.to_string().into();
    }
    if !prompt.functions.is_empty() {
        settings["env"][EXTRA_BODY] = extra_body(prompt).to_string().into();
    }
    let settings = json!({ "subtype": "apply_flag_settings", "settings": settings });
    let mut lines = input::control("initialize", initialize) + &input::control("set", settings);
    if no_thinking {
        let request = json!({ "subtype": "set_max_thinking_tokens", "max_thinking_tokens": 0 });
        lines += &input::control("thinking", request);
    }
    lines
}

/// The API wants results first, and calls last.
fn content(message: &Message) -> Vec<Value> {
    let base64 = |media_type: &str, bytes: &[u8]| {
        let data = BASE64_STANDARD.encode(bytes);
        json!({ "type": "base64", "media_type": media_type, "data": data })
    };
    let results = message.results.iter().map(|CallResult { id, content: given, failed }| {
        json!({ "type": "tool_result", "tool_use_id": id, "content": content(given), "is_error": failed })
    });
    let documents = message.documents.iter().map(|document| {
        let (title, source) = match document {
            Document::Pdf { title, bytes } => (title, base64("application/pdf", bytes)),
            Document::Text { title, text } => {
                (title, json!({ "type": "text", "media_type": "text/plain", "data": text }))
            }
        };
        let mut block = json!({ "type": "document", "source": source });
        if let Some(title) = title {
            block["title"] = json!(title);
        }
        block
    });
    let images = message.images.iter().map(|image| {
        json!({ "type": "image", "source": base64(&format!("image/{}", image.format), &image.bytes) })
    });
    let text = Some(&message.text).filter(|text| !text.trim().is_empty());
    let text = text.map(|text| json!({ "type": "text", "text": text }));
    let calls = message.calls.iter().map(|EarlierCall { id, name, arguments }| {
        json!({ "type": "tool_use", "id": id, "name": name, "input": arguments })
    });
    results.chain(documents).chain(images).chain(text).chain(calls).collect()
}
