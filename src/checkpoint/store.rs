//! One workspace's objects, named by their hashes.
//!
//! ```text
//! format             the version of all that follows
//! lock               held while anything below is read or written
//! objects/X/HASH     file contents, link targets and folders; X is the first hex digit
//! drafts/            files on their way to another name
//! cache              the latest tree with its stamps, then a checksum
//! data, links/       see `data::entry` and `data::links`
//! usage              see `expiry`
//! finished/          see `record`
//! running/           see `running` and `turns::log`
//! task, applied/     see `task_records`
//! nothing-to-undo    present if the last session left no checkpoint
//! ```
//!
//! Objects are not synced one by one, which would make a first record take minutes. Instead each
//! is checked against its name when read, and for its length before a session relies on it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};
use tempfile::NamedTempFile;

use super::encoding;
use super::limits::{MAX_TEXT, MIB};
use super::overflow::Overflow;
use super::tree::{EntryKind, Id, Node, TreeEntry};
use crate::error::{Error, OrLog, Result};
use crate::files::{self, Lock, if_found};

/// A later format must still read `tests/format-1`.
const FORMAT: &str = "1";

/// What even a small object takes on disk.
const BLOCK: u64 = 4096;

#[derive(Debug, Default)]
pub struct CheckpointStore {
    path: PathBuf,
    /// Another store that has most of the same objects. They are linked from there, to save time and room.
    lender: Option<PathBuf>,
    /// Disk space taken since `expiry` last asked.
    written: AtomicU64,
    /// Objects written under the present lock, which no record names yet.
    unclaimed: Mutex<Vec<Node>>,
    overflow: Mutex<Overflow>,
}

