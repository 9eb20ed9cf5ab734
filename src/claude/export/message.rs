//! Makes a message of a session's anew, from only the parts that are plain data. Pure.

use serde_json::{Value, json};

use crate::claude::exchange::hidden;
use crate::claude::import::Rewrites;

/// On resume Claude acts on earlier calls of the tools that it knows. It sends the model the
/// present contents of each file that `Write` named, wherever that is, and `CronCreate` starts its
/// job again. Under this prefix it knows none, and the model sees where each call ran.
const TOOL_PREFIX: &str = "sandbox_";
const MAX_WORD_BYTES: usize = 128;
/// Claude decides by these when to compact.
const TOKEN_COUNTS: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

/// An id or a name, which can be no path.
pub fn word(value: &Value) -> Option<&str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    let word = value.as_str()?;
    let fits = word.len() <= MAX_WORD_BYTES && word.starts_with(char::is_alphanumeric);
    (fits && word.chars().all(is_plain)).then_some(word)
}

/// `None` if nothing of it can come.
pub fn from_user(content: &Value, paths: &Rewrites) -> Option<Value> {
    let block = |block: &Value| match block["type"].as_str()? {
        "tool_result" => tool_result(block, paths),
        _ => text(block, paths).or_else(|| file(block)),
    };
    Some(json!({ "role": "user", "content": rebuild(content, paths, block)? }))
}

/// Thinking stays behind: the API takes it only after the very bytes that it followed.
pub fn from_model(message: &Value, paths: &Rewrites) -> Option<Value> {
    let block = |block: &Value| match block["type"].as_str()? {
        "tool_use" => tool_use(block, paths),
        _ => text(block, paths),
    };
    let blocks: Vec<_> = message["content"].as_array()?.iter().filter_map(block).collect();
    if blocks.is_empty() {
        return None;
    }
    let count = |name: &str| (name.into(), message["usage"][name].as_u64().unwrap_or(0).into());
    Some(json!({
        "id": word(&message["id"]),
        "type": "message",
        "role": "assistant",
        "model": model(&message["model"]),
        "content": blocks,
        "stop_reason": word(&message["stop_reason"]),
        "usage": Value::Object(TOKEN_COUNTS.into_iter().map(count).collect()),
    }))
}

/// A cloud's name for a model has more kinds of character than a word.
fn model(value: &Value) -> &str {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-.:/@[]<>".contains(it);
    let name =
        value.as_str().filter(|it| it.len() <= 2 * MAX_WORD_BYTES && it.chars().all(is_plain));
    name.unwrap_or("unknown")
}

/// Content is a string or a list of blocks.
fn rebuild(
    content: &Value,
    paths: &Rewrites,
    block: impl Fn(&Value) -> Option<Value>,
) -> Option<Value> {
    if let Some(text) = content.as_str() {
        return Some(plain(text, paths).into());
    }
    let blocks: Vec<_> = content.as_array()?.iter().filter_map(block).collect();
    if blocks.is_empty() { None } else { Some(blocks.into()) }
}

/// Claude draws earlier turns on the host's terminal.
fn plain(text: &str, paths: &Rewrites) -> String {
    paths.text(&hidden::visible_with_joiners(&console::strip_ansi_codes(text)))
}

fn text(block: &Value, paths: &Rewrites) -> Option<Value> {
    let text = plain(block["text"].as_str()?, paths);
    let is_text = block["type"] == "text" && !text.trim().is_empty();
    is_text.then(|| json!({ "type": "text", "text": text }))
}

/// A picture or a PDF that is in the transcript itself. One that it only names stays behind.
fn file(block: &Value) -> Option<Value> {
    let media_type = block["source"]["media_type"].as_str()?;
    let kind = match media_type {
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" => "image",
        "application/pdf" => "document",
        _ => return None,
    };
    let data = block["source"]["data"].as_str()?;
    let is_base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let source = || json!({ "type": "base64", "media_type": media_type, "data": data });
    is_base64.then(|| json!({ "type": kind, "source": source() }))
}

fn tool_use(block: &Value, paths: &Rewrites) -> Option<Value> {
    let name = word(&block["name"])?;
    // An import may have brought back a call that was exported before.
    let mut name = format!("{TOOL_PREFIX}{}", name.trim_start_matches(TOOL_PREFIX));
    name.truncate(MAX_WORD_BYTES);
    let input = if block["input"].is_object() { data(&block["input"], paths) } else { json!({}) };
    Some(json!({ "type": "tool_use", "id": word(&block["id"])?, "name": name, "input": input }))
}

fn tool_result(block: &Value, paths: &Rewrites) -> Option<Value> {
    let part = |part: &Value| text(part, paths).or_else(|| file(part));
    Some(json!({
        "type": "tool_result",
        "tool_use_id": word(&block["tool_use_id"])?,
        "content": rebuild(&block["content"], paths, part).unwrap_or("(left out)".into()),
        "is_error": block["is_error"] == true,
    }))
}

/// The parser has bounded its depth.
fn data(value: &Value, paths: &Rewrites) -> Value {
    match value {
        Value::String(text) => plain(text, paths).into(),
        Value::Array(items) => items.iter().map(|item| data(item, paths)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (plain(name, paths), data(member, paths))).collect()
        }
        other => other.clone(),
    }
}
