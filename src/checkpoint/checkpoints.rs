//! One workspace's checkpoints: the entry to recording, `diff` and `undo`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::changes::Changes;
use super::commands::Commands;
use super::diff::Diff;
use super::expiry::expire;
use super::host_run::HostRun;
use super::host_run::profile::Fingerprints;
use super::limits::CheckpointLimits;
use super::paths::{ChosenPaths, StoredPath};
use super::receipt::{Extras, Receipt, Uncovered};
use super::record::{self, CheckpointRecord, StoredRecord};
use super::scan::{Progress, Scan};
use super::scope::{CheckpointScope, restore_access};
use super::store::Store;
use super::tree::TreeEntry;
use super::{report, running, undo};
use crate::error::{Error, Result};
use crate::files::Lock;
use crate::text;

/// Clones share one store.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub(super) store: std::sync::Arc<Store>,
    pub(super) scope: CheckpointScope,
    pub(super) limits: CheckpointLimits,
    pub commands: Commands,
    /// The rules of the user's global ignore file.
    pub global_ignore: String,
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
    record: CheckpointRecord,
    before: TreeEntry,
    _lock: Lock,
}

/// One line of `diff --list`. The keys are a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Listed {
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
    pub fn open(store_dir: &Path, mut scope: CheckpointScope) -> Result<Self> {
        let store = Store::open(store_dir)?.into();
        scope.skip.push(fs_err::canonicalize(store_dir)?);
        Ok(Self {
            store,
            scope,
            limits: CheckpointLimits::default(),
            commands: Commands::default(),
            global_ignore: String::new(),
        })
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
        let Self { store, scope, limits, global_ignore, .. } = self;
        // This record must be on disk whole, whatever `recover` had no room for.
        *store.overflow() = Default::default();
        let begin = || -> Result<Recording> {
            let scan = Scan { store, scope, limits, global_ignore, baseline: None, progress };
            let before = scan.run(false)?;
            let mut record = CheckpointRecord::new(label, scope, before.node.id);
            record.note = note;
            record.profile =
                claude_dir.map(|folder| (StoredPath::new(folder), Fingerprints::take(folder)));
            record.unrecorded_inodes = undo::unrecorded_inodes(&before);
            record.began_beside = running::announce_overlap(store)?;
            let lock = running::claim(store, &record.token)?;
            record.save_running(store)?;
            Ok(Recording { checkpoints: self.clone(), record, before, _lock: lock })
        };
        begin().inspect_err(|_| store.delete_written())
    }

    /// For a session that takes no checkpoint.
    pub fn occupy(&self) -> Result<Presence> {
        let _store_lock = self.store.lock()?;
        running::announce_overlap(&self.store)?;
        record::set_last_left_nothing(&self.store, true)?;
        Ok(Presence { _lock: running::claim(&self.store, &running::new_token())? })
    }

    /// Finishes the records of launchers that were killed, and returns the receipts that say
    /// something. Call it before `begin`, `list`, `diff` and `plan_undo`.
    pub fn recover(&self, mut extras: impl FnMut(&Value) -> Extras) -> Result<Vec<Receipt>> {
        let _store_lock = self.store.lock()?;
        let mut receipts = Vec::new();
        for unfinished in running::list(&self.store)?.into_iter().filter(|found| !found.alive) {
            // Failing on a damaged record every time would stop every later launch.
            let give_up = || -> Result<Receipt> {
                running::release(&self.store, &unfinished.token)?;
                record::set_last_left_nothing(&self.store, true)?;
                Ok(Receipt { interrupted: true, ..Receipt::unreadable() })
            };
            let mut record = match unfinished.record {
                StoredRecord::Whole(record) => *record,
                StoredRecord::Damaged => {
                    receipts.push(give_up()?);
                    continue;
                }
                StoredRecord::Missing => {
                    running::release(&self.store, &unfinished.token)?;
                    continue;
                }
            };
            let extras = record.undoes.is_none().then(|| extras(&record.note));
            record.interrupted = true;
            let mut receipt = match self.store.load_tree(record.before) {
                Ok(before) => self.conclude(record, &before, false),
                Err(_) => give_up()?,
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
        let describe = |id| {
            Ok(match record::finished(&self.store, id)?.whole() {
                Some(CheckpointRecord {
                    label,
                    started,
                    files_changed,
                    interrupted,
                    undoes,
                    ..
                }) => {
                    let label = text::printable(&label);
                    Listed {
                        id,
                        label,
                        started,
                        files_changed,
                        interrupted,
                        undoes,
                        damaged: false,
                    }
                }
                None => {
                    let file = fs_err::metadata(record::finished_path(&self.store, id))?;
                    let started = file.modified()?.try_into().unwrap_or_default();
                    Listed { id, started, damaged: true, ..Listed::default() }
                }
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
        (diff.receipt.checkpoint, diff.receipt.interrupted) = (Some(id), record.interrupted);
        Ok(diff)
    }

    /// What has changed since the newest running session began. It leaves no checkpoint.
    pub fn diff_so_far(&self, paths: &[PathBuf]) -> Result<Diff> {
        let _store_lock = self.store.lock()?;
        let record = running::newest_record(&self.store)?.ok_or_else(|| {
            Error::new("no session with a checkpoint is running in this folder").hint(format!(
                "{} shows what the last one changed",
                self.commands.on_workspace("diff")
            ))
        })?;
        let (scope, before) = (record.scope(), self.store.load_tree(record.before)?);
        let now = self.rescan(&scope, &before, false)?;
        let diff = Changes::between(&self.store, &scope, &before, &now)
            .and_then(|changes| Diff::new(&changes, &ChosenPaths::new(&scope.root, paths)));
        // Else every look at a busy session would add to the store.
        self.store.delete_written();
        Ok(Diff { running: true, ..diff? })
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

    /// Takes the second record, and keeps the pair if it differs. The caller holds the store's lock.
    ///
    /// It cannot fail, since a session could arrange that. What goes wrong is in the receipt.
    pub(super) fn conclude(
        &self,
        mut record: CheckpointRecord,
        before: &TreeEntry,
        has_stamps: bool,
    ) -> Receipt {
        let scope = record.scope();
        let was_closed =
            before.node_at(&scope.root).is_some_and(|root| restore_access(&scope.root, root.mode));
        let mut receipt = match self.rescan(&scope, before, has_stamps) {
            Ok(after) => {
                // Only a damaged store fails here, and trying again would not mend it.
                let (mut receipt, is_worth_keeping) =
                    Changes::between(&self.store, &scope, before, &after)
                        .and_then(|changes| {
                            Ok((Receipt::new(&changes)?, changes.is_worth_keeping()))
                        })
                        .unwrap_or_else(|_| (Receipt::unreadable(), true));
                (record.after, record.files_changed) = (after.node.id, receipt.files.len());
                receipt.overlapped = is_worth_keeping
                    && (!record.began_beside.is_empty()
                        || running::was_overlapped(&self.store, &record.token));
                let filed = self.file_away(&record, is_worth_keeping, &mut receipt);
                receipt.error = filed.err().map(|error| error.message);
                receipt
            }
            // The record stays unfinished, for the next command to try again.
            Err(error) => Receipt { error: Some(error.message), ..Receipt::unreadable() },
        };
        receipt.interrupted = record.interrupted;
        receipt.commands = self.commands.clone();
        if was_closed {
            receipt.host_run.push(HostRun::unreadable(".", &["your access to it is restored"]));
        }
        if let Some((folder, earlier)) = &record.profile {
            let folder = folder.to_path();
            receipt.host_run.extend(Fingerprints::take(&folder).added_since(earlier, &folder));
        }
        receipt
    }

    /// Makes a record a checkpoint, whose number goes into the receipt, or drops it.
    fn file_away(
        &self,
        record: &CheckpointRecord,
        is_worth_keeping: bool,
        receipt: &mut Receipt,
    ) -> Result<()> {
        let store = &self.store;
        if is_worth_keeping {
            let id = record.next_id(store)?;
            record::set_last_left_nothing(store, false)?;
            receipt.checkpoint = Some(id);
            if let Err(error) = record.save_finished(store, id) {
                return record.finish_in_memory(store, id).and(Err(error));
            }
        }
        running::release(store, &record.token)?;
        if !is_worth_keeping && record.undoes.is_none() {
            record::set_last_left_nothing(store, true)?;
        }
        // The next session's end tries again.
        drop(store.check_all_on_disk().and_then(|()| expire(store, &self.limits)));
        Ok(())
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
        report::describe_uncovered("Not covered by the checkpoint", &uncovered, report::NAMED)
    }

    /// Call it once the container can no longer write.
    pub fn finish(self, extras: &Extras) -> Receipt {
        let mut receipt = match self.checkpoints.store.lock() {
            Ok(_store_lock) => self.checkpoints.conclude(self.record, &self.before, true),
            Err(error) => Receipt { error: Some(error.message), ..Receipt::unreadable() },
        };
        receipt.add_extras(extras);
        receipt
    }
}
