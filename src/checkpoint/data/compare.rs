//! Finds what has become of the data in a list. What is new is of no interest, so no folder is read.

use std::collections::HashSet;
use std::path::Path;

use super::entry::{self, DataChange, Kept};
use super::kinds;
use super::links::Links;
use super::live_stores::mark_live_stores;
use super::reader::DataReader;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::Id;
use crate::error::Result;

/// It stores nothing. The caller holds the store's lock.
pub fn changes_since(
    store: &CheckpointStore,
    root: &Path,
    list: Option<Id>,
) -> Result<Vec<DataChange>> {
    if list.is_none() {
        return Ok(Vec::new());
    }
    let (mut reader, links) = (DataReader::open(root)?, Links::read(store)?);
    let mut changes: Vec<DataChange> = Vec::new();
    for entry in entry::load_list(store, list)? {
        let (before, after) = (entry.node, reader.look(&entry));
        // An undo has to tell a journal that was there all along from one that is new.
        let has_changed_database = kinds::database_of(&entry.path)
            .is_some_and(|database| changes.binary_search_by(|it| it.path.cmp(&database)).is_ok());
        if before != after || has_changed_database {
            let kept = before.map_or(Kept::Whole, |node| links.kept(node));
            changes.push(DataChange {
                path: entry.path,
                before,
                after,
                kept,
                is_in_live_store: false,
            });
        }
    }
    mark_live_stores(&mut changes, &mut reader);
    Ok(without_gits_own_work(changes))
}

/// Git deletes loose refs when it packs them, and to bring one back would move its branch. So the
/// files of a repository count only where it was destroyed, which its HEAD shows.
fn without_gits_own_work(mut changes: Vec<DataChange>) -> Vec<DataChange> {
    let heads = changes.iter().filter(|change| {
        change.path.ends_with(".git/HEAD") && (change.before.is_none() || change.after.is_none())
    });
    let whole =
        HashSet::<_>::from_iter(heads.filter_map(|it| it.path.parent().map(Path::to_owned)));
    changes.retain(|change| {
        let git_folder = change.path.ancestors().skip(1).find(|folder| folder.ends_with(".git"));
        change.before.is_none() || git_folder.is_none_or(|folder| whole.contains(folder))
    });
    changes
}
