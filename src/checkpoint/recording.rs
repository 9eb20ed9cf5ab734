//! A session's two records, from its start to its receipt.
//!
//! Each receipt goes to the caller's `keep` before its record counts as finished. A process that is
//! killed at any moment so leaves either a record to finish or a receipt to show.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::changes::Changes;
use super::checkpoints::Checkpoints;
use super::data::{self, DataChange, Kept, Links};
use super::expiry::{expire, release_links};
use super::host_run::HostRun;
use super::host_run::profile::Fingerprints;
use super::moved::{Moves, OpenFolders};
use super::paths::StoredPath;
use super::receipt::{Receipt, ReceiptExtras, Uncovered};
use super::record::{self, CheckpointRecord, StoredRecord};
use super::scan::{Scan, ScanProgress};
use super::scope::{CheckpointScope, restore_access};
use super::tree::{Gap, TreeEntry};
use super::turns::{TurnWriter, log};
use super::{report, running, undo};
use crate::error::{OrLog, Result};
use crate::files::{self, Lock};
use crate::text;

/// Says that a session runs in the workspace, which keeps `undo` out, until it is dropped.
#[derive(Debug)]
pub struct Presence {
    _lock: Lock,
}

/// A session whose first record is complete. If dropped, it is left to [`Checkpoints::recover`].
#[derive(Debug)]
pub struct Recording {
    pub(super) checkpoints: Checkpoints,
    pub(super) record: CheckpointRecord,
    pub(super) before: TreeEntry,
    /// False if `before` was read back from the store.
    pub(super) has_stamps: bool,
    pub(super) log: TurnWriter,
    pub(super) folders: OpenFolders,
    pub(super) _lock: Lock,
}

/// A record with both of its trees, which is not on the disk yet.
pub(super) struct Conclusion {
    pub receipt: Receipt,
    /// `None` if the second tree could not be taken. The next command then tries again.
    record: Option<CheckpointRecord>,
}

impl Checkpoints {
    /// Records the workspace before a session. `note` comes back from [`Self::recover`].
    ///
    /// `progress` is called from several threads, once for each file that has to be read.
    pub fn begin(
        &self,
        label: &str,
        claude_dir: Option<&Path>,
        note: Value,
        progress: &(dyn Fn(ScanProgress) + Sync),
    ) -> Result<Recording> {
        let _store_lock = self.store.lock()?;
        let Self { store, scope, limits, global_ignore, .. } = self;
        // This record must be on disk whole, whatever `recover` had no room for.
        *store.overflow() = Default::default();
        let begin = || -> Result<Recording> {
            let (folders, root_inode) = (OpenFolders::open(scope), files::inode(&scope.root));
            let root_created = files::created(&scope.root);
            let scan = Scan { store, scope, limits, global_ignore, baseline: None, progress };
            let before = scan.run(false)?;
            let mut record = CheckpointRecord::new(label, scope, before.node.id);
            record.began_beside = running::announce_overlap(store)?;
            // With the claim made first, `recover` clears away the links of a launch that is killed.
            let lock = running::claim(store, &record.token)?;
            record.data = self.keep_data(&mut record, &before, progress)?;
            record.note = note;
            (record.root_inode, record.root_created) = (root_inode, root_created);
            record.profile =
                claude_dir.map(|folder| (StoredPath::new(folder), Fingerprints::take(folder)));
            record.unrecorded_inodes = undo::unrecorded_inodes(&before);
            record.save_running(store)?;
            let (checkpoints, log) = (self.clone(), TurnWriter::open(store, &record.token, &[])?);
            Ok(Recording {
                checkpoints,
                record,
                before,
                has_stamps: true,
                log,
                folders,
                _lock: lock,
            })
        };
        begin().inspect_err(|_| {
            store.delete_written();
            release_links(store, &self.limits);
        })
    }

    /// For a session that takes no checkpoint.
    pub fn occupy(&self) -> Result<Presence> {
        let _store_lock = self.store.lock()?;
        running::announce_overlap(&self.store)?;
        record::set_last_left_nothing(&self.store, true)?;
        Ok(Presence { _lock: running::claim(&self.store, &record::new_token())? })
    }

