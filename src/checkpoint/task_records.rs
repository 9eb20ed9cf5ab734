//! What the stores keep about tasks. The caller holds the store's lock for any change.
//!
//! ```text
//! task                 in a task's store: the tree that it began with
//! applied/TOKEN.json   in a checkout's store: how much of that task it has been given
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths::StoredPath;
use super::store::CheckpointStore;
use super::tree::{Change, Id, Node};
use crate::error::{Context, Result};
use crate::files;

pub const TASK_FILE: &str = "task";

#[derive(Serialize, Deserialize)]
pub struct TaskStart {
    pub tree: Id,
    /// The versions of files that a later merge may have as its base.
    pub kept: Vec<Node>,
}

impl TaskStart {
    pub fn load(store: &CheckpointStore) -> Result<Option<Self>> {
        read_json(&store.join(TASK_FILE))
    }

    pub fn save(&self, store: &CheckpointStore) -> Result<()> {
        store.check_all_on_disk()?;
        store.replace_durably(&store.join(TASK_FILE), &serde_json::to_vec(self)?)
    }
}

/// By a path in the checkout. `None` is a file that is absent.
pub type Versions = BTreeMap<PathBuf, Option<Node>>;

/// For each path, the base of the next merge where that is no longer the task's first version.
#[derive(Default)]
pub struct Ledger {
    /// The task's versions that were applied.
    pub applied: Versions,
    /// The checkout's versions that the task was given, to resolve a conflict with.
    pub handed: Versions,
    /// The task's own versions at that time.
    pub conflicting: Versions,
}

type StoredVersions = Vec<(StoredPath, Option<Node>)>;

impl Ledger {
    pub fn path(store: &CheckpointStore, token: &str) -> PathBuf {
        store.join(format!("applied/{token}.json"))
    }

    pub fn load(store: &CheckpointStore, token: &str) -> Result<Self> {
        let stored: [StoredVersions; 3] = read_json(&Self::path(store, token))?.unwrap_or_default();
        let [applied, handed, conflicting] =
            stored.map(|all| all.into_iter().map(|(path, node)| (path.to_path(), node)).collect());
        Ok(Self { applied, handed, conflicting })
    }

    pub fn save(&self, store: &CheckpointStore, token: &str) -> Result<()> {
        let stored: [StoredVersions; 3] = [&self.applied, &self.handed, &self.conflicting]
            .map(|all| all.iter().map(|(path, node)| (StoredPath::new(path), *node)).collect());
        files::create_private_dir(&store.join("applied"))?;
        store.replace_durably(&Self::path(store, token), &serde_json::to_vec(&stored)?)
    }
}

/// How one checkpoint has moved a ledger, so that its undo can move it back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerEntry {
    /// The task's.
    pub token: String,
    pub changes: Vec<Change>,
}

impl LedgerEntry {
    pub fn enter(&self, store: &CheckpointStore) -> Result<()> {
        let mut ledger = Ledger::load(store, &self.token)?;
        for change in &self.changes {
            ledger.handed.remove(&change.path);
            ledger.applied.insert(change.path.clone(), change.after);
        }
        ledger.save(store, &self.token)
    }

    pub fn reversed(&self, is_undone: impl Fn(&Path) -> bool) -> Self {
        let undone = self.changes.iter().filter(|change| is_undone(&change.path));
        let back =
            |it: &Change| Change { path: it.path.clone(), before: it.after, after: it.before };
        Self { token: self.token.clone(), changes: undone.map(back).collect() }
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::read(path)? else { return Ok(None) };
    serde_json::from_slice(&bytes).context(format_args!("{} is damaged", path.display()))
}
