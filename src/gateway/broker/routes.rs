//! Each model API's routes and credential header. Nothing here does I/O.

use hyper::Method;
use serde::{Deserialize, Serialize};

use crate::claude::switches::Cloud;
use crate::claude_names::{BASE_URL, OFFICIAL_URL};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    AnthropicKey,
    AnthropicBearer,
    OpenAi,
    Gemini,
    Bedrock,
    Vertex,
    Foundry,
}

impl Api {
    /// Between them, these APIs use every header that carries a key.
    pub const ALL: [Self; 4] =
        [Self::AnthropicKey, Self::AnthropicBearer, Self::OpenAi, Self::Gemini];

    /// The variable that moves the endpoint, and the usual one. A cloud has one for each region.
    pub fn endpoint(self) -> (&'static str, &'static str) {
        match self {
            Self::AnthropicKey | Self::AnthropicBearer => (BASE_URL, OFFICIAL_URL),
            Self::OpenAi => ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
            Self::Gemini => ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
            Self::Bedrock => (Cloud::Bedrock.base_url(), ""),
            Self::Vertex => (Cloud::Vertex.base_url(), ""),
            Self::Foundry => (Cloud::Foundry.base_url(), ""),
        }
    }

    /// The header that carries the key, and what comes before the key in it.
    pub fn credential(self) -> (&'static str, &'static str) {
        match self {
            Self::AnthropicKey | Self::Foundry => ("x-api-key", ""),
            Self::AnthropicBearer | Self::OpenAi | Self::Bedrock | Self::Vertex => {
                ("authorization", "Bearer ")
            }
            Self::Gemini => ("x-goog-api-key", ""),
        }
    }

    /// The upstream path for a client's request, if it is for a model route.
    pub fn route(self, prefix: &str, method: &Method, path: &str) -> Option<String> {
        let segments: Vec<_> = path.strip_prefix('/')?.split('/').collect();
        // OpenAI's base URLs end in the version by custom, so it may be on either side or both.
        let versioned = self == Self::OpenAi && segments[0] == "v1";
        let allowed = match (self, method.as_str(), &segments[usize::from(versioned)..]) {
            (
                Self::AnthropicKey | Self::AnthropicBearer | Self::Foundry,
                method,
                ["v1", route @ ..],
            ) => match (method, route) {
                ("POST", ["messages"] | ["messages", "count_tokens"]) => true,
                (method, route) => lists_models(method, route),
            },
            (Self::OpenAi, "POST", ["responses"] | ["responses", "compact"]) => true,
            (Self::OpenAi, "POST", ["chat", "completions"]) => true,
            (Self::OpenAi, method, route) => lists_models(method, route),
            (Self::Gemini, "POST", ["v1" | "v1beta", "models", call]) => {
                let (model, verb) = call.split_once(':')?;
                is_model(model)
                    && matches!(verb, "generateContent" | "streamGenerateContent" | "countTokens")
            }
            (Self::Gemini, method, ["v1" | "v1beta", route @ ..]) => lists_models(method, route),
            (Self::Bedrock, "POST", ["model", model, call]) => {
                is_cloud_model(model)
                    && matches!(*call, "invoke" | "invoke-with-response-stream" | "count-tokens")
            }
            (Self::Bedrock, "GET", ["inference-profiles"]) => true,
            (Self::Bedrock, "GET", ["inference-profiles", model]) => is_cloud_model(model),
            (
                Self::Vertex,
                "POST",
                ["projects", _, "locations", _, "publishers", "anthropic", "models", call],
            ) => {
                let (model, verb) = call.split_once(':')?;
                is_model(&model.replace('@', ""))
                    && matches!(verb, "rawPredict" | "streamRawPredict")
            }
            _ => false,
        };
        let mut prefix = prefix.trim_end_matches('/');
        if versioned {
            prefix = prefix.strip_suffix("/v1").unwrap_or(prefix);
        }
        allowed.then(|| format!("{prefix}{path}"))
    }
}

fn lists_models(method: &str, route: &[&str]) -> bool {
    match (method, route) {
        ("GET", ["models"]) => true,
        ("GET", ["models", model]) => is_model(model),
        _ => false,
    }
}

/// A model's name holds nothing that a server could read as a step to another path.
fn is_model(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

/// A cloud's model may also be an ARN, whose one slash is escaped.
fn is_cloud_model(name: &str) -> bool {
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy().replace(':', "-");
    name.splitn(2, '/').all(is_model) && (name.starts_with("arn-") || !name.contains('/'))
}
