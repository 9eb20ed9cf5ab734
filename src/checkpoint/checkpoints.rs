//! One workspace's checkpoints: the entry to recording, `diff` and `undo`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::changes::Changes;
use super::data::{self, DataChange, Keeper};
use super::diff::Diff;
use super::limits::CheckpointLimits;
use super::paths::{ChosenPaths, StoredPath};
use super::record::{self, CheckpointRecord};
use super::running;
use super::scan::{Scan, ScanProgress};
use super::scope::CheckpointScope;
use super::store::CheckpointStore;
use super::tree::{Id, TreeEntry};
use crate::error::Result;
use crate::suggestion::CommandScope;
use crate::text;

/// Clones share one store.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub(super) store: std::sync::Arc<CheckpointStore>,
    pub(super) scope: CheckpointScope,
    pub(super) limits: CheckpointLimits,
    pub commands: CommandScope,
    /// The rules of the user's global ignore file, unless a session could have written them.
    pub global_ignore: String,
    /// The same rules whoever wrote them, for lists that must agree with git's.
    pub gits_global_ignore: String,
    /// What the session cannot see, and so cannot destroy. No data is kept from there.
    pub hidden: Vec<PathBuf>,
}

/// One line of `diff --list`. The keys are a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ListedCheckpoint {
    pub id: u64,
    pub label: String,
    pub started: Timestamp,
    pub files_changed: usize,
    pub interrupted: bool,
    /// The checkpoint that this one undid, if it is an undo.
    pub undoes: Option<u64>,
    /// Its record cannot be read, so only `id` is certain.
    pub damaged: bool,
}

impl Checkpoints {
    /// `store_dir` belongs to this workspace alone, and is created if it is missing.
    /// `lender` is the store of another checkout of the same repository.
    pub fn open(
        store_dir: &Path,
        lender: Option<PathBuf>,
        mut scope: CheckpointScope,
    ) -> Result<Self> {
        let store = CheckpointStore::open(store_dir, lender)?.into();
        scope.skip.push(fs_err::canonicalize(store_dir)?);
        Ok(Self {
            store,
            scope,
            limits: CheckpointLimits::default(),
            commands: CommandScope::default(),
            global_ignore: String::new(),
            gits_global_ignore: String::new(),
            hidden: Vec::new(),
        })
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<ListedCheckpoint>> {
        let _store_lock = self.store.lock()?;
        let describe = |id| {
            let Some(record) = record::finished(&self.store, id)?.whole() else {
                let file = fs_err::metadata(record::finished_path(&self.store, id))?;
                let started = file.modified()?.try_into().unwrap_or_default();
                return Ok(ListedCheckpoint { id, started, damaged: true, ..Default::default() });
            };
            Ok(ListedCheckpoint {
                id,
                label: text::printable(&record.label),
                started: record.started,
                files_changed: record.files_changed,
                interrupted: record.interrupted,
                undoes: record.undoes,
                damaged: false,
            })
        };
        record::finished_ids(&self.store)?.into_iter().rev().map(describe).collect()
    }

    /// Without an id, the last checkpoint. Relative paths start at the workspace's root.
    pub fn diff(&self, id: Option<u64>, paths: &[PathBuf]) -> Result<Diff> {
        let _store_lock = self.store.lock()?;
        let (id, record) = record::chosen(&self.store, id, &self.commands)?;
        let scope = record.scope();
        let (before, after) =
            (self.store.load_tree(record.before)?, self.store.load_tree(record.after)?);
        let changes = Changes::between(&self.store, &scope, &before, &after)?;
        let mut diff = Diff::new(&changes, &ChosenPaths::new(&scope.root, paths))?;
        diff.receipt.add_data(&data::load_changes(&self.store, record.data_changes)?);
        (diff.receipt.checkpoint, diff.receipt.interrupted) = (Some(id), record.interrupted);
        Ok(diff)
    }

    /// Whether a session that still runs began after that of the last checkpoint.
    pub fn is_newest_running(&self) -> Result<bool> {
        let _store_lock = self.store.lock()?;
        let Some(running) = running::newest_record(&self.store)? else { return Ok(false) };
        let last = record::chosen(&self.store, None, &self.commands).ok();
        Ok(last.is_none_or(|(_, last)| !last.began_beside.contains(&running.token)))
    }

    /// Whether [`Self::diff_so_far`] has a session to show.
    pub fn has_running_record(&self) -> Result<bool> {
        let _store_lock = self.store.lock()?;
        Ok(running::newest_record(&self.store)?.is_some())
    }

    /// Whether the last checkpoint is older than the last session.
    pub fn last_session_left_nothing(&self) -> bool {
        record::last_left_nothing(&self.store)
    }

    /// For a record that nobody can undo, and so needs no copy of ignored data.
    pub fn without_data(mut self) -> Self {
        self.limits.data_entries = 0;
        self
    }

    /// Keeps the data that a tree leaves out, and returns the list of it.
    pub(super) fn keep_data(
        &self,
        record: &mut CheckpointRecord,
        tree: &TreeEntry,
        progress: &dyn Fn(ScanProgress),
    ) -> Result<Option<Id>> {
        let mut hidden = Vec::from_iter(record.hidden.iter().map(StoredPath::to_path));
        hidden.extend(self.hidden.iter().cloned());
        hidden.sort();
        hidden.dedup();
        record.hidden = hidden.iter().map(|path| StoredPath::new(path)).collect();

        let scope = record.scope();
        let was_intact = !self.store.may_have_lost_objects();
        let progress = |files, bytes| progress(ScanProgress { files, bytes });
        let keeper = Keeper::new(&self.store, &scope, &self.limits)?;
        let list = keeper.keep_all(tree, &hidden, &progress)?;
        if was_intact {
            self.store.confirm_cache();
        }
        Ok(list)
    }

    /// Up to a record's end, or up to now if it has none yet.
    pub(super) fn data_changes(&self, record: &CheckpointRecord) -> Result<Vec<DataChange>> {
        match record.data {
            Some(_) => data::changes_since(&self.store, &record.scope().root, record.data),
            None => data::load_changes(&self.store, record.data_changes),
        }
    }

    pub(super) fn rescan(
        &self,
        scope: &CheckpointScope,
        baseline: &TreeEntry,
        baseline_has_stamps: bool,
    ) -> Result<TreeEntry> {
        let scan = Scan {
            store: &self.store,
            scope,
            limits: &self.limits,
            global_ignore: &self.global_ignore,
            baseline: Some(baseline),
            progress: &|_| {},
        };
        let tree = scan.run(baseline_has_stamps).inspect_err(|_| self.store.delete_written())?;
        if self.store.check_all_on_disk().is_err() {
            self.store.move_written_to_memory();
        }
        Ok(tree)
    }
}
