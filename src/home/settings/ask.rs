//! The values of the `[ask]` table. Its two choices are also part of the library.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::spelling;

/// What stands between the CLI and this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sandbox {
    /// Claude Code's own lockdown flags, with your permissions
    Flags,
    /// Also bubblewrap on Linux, or sandbox-exec on macOS
    Os,
    /// Also a container of the profile's image
    Container,
}

/// The CLI that makes the call.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Adapter {
    /// Claude Code
    Claude,
    /// OpenAI's Codex
    Codex,
    /// Google's Gemini CLI
    Gemini,
    /// OpenCode
    #[value(name = "opencode")]
    OpenCode,
}

impl fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&spelling(self))
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&spelling(self))
    }
}

/// Plain enough to be an argument, or a value in any CLI's configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName(pub String);

impl TryFrom<String> for ModelName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let valid = name.len() <= 200
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]".contains(c));
        if valid { Ok(Self(name)) } else { Err(format!("{name:?} is not a model's name")) }
    }
}

/// A path that does not depend on the current folder, which a container may have written.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct FixedPath(pub PathBuf);

impl TryFrom<PathBuf> for FixedPath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        if path.is_absolute() || path.starts_with("~") {
            Ok(Self(path))
        } else {
            Err(format!("{path:?} does not start with / or ~/"))
        }
    }
}