impl CheckpointStore {
    pub fn open(path: &Path, lender: Option<PathBuf>) -> Result<Self> {
        let store = Self { path: path.to_owned(), lender, ..Self::default() };
        let format = files::read_text(&store.join("format"))?;
        if format.as_ref().is_some_and(|format| format.trim() != FORMAT) {
            let message = format!("the checkpoints in {} have an unknown format", path.display());
            return Err(
                Error::new(message).hint("update clause, or delete that folder to start afresh")
            );
        }
        for folder in shards().chain(["drafts", "running", "finished"].map(String::from)) {
            files::create_private_dir(&store.join(folder))?;
        }
        if format.is_none() {
            store.replace_durably(&store.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        Ok(store)
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn lock(&self) -> Result<Lock> {
        let lock = Lock::acquire(&self.join("lock"))?;
        // Another process may have come to rely on them.
        self.claim_written();
        Ok(lock)
    }

    /// The paths in one of the store's folders.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        fs_err::read_dir(self.join(folder))?.map(|entry| Ok(entry?.path())).collect()
    }

    /// Replaces a file atomically, without waiting for the disk.
    pub fn replace(&self, path: &Path, contents: &[u8]) -> Result<()> {
        self.write(path, contents, false).map_err(|cause| self.write_error(path, cause))
    }

    pub fn replace_durably(&self, path: &Path, contents: &[u8]) -> Result<()> {
        self.write(path, contents, true).map_err(|cause| self.write_error(path, cause))
    }

    fn write(&self, path: &Path, contents: &[u8], is_durable: bool) -> io::Result<()> {
        let mut draft = self.draft()?;
        draft.write_all(contents)?;
        if is_durable {
            draft.as_file().sync_all()?;
        }
        draft.persist(path)?;
        Ok(())
    }

    fn write_error(&self, path: &Path, cause: io::Error) -> Error {
        if is_out_of_space(&cause) {
            return self.full_disk();
        }
        let error = Error::from(cause);
        Error { message: format!("cannot write {}: {error}", path.display()), ..error }
    }

    fn full_disk(&self) -> Error {
        Error::new(format!("the disk that holds {} is full", self.path.display()))
            .hint("free some space there")
    }

    pub fn overflow(&self) -> MutexGuard<'_, Overflow> {
        self.overflow.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unclaimed(&self) -> MutexGuard<'_, Vec<Node>> {
        self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An error if some objects are only in memory, so that no record on disk may name them.
    pub fn check_all_on_disk(&self) -> Result<()> {
        if self.overflow().in_use { Err(self.full_disk()) } else { Ok(()) }
    }

    /// Says that a record names what has been written so far, and returns how much room that takes.
    pub fn claim_written(&self) -> u64 {
        self.unclaimed().drain(..).map(|node| disk_size(node.size)).sum()
    }

    /// Frees the space of a record that failed, and goes on in memory.
    pub fn move_written_to_memory(&self) {
        let mut overflow = self.overflow();
        overflow.in_use = true;
        for node in self.unclaimed().iter() {
            overflow.add(*node, || fs::read(self.object_path(node.id)).ok());
        }
        self.delete_written();
    }

    /// Frees the space of a record that failed.
    pub fn delete_written(&self) {
        for node in self.unclaimed().drain(..) {
            drop(fs::remove_file(self.object_path(node.id)));
        }
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.join("drafts"))
    }

    fn object_path(&self, id: Id) -> PathBuf {
        self.join(object_name(id))
    }

    fn borrow(&self, node: Node) -> Option<Node> {
        let (theirs, own) =
            (self.lender.as_ref()?.join(object_name(node.id)), self.object_path(node.id));
        let is_whole = theirs.metadata().ok()?.len() == node.size;
        (is_whole && fs::hard_link(theirs, own).is_ok()).then_some(node)
    }

    /// Stores a file or link that another store has.
    pub fn take_from(&self, other: &Self, node: Node) -> Result<()> {
        if node.has_contents() && !self.holds(node) {
            self.put(node, &other.read(node.id)?)?;
        }
        Ok(())
    }

    pub fn holds(&self, node: Node) -> bool {
        self.object_path(node.id).metadata().is_ok_and(|found| found.len() == node.size)
            || self.overflow().objects.contains_key(&node.id)
    }

    /// Stores contents, and returns `node` naming them.
    pub fn put(&self, node: Node, contents: &[u8]) -> Result<Node> {
        let node = Node { id: Id::of(contents), size: contents.len() as u64, ..node };
        let write = || self.write(&self.object_path(node.id), contents, false).map(|()| node);
        self.add(node, write, || Some(contents.to_vec()))
    }

    /// Stores the first `node.size` bytes of a file, which may be changing meanwhile.
    pub fn put_file(&self, node: Node, file: &File) -> Result<Node> {
        let from_start = || {
            let mut file = file;
            file.rewind().map(|()| file.take(node.size))
        };
        let read = |mut source: io::Take<&File>| {
            let mut contents = Vec::with_capacity(node.size as usize);
            source.read_to_end(&mut contents).map(|_| contents)
        };
        if node.size <= MIB {
            return self.put(node, &read(file.take(node.size))?);
        }
        let copy = || {
            // Between two files this shares blocks where the file system can.
            let mut draft = self.draft()?;
            io::copy(&mut from_start()?, draft.as_file_mut())?;
            draft.rewind()?;
            let copied = hashed(node, draft.as_file())?;
            draft.persist(self.object_path(copied.id))?;
            Ok(copied)
        };
        self.add(hashed(node, from_start()?)?, copy, || from_start().and_then(read).ok())
    }

    fn add(
        &self,
        node: Node,
        write: impl FnOnce() -> io::Result<Node>,
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Result<Node> {
        if self.holds(node) {
            return Ok(node);
        }
        let write = || self.borrow(node).map_or_else(write, Ok);
        match self.check_all_on_disk().is_ok().then(write) {
            Some(Ok(stored)) => {
                self.written.fetch_add(disk_size(stored.size), Ordering::Relaxed);
                // A file that changed while it was copied may have become an object of older records.
                self.unclaimed().extend(Some(stored).filter(|stored| *stored == node));
                Ok(stored)
            }
            Some(Err(cause)) if !is_out_of_space(&cause) => {
                Err(self.write_error(&self.object_path(node.id), cause))
            }
            _ => {
                self.overflow().add(node, read);
                Ok(node)
            }
        }
    }

    pub fn take_written(&self) -> u64 {
        self.written.swap(0, Ordering::Relaxed)
    }

    fn in_memory(&self, id: Id) -> Result<Option<Vec<u8>>> {
        let held = self.overflow().objects.get(&id).cloned();
        held.map(|contents| contents.ok_or_else(|| self.full_disk())).transpose()
    }

    fn open_object(&self, id: Id) -> Result<File> {
        if_found(File::open(self.object_path(id)))?.ok_or_else(|| self.discard(id))
    }

    pub fn copy_to(&self, id: Id, file: &mut File) -> Result<()> {
        match self.in_memory(id)? {
            Some(contents) => file.write_all(&contents)?,
            None => drop(io::copy(&mut self.open_object(id)?, file)?),
        }
        Ok(())
    }

    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        if let Some(contents) = self.in_memory(id)? {
            return Ok(contents);
        }
        let mut contents = Vec::new();
        self.open_object(id)?.read_to_end(&mut contents)?;
        if Id::of(&contents) == id { Ok(contents) } else { Err(self.discard(id)) }
    }

    /// The contents of a recorded file or link, unless they are too large for memory.
    pub fn contents(&self, node: Option<Node>) -> Result<Option<Vec<u8>>> {
        let node = node.filter(|node| node.has_contents() && node.size <= MAX_TEXT);
        node.map(|node| self.read(node.id)).transpose()
    }

    pub fn verify(&self, node: Node) -> Result<()> {
        if self.in_memory(node.id)?.is_some() || hashed(node, self.open_object(node.id)?)? == node {
            Ok(())
        } else {
            Err(self.discard(node.id))
        }
    }

    /// Forgets a damaged object, so that the next record stores it anew.
    fn discard(&self, id: Id) -> Error {
        let path = self.object_path(id);
        drop(fs::remove_file(&path));
        drop(fs::remove_file(self.join("cache")));
        Error::new(format!("the checkpoint is damaged: {} is missing or altered", path.display()))
            .hint("other paths and other checkpoints may be intact; name them to use them")
    }

    pub fn read_folder(&self, id: Id) -> Result<Vec<TreeEntry>> {
        encoding::decode_folder(&self.read(id)?).ok_or_else(|| self.discard(id))
    }

    pub fn load_tree(&self, id: Id) -> Result<TreeEntry> {
        let mut top = TreeEntry::new("", Node { id, ..Node::new(EntryKind::Folder, 0) });
        self.load_children(&mut top)?;
        Ok(top)
    }

    /// Stores the listings of a tree that was edited, and gives each folder its new id.
    pub fn put_folders(&self, tree: &mut TreeEntry) -> Result<()> {
        if tree.node.is(EntryKind::Folder) {
            tree.children.iter_mut().try_for_each(|child| self.put_folders(child))?;
            tree.node = self.put(tree.node, &encoding::encode_folder(&tree.children))?;
        }
        Ok(())
    }

    fn load_children(&self, entry: &mut TreeEntry) -> Result<()> {
        if entry.node.is(EntryKind::Folder) {
            entry.children = self.read_folder(entry.node.id)?;
        }
        entry.children.iter_mut().try_for_each(|child| self.load_children(child))
    }

    /// `None` if there is no usable cache, which only costs time.
    pub fn load_cache(&self) -> Option<TreeEntry> {
        let bytes = fs::read(self.join("cache")).ok()?;
        let (mut body, checksum) = bytes.split_last_chunk()?;
        (Id::of(body) == Id(*checksum)).then(|| encoding::decode_cache(&mut body))?
    }

    /// Whether the machine has restarted, or a folder of objects has changed, since the cache was
    /// saved. Looking for every object at every launch would double the time that a record takes.
    pub fn may_have_lost_objects(&self) -> bool {
        let modified = |name: &str| self.join(name).metadata().ok()?.modified().ok();
        let is_intact = || {
            let saved = modified("cache")?;
            let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
            let is_older = |shard: String| modified(&shard).is_some_and(|time| time < saved);
            Some(saved.elapsed().ok()? < uptime && shards().all(is_older))
        };
        is_intact() != Some(true)
    }

    /// Says that objects have only been added since the store was last found whole.
    pub fn confirm_cache(&self) {
        let cache = File::options().write(true).open(self.join("cache"));
        cache.and_then(|file| file.set_modified(SystemTime::now())).or_log("date the cache");
    }

    /// A cache that cannot be written only costs time, too.
    pub fn save_cache(&self, tree: &TreeEntry) {
        let mut bytes = Vec::new();
        encoding::encode_cache(tree, &mut bytes);
        bytes.extend(Id::of(&bytes).0);
        drop(self.check_all_on_disk().and_then(|()| self.replace(&self.join("cache"), &bytes)));
    }

    /// Deletes every other object, and the drafts of writers that were killed.
    pub fn retain(&self, live: &HashSet<Id>) -> Result<()> {
        let mut folders = self.list("objects")?;
        folders.push(self.join("drafts"));
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            for entry in fs_err::read_dir(folder)? {
                let entry = entry?;
                let id =
                    entry.file_name().into_string().ok().and_then(|hex| Id::try_from(hex).ok());
                if !id.is_some_and(|id| live.contains(&id)) {
                    fs_err::remove_file(entry.path())?;
                }
            }
        }
        Ok(())
    }
}

fn object_name(id: Id) -> String {
    let hex = String::from(id);
    format!("objects/{}/{hex}", &hex[..1])
}

fn shards() -> impl Iterator<Item = String> {
    (0..16).map(|digit| format!("objects/{digit:x}"))
}

pub fn disk_size(size: u64) -> u64 {
    size.next_multiple_of(BLOCK)
}

fn is_out_of_space(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

pub fn hashed(node: Node, contents: impl Read) -> io::Result<Node> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(contents)?;
    Ok(Node { id: Id(hasher.finalize().into()), size: hasher.count(), ..node })
}
