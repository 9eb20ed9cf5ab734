//! What a receipt says of the changes to data. Pure.

use std::path::Path;

use serde::Serialize;

use super::entry::{DataChange, Kept};
use crate::checkpoint::paths;
use crate::checkpoint::tree::{EntryKind, Gap};

/// A file, or a folder that went whole. The keys are a contract.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeletedData {
    /// Safe for a terminal. A folder's ends in a slash.
    pub path: String,
    /// How many of its files an undo brings back.
    pub files: usize,
    pub bytes: u64,
}

#[derive(Default)]
pub struct DataSummary<'a> {
    pub deleted: Vec<DeletedData>,
    /// With what is gone from a database, since that too returns only if the user asks.
    pub overwritten: Vec<String>,
    /// What cannot be brought back as it was.
    pub lost: Vec<(&'a Path, Gap)>,
}

impl<'a> DataSummary<'a> {
    pub fn new(changes: &'a [DataChange]) -> Self {
        let mut summary = Self::default();
        let mut last_deleted: Option<&Path> = None;
        for change in changes {
            let DataChange { path, before: Some(before), after, kept, .. } = change else {
                continue;
            };
            let is_in_last = last_deleted.is_some_and(|folder| path.starts_with(folder));
            if change.is_routine() && !is_in_last {
                continue;
            }
            if *kept != Kept::Whole {
                summary.lost.extend(before.gap.map(|gap| (path.as_path(), gap)));
            }
            if *kept == Kept::Nothing {
                continue;
            }
            let is_folder = before.kind == EntryKind::Folder;
            let shown = || paths::shown(Path::new("/"), path) + if is_folder { "/" } else { "" };
            if after.is_some() {
                summary.overwritten.push(shown());
                continue;
            }
            if change.is_in_live_store {
                if !is_in_last {
                    summary.overwritten.push(shown());
                    last_deleted = Some(path);
                }
                continue;
            }
            if !is_in_last {
                summary.deleted.push(DeletedData { path: shown(), files: 0, bytes: 0 });
                last_deleted = Some(path);
            }
            if !is_folder && let Some(deleted) = summary.deleted.last_mut() {
                deleted.files += 1;
                deleted.bytes += before.size;
            }
        }
        summary
    }
}
