//! The sessions and undos whose records are not finished.
//!
//! ```text
//! running/TOKEN.lock      held by its launcher; free if that has gone
//! running/TOKEN.json      its record, without the second tree
//! running/TOKEN.turns     its turns so far
//! running/TOKEN.overlap   present if another session began beside it
//! running/TOKEN.id        a link that holds the number which its receipt gave
//! ```
//!
//! Only the record and the turns take space on the disk. The caller holds the store's lock throughout.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::record::{CheckpointRecord, StoredRecord, finished_ids, finished_path, stem};
use super::store::CheckpointStore;
use crate::error::Result;
use crate::files::{Lock, if_found};

pub struct Unfinished {
    pub token: String,
    pub alive: bool,
    /// Missing for a session without checkpoints.
    pub record: StoredRecord,
}

/// Says that a session runs here, for as long as the lock is held.
pub fn claim(store: &CheckpointStore, token: &str) -> Result<Lock> {
    Lock::acquire(&path(store, token, "lock"))
}

pub fn release(store: &CheckpointStore, token: &str) -> Result<()> {
    for extension in ["json", "turns", "overlap", "id", "lock"] {
        if_found(fs_err::remove_file(path(store, token, extension)))?;
    }
    Ok(())
}

/// Oldest first.
pub fn list(store: &CheckpointStore) -> Result<Vec<Unfinished>> {
    let mut found = Vec::new();
    for path in store.list("running")? {
        if let Some(token) = stem(&path, "lock") {
            let alive = Lock::try_acquire(&path)?.is_none();
            let record = StoredRecord::load(&path.with_extension("json"))?;
            found.push(Unfinished { token: token.into(), alive, record });
        }
    }
    found.sort_by_key(|unfinished| match &unfinished.record {
        StoredRecord::Whole(record) => Some(record.started),
        StoredRecord::Damaged | StoredRecord::Missing => None,
    });
    Ok(found)
}

/// Those of the sessions that still run, oldest first.
pub fn live_records(store: &CheckpointStore) -> Result<Vec<CheckpointRecord>> {
    let alive = list(store)?.into_iter().filter(|unfinished| unfinished.alive);
    Ok(alive.filter_map(|unfinished| unfinished.record.whole()).collect())
}

pub fn newest_record(store: &CheckpointStore) -> Result<Option<CheckpointRecord>> {
    Ok(live_records(store)?.pop())
}

/// Tells the unfinished records that another session begins, and returns their tokens.
pub fn announce_overlap(store: &CheckpointStore) -> Result<Vec<String>> {
    let mut tokens = Vec::new();
    for Unfinished { token, alive, record } in list(store)? {
        if alive || matches!(record, StoredRecord::Whole(_)) {
            fs_err::write(path(store, &token, "overlap"), "")?;
            tokens.push(token);
        }
    }
    Ok(tokens)
}

pub fn was_overlapped(store: &CheckpointStore, token: &str) -> bool {
    path(store, token, "overlap").exists()
}

/// Keeps a checkpoint's number for a record that cannot be saved yet, if the disk allows even that.
pub fn promise_id(store: &CheckpointStore, token: &str, id: u64) {
    drop(std::os::unix::fs::symlink(id.to_string(), path(store, token, "id")));
}

/// By token.
pub fn promised_ids(store: &CheckpointStore) -> Result<BTreeMap<String, u64>> {
    let read = |path: &PathBuf| {
        Some((stem(path, "id")?.to_owned(), path.read_link().ok()?.to_str()?.parse().ok()?))
    };
    Ok(store.list("running")?.iter().filter_map(read).collect())
}

pub fn turn_log(store: &CheckpointStore, token: &str) -> PathBuf {
    path(store, token, "turns")
}

fn path(store: &CheckpointStore, token: &str, extension: &str) -> PathBuf {
    store.join(format!("running/{token}.{extension}"))
}

impl CheckpointRecord {
    pub fn save_running(&self, store: &CheckpointStore) -> Result<()> {
        store.check_all_on_disk()?;
        store.replace(&path(store, &self.token, "json"), &serde_json::to_vec(self)?)?;
        store.claim_written();
        Ok(())
    }

    /// The number that it has as a checkpoint.
    pub fn next_id(&self, store: &CheckpointStore) -> Result<u64> {
        let promised = promised_ids(store)?;
        let last = finished_ids(store)?.into_iter().chain(promised.values().copied()).max();
        Ok(promised.get(&self.token).copied().unwrap_or(last.map_or(1, |last| last + 1)))
    }

    /// Turns a running record into a checkpoint, in one rename.
    pub fn save_finished(&self, store: &CheckpointStore, id: u64) -> Result<()> {
        store.check_all_on_disk()?;
        let running = path(store, &self.token, "json");
        store.replace_durably(&running, &serde_json::to_vec(self)?)?;
        store.claim_written();
        Ok(fs_err::rename(running, finished_path(store, id))?)
    }

    /// Makes it a checkpoint for this process alone. On disk it stays a running record, which each
    /// later command finishes anew until there is room.
    pub fn finish_in_memory(&self, store: &CheckpointStore, id: u64) -> Result<()> {
        store.move_written_to_memory();
        promise_id(store, &self.token, id);
        store.overflow().records.insert(id, serde_json::to_vec(self)?);
        Ok(())
    }
}
