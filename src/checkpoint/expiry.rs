//! Drops old checkpoints by count and size, and the objects that only they needed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::data::{self, Links};
use super::limits::CheckpointLimits;
use super::record::{self, StoredRecord};
use super::store::{CheckpointStore, disk_size};
use super::task_records::TaskStart;
use super::tree::{EntryKind, Id, Node};
use super::turns::log::{self, LogEntry};
use super::{running, stat};
use crate::error::{OrLog, Result};
use crate::files;

/// A sweep reads the whole store, so it waits until this share of the size limit has been written.
const SWEEP_SHARE: u64 = 32;

/// The `usage` file.
#[derive(Default, Serialize, Deserialize)]
struct StoreUsage {
    written_since_sweep: u64,
}

/// The caller holds the store's lock.
pub fn expire(store: &CheckpointStore, limits: &CheckpointLimits) -> Result<()> {
    for id in record::finished_ids(store)?.into_iter().rev().skip(limits.kept_checkpoints) {
        record::remove_finished(store, id)?;
    }
    let written = store.take_written();
    if written == 0 {
        return Ok(());
    }
    let path = store.join("usage");
    let stored = files::read(&path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut usage: StoreUsage = stored.unwrap_or_default();
    usage.written_since_sweep += written;
    if usage.written_since_sweep > limits.kept_bytes / SWEEP_SHARE {
        sweep(store, limits)?;
        usage = StoreUsage::default();
    }
    store.replace(&path, &serde_json::to_vec(&usage)?)
}

/// Removes each link to data that no running session needs, unless it is all that is left of a file
/// which a recent checkpoint can bring back. The caller holds the store's lock.
pub fn release_links(store: &CheckpointStore, limits: &CheckpointLimits) {
    // The next session's end tries again.
    try_release_links(store, limits).or_log("release the links to data");
}

fn try_release_links(store: &CheckpointStore, limits: &CheckpointLimits) -> Result<()> {
    let links = Links::read(store)?;
    if links.is_empty() {
        return Ok(());
    }
    let (mut running, mut finished) = (HashSet::new(), HashSet::new());
    for record in running::list(store)?.into_iter().filter_map(|running| running.record.whole()) {
        running.extend(listed_data(store, record.data).map(|node| node.id));
    }
    let is_disk_low = stat::free_bytes(&store.join("objects")) < limits.low_disk_bytes;
    let max_age = if is_disk_low { limits.link_age_on_low_disk } else { limits.link_age };
    for id in record::finished_ids(store)? {
        let ended = record::finished_path(store, id).metadata().and_then(|file| file.modified());
        let is_old = ended.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > max_age));
        if !is_old && let Some(record) = record::finished(store, id)?.whole() {
            finished.extend(changed_data(store, record.data_changes).map(|node| node.id));
        }
    }
    links.release_others(store, &running, &finished)
}

/// What a damaged list named is out of reach anyway.
fn listed_data(store: &CheckpointStore, list: Option<Id>) -> impl Iterator<Item = Node> {
    data::load_list(store, list).unwrap_or_default().into_iter().filter_map(|entry| entry.node)
}

/// A checkpoint needs only the earlier versions of the data that changed.
fn changed_data(store: &CheckpointStore, changes: Option<Id>) -> impl Iterator<Item = Node> {
    data::load_changes(store, changes).unwrap_or_default().into_iter().filter_map(|it| it.before)
}

