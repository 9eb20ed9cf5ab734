//! Reads what a plan for data needs to know of the workspace and the store as they are now.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::reversal::ReversalInputs;
use crate::checkpoint::data::{DataChange, DataEntry, DataReader, Kept, Links};
use crate::checkpoint::data::{kinds, mark_live_stores};
use crate::checkpoint::tree::{EntryKind, Node, is_folder};
use crate::error::Result;

impl ReversalInputs<'_> {
    /// The changes to data, brought up to date with what has happened since they were noted.
    pub(super) fn data_now(&self, links: &Links) -> Result<Vec<DataChange>> {
        let mut reader = DataReader::open(&self.changes.scope.root)?;
        let mut changes = self.data.to_vec();
        for DataChange { path, before, kept, .. } in &mut changes {
            // A link may have been written to, or have expired.
            if let Some(node) = before.filter(|node| node.gap.is_some())
                && *kept != Kept::Nothing
                && reader.look(&DataEntry::new(path.clone(), *before)) != *before
            {
                *kept = links.kept(node);
            }
        }
        if self.record.is_session() {
            changes.extend(self.unlisted_journals());
            changes.sort_by(|left, right| left.path.cmp(&right.path));
        }
        // What an earlier attempt has restored would look like a database that never went.
        if !self.resuming {
            mark_live_stores(&mut changes, &mut reader);
        }
        Ok(changes)
    }

    /// A changed database's journals are newer than the list of data, or small enough for the trees.
    fn unlisted_journals(&self) -> Vec<DataChange> {
        let listed = BTreeSet::from_iter(self.data.iter().map(|change| &change.path));
        let mut journals = Vec::new();
        for path in self.data.iter().flat_map(|change| kinds::journals_of(&change.path)) {
            if !listed.contains(&path) {
                let at_start = self.start.node_at(&self.changes.scope.root.join(&path));
                let before = at_start.filter(|node| node.kind == EntryKind::File);
                let is_lost = before.is_some_and(|node| node.gap.is_some());
                let kept = if is_lost { Kept::Nothing } else { Kept::Whole };
                journals.push(DataChange {
                    path,
                    before,
                    after: None,
                    kept,
                    is_in_live_store: false,
                });
            }
        }
        journals
    }
}

/// What is now at the changed paths and above them, by absolute path.
#[derive(Default)]
pub struct PresentData {
    nodes: BTreeMap<PathBuf, Node>,
    /// Of the folders that may have to go.
    pub names: BTreeMap<PathBuf, Vec<OsString>>,
}

impl PresentData {
    pub fn read(root: &Path, changes: &[DataChange]) -> Result<Self> {
        let (mut present, mut reader) = (Self::default(), DataReader::open(root)?);
        let mut seen = BTreeSet::new();
        for DataChange { path, before, .. } in changes {
            // A folder is read as it is, for its mode.
            let known = before.filter(|node| node.kind != EntryKind::Folder);
            let above = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            for (path, known) in above.map(|folder| (folder, None)).chain([(&**path, known)]) {
                if seen.insert(path) {
                    let now = reader.look(&DataEntry::new(path.into(), known));
                    present.nodes.extend(now.map(|node| (root.join(path), node)));
                }
            }
            if is_folder(present.at(&root.join(path))) && !is_folder(*before) {
                present.names.extend(reader.names_in(path).map(|names| (root.join(path), names)));
            }
        }
        Ok(present)
    }

    pub fn at(&self, path: &Path) -> Option<Node> {
        self.nodes.get(path).copied()
    }
}
