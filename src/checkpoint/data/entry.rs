//! Lists of data and of its changes, and the objects that hold them. Every path is relative to the
//! workspace, and parents come first.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::kinds;
use crate::checkpoint::encoding;
use crate::checkpoint::paths::stored;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, FileStamp, Id, NO_STAMP, Node, TreeEntry};
use crate::error::{Error, OrLog, Result};

/// The store's file that names the last launch's list.
const LATEST: &str = "data";

/// One path as it was at the start. A file with a gap was not copied, and its id is its version.
#[derive(Clone, Debug)]
pub struct DataEntry {
    pub path: PathBuf,
    /// `None` for a path that an undo is about to fill.
    pub node: Option<Node>,
    pub stamp: FileStamp,
}

impl DataEntry {
    pub fn new(path: PathBuf, node: Option<Node>) -> Self {
        Self { path, node, stamp: NO_STAMP }
    }
}

/// What the store has of a path's earlier version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    Whole,
    /// A link saved the file, but it had been written to before it was deleted.
    Altered,
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataChange {
    #[serde(with = "stored")]
    pub path: PathBuf,
    pub before: Option<Node>,
    /// It only tells versions apart, and names no object.
    pub after: Option<Node>,
    pub kept: Kept,
    /// It is gone from among the files of a database that is still there.
    pub is_in_live_store: bool,
}

impl DataChange {
    /// Whether it is what programs do to their logs and caches whenever they run.
    pub fn is_routine(&self) -> bool {
        if kinds::database_of(&self.path).is_some() || kinds::is_scratch(&self.path) {
            return true;
        }
        let (Some(before), Some(after)) = (self.before, self.after) else { return false };
        kinds::is_compiled(&self.path, before.mode, before.size)
            || (kinds::is_log(&self.path) && after.size >= before.size)
    }
}

/// No FIFO, socket or device is ever listed, so that kind is free to stand for an absent path.
fn absent() -> Node {
    Node::new(EntryKind::Special, 0)
}

/// It is stored like the stat cache, as one folder whose names are whole paths.
pub fn store_list(store: &CheckpointStore, entries: &[DataEntry]) -> Result<Option<Id>> {
    if entries.is_empty() {
        return Ok(None);
    }
    let mut top = TreeEntry::new("", Node::new(EntryKind::Folder, 0));
    for DataEntry { path, node, stamp } in entries {
        let entry = TreeEntry::new(path, node.unwrap_or(absent()));
        top.children.push(TreeEntry { stamp: *stamp, ..entry });
    }
    let mut bytes = Vec::new();
    encoding::encode_cache(&top, &mut bytes);
    Ok(Some(store.put(Node::new(EntryKind::File, 0), &bytes)?.id))
}

pub fn load_list(store: &CheckpointStore, id: Option<Id>) -> Result<Vec<DataEntry>> {
    let Some(id) = id else { return Ok(Vec::new()) };
    let top = encoding::decode_cache(&mut &store.read(id)?[..])
        .ok_or_else(|| Error::new("the checkpoint's list of data is damaged"))?;
    let entries = top.children.into_iter().map(|TreeEntry { name, node, stamp, .. }| DataEntry {
        path: name.into(),
        node: Some(node).filter(|node| *node != absent()),
        stamp,
    });
    Ok(entries.collect())
}

/// The last launch's list. Its stamps spare the next one from reading the same files again.
pub fn latest_list(store: &CheckpointStore) -> Option<Id> {
    std::fs::read_to_string(store.join(LATEST)).ok()?.try_into().ok()
}

pub fn set_latest_list(store: &CheckpointStore, id: Option<Id>) {
    if latest_list(store) != id {
        let hex = id.map(String::from).unwrap_or_default();
        store.replace(&store.join(LATEST), hex.as_bytes()).or_log("note the list of data");
    }
}

pub fn store_changes(store: &CheckpointStore, changes: &[DataChange]) -> Result<Option<Id>> {
    if changes.is_empty() {
        return Ok(None);
    }
    Ok(Some(store.put(Node::new(EntryKind::File, 0), &serde_json::to_vec(changes)?)?.id))
}

pub fn load_changes(store: &CheckpointStore, id: Option<Id>) -> Result<Vec<DataChange>> {
    let Some(id) = id else { return Ok(Vec::new()) };
    Ok(serde_json::from_slice(&store.read(id)?)?)
}