fn sweep(store: &CheckpointStore, limits: &CheckpointLimits) -> Result<()> {
    let mut live = Live::default();
    let mut lists = vec![data::latest_list(store)];
    for record in running::list(store)?.into_iter().filter_map(|running| running.record.whole()) {
        live.add_folder(store, record.before);
        live.add_turns(&log::of_running(store, &record.token)?);
        lists.push(record.data);
    }
    if let Some(TaskStart { tree, kept }) = TaskStart::load(store)? {
        live.add_folder(store, tree);
        for node in kept {
            live.add(node.id, false, node.size);
        }
    }
    if let Some(cached) = store.load_cache() {
        live.add_folder(store, cached.node.id);
    }

    let mut full = false;
    for (position, id) in record::finished_ids(store)?.into_iter().rev().enumerate() {
        let mark = live.mark();
        if !full && let StoredRecord::Whole(record) = record::finished(store, id)? {
            live.add_folder(store, record.before);
            live.add_folder(store, record.after);
            if let Some(turns) = record.turns {
                live.add(turns, false, 1);
                // What a damaged log named is out of reach anyway.
                live.add_turns(&log::of_finished(store, &record).unwrap_or_default());
            }
        }
        // The newest stays whatever its size.
        full = full || (position > 0 && live.bytes > limits.kept_bytes);
        if full {
            live.go_back_to(mark);
            record::remove_finished(store, id)?;
        }
    }
    for list in lists {
        live.add_data(store, list, listed_data(store, list));
    }
    keep_data_that_fits(store, limits, &mut live)?;
    store.retain(&live.order.into_iter().map(|(id, _)| id).collect())
}

/// Data gets only the room that the trees leave. A checkpoint whose data has none goes on without it.
fn keep_data_that_fits(
    store: &CheckpointStore,
    limits: &CheckpointLimits,
    live: &mut Live,
) -> Result<()> {
    for (position, id) in record::finished_ids(store)?.into_iter().rev().enumerate() {
        let Some(mut record) = record::finished(store, id)?.whole() else { continue };
        let mark = live.mark();
        live.add_data(store, record.data_changes, changed_data(store, record.data_changes));
        if position > 0 && live.bytes > mark.bytes && live.bytes > limits.kept_bytes {
            live.go_back_to(mark);
            (record.data_changes, record.has_lost_data) = (None, true);
            store.replace_durably(
                &record::finished_path(store, id),
                &serde_json::to_vec(&record)?,
            )?;
        }
    }
    Ok(())
}

/// How far [`Live`] had got.
#[derive(Clone, Copy)]
struct Mark {
    objects: usize,
    bytes: u64,
}

/// The objects that are needed, in the order they were found.
#[derive(Default)]
struct Live {
    order: Vec<(Id, bool)>,
    /// With whether it is a folder, since a file can hold the very bytes of one.
    seen: HashSet<(Id, bool)>,
    bytes: u64,
}

impl Live {
    fn mark(&self) -> Mark {
        Mark { objects: self.order.len(), bytes: self.bytes }
    }

    fn go_back_to(&mut self, mark: Mark) {
        for object in self.order.drain(mark.objects..) {
            self.seen.remove(&object);
        }
        self.bytes = mark.bytes;
    }

    fn add(&mut self, id: Id, is_folder: bool, size: u64) -> bool {
        let is_new = self.seen.insert((id, is_folder));
        if is_new {
            self.order.push((id, is_folder));
            self.bytes += disk_size(size);
        }
        is_new
    }

    fn add_turns(&mut self, entries: &[LogEntry]) {
        for node in log::contents(entries) {
            self.add(node.id, false, node.size);
        }
    }

    /// Linked files do not count, or one large deletion would expire itself and all before it.
    fn add_data(
        &mut self,
        store: &CheckpointStore,
        list: Option<Id>,
        nodes: impl Iterator<Item = Node>,
    ) {
        if let Some(list) = list {
            self.add(list, false, store.read(list).map_or(0, |bytes| bytes.len() as u64));
        }
        for node in nodes.filter(|node| node.has_contents()) {
            self.add(node.id, false, node.size);
        }
    }

    fn add_folder(&mut self, store: &CheckpointStore, id: Id) {
        if !self.add(id, true, 1) {
            return;
        }
        // What a damaged folder held is out of reach anyway.
        for child in store.read_folder(id).unwrap_or_default() {
            if child.node.is(EntryKind::Folder) {
                self.add_folder(store, child.node.id);
            } else if child.node.has_contents() {
                self.add(child.node.id, false, child.node.size);
            }
        }
    }
}
