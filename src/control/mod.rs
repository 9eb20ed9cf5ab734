//! What the terminal, `attach`, `shell`, `port`, `ps` and `stop` say to a supervisor.
//!
//! A session can be older than its client, so nothing here is removed or changed. A supervisor
//! closes the stream of a request that it does not know.

pub mod connection;

use serde::{Deserialize, Serialize};

use crate::checkpoint::Keep;
use crate::protocol::process::{Command, Size};
use crate::suggestion::Hint;

/// A supervisor's first bytes, before the link's. It changes only if the link itself does.
pub const GREETING: &[u8; 16] = b"clause link 001\n";

/// The first message of a stream. Each is answered by a [`Reply`], unless it says otherwise.
#[derive(Serialize, Deserialize)]
pub enum ClientRequest {
    /// Answered by a [`SessionStatus`].
    Status,
    /// The stream is closed once the session has let go of its folder and kept its receipt.
    Stop,
    /// The command's input follows as raw bytes. Its output and [`SessionEvent`]s come back.
    Run(Command),
    /// The port of the editor in whose terminal the user now is. It gets no answer.
    PreferEditor(u16),
    /// As `Run`, for the session's own command. It takes over from any other terminal.
    Attach(Size),
    /// The host's port and the container's.
    Forward(u16, u16),
    /// The host's port.
    StopForwarding(u16),
    /// The changes so far, as a patch that is safe to print.
    Diff,
    /// About the [`AskedHost`] with this number.
    Decide(u64, Decision),
    /// A line for the session's start, and one for each turn.
    Turns,
    /// The reply's text is a [`RewindPreview`], as JSON.
    PlanRewind(RewindRequest),
    /// Answered once the session has reopened.
    Rewind(RewindRequest),
    /// One line to give Claude, as if it were typed.
    Prompt(String),
    /// About a Docker engine for the session.
    DecideDocker(Decision),
    /// Follow a change to `host.ports` or `host.services` now.
    ReadSettings,
    /// The reply has all of the session's notices, which then count as read.
    Notices,
    /// A path as the user typed it. The reply's text is an [`Offer`], as JSON.
    OfferFolder(String),
    /// About the [`Offer`] with this number. An empty reply means that the user can type on.
    Accept(u64),
    Decline(u64),
}

/// Something that happens only on the user's key. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub number: u64,
    /// Such as "open https://example.com".
    pub label: String,
    pub question: String,
    /// The key that accepts it, and what the panel says of that key.
    pub key: char,
    pub action: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RewindRequest {
    pub turn: u32,
    pub keep: Keep,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RewindPreview {
    /// Lines that are safe to print.
    pub plan: String,
    /// Whether [`Keep::All`] keeps more than [`Keep::Harmless`].
    pub has_warned: bool,
}

/// Text for the user, or an error's message and hints.
pub type Reply = Result<String, (String, Vec<Hint>)>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    /// Only the connections that wait now.
    Once,
    Session,
    /// A session that outlives an upgrade knows it by this name.
    #[serde(rename = "Profile")]
    Project,
    Refuse,
}

/// A host that no rule allows, and that the user could allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskedHost {
    pub number: u64,
    /// `HOST:PORT`.
    pub target: String,
    /// Such as "10.0.0.5 is a private address".
    pub warning: Option<String>,
    /// Otherwise it was refused.
    pub waiting: bool,
}

impl std::fmt::Display for AskedHost {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.target)?;
        self.warning.as_ref().map_or(Ok(()), |warning| write!(formatter, " ({warning})"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Attachment {
    /// It has no terminal of its own, and ends with the command that started it.
    #[default]
    Fixed,
    Attached,
    Detached,
    /// Its command has ended.
    Ending,
}

/// Whether a session needs its user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActivityState {
    Working,
    /// For an answer, or at the prompt.
    Waiting,
    #[default]
    Unknown,
}

impl ActivityState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStatus {
    /// Each port at the host's loopback, and the container's port that it leads to.
    pub ports: Vec<(u16, u16)>,
    pub attachment: Attachment,
    pub state: ActivityState,
    /// Those that wait come first.
    pub hosts: Vec<AskedHost>,
    pub waiting_for: Option<WaitingFor>,
    /// When it came to be in its state.
    pub since: Option<jiff::Timestamp>,
    /// Its last prompt, answer or question, as one line that is safe to print.
    pub message: Option<String>,
    pub docker: DockerState,
    pub offers: Vec<Offer>,
    pub unread_notices: usize,
    /// The conversations of Claude's background jobs.
    pub jobs: Vec<uuid::Uuid>,
}

/// Whether a session may have a Docker engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum DockerState {
    #[default]
    Off,
    /// A program has just tried to use it, and the screen says so.
    Asking,
    /// A program has tried earlier.
    Wanted,
    /// The user has said no, and is not asked again.
    Refused,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WaitingFor {
    /// An answer, a permission, or a word on a host.
    Question,
    /// Its turn is over.
    Prompt,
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
    /// Answered by [`SessionEvent::Detached`].
    Detach,
    /// Answered by [`SessionEvent::Paused`]. The command runs on, and its output waits.
    Pause,
    /// The terminal has no modes set. With `repaint`, its main screen was used meanwhile.
    Continue {
        repaint: bool,
    },
}

/// What a terminal needs to know of a session that it can leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttachInfo {
    pub name: String,
    /// With Ctrl, it opens the panel.
    pub panel_key: Option<char>,
    pub survives_hangup: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DetachReason {
    /// `--detach`.
    Launched,
    Asked,
    TakenOver,
    /// The terminal stopped taking output, as when its SSH connection hangs.
    Stalled,
    /// The command has ended with this code, and Claude's background work goes on.
    Kept(u8),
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
        hints: Vec<Hint>,
        exit_code: u8,
    },
    /// Ready to print.
    Receipt(String),
    /// Before `Started`.
    Terms(AttachInfo),
    /// No output follows until [`ClientControl::Continue`]. The text draws the command's screen.
    Paused(String),
    /// The session goes on without this terminal.
    Detached(DetachReason),
    /// The command has left background work. Answered by [`ClientControl::Detach`] to keep the
    /// session, or [`ClientControl::End`].
    WorkRemains,
    /// The command has been ended, and `Started` follows for the next. The text says why.
    Reopening(String),
}
