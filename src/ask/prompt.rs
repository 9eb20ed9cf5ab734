//! What is asked.

use std::fmt;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::error::Result;
use super::{EarlierCall, Error, ErrorKind, Function};
use crate::home::settings::Effort;

/// Text, images and schema together. Anthropic's API takes no larger request.
pub(crate) const MAX_PROMPT_BYTES: usize = 32 << 20;
const MAX_MESSAGES: usize = 2000;
const MAX_IMAGES: usize = 100;

/// A question, with all that goes with it. Plain text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Prompt {
    pub(super) messages: Vec<Message>,
    pub(super) system: Option<String>,
    pub(super) model: Option<String>,
    pub(super) schema: Option<Value>,
    /// The model need not be in the catalog.
    pub(crate) unlisted_model: bool,
    /// Only Claude Code is told these.
    pub(crate) functions: Vec<Function>,
    pub(crate) one_call: bool,
    pub(crate) effort: Option<Effort>,
    pub(crate) max_tokens: Option<u64>,
}

/// One turn of a conversation.
#[derive(Clone, Debug)]
#[must_use]
pub struct Message {
    pub(super) role: Speaker,
    pub(crate) text: String,
    pub(crate) images: Vec<Image>,
    /// Only Claude Code is sent these.
    pub(crate) documents: Vec<Document>,
    pub(crate) calls: Vec<EarlierCall>,
    pub(crate) results: Vec<CallResult>,
}

#[derive(Clone, Debug)]
pub(crate) enum Document {
    Pdf { title: Option<String>, bytes: Bytes },
    Text { title: Option<String>, text: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Speaker {
    User,
    Assistant,
}

/// A picture for the model to look at.
#[derive(Clone)]
pub struct Image {
    /// Both the file name's extension and the media subtype.
    pub(super) format: &'static str,
    pub(super) bytes: Bytes,
}

#[derive(Clone, Debug)]
pub(crate) struct CallResult {
    pub id: String,
    pub content: Message,
    pub failed: bool,
}

impl Prompt {
    /// One message from the user. No part of it is read as a path or a command.
    pub fn new(text: impl Into<String>) -> Self {
        Self::conversation([Message::user(text)])
    }

    /// Several turns, oldest first. The last must be the user's.
    pub fn conversation(messages: impl IntoIterator<Item = Message>) -> Self {
        Self { messages: messages.into_iter().collect(), ..Self::default() }
    }

    /// Sets the system prompt, which the injection gate does not look at.
    pub fn system(self, text: impl Into<String>) -> Self {
        Self { system: Some(text.into()).filter(|text| !text.trim().is_empty()), ..self }
    }

    /// Chooses one of [`Ask::models`](super::Ask::models).
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..self }
    }

    /// Makes the answer a JSON object that fits this schema.
    pub fn json_schema(self, schema: Value) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// Adds an image to the last message.
    pub fn image(mut self, image: Image) -> Self {
        if let Some(last) = self.messages.last_mut() {
            last.images.push(image);
        }
        self
    }

