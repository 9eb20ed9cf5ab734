//! Brings the noted changes to data up to date with the workspace and the store.

use std::collections::BTreeSet;

use super::reversal::ReversalInputs;
use crate::checkpoint::data::{DataChange, DataEntry, DataReader, Kept, Links};
use crate::checkpoint::data::{kinds, mark_live_stores};
use crate::checkpoint::tree::EntryKind;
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
        }
        changes.sort_by(|left, right| left.path.cmp(&right.path));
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
