//! The models that a call may name, and who serves each.

use super::error::Result;
use super::{Adapter, ErrorKind};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelMaker {
    Anthropic,
    OpenAi,
    Google,
}

/// Names that the tested version of each CLI knows. The first is the default.
#[rustfmt::skip]
pub fn built_in(adapter: Adapter) -> &'static [&'static str] {
    match adapter {
        Adapter::Claude => &[
            "sonnet", "opus", "haiku", "fable",
            "claude-sonnet-5-6", "claude-sonnet-5-5", "claude-sonnet-5", "claude-sonnet-4-6", "claude-sonnet-4-5",
            "claude-opus-5-6", "claude-opus-5-5", "claude-opus-5", "claude-opus-4-8", "claude-opus-4-7",
            "claude-opus-4-6", "claude-opus-4-5",
            "claude-haiku-5-5", "claude-haiku-4-5",
            "claude-fable-5-2", "claude-fable-5-1", "claude-fable-5",
        ],
        Adapter::Codex => &[
            "gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.1-sol", "gpt-6.1-terra",
            "gpt-6-astra", "gpt-6-sol", "gpt-6-luna", "gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna", "gpt-5.5",
        ],
        Adapter::Gemini => &[
            "gemini-3.8-flash", "gemini-3.5-flash-lite", "gemini-3.1-pro-preview", "gemini-3-flash-preview",
            "gemini-2.5-pro",
        ],
        Adapter::OpenCode => &[
            "anthropic/claude-sonnet-5-5", "anthropic/claude-opus-5-5", "anthropic/claude-haiku-5-5",
            "openai/gpt-6.1-sol", "openai/gpt-6.1-terra", "openai/gpt-6-luna", "openai/gpt-5.5",
            "google/gemini-3.8-flash", "google/gemini-3.5-flash-lite", "google/gemini-3.1-pro-preview",
        ],
    }
}

pub fn check(model: &str, catalog: &[String]) -> Result<()> {
    let names = || catalog.iter().map(String::as_str);
    if names().any(|name| name == model) {
        return Ok(());
    }
    let shown: String = text::printable(model).chars().take(200).collect();
    let choice = match text::nearest(&shown, names(), 0.6) {
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None => format!("choose one such as {}", names().take(4).collect::<Vec<_>>().join(", ")),
    };
    let error = ErrorKind::UnknownModel.error(format!("the model '{shown}' is not in the catalog"));
    Err(error.hint(choice).hint("to accept another, list it in the setting ask.models"))
}

pub fn provider(adapter: Adapter, model: &str) -> Result<ModelMaker> {
    match (adapter, model.split_once('/')) {
        (Adapter::Claude, _) | (Adapter::OpenCode, Some(("anthropic", _))) => {
            Ok(ModelMaker::Anthropic)
        }
        (Adapter::Codex, _) | (Adapter::OpenCode, Some(("openai", _))) => Ok(ModelMaker::OpenAi),
        (Adapter::Gemini, _) | (Adapter::OpenCode, Some(("google", _))) => Ok(ModelMaker::Google),
        (Adapter::OpenCode, _) => Err(ErrorKind::UnknownModel
            .error(format!("the model '{model}' names no provider that clause can broker"))
            .hint("for opencode, start it with anthropic/, openai/ or google/")),
    }
}
