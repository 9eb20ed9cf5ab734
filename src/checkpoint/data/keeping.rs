//! Keeps data before anything can destroy it: a copy within the limits, and a link past them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::entry::{self, DataEntry};
use super::kinds::may_be_linked;
use super::links::Links;
use super::listing::{self, Found, Lister};
use super::reader::DataReader;
use crate::checkpoint::limits::CheckpointLimits;
use crate::checkpoint::scope::CheckpointScope;
use crate::checkpoint::store::{CheckpointStore, disk_size};
use crate::checkpoint::tree::{EntryKind, Gap, Id, NO_STAMP, Node, TreeEntry};
use crate::checkpoint::{paths, stat};
use crate::error::{Context, Error, Result};

/// The caller holds the store's lock.
pub struct Keeper<'a> {
    store: &'a CheckpointStore,
    scope: &'a CheckpointScope,
    limits: &'a CheckpointLimits,
    reader: DataReader,
    /// What the copies may still add up to, those that the store already has included.
    bytes_left: u64,
    /// What new copies may still take. Data must not be what fills the disk and stops a launch.
    disk_left: u64,
    files_read: u64,
    bytes_read: u64,
}

impl<'a> Keeper<'a> {
    pub fn new(
        store: &'a CheckpointStore,
        scope: &'a CheckpointScope,
        limits: &'a CheckpointLimits,
    ) -> Result<Self> {
        // Without the folder no link can be made, and the receipt names what that has cost.
        drop(Links::make_folder(store));
        Ok(Self {
            store,
            scope,
            limits,
            reader: DataReader::open(&scope.root)?,
            bytes_left: limits.data_bytes,
            disk_left: stat::free_bytes(&store.join("objects")) / 2,
            files_read: 0,
            bytes_read: 0,
        })
    }

    /// Keeps what `tree` leaves out, and returns the list of it. `progress` gets the numbers of files
    /// and of bytes that have been read.
    pub fn keep_all(
        mut self,
        tree: &TreeEntry,
        hidden: &[PathBuf],
        progress: &dyn Fn(u64, u64),
    ) -> Result<Option<Id>> {
        let settled_before = (Timestamp::now() - self.limits.clock_tick).as_nanosecond();
        let found = self.find(tree, hidden);
        // A list that cannot be read only costs time.
        let latest =
            entry::load_list(self.store, entry::latest_list(self.store)).unwrap_or_default();
        let latest = HashMap::<_, _>::from_iter(latest.iter().map(|it| (it.path.as_os_str(), it)));
        let (mut entries, mut uncopied) = (Vec::new(), Vec::new());
        for Found { path, node, stamp } in found {
            let cached = latest.get(path.as_os_str()).filter(|it| it.stamp == stamp);
            let files_read = self.files_read;
            let node = self.copy(&path, node, cached.and_then(|it| it.node))?;
            if self.files_read > files_read {
                progress(self.files_read, self.bytes_read);
            }
            if node.kind == EntryKind::File && node.gap.is_some() {
                uncopied.push((path.clone(), node));
            }
            let is_settled = node.has_contents() && i128::from(stamp[3]) < settled_before;
            let stamp = if is_settled { stamp } else { NO_STAMP };
            entries.push(DataEntry { path, node: Some(node), stamp });
        }
        uncopied.retain(|(path, node)| may_be_linked(path, node.mode, node.size));
        for (path, node) in uncopied.iter().take(self.limits.data_links) {
            Links::add(self.store, &mut self.reader, path, *node);
        }
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        let id = entry::store_list(self.store, &entries)?;
        self.store.check_all_on_disk()?;
        entry::set_latest_list(self.store, id);
        Ok(id)
    }

    /// Keeps what an undo is about to replace or delete, and returns the list of it.
    pub fn keep_these(mut self, mut entries: Vec<DataEntry>) -> Result<Vec<DataEntry>> {
        for DataEntry { path, node, .. } in &mut entries {
            let Some(found) = node.take().filter(|it| it.kind != EntryKind::Special) else {
                continue;
            };
            let kept = self.copy(path, found, None)?;
            if kept.gap.is_some() && !Links::add(self.store, &mut self.reader, path, kept) {
                let shown = paths::shown(&self.scope.root, path);
                return Err(Error::new(format!(
                    "nothing was reverted, because the present {shown} can be neither copied nor linked"
                ))
                .hint("move it out of the way, and try again"));
            }
            *node = Some(kept);
        }
        Ok(entries)
    }

    /// The smallest places come first, so that a large data set cannot crowd out notes or a database.
    fn find(&mut self, tree: &TreeEntry, hidden: &[PathBuf]) -> Vec<Found> {
        let Self { scope, limits, .. } = *self;
        let left_out = scope.skip.iter().chain(hidden);
        let mut lister = Lister {
            reader: &mut self.reader,
            limits,
            left_out: left_out.filter_map(|path| path.strip_prefix(&scope.root).ok()).collect(),
            room: limits.data_entries,
            path_room: limits.data_path_bytes,
        };
        let places = listing::places(tree, &scope.root);
        let mut places = Vec::from_iter(places.into_iter().map(|place| lister.list(place)));
        places.sort_by_cached_key(|place| {
            let sizes = place.iter().map(|found| found.node.size);
            sizes.filter(|size| *size <= limits.file_bytes).sum::<u64>()
        });
        places.into_iter().flatten().collect()
    }

    /// Returns a node that names the copy, or whose gap says why there is none.
    fn copy(&mut self, path: &Path, node: Node, cached: Option<Node>) -> Result<Node> {
        let left_out = |gap| Ok(Node { gap: Some(gap), ..node });
        if node.kind == EntryKind::Folder {
            return Ok(node);
        }
        if node.kind == EntryKind::Link {
            let Some(target) = self.reader.link_target(path) else {
                return left_out(Gap::Unreadable);
            };
            return self.store.put(Node::new(EntryKind::Link, 0), &target);
        }
        if node.size > self.limits.file_bytes {
            return left_out(Gap::TooLarge);
        }
        let cached = cached.filter(|cached| cached.has_contents() && self.store.holds(*cached));
        let on_disk = if cached.is_some() { 0 } else { disk_size(node.size) };
        if node.size > self.bytes_left || on_disk > self.disk_left {
            return left_out(Gap::OverLimit);
        }
        self.bytes_left -= node.size;
        self.disk_left -= on_disk;
        if let Some(cached) = cached {
            return Ok(cached);
        }
        let Some(file) = self.reader.file(path) else { return left_out(Gap::Unreadable) };
        self.files_read += 1;
        self.bytes_read += node.size;
        let copied = self.store.put_file(Node { gap: None, ..node }, &file);
        copied.context(format_args!("cannot record {}", paths::shown(&self.scope.root, path)))
    }
}
