//! What the mock is to answer.

use bytes::Bytes;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) content: Content,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) usage: (u64, u64),
    pub(super) chunks: usize,
    pub(super) gate: Option<Gate>,
    pub(super) breaks_off: Option<BreaksOff>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BreaksOff {
    AfterFirstChunk,
    AfterLastBlock,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// The blocks of a model's message.
    Message(Vec<Value>),
    Raw {
        content_type: String,
        body: Bytes,
    },
    Hang,
}

impl Reply {
    fn new(content: Content) -> Self {
        Self {
            content,
            status: 200,
            headers: Vec::new(),
            usage: (10, 5),
            chunks: 1,
            gate: None,
            breaks_off: None,
        }
    }

    /// Each word counts as a token against the request's `max_tokens`.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Message(vec![json!({ "type": "text", "text": text.into() })]))
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::new(Content::Message(Vec::new())).and_tool(name, input)
    }

    pub fn and_tool(mut self, name: &str, input: Value) -> Self {
        let Content::Message(blocks) = &mut self.content else { panic!("not a model's message") };
        blocks.push(json!({ "type": "tool_use", "name": name, "input": input }));
        self
    }

    /// Puts a thinking block first.
    pub fn after_thinking(mut self, text: &str) -> Self {
        let Content::Message(blocks) = &mut self.content else { panic!("not a model's message") };
        blocks.insert(0, json!({ "type": "thinking", "thinking": text }));
        self
    }

    pub fn bash(command: impl Into<String>) -> Self {
        Self::tool("Bash", json!({ "command": command.into(), "description": "Run a command" }))
    }

    /// The API's error for this status.
    pub fn error(status: u16) -> Self {
        Self::error_saying(status, &format!("mock error {status}"))
    }

    pub(super) fn error_saying(status: u16, message: &str) -> Self {
        let kind = match status {
            400 => "invalid_request_error",
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        let error = json!({ "type": kind, "message": message });
        let body = json!({ "type": "error", "error": error });
        Self::raw("application/json", body.to_string()).status(status)
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::new(Content::Hang)
    }

    pub fn raw(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Raw { content_type: content_type.to_owned(), body: body.into().into() })
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: (input, output), ..self }
    }

    /// Sends the text, the tool's input or the raw body in this many pieces.
    pub fn chunks(self, chunks: usize) -> Self {
        Self { chunks, ..self }
    }

    /// Ends a stream after its first piece, as an overloaded API does.
    pub fn overloaded_after_first_chunk(self) -> Self {
        Self { breaks_off: Some(BreaksOff::AfterFirstChunk), ..self }
    }

    /// Every block is whole, but the message never ends.
    pub fn overloaded_after_last_block(self) -> Self {
        Self { breaks_off: Some(BreaksOff::AfterLastBlock), ..self }
    }

    /// Keeps back all that follows the first piece until the gate opens.
    pub fn hold_after_first_chunk(self, gate: impl std::borrow::Borrow<Gate>) -> Self {
        Self { gate: Some(gate.borrow().clone()), ..self }
    }
}

/// Shut at first. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.cancel();
    }

    pub(super) async fn opened(&self) {
        self.0.cancelled().await;
    }
}
