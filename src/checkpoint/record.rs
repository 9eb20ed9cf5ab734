//! What is known of one session or undo, as JSON. Checkpoint N is `finished/N.json`.
//!
//! The caller holds the store's lock throughout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::host_run::profile::Fingerprints;
use super::paths::StoredPath;
use super::scope::CheckpointScope;
use super::store::CheckpointStore;
use super::task_records::LedgerEntry;
use super::tree::Id;
use crate::error::{Error, Result};
use crate::files::{self, if_found};
use crate::suggestion::CommandScope;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckpointRecord {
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
    /// That undo named no paths.
    #[serde(default)]
    pub undoes_all: bool,
    pub profile: Option<(StoredPath, Fingerprints)>,
    pub note: serde_json::Value,
    /// The tokens of the sessions that were running here when this one began.
    #[serde(default)]
    pub began_beside: Vec<String>,
    /// The inode of each thing that `before` leaves out, to know it by after a rename.
    #[serde(default)]
    pub unrecorded_inodes: Vec<(StoredPath, u64)>,
    /// To tell the workspace from another folder at its path. Only a session's record has it.
    pub root_inode: Option<u64>,
    /// It serves where a disk gives new inode numbers each time that it is mounted, as exFAT does.
    pub root_created: Option<SystemTime>,
    /// A receipt has said that its folder is gone.
    #[serde(default)]
    pub was_reported_lost: bool,
    /// The object with the log of its turns, once it is finished.
    pub turns: Option<Id>,
    /// The conversation that a rewind made for it.
    pub continues_in: Option<uuid::Uuid>,
    /// It is there if this brought in a task's work, or undid that.
    pub applied: Option<LedgerEntry>,
    /// The object that lists the data which `before` leaves out, until the record is finished.
    pub data: Option<Id>,
    /// What was hidden from the session, and so is left out of its data whenever that is listed.
    #[serde(default)]
    pub hidden: Vec<StoredPath>,
    /// The object with the changes to that data, once it is finished.
    pub data_changes: Option<Id>,
    /// It had such changes, and newer checkpoints have needed their room.
    #[serde(default)]
    pub has_lost_data: bool,
}

impl CheckpointRecord {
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
            undoes_all: false,
            profile: None,
            note: serde_json::Value::Null,
            began_beside: Vec::new(),
            unrecorded_inodes: Vec::new(),
            root_inode: None,
            root_created: None,
            was_reported_lost: false,
            turns: None,
            continues_in: None,
            applied: None,
            data: None,
            hidden: Vec::new(),
            data_changes: None,
            has_lost_data: false,
        }
    }

    pub fn scope(&self) -> CheckpointScope {
        CheckpointScope {
            root: self.root.to_path(),
            git_dir: self.git_dir.as_ref().map(StoredPath::to_path),
            skip: self.skip.iter().map(StoredPath::to_path).collect(),
        }
    }

    /// Leaves more folders out of its scope.
    pub fn skip_too(&mut self, folders: &[PathBuf]) {
        let known = HashSet::<PathBuf>::from_iter(self.skip.iter().map(StoredPath::to_path));
        let new = folders.iter().filter(|folder| !known.contains(*folder));
        self.skip.extend(new.map(|folder| StoredPath::new(folder)));
    }

    /// Whether this is the folder that the first tree was taken of, as far as is known.
    pub fn began_in(&self, folder: &Path) -> bool {
        self.root_inode.is_none()
            || self.root_inode == files::inode(folder)
            || (self.root_created.is_some() && self.root_created == files::created(folder))
    }

    /// Whether that folder is still at its path.
    pub fn has_its_folder(&self) -> bool {
        let root = self.scope().root;
        root.exists() && self.began_in(&root)
    }

    /// Otherwise it is an undo or an apply, whose changes are clause's own.
    pub fn is_session(&self) -> bool {
        self.undoes.is_none() && self.applied.is_none()
    }

    pub fn overlapped(&self, other: &Self) -> bool {
        self.began_beside.contains(&other.token) || other.began_beside.contains(&self.token)
    }
}

/// A record can be cut short by a power failure. That must neither stop later launches nor pass
/// for a record that never was.
pub enum StoredRecord {
    Whole(Box<CheckpointRecord>),
    Damaged,
    Missing,
}

impl StoredRecord {
    pub fn load(path: &Path) -> Result<Self> {
        Ok(files::read(path)?.map_or(Self::Missing, |bytes| Self::parse(&bytes)))
    }

    fn parse(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).map_or(Self::Damaged, Self::Whole)
    }

    pub fn whole(self) -> Option<CheckpointRecord> {
        match self {
            Self::Whole(record) => Some(*record),
            Self::Damaged | Self::Missing => None,
        }
    }
}

/// Oldest first.
pub fn finished_ids(store: &CheckpointStore) -> Result<Vec<u64>> {
    let paths = store.list("finished")?;
    let mut ids: Vec<u64> =
        paths.iter().filter_map(|path| stem(path, "json")?.parse().ok()).collect();
    ids.extend(store.overflow().records.keys());
    ids.sort_unstable();
    Ok(ids)
}

pub fn finished(store: &CheckpointStore, id: u64) -> Result<StoredRecord> {
    if let Some(held) = store.overflow().records.get(&id) {
        return Ok(StoredRecord::parse(held));
    }
    StoredRecord::load(&finished_path(store, id))
}

/// The checkpoint that the user named, or the last one.
pub fn chosen(
    store: &CheckpointStore,
    id: Option<u64>,
    commands: &CommandScope,
) -> Result<(u64, CheckpointRecord)> {
    let id = id.or(finished_ids(store)?.pop()).ok_or_else(|| {
        Error::new("this folder has no checkpoints")
            .hint("a session leaves one when it changes something")
    })?;
    let list = commands.command("diff --list");
    match finished(store, id)? {
        StoredRecord::Whole(record) => Ok((id, *record)),
        StoredRecord::Missing => Err(Error::new(format!("this folder has no checkpoint {id}"))
            .suggest("{} shows them", list)),
        StoredRecord::Damaged => {
            let path = finished_path(store, id);
            let fault = format!("{} is cut short or altered", path.display());
            Err(Error::new(format!("checkpoint {id} is damaged: {fault}"))
                .suggest("the others may be intact; name one of those that {} shows", list))
        }
    }
}

pub fn remove_finished(store: &CheckpointStore, id: u64) -> Result<()> {
    Ok(fs_err::remove_file(finished_path(store, id))?)
}

const NOTHING_TO_UNDO: &str = "nothing-to-undo";

/// Notes whether the last checkpoint is the last session's. The note is an empty file, which a full
/// disk has room for.
pub fn set_last_left_nothing(store: &CheckpointStore, left_nothing: bool) -> Result<()> {
    let path = store.join(NOTHING_TO_UNDO);
    match left_nothing {
        true => fs_err::write(path, "")?,
        false => drop(if_found(fs_err::remove_file(path))?),
    }
    Ok(())
}

pub fn last_left_nothing(store: &CheckpointStore) -> bool {
    store.join(NOTHING_TO_UNDO).exists()
}

pub fn new_token() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub fn stem<'a>(path: &'a Path, extension: &str) -> Option<&'a str> {
    if path.extension()? == extension { path.file_stem()?.to_str() } else { None }
}

pub fn finished_path(store: &CheckpointStore, id: u64) -> PathBuf {
    store.join(format!("finished/{id}.json"))
}
