//! What is known of one session or undo, as JSON.
//!
//! ```text
//! running/TOKEN.json   a record without its second tree
//! running/TOKEN.lock   held by its launcher; free if that was killed
//! finished/N.json      checkpoint N
//! ```
//!
//! The caller holds the store's lock throughout.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::host_run::profile::Fingerprints;
use super::paths::StoredPath;
use super::scope::CheckpointScope;
use super::store::Store;
use super::tree::Id;
use crate::error::{Error, Result};
use crate::files::{self, Lock, if_found};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Random, so that no container can know it.
    pub token: String,
    pub label: String,
    pub started: Timestamp,
    /// The scope is kept because a session can delete the `.git` file that it was derived from.
    root: StoredPath,
    git_dir: Option<StoredPath>,
    skip: Vec<StoredPath>,
    pub before: Id,
    /// The same as `before` until the record is finished.
    pub after: Id,
    pub files_changed: usize,
    pub interrupted: bool,
    /// The checkpoint that this one undid.
    pub undoes: Option<u64>,
    pub profile: Option<(StoredPath, Fingerprints)>,
    pub note: serde_json::Value,
}

impl Record {
    pub fn new(label: &str, scope: &CheckpointScope, before: Id) -> Self {
        Self {
            token: new_token(),
            label: label.to_owned(),
            started: Timestamp::now(),
            root: StoredPath::new(&scope.root),
            git_dir: scope.git_dir.as_deref().map(StoredPath::new),
            skip: scope.skip.iter().map(|path| StoredPath::new(path)).collect(),
            before,
            after: before,
            files_changed: 0,
            interrupted: false,
            undoes: None,
            profile: None,
            note: serde_json::Value::Null,
        }
    }

    pub fn scope(&self) -> CheckpointScope {
        CheckpointScope {
            root: self.root.to_path(),
            git_dir: self.git_dir.as_ref().map(StoredPath::to_path),
            skip: self.skip.iter().map(StoredPath::to_path).collect(),
        }
    }

    pub fn save_running(&self, store: &Store) -> Result<()> {
        store.replace(&running_path(store, &self.token, "json"), &serde_json::to_vec(self)?)
    }

    /// Turns a running record into the next checkpoint, in one rename.
    pub fn save_finished(&self, store: &Store) -> Result<u64> {
        let id = finished_ids(store)?.last().map_or(1, |last| last + 1);
        let running = running_path(store, &self.token, "json");
        files::write(&running, serde_json::to_vec(self)?)?;
        fs_err::rename(running, finished_path(store, id))?;
        Ok(id)
    }
}

pub fn new_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Says that a session runs here, for as long as the lock is held.
pub fn claim(store: &Store, token: &str) -> Result<Lock> {
    Lock::acquire(&running_path(store, token, "lock"))
}

pub fn release(store: &Store, token: &str) -> Result<()> {
    for extension in ["json", "lock"] {
        if_found(fs_err::remove_file(running_path(store, token, extension)))?;
    }
    Ok(())
}

pub struct Running {
    pub token: String,
    pub alive: bool,
    /// `None` for a session without checkpoints.
    pub record: Option<Record>,
}

/// Oldest first.
pub fn running(store: &Store) -> Result<Vec<Running>> {
    let mut found = Vec::new();
    for path in store.list("running")? {
        if let Some(token) = stem(&path, "lock") {
            let alive = Lock::try_acquire(&path)?.is_none();
            found.push(Running {
                token: token.into(),
                alive,
                record: load(&path.with_extension("json"))?,
            });
        }
    }
    found.sort_by_key(|running| running.record.as_ref().map(|record| record.started));
    Ok(found)
}

/// Oldest first.
pub fn finished_ids(store: &Store) -> Result<Vec<u64>> {
    let paths = store.list("finished")?;
    let mut ids: Vec<u64> =
        paths.iter().filter_map(|path| stem(path, "json")?.parse().ok()).collect();
    ids.sort_unstable();
    Ok(ids)
}

pub fn finished(store: &Store, id: u64) -> Result<Option<Record>> {
    load(&finished_path(store, id))
}

/// The checkpoint that the user named, or the last one.
pub fn chosen(store: &Store, id: Option<u64>) -> Result<(u64, Record)> {
    let id = id.or(finished_ids(store)?.pop()).ok_or_else(|| {
        Error::new("this folder has no checkpoints")
            .hint("a session leaves one when it changes something")
    })?;
    let record = finished(store, id)?.ok_or_else(|| {
        Error::new(format!("this folder has no checkpoint {id}"))
            .hint("`clause diff --list` shows them")
    })?;
    Ok((id, record))
}

pub fn remove_finished(store: &Store, id: u64) -> Result<()> {
    Ok(fs_err::remove_file(finished_path(store, id))?)
}

/// A record cut short by a power failure counts as absent, so that it cannot stop later launches.
fn load(path: &Path) -> Result<Option<Record>> {
    Ok(files::read(path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

fn stem<'a>(path: &'a Path, extension: &str) -> Option<&'a str> {
    path.file_stem().filter(|_| path.extension() == Some(extension.as_ref()))?.to_str()
}

fn running_path(store: &Store, token: &str, extension: &str) -> PathBuf {
    store.join(format!("running/{token}.{extension}"))
}

fn finished_path(store: &Store, id: u64) -> PathBuf {
    store.join(format!("finished/{id}.json"))
}
