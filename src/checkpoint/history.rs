//! One session, running or ended, with its turns: for `diff --turns`, `diff --turn` and `rewind`.

use std::collections::HashSet;
use std::path::PathBuf;

use super::changes::Changes;
use super::checkpoints::Checkpoints;
use super::diff::Diff;
use super::paths::ChosenPaths;
use super::record::{self, CheckpointRecord};
use super::running;
use super::scope::CheckpointScope;
use super::tree::{self, TreeEntry};
use super::turns::log::{self, Author, LogEntry, Span};
use super::turns::{ListedTurn, Timeline, add_rest, next_author};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhichSession {
    /// Of those that still run, the one that began last.
    Running,
    Checkpoint(u64),
}

pub(super) struct History {
    pub record: CheckpointRecord,
    pub scope: CheckpointScope,
    pub start: TreeEntry,
    /// Where the log ends.
    pub end: TreeEntry,
    pub entries: Vec<LogEntry>,
}

impl History {
    fn go_on_to(&mut self, tree: TreeEntry, by: Author) {
        let (changes, next) = (tree::compare(&self.end, &tree), next_author(&self.entries));
        self.entries.push(LogEntry::Span(Span { by, next, ends: None, changes }));
        self.end = tree;
    }

    pub fn timeline(&mut self) -> Timeline {
        Timeline::new(std::mem::take(&mut self.entries), &self.record)
    }
}

impl Checkpoints {
    /// The session of this checkpoint. Without one, it is the session that runs, or else the last
    /// that left a checkpoint. An undo is no session.
    pub fn session(&self, id: Option<u64>) -> Result<WhichSession> {
        let _store_lock = self.store.lock()?;
        if id.is_none() && running::newest_record(&self.store)?.is_some() {
            return Ok(WhichSession::Running);
        }
        let mut last = None;
        for id in record::finished_ids(&self.store)? {
            if record::finished(&self.store, id)?.whole().is_none_or(|it| it.is_session()) {
                last = Some(id);
            }
        }
        let (id, record) = record::chosen(&self.store, id.or(last), &self.commands)?;
        if record.undoes.is_none() && !record.is_session() {
            return Err(Error::new(format!("checkpoint {id} applied a task, and has no turns"))
                .suggest("{} takes it back", self.commands.command(&format!("undo {id}"))));
        }
        if let Some(undone) = record.undoes {
            return Err(Error::new(format!(
                "checkpoint {id} is the undo of {undone}, and has no turns"
            )));
        }
        Ok(WhichSession::Checkpoint(id))
    }

    /// What has changed since the newest running session began. It leaves no checkpoint.
    pub fn diff_so_far(&self, paths: &[PathBuf]) -> Result<Diff> {
        self.look_at(WhichSession::Running, |History { record, scope, start, end, .. }| {
            let changes = Changes::between(&self.store, &scope, &start, &end)?;
            let mut diff = Diff::new(&changes, &ChosenPaths::new(&scope.root, paths))?;
            diff.receipt.add_data(&self.data_changes(&record)?);
            Ok(Diff { running: true, ..diff })
        })
    }

