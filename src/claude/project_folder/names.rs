//! What each name at the top of Claude's folder is for.

use std::path::Path;

use crate::claude::is_among;
use crate::claude_names::{INSTALLED, STATE_FILE};

pub const SETTINGS: &str = "settings.json";
pub const PLUGINS: &str = "plugins";
pub const MARKETPLACES: &str = "plugins/known_marketplaces.json";
/// Claude adds it by itself.
pub const OFFICIAL_MARKETPLACE: &str = "claude-plugins-official";

/// What Claude notes as it works, and the login. None of it passes from one folder to another.
const STATE: &str = ".credentials.json .last-cleanup backups cache clause-sudo clause-sudo.log daemon \
    debug downloads feedback file-history history.jsonl ide image-cache jobs login logs \
    mcp-needs-auth-cache.json paste-cache plans policy-limits.json projects remote-settings.json \
    rm-guard session-env sessions shell-snapshots stats-cache.json statsig tasks teams telemetry \
    todos uploads usage-data";

/// What runs, or instructs Claude.
const SET_UP: &str = "CLAUDE.md agent-memory agents commands gitconfig hooks keybindings.json \
    output-styles rules settings.json skills themes workflows";

/// The JSON files in which both sides' changes can stand together.
pub const DOCUMENTS: [&str; 3] = [SETTINGS, INSTALLED, MARKETPLACES];

/// Anything else is taken for a part of the set-up, since a hook can name any file.
pub fn is_state(name: &str) -> bool {
    is_among(STATE, name)
        || name.starts_with(STATE_FILE)
        || name.starts_with(".clause-")
        || name.ends_with(".lock")
}

pub fn is_set_up(name: &str) -> bool {
    is_among(SET_UP, name)
}

pub fn top_of(path: &Path) -> &str {
    path.iter().next().and_then(|name| name.to_str()).unwrap_or_default()
}
