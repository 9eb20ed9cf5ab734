//! What sessions that ran side by side both have in their checkpoints. Either may have done it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::checkpoint::changes::Changes;
use crate::checkpoint::data;
use crate::checkpoint::record::{self, CheckpointRecord};
use crate::checkpoint::tree::Change;
use crate::error::Result;

/// Paths, and the folders of repositories.
pub fn contested(changes: &Changes, record: &CheckpointRecord) -> Result<BTreeSet<PathBuf>> {
    let store = changes.store;
    let mut found = BTreeSet::new();
    for id in record::finished_ids(store)? {
        let other = record::finished(store, id)?.whole();
        let Some(other) = other.filter(|other| other.overlapped(record)) else { continue };
        let (scope, before, after) =
            (other.scope(), store.load_tree(other.before)?, store.load_tree(other.after)?);
        let theirs = Changes::between(store, &scope, &before, &after)?;
        // One that ended where the other began is a change of its own.
        let is_shared = |change: &&Change| {
            change.after != changes.before.node_at(&change.path)
                && change.before != changes.after.node_at(&change.path)
        };
        let files = theirs.work.iter().chain(theirs.settings().map(|(_, change)| change));
        found.extend(files.filter(is_shared).map(|change| change.path.clone()));
        let data = data::load_changes(store, other.data_changes)?;
        found.extend(data.iter().map(|change| scope.root.join(&change.path)));
        let repositories = theirs.repositories.iter().filter(|repository| repository.changed);
        found.extend(repositories.map(|repository| repository.path.clone()));
    }
    Ok(found)
}
