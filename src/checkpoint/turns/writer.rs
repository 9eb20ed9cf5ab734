//! Adds to a running session's log.

use std::collections::HashSet;
use std::path::PathBuf;

use super::log::{self, Author, LogEntry, Prompt, Span, TurnEnd};
use crate::checkpoint::limits::CheckpointLimits;
use crate::checkpoint::paths::StoredPath;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{self, TreeEntry};
use crate::error::Result;

/// The caller holds the store's lock throughout.
#[derive(Debug, Default)]
pub struct TurnWriter {
    token: String,
    /// The workspace at the last look, unless that was the session's first record.
    pub latest: Option<TreeEntry>,
    /// Who is making changes now.
    pub author: Author,
    /// Who does, as far as the log says.
    logged_author: Author,
    /// Whether any hook has reported a turn.
    pub has_prompts: bool,
    hidden: HashSet<PathBuf>,
    turns: u32,
    entries: usize,
    log_bytes: u64,
    /// Of the files that were stored for the log.
    stored_bytes: u64,
}

impl TurnWriter {
    /// Begins a session's log, with the entries that it has from earlier.
    pub fn open(store: &CheckpointStore, token: &str, entries: &[LogEntry]) -> Result<Self> {
        let mut writer = Self { token: token.into(), ..Self::default() };
        for entry in entries {
            writer.append(store, entry)?;
        }
        writer.author = writer.logged_author;
        Ok(writer)
    }

    /// Whether the session may add no more.
    pub fn is_full(&self, limits: &CheckpointLimits) -> bool {
        self.entries >= limits.turn_entries
            || self.log_bytes > limits.turn_log_bytes
            || self.stored_bytes > limits.turn_bytes
    }

    /// Returns the turn's number.
    pub fn add_prompt(&mut self, store: &CheckpointStore, prompt: Prompt) -> Result<u32> {
        self.append(store, &LogEntry::Prompt(prompt))?;
        Ok(self.turns)
    }

    /// Notes what has changed up to `now`. `start` is the session's first tree.
    pub fn add_span(
        &mut self,
        store: &CheckpointStore,
        (start, now): (&TreeEntry, TreeEntry),
        next: Author,
        ends: Option<TurnEnd>,
    ) -> Result<()> {
        let changes = tree::compare(self.latest.as_ref().unwrap_or(start), &now);
        self.append(store, &LogEntry::Span(Span { by: self.author, next, ends, changes }))?;
        (self.latest, self.author) = (Some(now), next);
        Ok(())
    }

    /// Notes those of the paths that were not hidden before.
    pub fn add_hidden(&mut self, store: &CheckpointStore, paths: &[PathBuf]) -> Result<()> {
        let new = paths.iter().filter(|path| !self.hidden.contains(*path));
        let new = Vec::from_iter(new.map(|path| StoredPath::new(path)));
        if new.is_empty() {
            return Ok(());
        }
        self.append(store, &LogEntry::Hidden(new))
    }

    /// Has the log say who is making changes, where the author changed with no look.
    pub fn note_author(&mut self, store: &CheckpointStore) -> Result<()> {
        let (by, next) = (self.logged_author, self.author);
        if by == next {
            return Ok(());
        }
        self.append(store, &LogEntry::Span(Span { by, next, ends: None, changes: Vec::new() }))
    }

    pub fn append(&mut self, store: &CheckpointStore, entry: &LogEntry) -> Result<()> {
        self.log_bytes += log::append(store, &self.token, entry)?;
        self.entries += 1;
        self.stored_bytes += store.claim_written();
        match entry {
            LogEntry::Prompt(_) => (self.turns, self.has_prompts) = (self.turns + 1, true),
            LogEntry::Saved(_) => self.turns += 1,
            LogEntry::Span(span) => self.logged_author = span.next,
            LogEntry::Hidden(paths) => self.hidden.extend(paths.iter().map(StoredPath::to_path)),
            LogEntry::Rewound { .. } => {}
        }
        Ok(())
    }
}
