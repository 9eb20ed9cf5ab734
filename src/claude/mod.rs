//! All that is known of the Claude Code command line.

pub mod command_line;
pub mod credential;
pub mod failure;
pub mod flags;
pub mod ide;
pub mod import;
mod keychain;
pub mod last_words;
pub mod links;
pub mod needs;
pub mod provider;
pub mod running;
pub mod sdk;
pub mod spending;
pub mod state;
pub mod stream;

use std::path::PathBuf;

pub use credential::Credential;

use crate::host::Host;

pub const PROGRAM: &str = "claude";
pub const NPM_PACKAGE: &str = "@anthropic-ai/claude-code";

/// What Claude and its sign-in need to reach.
pub const OWN_HOSTS: &[&str] = &[
    "api.anthropic.com:443",
    "claude.ai:443",
    "claude.com:443",
    "platform.claude.com:443",
    "console.anthropic.com:443",
];

/// Without these, Claude asks for hosts that it does not need, and waits when they are refused.
pub const QUIET_NETWORK: &[&str] = &[
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
];

/// Whether a variable chooses Claude's models or shapes its requests. None of these is a credential.
pub fn shapes_requests(variable: &str) -> bool {
    const NAMES: &[&str] = &[
        "ANTHROPIC_BETAS",
        "ANTHROPIC_MODEL",
        "ANTHROPIC_SMALL_FAST_MODEL",
        "API_TIMEOUT_MS",
        "CLAUDE_CODE_ATTRIBUTION_HEADER",
        "CLAUDE_CODE_DISABLE_1M_CONTEXT",
        "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
        "CLAUDE_CODE_DISABLE_THINKING",
        "CLAUDE_CODE_EFFORT_LEVEL",
        provider::streaming::VARIABLE,
        "CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
        "CLAUDE_CODE_MAX_RETRIES",
        "CLAUDE_CODE_SUBAGENT_MODEL",
        "DISABLE_INTERLEAVED_THINKING",
        "ENABLE_TOOL_SEARCH",
        "MAX_THINKING_TOKENS",
    ];
    const PREFIXES: &[&str] = &[
        "ANTHROPIC_CUSTOM_MODEL_OPTION",
        "ANTHROPIC_DEFAULT_",
        "DISABLE_PROMPT_CACHING",
        "ENABLE_PROMPT_CACHING",
    ];
    NAMES.contains(&variable) || PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
}

/// Where a Claude Code on the host keeps its state.
pub fn host_folder(host: &Host) -> PathBuf {
    host.resolve(host.var("CLAUDE_CONFIG_DIR").unwrap_or("~/.claude"))
}

/// Its `.claude.json`, which is beside the usual folder and inside any other.
pub fn host_config(host: &Host) -> PathBuf {
    host.resolve(host.var("CLAUDE_CONFIG_DIR").unwrap_or("~")).join(state::CONFIG)
}
