//! Claude Code's `stream-json`: the lines that it prints and the lines that it reads.
//!
//! Parsing is lenient, since each release adds events and fields.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};

/// The tool through which Claude answers under a JSON schema.
pub const STRUCTURED_OUTPUT_TOOL: &str = "StructuredOutput";

#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    /// Comes before each turn, and is not always the first line.
    Init(Init),
    Assistant(Assistant),
    /// Only with `--include-partial-messages`.
    Partial(Partial),
    Retry(Retry),
    Control(ControlResponse),
    /// A background subagent causes a second one, which replaces the first.
    Result(Box<Outcome>),
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Init {
    pub session_id: String,
    pub model: String,
    pub tools: Vec<String>,
    #[serde(rename = "claude_code_version")]
    pub version: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assistant {
    /// The blocks of one API message can arrive as several events with the same id.
    pub id: String,
    pub model: String,
    pub blocks: Vec<Block>,
    /// Written by the CLI, as when it reports an API error, and not by a model.
    pub synthetic: bool,
    pub from_subagent: bool,
    /// Known only of a message that was not streamed.
    pub stop_reason: Option<String>,
    pub usage: TokenCounts,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Text(String),
    ToolUse { name: String, input: Value },
}

/// One of the API's own streaming events.
#[derive(Clone, Debug, PartialEq)]
pub enum Partial {
    Start {
        model: String,
        usage: TokenCounts,
    },
    Text(String),
    ToolStart {
        name: String,
    },
    /// More of the last tool's input, which is JSON.
    ToolInput(String),
    Stop {
        reason: String,
        output_tokens: u64,
    },
}

/// A failed API call that Claude is about to repeat.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub attempt: u32,
    pub max_retries: u32,
    /// `None` if there was no answer at all.
    #[serde(rename = "error_status")]
    pub status: Option<u16>,
    /// Such as `authentication_failed`, `rate_limit` or `overloaded`.
    #[serde(deserialize_with = "or_default")]
    pub error: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ControlResponse {
    pub request_id: String,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct TokenCounts {
    /// Without the two cache counts.
    #[serde(deserialize_with = "or_default")]
    pub input_tokens: u64,
    #[serde(deserialize_with = "or_default")]
    pub output_tokens: u64,
    #[serde(deserialize_with = "or_default")]
    pub cache_read_input_tokens: u64,
    #[serde(deserialize_with = "or_default")]
    pub cache_creation_input_tokens: u64,
}

/// A `result` line, which is also all that `--output-format json` prints.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// `success` even after an API error: look at `is_error`.
    pub subtype: String,
    pub is_error: bool,
    pub result: Option<String>,
    /// Missing, with no error, if the model never gave one.
    pub structured_output: Option<Value>,
    pub errors: Vec<String>,
    pub session_id: String,
    /// Adds up over a resumed conversation, unlike `usage` and `num_turns`.
    pub total_cost_usd: f64,
    #[serde(deserialize_with = "or_default")]
    pub usage: TokenCounts,
    pub num_turns: u32,
    pub stop_reason: Option<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    /// Such as `no_credential` or `connection_failed`.
    pub api_error: Option<String>,
    pub permission_denials: Vec<Value>,
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl StreamEvent {
    pub fn from_value(line: &Value) -> Self {
        let event = match (text(&line["type"]).as_str(), text(&line["subtype"]).as_str()) {
            ("system", "init") => Init::deserialize(line).ok().map(Self::Init),
            ("system", "api_retry") => Retry::deserialize(line).ok().map(Self::Retry),
            ("assistant", _) => Some(Self::Assistant(assistant(line))),
            ("stream_event", _) => partial(&line["event"]).map(Self::Partial),
            ("control_response", _) => {
                ControlResponse::deserialize(&line["response"]).ok().map(Self::Control)
            }
            ("result", _) => Box::deserialize(line).ok().map(Self::Result),
            _ => None,
        };
        event.unwrap_or(Self::Other)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Also `server_tool_use` and `mcp_tool_use`, which the API runs itself.
fn is_tool_use(block: &Value) -> bool {
    text(&block["type"]).ends_with("tool_use")
}

fn assistant(line: &Value) -> Assistant {
    let message = &line["message"];
    let block = |block: &Value| {
        if is_tool_use(block) {
            let input = block["input"].clone();
            return Some(Block::ToolUse { name: text(&block["name"]), input });
        }
        (block["type"] == "text").then(|| Block::Text(text(&block["text"])))
    };
    Assistant {
        id: text(&message["id"]),
        model: text(&message["model"]),
        blocks: message["content"].as_array().into_iter().flatten().filter_map(block).collect(),
        synthetic: message["model"] == "<synthetic>",
        from_subagent: !line["parent_tool_use_id"].is_null(),
        stop_reason: message["stop_reason"].as_str().map(Into::into),
        usage: TokenCounts::deserialize(&message["usage"]).unwrap_or_default(),
    }
}

fn partial(event: &Value) -> Option<Partial> {
    let (message, block, delta) = (&event["message"], &event["content_block"], &event["delta"]);
    Some(match event["type"].as_str()? {
        "message_start" => Partial::Start {
            model: text(&message["model"]),
            usage: TokenCounts::deserialize(&message["usage"]).unwrap_or_default(),
        },
        "content_block_start" if is_tool_use(block) => {
            Partial::ToolStart { name: text(&block["name"]) }
        }
        "content_block_delta" if delta["type"] == "text_delta" => {
            Partial::Text(text(&delta["text"]))
        }
        "content_block_delta" if delta["type"] == "input_json_delta" => {
            Partial::ToolInput(text(&delta["partial_json"]))
        }
        "message_delta" => Partial::Stop {
            reason: text(&delta["stop_reason"]),
            output_tokens: event["usage"]["output_tokens"].as_u64().unwrap_or_default(),
        },
        _ => return None,
    })
}

/// Cuts output into lines, and refuses to hold one that is too long.
pub struct LineSplitter {
    unfinished: Vec<u8>,
    longest: usize,
}

impl LineSplitter {
    pub fn new(longest: usize) -> Self {
        Self { unfinished: Vec::new(), longest }
    }

    /// The lines that this chunk completes, without their endings and without the blank ones.
    pub fn push(&mut self, chunk: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished.len() + piece.len() > self.longest {
                return Err(Error::new(format!("a line of output is over {} bytes", self.longest)));
            }
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.extend(self.finish());
            }
        }
        Ok(lines)
    }

    /// At the end of the output, a last line that had no ending.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        let mut line = std::mem::take(&mut self.unfinished);
        line.truncate(line.trim_ascii_end().len());
        (!line.is_empty()).then_some(line)
    }
}

/// Lines for `--input-format stream-json`, each with its newline.
///
/// `content` is a string or a list of the API's content blocks.
pub mod input {
    use super::{Value, json};

    /// A prompt as if typed: `@path` attaches a file and `/name` runs a command.
    pub fn user(content: impl Into<Value>) -> String {
        format!("{}\n", turn("user", content.into()))
    }

    /// A prompt that reaches the model exactly as it is.
    pub fn verbatim_user(content: impl Into<Value>) -> String {
        format!("{}\n", verbatim(content.into()))
    }

    /// History. It calls no model, but gets a `result` line of its own, with `num_turns` 0.
    /// Wait for that: user lines are queued and assistant lines are not, so they would swap places.
    pub fn earlier_user(content: impl Into<Value>) -> String {
        let mut line = verbatim(content.into());
        line["shouldQuery"] = false.into();
        format!("{line}\n")
    }

    /// Its thinking blocks are kept only if `model` names the one that wrote them.
    pub fn earlier_assistant(blocks: Vec<Value>, model: Option<&str>) -> String {
        let mut line = turn("assistant", blocks.into());
        if let Some(model) = model {
            line["message"]["model"] = model.into();
        }
        format!("{line}\n")
    }

    /// Answered by a [`super::StreamEvent::Control`] with the same id.
    pub fn control(id: &str, request: Value) -> String {
        format!("{}\n", json!({ "type": "control_request", "request_id": id, "request": request }))
    }

    fn verbatim(content: Value) -> Value {
        let mut line = turn("user", content);
        line["client_composed"] = true.into();
        line
    }

    fn turn(role: &str, content: Value) -> Value {
        json!({ "type": role, "message": { "role": role, "content": content } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &[u8]) -> StreamEvent {
        StreamEvent::from_value(&serde_json::from_slice(line).unwrap_or_default())
    }

    #[test]
    fn events_are_told_apart_and_strange_lines_ignored() {
        let tool = Block::ToolUse { name: "Bash".into(), input: json!({ "command": "ls" }) };
        let StreamEvent::Assistant(said) =
            StreamEvent::from_value(&json!({"type": "assistant", "message": {
            "content": [{"type": "thinking"}, {"type": "text", "text": "hi"},
                {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}]}}))
        else {
            panic!("not a message")
        };
        assert_eq!(said.blocks, [Block::Text("hi".into()), tool]);

        let delta = br#"{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"a"}}}"#;
        assert_eq!(parse(delta), StreamEvent::Partial(Partial::Text("a".into())));
        let retry =
            br#"{"type":"system","subtype":"api_retry","retry_delay_ms":5.5,"error_status":401}"#;
        assert!(matches!(parse(retry), StreamEvent::Retry(retry) if retry.is_authentication()));
        for line in ["Warning: no stdin", "[]", "7", r#"{"type":"system","subtype":"new"}"#] {
            assert_eq!(parse(line.as_bytes()), StreamEvent::Other);
        }
    }

    #[test]
    fn an_api_error_is_a_failure_despite_its_subtype() {
        let line = br#"{"is_error":true,"subtype":"success","result":"bad key","type":"result",
            "api_error_status":401,"stop_reason":null,"usage":{"cache_read_input_tokens":null}}"#;
        let StreamEvent::Result(outcome) = parse(line) else { panic!("not a result") };
        let failure = outcome.failure().unwrap();
        assert_eq!(failure.cause, crate::claude::failure::Cause::Credential);
        assert_eq!(failure.reason, "bad key");
    }

    #[test]
    fn lines_are_the_same_however_the_output_is_cut() {
        let output = "é one\r\n\ntwo\nthree".as_bytes();
        for size in 1..=output.len() {
            let mut splitter = LineSplitter::new(8);
            let mut lines: Vec<_> =
                output.chunks(size).flat_map(|chunk| splitter.push(chunk).unwrap()).collect();
            lines.extend(splitter.finish());
            assert_eq!(lines, ["é one".as_bytes(), b"two", b"three"]);
        }
        assert!(LineSplitter::new(8).push(b"no line ending").is_err());
    }
}
