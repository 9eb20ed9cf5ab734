//! How each CLI is started, and what its output means. Pure.

mod claude;
mod codex;
mod gemini;
mod opencode;

use std::collections::BTreeMap;

use bytes::Bytes;
use secrecy::ExposeSecret;
use serde_json::Value;

pub use self::claude::{ThinkingStore, settings_question};
use super::access::Access;
use super::catalog::ModelMaker;
use super::error::Result;
use super::{Adapter, ErrorKind, FunctionCall, Prompt, StopReason, Usage};
use crate::session::Session;

/// Replaces the system prompt of a coding agent, for the CLIs that take no empty one.
const PLAIN_SYSTEM_PROMPT: &str = "You are a helpful assistant.";

/// What a CLI is to be started for.
pub struct CliJob<'a> {
    pub adapter: Adapter,
    pub model: &'a str,
    pub provider: ModelMaker,
    /// Claude Code is started without looking at it.
    pub prompt: &'a Prompt,
}

/// What the CLI finds in its sandbox.
pub struct Inside {
    pub home: String,
    /// The broker, or else the provider.
    pub base_url: String,
    pub credential: String,
    /// The variable that the credential came from.
    pub credential_variable: &'static str,
    pub subscription: bool,
}

/// No argument or variable holds any part of a prompt.
#[derive(Default)]
pub struct Launch {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// By their paths below the home folder.
    pub files: Vec<(String, Bytes)>,
}

/// Both sides of one call to a running CLI. Opening one writes the first input.
pub trait Dialogue: Send {
    /// Takes one line of output, which is a JSON object.
    fn hear(&mut self, event: &Value, progress: &mut CallProgress) -> Result<()>;
}

#[derive(Default)]
pub struct CallProgress {
    /// For the CLI's stdin, and not yet sent.
    pub input: String,
    pub input_ended: bool,
    /// The answer so far.
    pub text: String,
    pub calls: Vec<FunctionCall>,
    /// The size of events that are kept until the answer is whole. It counts against the cap.
    pub held_bytes: usize,
    /// Some of the answer was taken back.
    pub rewound: bool,
    pub model: Option<String>,
    pub version: Option<String>,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub stop_reason: StopReason,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Asking,
    Answered,
    /// The model has answered, and the CLI must be ended before it asks again.
    CutShort,
}

impl CliJob<'_> {
    /// Refuses what the CLI would otherwise drop without a word.
    pub fn check(&self) -> Result<()> {
        let (adapter, prompt) = (self.adapter, self.prompt);
        let cannot = |what: &str, hint: &str| {
            Err(ErrorKind::InvalidPrompt.error(format!("{adapter} cannot take {what}")).hint(hint))
        };
        let earlier_images = prompt.messages.iter().rev().skip(1).any(|m| !m.images.is_empty());
        let only_images = prompt.messages.iter().all(|message| message.text.trim().is_empty());
        match adapter {
            Adapter::Claude => Ok(()),
            Adapter::Gemini | Adapter::OpenCode if prompt.schema.is_some() => {
                cannot("a JSON schema", "use claude or codex, or describe the shape in the prompt")
            }
            Adapter::Gemini if prompt.images().next().is_some() => {
                cannot("images", "use opencode with a google/ model")
            }
            Adapter::Gemini if gemini::input(prompt).len() > gemini::MAX_INPUT_BYTES => {
                cannot("over 8 MiB of text", "send less, in several calls if need be")
            }
            _ if earlier_images => cannot("images in earlier turns", "move them to the last"),
            _ if only_images => cannot("an image with no text", "add a question"),
            _ => Ok(()),
        }
    }

    pub fn launch(&self, inside: &Inside) -> Launch {
        match self.adapter {
            Adapter::Claude => claude::launch(inside),
            Adapter::Codex => codex::launch(self, inside),
            Adapter::Gemini => gemini::launch(self, inside),
            Adapter::OpenCode => opencode::launch(self, inside),
        }
    }

    pub fn open_dialogue(
        &self,
        thinking: &ThinkingStore,
        progress: &mut CallProgress,
    ) -> Box<dyn Dialogue> {
        match self.adapter {
            Adapter::Claude => Box::new(claude::ClaudeDialogue::open(self, thinking, progress)),
            Adapter::Codex => Box::new(codex::CodexDialogue::open(self, progress)),
            Adapter::Gemini => Box::new(gemini::GeminiDialogue::open(self, progress)),
            Adapter::OpenCode => Box::new(opencode::OpenCodeDialogue::open(self, progress)),
        }
    }

    fn system_prompt(&self) -> String {
        self.prompt.system.as_deref().unwrap_or(PLAIN_SYSTEM_PROMPT).to_owned()
    }
}

impl Inside {
    /// `broker` is its address as the CLI sees it, in case the session has one.
    pub fn new(home: &str, access: &Access, session: &Session, broker: &str) -> Self {
        let (base_url, credential) = match session.plan.gateway.broker {
            Some(_) => (broker, session.placeholder.as_str()),
            None => (access.base_url.as_str(), access.secret.expose_secret()),
        };
        Self {
            home: home.into(),
            base_url: base_url.into(),
            credential: credential.into(),
            credential_variable: access.variable,
            subscription: access.is_subscription(),
        }
    }
}

impl Launch {
    fn new(args: &[&str], env: &[(&str, &str)]) -> Self {
        Self {
            args: args.iter().map(|arg| (*arg).to_owned()).collect(),
            env: env.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            files: Vec::new(),
        }
    }

    pub fn set(&mut self, variable: &str, value: impl Into<String>) {
        self.env.insert(variable.into(), value.into());
    }

    /// Adds a file, and gives its path as the CLI sees it.
    pub fn file(&mut self, inside: &Inside, name: &str, contents: impl Into<Bytes>) -> String {
        self.files.push((name.to_owned(), contents.into()));
        format!("{}/{name}", inside.home)
    }

    fn attach_images(&mut self, flag: &str, prompt: &Prompt, inside: &Inside) {
        for (index, image) in prompt.images().enumerate() {
            let name = format!("image-{}.{}", index + 1, image.format);
            let path = self.file(inside, &name, image.bytes.clone());
            self.args.push(format!("{flag}={path}"));
        }
    }
}

impl CallProgress {
    fn send_all(&mut self, input: String) {
        self.input = input;
        self.input_ended = true;
    }

    /// Makes this the whole answer.
    fn settle(&mut self, text: String) {
        self.rewound |= !text.starts_with(&self.text);
        self.text = text;
    }

    fn settle_calls(&mut self, calls: Vec<FunctionCall>) {
        self.rewound |= !calls.starts_with(&self.calls);
        self.calls = calls;
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
