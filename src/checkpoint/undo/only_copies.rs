//! Finds what looks like a session's own work, but may be the user's data under a new name.
//!
//! After `mv data data2`, where `data` is ignored and past the limits, the checkpoint shows only new
//! files. Deleting them would leave neither folder.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::steps::Why;
use crate::checkpoint::changes::Changes;
use crate::checkpoint::data::{DataChange, Kept, Links, kinds};
use crate::checkpoint::host_run::names;
use crate::checkpoint::paths::{self, StoredPath};
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::tree::{Change, EntryKind, Gap, Node, TreeEntry};

/// Past this many, a rename is taken for a deletion, which only keeps more.
const MAX_INODES: usize = 1000;

/// A file's times come from a clock that can lag by a tick.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// Whether this is left out of the record and cannot be made again.
fn is_irreplaceable(path: &Path, node: Node) -> bool {
    node.gap.is_some_and(|gap| gap != Gap::Skipped) && !kinds::is_regenerated(path)
}

pub fn unrecorded_inodes(tree: &TreeEntry) -> Vec<(StoredPath, u64)> {
    let mut found = Vec::new();
    tree.walk(Path::new(""), &mut |path, entry| {
        if is_irreplaceable(path, entry.node) && found.len() < MAX_INODES {
            found.extend(path.symlink_metadata().map(|file| (StoredPath::new(path), file.ino())));
        }
    });
    found
}

/// Files, and folders with all that they hold.
pub fn find(
    changes: &Changes,
    record: &CheckpointRecord,
    data: &[DataChange],
    links: &Links,
) -> BTreeMap<PathBuf, Why> {
    let root = &changes.scope.root;
    let start = SystemTime::try_from(record.started).unwrap_or(SystemTime::now()) - CLOCK_LAG;
    let is_unwritten = |file: &Metadata| file.modified().is_ok_and(|time| time < start);
    let is_older = |file: &Metadata| file.created().map_or(is_unwritten(file), |time| time < start);
    let present = changes.work.iter().filter(|change| change.after.is_some());
    let present: Vec<(&Change, Metadata)> =
        present.filter_map(|change| Some((change, change.path.symlink_metadata().ok()?))).collect();

    let (mut found, mut vanished) = (BTreeMap::new(), None);
    let saved = wholly_kept(data);
    let mut renamed_and_saved = Vec::new();
    for change in changes.work.iter().filter(|change| is_gone(change)) {
        let why = Why::MayBeOnlyCopy(Some(paths::shown(root, &change.path)));
        let inode = record.unrecorded_inodes.iter().find(|(path, _)| path.to_path() == change.path);
        // A new file can get the inode of one that was deleted.
        let renamed = inode.and_then(|(_, inode)| {
            present.iter().find(|(_, file)| file.ino() == *inode && is_older(file))
        });
        match (renamed, saved.contains(paths::relative(root, &change.path))) {
            (Some((renamed, _)), true) => renamed_and_saved.push(renamed.path.as_path()),
            (Some((renamed, _)), false) => drop(found.insert(renamed.path.clone(), why)),
            (None, true) => {}
            // It may have been copied or packed into any new file.
            (None, false) => drop(vanished.get_or_insert(why)),
        }
    }

    let mut recorded = HashSet::new();
    changes.before.walk(Path::new(""), &mut |_, entry| {
        if entry.node.has_contents() {
            recorded.insert(entry.node.id);
        }
    });
    let whole = data.iter().filter(|change| change.kept == Kept::Whole);
    recorded.extend(whole.filter_map(|change| change.before).map(|node| node.id));
    let is_unknown = |node: Node| node.kind == EntryKind::File && !recorded.contains(&node.id);
    // Else an old file with a new name and new contents is most likely a recorded one, edited.
    let none_deleted = !changes
        .work
        .iter()
        .any(|change| change.after.is_none() && change.before.is_some_and(Node::has_contents));
    // What was put into a folder after the launch moved with it, and no copy has that.
    let is_in_renamed = |path: &Path| renamed_and_saved.iter().any(|new| path.starts_with(new));
    let mut suspects = Vec::new();
    for (change, file) in present.iter().filter(|(change, _)| change.after.is_some_and(is_unknown))
    {
        let is_new = change.before.is_none();
        let has_one_name = file.nlink() == 1 + links.count(file.ino());
        let is_moved_in =
            is_older(file) && has_one_name && (is_unwritten(file) || (is_new && none_deleted));
        // A session must not be able to keep what the host may run by deleting some data.
        let is_watched = names::reason(paths::relative(root, &change.path)).is_some();
        // Else it was written in place and given its old time, as `cp -p` does.
        let may_be_replaced = || {
            let folder = change.path.parent().and_then(|folder| folder.symlink_metadata().ok());
            !record.unrecorded_inodes.is_empty() && !folder.as_ref().is_some_and(is_unwritten)
        };
        if (is_moved_in && (is_new || (!is_watched && may_be_replaced())))
            || (!is_watched && is_in_renamed(&change.path))
        {
            suspects.push((&change.path, Why::MayBeOnlyCopy(None)));
        } else if is_new && !is_watched && file.len() > 0 {
            suspects.extend(vanished.clone().map(|why| (&change.path, why)));
        }
    }
    let is_removed = |path: &Path| changes.after.find(path).is_none();
    let none_removed = !changes.repositories.iter().any(|repository| is_removed(&repository.path));
    for repository in changes.repositories.iter().filter(|repository| repository.is_new) {
        let is_moved_in = is_in_renamed(&repository.path)
            || (none_removed && repository.path.symlink_metadata().is_ok_and(|it| is_older(&it)));
        let why = is_moved_in.then_some(Why::MayBeOnlyCopy(None)).or(vanished.clone());
        suspects.extend(why.map(|why| (&repository.path, why)));
    }
    for (path, why) in suspects {
        if !path.ancestors().any(|folder| found.contains_key(folder)) {
            found.insert(path.clone(), why);
        }
    }
    found
}

/// The changed paths of data at and below which nothing is lost but what tools make again.
fn wholly_kept(data: &[DataChange]) -> HashSet<&Path> {
    let mut kept = HashSet::from_iter(data.iter().map(|change| change.path.as_path()));
    for change in data.iter().filter(|change| change.kept != Kept::Whole) {
        if change.before.is_some_and(|node| node.gap != Some(Gap::Ignored)) {
            for path in change.path.ancestors() {
                kept.remove(path);
            }
        }
    }
    kept
}

fn is_gone(change: &Change) -> bool {
    change.before.is_some_and(|before| {
        is_irreplaceable(&change.path, before)
            && change.after.is_none_or(|after| after.kind != before.kind)
    })
}
