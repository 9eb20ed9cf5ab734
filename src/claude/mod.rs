//! All that is known of the Claude Code command line.

pub mod credential;
pub mod flags;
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

/// Where a Claude Code on the host keeps its state.
pub fn host_folder(host: &Host) -> PathBuf {
    host.resolve(host.var("CLAUDE_CONFIG_DIR").unwrap_or("~/.claude"))
}
