//! A session's turns as they are stored: one line of JSON for each entry.
//!
//! The log is `running/TOKEN.turns` while the session runs, and then an object that its record
//! names. It holds changes and not trees, so a turn takes about as much room as the files it wrote.

use std::io::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::checkpoint::paths::StoredPath;
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::running;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{Change, EntryKind, Id, Node};
use crate::error::Result;
use crate::files;

/// Who made the changes between two looks at the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// No hook has reported yet. It means the user if one ever does, and otherwise a turn.
    #[default]
    Unheard,
    Turn(u32),
    /// Between turns. It is `doubtful` if the session had work running in the background.
    User {
        doubtful: bool,
    },
    /// The user for certain, since no session was running.
    Away,
    /// Outside any turn: a set-up command, the session's end, or a rewind.
    Session,
    /// Anyone, since turns could no longer be recorded. It counts as the session's.
    Unrecorded,
}

impl Author {
    pub fn is_user(self) -> bool {
        matches!(self, Self::User { .. } | Self::Away)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    /// Its start, safe for a terminal.
    pub text: String,
    pub time: Timestamp,
    /// Claude's ids for the conversation and for this prompt.
    pub ids: Option<(Uuid, Uuid)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TurnEnd {
    pub turn: u32,
    pub interrupted: bool,
}

/// What changed since the last span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub by: Author,
    /// Who makes the changes from here on, unless the next span says otherwise.
    pub next: Author,
    pub ends: Option<TurnEnd>,
    pub changes: Vec<Change>,
}

impl Span {
    pub fn has_users_edits(&self) -> bool {
        self.by.is_user() && !self.changes.is_empty()
    }

    /// Whether it changed anything that is recorded, and that a user would miss.
    pub fn has_work(&self) -> bool {
        self.changes.iter().any(|change| change.gap().is_none() && !is_bookkeeping(change))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    /// Turns are numbered from 1, in this order.
    Prompt(Prompt),
    Span(Span),
    /// From here on, these paths too are hidden from the session.
    Hidden(Vec<StoredPath>),
    /// The state before a rewind, where no turn leads back to that. It is numbered as a turn.
    Saved(Prompt),
    /// A rewind has got to the end of this turn. Its changes are the next span.
    Rewound {
        turn: u32,
        forced: bool,
    },
}

/// It is empty for a session that had nothing to log.
pub fn of_finished(store: &CheckpointStore, record: &CheckpointRecord) -> Result<Vec<LogEntry>> {
    Ok(parse(&record.turns.map(|object| store.read(object)).transpose()?.unwrap_or_default()))
}

pub fn of_running(store: &CheckpointStore, token: &str) -> Result<Vec<LogEntry>> {
    Ok(parse(&unfinished(store, token)?))
}

/// A kill can cut the last line short.
fn parse(bytes: &[u8]) -> Vec<LogEntry> {
    bytes.split(|byte| *byte == b'\n').map_while(|line| serde_json::from_slice(line).ok()).collect()
}

fn unfinished(store: &CheckpointStore, token: &str) -> Result<Vec<u8>> {
    Ok(files::read(&running::turn_log(store, token))?.unwrap_or_default())
}

/// Returns how many bytes that took. A line that does not fit is taken off again.
pub fn append(store: &CheckpointStore, token: &str, entry: &LogEntry) -> Result<u64> {
    let mut line = serde_json::to_vec(entry)?;
    line.push(b'\n');
    let path = running::turn_log(store, token);
    let mut file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
    let length = file.metadata()?.len();
    if let Err(cause) = file.write_all(&line) {
        file.set_len(length)?;
        return Err(cause.into());
    }
    Ok(line.len() as u64)
}

/// Stores the log of a session that has ended, if it has one.
pub fn store(store: &CheckpointStore, token: &str) -> Result<Option<Id>> {
    let bytes = unfinished(store, token)?;
    if bytes.is_empty() {
        return Ok(None);
    }
    Ok(Some(store.put(Node::new(EntryKind::File, 0), &bytes)?.id))
}

/// Whether it can lead to another state than the session's last, though that equals its first.
pub fn has_changes(entries: &[LogEntry]) -> bool {
    entries.iter().any(|entry| match entry {
        LogEntry::Span(span) => matches!(span.by, Author::Turn(_)) && span.has_work(),
        LogEntry::Rewound { .. } => true,
        _ => false,
    })
}

/// Git rewrites such files even when it only looks.
fn is_bookkeeping(change: &Change) -> bool {
    change.path.iter().any(|name| name == ".git") && !change.path.iter().any(|name| name == "refs")
}

/// Every version of a file that the log names.
pub fn contents(entries: &[LogEntry]) -> impl Iterator<Item = Node> {
    let changes = entries.iter().flat_map(|entry| match entry {
        LogEntry::Span(span) => &span.changes[..],
        _ => &[],
    });
    changes.filter_map(|change| change.after).filter(|node| node.has_contents())
}
