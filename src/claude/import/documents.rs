//! Claude's JSON files, of which an import brings some members.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::ImportPart;
use super::stored::ClaudeFolder;
use crate::claude::state;
use crate::claude_names::STATE_FILE;
use crate::error::Result;
use crate::home::profile::DEFAULT_CLAUDE_SETTINGS;
use crate::json::{self, Selection};

/// The choices that `/config` keeps beside Claude's state.
pub const PREFERENCES: [&str; 11] = [
    "autoCompactEnabled",
    "autoConnectIde",
    "diffTool",
    "editorMode",
    "fileCheckpointingEnabled",
    "preferredNotifChannel",
    "respectGitignore",
    "showTurnDuration",
    "terminalProgressBarEnabled",
    "theme",
    "verbose",
];
pub const PROJECTS_SERVERS: [&str; 4] =
    ["mcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers", "disabledMcpServers"];

/// Some members of one of the host's files.
pub struct HostDocument {
    pub part: ImportPart,
    pub file: &'static str,
    /// The same in each import.
    pub id: String,
    pub names: Vec<String>,
    pub value: Value,
}

/// What an import reads of a file, which for `.claude.json` is a small share. `repository` is the
/// path under which that side files the project.
pub fn selection(file: &str, repository: Option<&Path>) -> Selection {
    if file != STATE_FILE {
        return Selection::whole();
    }
    let global = PREFERENCES.into_iter().chain(["mcpServers"]);
    let mut parts: Vec<_> = global.map(|name| vec![name.into()]).collect();
    if let Some(path) = repository.map(Path::to_string_lossy) {
        let own = |name: &str| vec!["projects".into(), path.to_string(), name.into()];
        parts.extend(PROJECTS_SERVERS.map(own));
    }
    Selection(parts)
}

/// Any other value than an object has none.
pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flat_map(Map::iter)
}

pub fn keys(object: &Value) -> Vec<String> {
    members(object).map(|(name, _)| name.clone()).collect()
}

/// Any other value than a list has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// One of the profile's files. One that is missing or damaged reads as a new profile's.
pub struct StoredJson {
    pub bytes: Vec<u8>,
    pub value: Value,
    /// It is there, and not as a new profile has it.
    pub was_used: bool,
}

impl StoredJson {
    pub fn read(folder: &ClaudeFolder, file: &str, selection: &Selection) -> Result<Self> {
        const MAX_FRESH_BYTES: usize = 4096;
        let fresh = match file {
            "settings.json" => serde_json::from_str(DEFAULT_CLAUDE_SETTINGS)?,
            _ => json!({}),
        };
        let bytes = folder.bytes(Path::new(file), state::MAX_BYTES).unwrap_or_default();
        let is_fresh =
            bytes.len() < MAX_FRESH_BYTES && json::parse(&bytes).is_ok_and(|whole| whole == fresh);
        let was_used = folder.stamp(Path::new(file)).is_some() && !is_fresh;
        Ok(match selection.parse(&bytes) {
            Ok(value @ Value::Object(_)) => Self { bytes, value, was_used },
            _ => Self { bytes: Vec::new(), value: fresh, was_used },
        })
    }
}
