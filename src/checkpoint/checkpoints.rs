//! One workspace's checkpoints: the entry to recording, `diff` and `undo`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::changes::Changes;
use super::diff::Diff;
use super::expiry::expire;
use super::host_run::profile::Fingerprints;
use super::limits::Limits;
use super::paths::{Selection, StoredPath};
use super::receipt::{self, Extras, Receipt, Uncovered};
use super::record::{self, Record};
use super::scan::{Progress, Scan};
use super::scope::CheckpointScope;
use super::store::Store;
use super::tree::Entry;
use crate::error::Result;
use crate::files::Lock;
use crate::text;

/// Clones share one store.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub(super) store: std::sync::Arc<Store>,
    pub(super) scope: CheckpointScope,
    pub(super) limits: Limits,
}

/// Says that a session runs in the workspace, which keeps `undo` out, until it is dropped.
#[derive(Debug)]
pub struct Presence {
    _lock: Lock,
}

/// A session whose first record is complete. If dropped, it is left to [`Checkpoints::recover`].
#[derive(Debug)]
pub struct Recording {
    checkpoints: Checkpoints,
    record: Record,
    before: Entry,
    _lock: Lock,
}

/// One line of `diff --list`. The keys are a contract.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    pub id: u64,
    pub label: String,
    pub started: Timestamp,
    pub files_changed: usize,
    pub interrupted: bool,
    /// The checkpoint that this one undid, if it is an undo.
    pub undoes: Option<u64>,
}

impl Checkpoints {
    /// `store_dir` belongs to this workspace alone, and is created if it is missing.
    pub fn open(store_dir: &Path, mut scope: CheckpointScope) -> Result<Self> {
        let store = Store::open(store_dir)?.into();
        scope.skip.push(fs_err::canonicalize(store_dir)?);
        Ok(Self { store, scope, limits: Limits::default() })
    }

