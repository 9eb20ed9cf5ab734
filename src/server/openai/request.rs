//! What a client asks for, through either API. Pure.

use std::sync::Arc;

use serde_json::Value;

use super::content;
use super::functions::Functions;
use crate::ask::{Message, Prompt};
use crate::home::settings::Effort;
use crate::server::body::Field;
use crate::server::refusal::Refusal;

#[derive(Debug)]
pub struct CompletionRequest {
    /// Checked by `Models::choose` before any call.
    pub model: Option<String>,
    pub stream: bool,
    pub system: String,
    pub turns: Vec<Message>,
    pub functions: Arc<Functions>,
    pub stops: Vec<String>,
    pub max_tokens: Option<u64>,
    pub effort: Option<Effort>,
}

impl CompletionRequest {
    /// The conversation, and then `more`.
    pub fn prompt(&self, more: Vec<Message>) -> Prompt {
        let mut system = self.system.clone();
        content::add_text(&mut system, &self.functions.instructions().unwrap_or_default());
        let mut prompt =
            Prompt::conversation(self.turns.iter().cloned().chain(more)).system(system);
        (prompt.max_tokens, prompt.effort) = (self.max_tokens, self.effort);
        prompt.functions = self.functions.declared();
        prompt.one_call = !prompt.functions.is_empty() && self.functions.most_calls() == 1;
        prompt.unlisted_model = true;
        self.model.iter().fold(prompt, Prompt::model)
    }
}

pub fn tokens(field: &Field) -> Result<Option<u64>, Refusal> {
    field.optional("a whole number above 0", |value| value.as_u64().filter(|tokens| *tokens > 0))
}

pub fn effort(field: &Field) -> Result<Option<Effort>, Refusal> {
    field.optional("none, minimal, low, medium, high, xhigh or max", |value| {
        match value.as_str()? {
            "none" | "minimal" => Some(Effort::Low),
            name => clap::ValueEnum::from_str(name, false).ok(),
        }
    })
}

/// Ignoring one of these would give a reply that the client cannot read as it means to. Each has
/// its name, the value that asks for nothing, and what to say of any other.
pub fn refuse_unsupported(body: &Field, fields: &[(&str, Value, &str)]) -> Result<(), Refusal> {
    for (name, harmless, fault) in fields {
        let field = body.get(name);
        if field.is_given() && field.value != harmless {
            return Err(Refusal { code: "unsupported_parameter", ..field.wrong(fault) });
        }
    }
    Ok(())
}
