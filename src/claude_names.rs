//! Claude Code's program, folders, hosts and variables. The rest of clause spells none of them.

use std::path::PathBuf;

use crate::host::Host;

pub const PROGRAM: &str = "claude";
pub const NPM_PACKAGE: &str = "@anthropic-ai/claude-code";

/// Claude's folder in a home folder, and where that is in a container.
pub const FOLDER: &str = ".claude";
pub const CLAUDE_DIR: &str = "/home/claude/.claude";
/// Claude's state, in its folder.
pub const STATE_FILE: &str = ".claude.json";
/// The folder that holds the login, in a profile's Claude folder and in a container's.
pub const LOGIN_FOLDER: &str = "login";
pub const LOGIN_FILE: &str = ".credentials.json";
/// The installed plugins, in its folder.
pub const INSTALLED: &str = "plugins/installed_plugins.json";
/// Where Claude looks for an organisation's instructions.
pub const MANAGED_INSTRUCTIONS: &str = "/etc/claude-code/CLAUDE.md";
/// Claude reads each file in here as managed settings.
pub const MANAGED_DROP_INS: &str = "/etc/claude-code/managed-settings.d";

pub const API_KEY: &str = "ANTHROPIC_API_KEY";
pub const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
pub const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
pub const BASE_URL: &str = "ANTHROPIC_BASE_URL";
pub const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// Whether Claude loads the account's claude.ai connectors, such as mail and drive.
pub const CONNECTORS: &str = "ENABLE_CLAUDEAI_MCP_SERVERS";
pub const OFFICIAL_URL: &str = "https://api.anthropic.com";

pub const CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
/// Claude keeps the login in the folder that this names, with the lock that lets only one session
/// refresh it. A refresh token works once, so a link to the file, or a mount of it, would not do.
pub const LOGIN_DIR: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
/// It names the folder in which Claude keeps a project's conversations.
pub const HISTORY_NAME: &str = "CLAUDE_CODE_PROJECT_DIR_NAME";
pub const SUBSCRIPTION_TYPE: &str = "CLAUDE_CODE_SUBSCRIPTION_TYPE";
/// Claude refuses to skip permissions as root without it.
pub const IS_SANDBOX: &str = "IS_SANDBOX";
pub const NO_UPDATES: &str = "DISABLE_AUTOUPDATER";
/// On macOS Claude ignores TMPDIR, and ends if it cannot make its folder in /tmp.
pub const TEMPORARY_FOLDER: &str = "CLAUDE_CODE_TMPDIR";
pub const API_SOCKET: &str = "ANTHROPIC_UNIX_SOCKET";
pub const FINE_STREAMING: &str = "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING";
/// The build argument that chooses Claude's version.
pub const VERSION_ARGUMENT: &str = "CLAUDE_CODE_VERSION";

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
        FINE_STREAMING,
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
    host.resolve(host.var(CONFIG_DIR).unwrap_or("~/.claude"))
}

/// Its `.claude.json`, which is beside the usual folder and inside any other.
pub fn host_config(host: &Host) -> PathBuf {
    host.resolve(host.var(CONFIG_DIR).unwrap_or("~")).join(STATE_FILE)
}