    /// Finishes the records of launchers that were killed, and returns the receipts that say
    /// something. Call it before `begin`, `list`, `diff` and `plan_undo`.
    ///
    /// `wait_for_end` gets a session's note, if that can be read, and must return only once
    /// nothing of that session can write.
    pub fn recover(
        &self,
        mut wait_for_end: impl FnMut(&Value) -> Result<ReceiptExtras>,
        mut keep: impl FnMut(&Receipt),
    ) -> Result<Vec<Receipt>> {
        let _store_lock = self.store.lock()?;
        let mut receipts = Vec::new();
        for unfinished in running::list(&self.store)?.into_iter().filter(|found| !found.alive) {
            let is_missing = matches!(unfinished.record, StoredRecord::Missing);
            let record = unfinished.record.whole();
            if record.as_ref().is_some_and(|it| it.was_reported_lost && !it.has_its_folder()) {
                continue;
            }
            let extras = wait_for_end(record.as_ref().map_or(&Value::Null, |it| &it.note))?;
            if is_missing {
                running::release(&self.store, &unfinished.token)?;
                release_links(&self.store, &self.limits);
                continue;
            }
            let is_undo = record.as_ref().is_some_and(|record| record.undoes.is_some());
            let Some(mut conclusion) = record.and_then(|record| self.conclude_late(record)) else {
                // Failing on a damaged record every time would stop every later launch.
                let mut receipt = Receipt { interrupted: true, ..Receipt::unreadable() };
                receipt.add_extras(&extras);
                keep(&receipt);
                receipts.push(receipt);
                running::release(&self.store, &unfinished.token)?;
                release_links(&self.store, &self.limits);
                record::set_last_left_nothing(&self.store, true)?;
                continue;
            };
            conclusion.receipt.add_extras(&extras);
            if is_undo || conclusion.receipt.is_empty() {
                self.file_away(conclusion);
            } else {
                keep(&conclusion.receipt);
                receipts.push(self.file_away(conclusion));
            }
        }
        Ok(receipts)
    }

    /// `None` if the first tree is damaged.
    fn conclude_late(&self, mut record: CheckpointRecord) -> Option<Conclusion> {
        if !record.has_its_folder() {
            // The record waits for it: it may be moved back, or lie on a drive that comes back.
            record.was_reported_lost = true;
            if let Err(error) = record.save_running(&self.store) {
                tracing::debug!("the lost folder will be reported again: {error}");
            }
            let receipt = Receipt { interrupted: true, folder_lost: true, ..Receipt::default() };
            return Some(Conclusion { receipt, record: None });
        }
        record.interrupted = true;
        let before = self.store.load_tree(record.before).ok()?;
        Some(self.conclude(record, &before, false, &Moves::default()))
    }

    /// Takes the second record. The caller holds the store's lock until [`Self::file_away`].
    ///
    /// It cannot fail, since a session could arrange that. What goes wrong is in the receipt.
    pub(super) fn conclude(
        &self,
        mut record: CheckpointRecord,
        before: &TreeEntry,
        has_stamps: bool,
        moves: &Moves,
    ) -> Conclusion {
        let (scope, renamed) = (moves.new_scope(&record.scope()), moves.at_new_paths(before));
        let before = renamed.as_ref().unwrap_or(before);
        let was_closed =
            before.node_at(&scope.root).is_some_and(|root| restore_access(&scope.root, root.mode));
        let compared = self.rescan(&scope, before, has_stamps).and_then(|after| {
            record.after = moves.store_at_old_paths(&self.store, &after)?;
            record.turns = log::store(&self.store, &record.token)?;
            // A damaged list must not cost the rest. The trees still name the folders that are gone.
            let data = data::changes_since(&self.store, &scope.root, record.data.take());
            let data = data.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
            record.data_changes = data::store_changes(&self.store, &data)?;
            self.compare(&record, &scope, (before, &after), &data)
        });
        let is_complete = compared.is_ok();
        let mut receipt = compared.unwrap_or_else(|error| Receipt {
            error: Some(error.message),
            ..Receipt::unreadable()
        });
        record.files_changed = receipt.files.len();
        receipt.interrupted = record.interrupted;
        receipt.commands = self.commands.clone();
        receipt.folder_lost = !record.began_in(&scope.root);
        if scope.root != record.scope().root {
            receipt.moved_to = Some(text::printable(&scope.root.to_string_lossy()));
        }
        if was_closed {
            receipt.host_run.push(HostRun::unreadable(".", &["your access to it is restored"]));
        }
        if let Some((folder, earlier)) = &record.profile {
            let folder = folder.to_path();
            receipt.host_run.extend(Fingerprints::take(&folder).added_since(earlier, &folder));
        }
        Conclusion { receipt, record: is_complete.then_some(record) }
    }