    /// Records the workspace before a session. `note` comes back from [`Self::recover`].
    ///
    /// `progress` is called from several threads, once for each file that has to be read.
    pub fn begin(
        &self,
        label: &str,
        claude_dir: Option<&Path>,
        note: Value,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Recording> {
        let _store_lock = self.store.lock()?;
        let Self { store, scope, limits } = self;
        let before = Scan { store, scope, limits, baseline: None, progress }.run(false)?;
        let mut record = Record::new(label, scope, before.node.id);
        record.note = note;
        record.profile =
            claude_dir.map(|folder| (StoredPath::new(folder), Fingerprints::take(folder)));
        let lock = record::claim(store, &record.token)?;
        record.save_running(store)?;
        Ok(Recording { checkpoints: self.clone(), record, before, _lock: lock })
    }

    /// For a session that takes no checkpoint.
    pub fn occupy(&self) -> Result<Presence> {
        let _store_lock = self.store.lock()?;
        Ok(Presence { _lock: record::claim(&self.store, &record::new_token())? })
    }

    /// Finishes the records of launchers that were killed, and returns the receipts that say
    /// something. Call it before `begin`, `list`, `diff` and `plan_undo`.
    pub fn recover(&self, mut extras: impl FnMut(&Value) -> Extras) -> Result<Vec<Receipt>> {
        let _store_lock = self.store.lock()?;
        let mut receipts = Vec::new();
        for running in record::running(&self.store)?.into_iter().filter(|running| !running.alive) {
            let Some(mut record) = running.record else {
                record::release(&self.store, &running.token)?;
                continue;
            };
            let extras = record.undoes.is_none().then(|| extras(&record.note));
            record.interrupted = true;
            let mut receipt = match self.store.load_tree(record.before) {
                Ok(before) => self.conclude(record, &before, false)?,
                // Failing on a damaged record every time would stop every later launch.
                Err(_) => {
                    record::release(&self.store, &running.token)?;
                    Receipt { interrupted: true, ..Receipt::unreadable() }
                }
            };
            if let Some(extras) = extras {
                receipt.add_extras(&extras);
                receipts.extend(Some(receipt).filter(|receipt| !receipt.is_empty()));
            }
        }
        Ok(receipts)
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let _store_lock = self.store.lock()?;
        let mut listed = Vec::new();
        for id in record::finished_ids(&self.store)?.into_iter().rev() {
            if let Some(Record { label, started, files_changed, interrupted, undoes, .. }) =
                record::finished(&self.store, id)?
            {
                listed.push(Listed {
                    id,
                    label: text::printable(&label),
                    started,
                    files_changed,
                    interrupted,
                    undoes,
                });
            }
        }
        Ok(listed)
    }

    /// Without an id, the last checkpoint. Relative paths start at the workspace's root.
    pub fn diff(&self, id: Option<u64>, paths: &[PathBuf]) -> Result<Diff> {
        let _store_lock = self.store.lock()?;
        let (id, record) = record::chosen(&self.store, id)?;
        let scope = record.scope();
        let (before, after) =
            (self.store.load_tree(record.before)?, self.store.load_tree(record.after)?);
        let changes = Changes::between(&self.store, &scope, &before, &after)?;
        let mut diff = Diff::new(id, &changes, &Selection::new(&scope.root, paths))?;
        diff.receipt.interrupted = record.interrupted;
        Ok(diff)
    }

    pub(super) fn rescan(
        &self,
        scope: &CheckpointScope,
        baseline: &Entry,
        baseline_has_stamps: bool,
    ) -> Result<Entry> {
        let scan = Scan {
            store: &self.store,
            scope,
            limits: &self.limits,
            baseline: Some(baseline),
            progress: &|_| {},
        };
        scan.run(baseline_has_stamps)
    }

    /// Takes the second record, and keeps the pair if it differs. The caller holds the store's lock.
    pub(super) fn conclude(
        &self,
        mut record: Record,
        before: &Entry,
        has_stamps: bool,
    ) -> Result<Receipt> {
        let scope = record.scope();
        let after = self.rescan(&scope, before, has_stamps)?;
        // Only a damaged store fails here, and trying again would not mend it.
        let (mut receipt, is_worth_keeping) = Changes::between(&self.store, &scope, before, &after)
            .and_then(|changes| Ok((Receipt::new(&changes)?, changes.is_worth_keeping())))
            .unwrap_or_else(|_| (Receipt::unreadable(), true));
        receipt.interrupted = record.interrupted;
        if let Some((folder, earlier)) = &record.profile {
            let folder = folder.to_path();
            receipt.host_run.extend(Fingerprints::take(&folder).added_since(earlier, &folder));
        }
        if is_worth_keeping {
            (record.after, record.files_changed) = (after.node.id, receipt.files.len());
            receipt.checkpoint = Some(record.save_finished(&self.store)?);
        }
        record::release(&self.store, &record.token)?;
        expire(&self.store, &self.limits)?;
        Ok(receipt)
    }
}

impl Recording {
    /// One line that names what the limits left out of the first record, if anything.
    pub fn not_covered(&self) -> Option<String> {
        let mut uncovered = Vec::new();
        self.before.walk(Path::new(""), &mut |path, entry| {
            let gap = entry.node.gap.filter(|gap| !gap.is_by_choice());
            uncovered
                .extend(gap.map(|gap| Uncovered::new(&self.checkpoints.scope.root, path, gap)));
        });
        receipt::describe_uncovered("Not covered by the checkpoint", &uncovered, receipt::NAMED)
    }

    /// Call it once the container can no longer write.
    pub fn finish(self, extras: &Extras) -> Result<Receipt> {
        let _store_lock = self.checkpoints.store.lock()?;
        let mut receipt = self.checkpoints.conclude(self.record, &self.before, true)?;
        receipt.add_extras(extras);
        Ok(receipt)
    }
}