    /// Whether any of these files has changed since any of the running sessions began.
    pub fn has_changed_so_far(&self, files: &[PathBuf]) -> Result<bool> {
        let _store_lock = self.store.lock()?;
        let files = ChosenPaths::new(&self.scope.root, files);
        for record in running::live_records(&self.store)? {
            let start = self.store.load_tree(record.before)?;
            let now = self.rescan_in_place(&record, &record.scope(), &start);
            self.store.delete_written();
            let now = now?;
            if files.paths().iter().any(|file| start.node_at(file) != now.node_at(file)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Oldest first.
    pub fn turns(&self, which: WhichSession) -> Result<Vec<ListedTurn>> {
        self.look_at(which, |mut history| {
            history.timeline().list(&self.store, &history.scope, which == WhichSession::Running)
        })
    }

    /// Relative paths start at the workspace's root.
    pub fn diff_of_turn(&self, which: WhichSession, turn: u32, paths: &[PathBuf]) -> Result<Diff> {
        self.look_at(which, |mut history| {
            let timeline = history.timeline();
            let ended = timeline.turn(turn).ok_or_else(|| self.no_such_turn(turn, &timeline))?;
            let own = timeline.changes_by_turn().remove(&turn).unwrap_or_default();
            let first = timeline.spans.iter().position(|span| span.by == Author::Turn(turn));
            let before = timeline.tree_after(&history.start, first.unwrap_or(ended.spans));
            let mut after = before.clone();
            after.apply(&own);
            let changes = Changes::between(&self.store, &history.scope, &before, &after)?;
            let mut diff = Diff::new(&changes, &ChosenPaths::new(&history.scope.root, paths))?;
            // Turns do not look at data, so a turn has only what went with one of its gaps.
            let gaps = changes.uncovered().into_iter().map(|(path, _)| path);
            let gaps = HashSet::<_>::from_iter(gaps);
            let mut data = self.data_changes(&history.record)?;
            data.retain(|change| {
                history.scope.root.join(&change.path).ancestors().any(|path| gaps.contains(path))
            });
            diff.receipt.add_data(&data);
            match which {
                WhichSession::Running => diff.running = true,
                WhichSession::Checkpoint(id) => diff.receipt.checkpoint = Some(id),
            }
            Ok(diff)
        })
    }

    pub(super) fn no_such_turn(&self, turn: u32, timeline: &Timeline) -> Error {
        Error::new(format!("the session has no turn {turn}; its last is {}", timeline.turns.len()))
            .suggest("{} lists them", self.commands.command("diff --turns"))
    }

    /// It leaves nothing in the store, or every look at a busy session would add to it.
    pub(super) fn look_at<T>(
        &self,
        which: WhichSession,
        look: impl FnOnce(History) -> Result<T>,
    ) -> Result<T> {
        let _store_lock = self.store.lock()?;
        let outcome = self.history(which).and_then(look);
        self.store.delete_written();
        outcome
    }

    /// The caller holds the store's lock.
    pub(super) fn history(&self, which: WhichSession) -> Result<History> {
        let record = match which {
            WhichSession::Checkpoint(id) => {
                record::chosen(&self.store, Some(id), &self.commands)?.1
            }
            WhichSession::Running => running::newest_record(&self.store)?.ok_or_else(|| {
                Error::new("no session with a checkpoint is running in this folder")
                    .suggest("{} shows what the last one changed", self.commands.command("diff"))
            })?,
        };
        let (scope, start) = (record.scope(), self.store.load_tree(record.before)?);
        let end = match which {
            WhichSession::Checkpoint(_) => self.store.load_tree(record.after)?,
            WhichSession::Running => self.rescan_in_place(&record, &scope, &start)?,
        };
        let mut entries = match which {
            WhichSession::Checkpoint(_) => log::of_finished(&self.store, &record)?,
            WhichSession::Running => log::of_running(&self.store, &record.token)?,
        };
        add_rest(&mut entries, &start, &end);
        Ok(History { record, scope, start, end, entries })
    }

    /// Takes the history of a session that has ended up to the present.
    pub(super) fn add_time_since(&self, id: u64, history: &mut History) -> Result<()> {
        history.record.skip_too(&self.scope.skip);
        history.scope = history.record.scope();
        // An undo of all of it has in effect gone back to its start, and is no edit of the user's.
        if let Ok((_, last)) = record::chosen(&self.store, None, &self.commands)
            && last.undoes == Some(id)
            && last.undoes_all
        {
            history.go_on_to(self.store.load_tree(last.before)?, Author::Away);
            history.entries.push(LogEntry::Rewound { turn: 0, forced: false });
            history.go_on_to(self.store.load_tree(last.after)?, Author::Session);
        }
        let now = self.rescan_in_place(&history.record, &history.scope, &history.start)?;
        history.go_on_to(now, Author::Away);
        Ok(())
    }

    fn rescan_in_place(
        &self,
        record: &CheckpointRecord,
        scope: &CheckpointScope,
        start: &TreeEntry,
    ) -> Result<TreeEntry> {
        if !record.has_its_folder() {
            return Err(Error::new("the session's folder has been moved or deleted")
                .hint("move it back, or wait for the receipt, which follows a folder that moved"));
        }
        self.rescan(scope, start, false)
    }
}
