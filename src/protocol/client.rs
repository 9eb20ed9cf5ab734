//! What the terminal, `shell`, `ps` and `stop` say to a supervisor.
//!
//! A session can be older than its client, so nothing here is removed or changed. A supervisor
//! closes the stream of a request that it does not know.

use serde::{Deserialize, Serialize};

use super::process::{Command, Size};

/// A supervisor's first bytes, before the link's. It changes only if the link itself does.
pub const GREETING: &[u8; 16] = b"clause link 001\n";

/// The first message of a stream.
#[derive(Serialize, Deserialize)]
pub enum ClientRequest {
    /// Answered by a [`SessionStatus`].
    Status,
    /// The stream closes when the session's commands have ended.
    Stop,
    /// The command's input follows as raw bytes. Its output and [`SessionEvent`]s come back.
    Run(Command),
    /// The port of the editor in whose terminal the user now is.
    PreferEditor(u16),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStatus {
    /// Each port at the host's loopback, and the container's port that it leads to.
    pub ports: Vec<(u16, u16)>,
}

/// A control message, from the client.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ClientControl {
    Resize(Size),
    /// After [`SessionEvent::Stopped`].
    Resume,
    /// The client was told to end, and waits for the receipt.
    End,
    /// The receipt has been printed, and need not be kept for the next command.
    ReceiptShown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SessionEvent {
    Notice(String),
    /// Something slow is under way, or with `None` no longer is.
    Progress(Option<String>),
    /// From a command that prepares the container. It is safe to print.
    SetupOutput(String),
    /// The command has the terminal from here on.
    Started,
    /// The command has stopped, as Claude does at Ctrl-Z.
    Stopped,
    Exited(u8),
    Failed {
        message: String,
        hints: Vec<String>,
        exit_code: u8,
    },
    /// Ready to print.
    Receipt(String),
}