    /// Each message, and the content of each result.
    pub(super) fn contents(&self) -> impl Iterator<Item = &Message> {
        let results = self.messages.iter().flat_map(|message| &message.results);
        self.messages.iter().chain(results.map(|result| &result.content))
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &Image> {
        self.contents().flat_map(|message| &message.images)
    }

    pub(super) fn bytes(&self) -> usize {
        let functions = self.functions.iter();
        let texts =
            self.system.iter().chain(functions.clone().map(|function| &function.description));
        let schemas = self.schema.iter().chain(functions.map(|function| &function.parameters));
        (self.contents().map(Message::bytes))
            .chain(texts.map(String::len))
            .chain(schemas.map(|schema| schema.to_string().len()))
            .sum()
    }

    pub(super) fn validate(&self) -> Result<()> {
        let refuse = |what: &str, hint: &str| Err(ErrorKind::InvalidPrompt.error(what).hint(hint));
        let shorten = "send less, in several calls if need be";
        let from_assistant = |message: &Message| message.role == Speaker::Assistant;
        let object = |schema: &Value| {
            schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object")
        };
        if self.messages.last().is_some_and(from_assistant) {
            refuse("the last message is the assistant's", "end with a message from the user")
        } else if self.messages.last().is_none_or(Message::is_empty) {
            refuse("the prompt is empty", "give some text or an image")
        } else if self.messages.iter().any(|said| from_assistant(said) && !said.images.is_empty()) {
            refuse("an assistant's message has an image", "move it to a message from the user")
        } else if self.messages.len() > MAX_MESSAGES {
            refuse(&format!("the prompt has over {MAX_MESSAGES} messages"), shorten)
        } else if self.images().count() > MAX_IMAGES {
            refuse(&format!("the prompt has over {MAX_IMAGES} images"), shorten)
        } else if self.bytes() > MAX_PROMPT_BYTES {
            refuse(&format!("the prompt is over {} MiB", MAX_PROMPT_BYTES >> 20), shorten)
        } else if !self.schema.iter().all(object) {
            let hint = r#"put it in one: {"type":"object","properties":{"value":SCHEMA}}"#;
            refuse("the JSON schema does not describe an object", hint)
        } else {
            Ok(())
        }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl Message {
    /// Something that the user said.
    pub fn user(text: impl Into<String>) -> Self {
        Self {
            role: Speaker::User,
            text: text.into(),
            images: Vec::new(),
            documents: Vec::new(),
            calls: Vec::new(),
            results: Vec::new(),
        }
    }

    /// An earlier answer.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self { role: Speaker::Assistant, ..Self::user(text) }
    }

    /// Adds an image to a user's message.
    pub fn image(mut self, image: Image) -> Self {
        self.images.push(image);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
            && self.images.is_empty()
            && self.documents.is_empty()
            && self.calls.is_empty()
            && self.results.is_empty()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        let documents = self.documents.iter().filter_map(|document| match document {
            Document::Text { text, .. } => Some(text.as_str()),
            Document::Pdf { .. } => None,
        });
        documents.chain([self.text.as_str()])
    }

    /// Without its results.
    fn bytes(&self) -> usize {
        let documents = self.documents.iter().map(|document| match document {
            Document::Text { text, .. } => text.len(),
            Document::Pdf { bytes, .. } => bytes.len(),
        });
        let images = self.images.iter().map(|image| image.bytes.len());
        let calls = self.calls.iter().map(|call| call.arguments.to_string().len());
        self.text.len() + documents.chain(images).chain(calls).sum::<usize>()
    }
}

impl Image {
    /// Takes the contents of a PNG, JPEG, GIF or WebP file.
    pub fn new(contents: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let bytes = Bytes::from(contents.into());
        let format = match bytes.as_ref() {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => {
                let error = ErrorKind::InvalidPrompt.error("not a PNG, JPEG, GIF or WebP image");
                return Err(error.hint("convert it to one of those"));
            }
        };
        Ok(Self { format, bytes })
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Image({}, {} bytes)", self.format, self.bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_no_provider_would_take_is_refused() {
        let image = Image::new(*b"GIF89a").unwrap();
        let from_assistant = Message::assistant("a").image(image.clone());
        for (prompt, reason) in [
            (Prompt::new(" \n"), "is empty"),
            (Prompt::conversation([]), "is empty"),
            (Prompt::conversation([Message::assistant("a")]), "last message"),
            (Prompt::conversation([from_assistant, Message::user("b")]), "has an image"),
            (Prompt::conversation(vec![Message::user("a"); 2001]), "2000 messages"),
            (Prompt::new("a").system("s".repeat(MAX_PROMPT_BYTES)), "32 MiB"),
            (Prompt::new("a").json_schema(json!({ "type": "array" })), "an object"),
            (Prompt::new("a").json_schema(json!(true)), "an object"),
        ] {
            assert!(prompt.validate().unwrap_err().to_string().contains(reason), "{reason}");
        }
        Prompt::new("").image(image).validate().unwrap();
        assert!(Image::new(*b"%PDF-1.7").is_err());
    }
}
