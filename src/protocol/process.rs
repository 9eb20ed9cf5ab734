//! A command's stream. After the request it carries the command's input one way, as raw bytes,
//! and its output and [`ProcessEvent`]s the other. Closing the stream ends the command.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// As a shell reports them.
#[cfg(target_os = "linux")]
pub const NOT_RUNNABLE: u8 = 126;
pub const NOT_FOUND: u8 = 127;

/// Has no `Debug`: a variable may hold a secret.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<String>,
    /// Over the session's.
    pub env: BTreeMap<String, String>,
    /// Instead of the workspace.
    pub workdir: Option<PathBuf>,
    /// In a container, run as its root.
    pub root: bool,
    /// In a container, run on a terminal of this size instead of pipes.
    pub terminal: Option<Size>,
    /// On a terminal, its stdin is a pipe with this text. Keys then reach it through `/dev/tty`.
    #[serde(default)]
    pub piped: Option<String>,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Size {
    /// Where no terminal says otherwise.
    pub const USUAL: Self = Self { rows: 24, columns: 80 };
}

/// A control message, to the command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ProcessControl {
    Resize(Size),
    /// After [`ProcessEvent::Stopped`].
    Resume,
    /// By its number, which is the same everywhere for those that end a command.
    Signal(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ProcessEvent {
    /// A command on a terminal has stopped, as Claude does at Ctrl-Z.
    Stopped,
    /// It comes after the last output.
    Exited(u8),
}