    /// The receipt has a checkpoint's number if the two trees are worth keeping.
    fn compare(
        &self,
        record: &CheckpointRecord,
        scope: &CheckpointScope,
        (before, after): (&TreeEntry, &TreeEntry),
        data: &[DataChange],
    ) -> Result<Receipt> {
        // Only a damaged store fails here, and trying again would not mend it.
        let (mut receipt, is_worth_keeping) = Changes::between(&self.store, scope, before, after)
            .and_then(|changes| Ok((Receipt::new(&changes)?, changes.is_worth_keeping())))
            .unwrap_or_else(|_| (Receipt::unreadable(), true));
        receipt.add_data(data);
        let is_worth_undoing = |change: &DataChange| {
            change.kept != Kept::Nothing && !(record.is_session() && change.is_routine())
        };
        if is_worth_keeping
            || data.iter().any(is_worth_undoing)
            || log::has_changes(&log::of_running(&self.store, &record.token)?)
        {
            receipt.checkpoint = Some(record.next_id(&self.store)?);
            receipt.overlapped = !record.began_beside.is_empty()
                || running::was_overlapped(&self.store, &record.token);
        }
        Ok(receipt)
    }

    /// Makes the record the checkpoint that its receipt names, or drops it if that names none.
    pub(super) fn file_away(&self, Conclusion { mut receipt, record }: Conclusion) -> Receipt {
        if let Some(record) = record
            && let Err(error) = self.save_or_drop(&record, receipt.checkpoint)
        {
            receipt.error = Some(error.message);
        }
        receipt
    }

    pub(super) fn save_or_drop(&self, record: &CheckpointRecord, id: Option<u64>) -> Result<()> {
        let store = &self.store;
        if let Some(id) = id {
            record::set_last_left_nothing(store, false)?;
            if let Err(error) = record.save_finished(store, id) {
                return record.finish_in_memory(store, id).and(Err(error));
            }
        }
        running::release(store, &record.token)?;
        if id.is_none() && record.undoes.is_none() {
            record::set_last_left_nothing(store, true)?;
        }
        // The next session's end tries again.
        drop(store.check_all_on_disk().and_then(|()| expire(store, &self.limits)));
        release_links(store, &self.limits);
        Ok(())
    }
}

impl Recording {
    /// The lines that name what the limits left out of the first record.
    pub fn not_covered(&self) -> Vec<String> {
        let Checkpoints { store, scope, .. } = &self.checkpoints;
        let (mut uncovered, mut linked) = (Vec::new(), Vec::new());
        self.before.walk(Path::new(""), &mut |path, entry| {
            let Some(gap) = entry.node.gap.filter(|gap| !gap.is_by_choice()) else { return };
            let has_link = gap == Gap::TooLarge && Links::has(store, entry.node);
            let list = if has_link { &mut linked } else { &mut uncovered };
            list.push(Uncovered::new(&scope.root, path, gap));
        });
        let lines = [
            report::describe_uncovered("Not covered by the checkpoint", &uncovered, report::NAMED),
            report::describe_uncovered("Covered only against deletion", &linked, report::NAMED),
        ];
        lines.into_iter().flatten().collect()
    }

    /// Where the workspace is now.
    pub fn root(&self) -> PathBuf {
        self.folders.moves().new_path(&self.checkpoints.scope.root)
    }

    /// Call it once the container can no longer write.
    pub fn finish(self, extras: &ReceiptExtras, keep: impl FnOnce(&Receipt)) -> Receipt {
        let Self { checkpoints, record, before, has_stamps, mut log, folders, _lock } = self;
        let store_lock = checkpoints.store.lock();
        // A disk that had no room for this may have some now.
        log.note_author(&checkpoints.store).or_log("end the turns");
        let mut conclusion = match &store_lock {
            Ok(_) => checkpoints.conclude(record, &before, has_stamps, &folders.moves()),
            Err(error) => Conclusion {
                receipt: Receipt { error: Some(error.message.clone()), ..Receipt::unreadable() },
                record: None,
            },
        };
        conclusion.receipt.add_extras(extras);
        keep(&conclusion.receipt);
        checkpoints.file_away(conclusion)
    }
}
