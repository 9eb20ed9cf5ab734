//! One workspace's objects, named by their hashes.
//!
//! ```text
//! format             the version of all that follows
//! lock               held while anything below is read or written
//! objects/X/HASH     file contents, link targets and folders; X is the first hex digit
//! drafts/            files on their way to another name
//! cache              the latest tree with its stamps, then a checksum
//! usage              see `expiry`
//! running/ finished/ see `record`
//! ```
//!
//! Objects are not synced one by one, which would make a first record take minutes. Instead each
//! is checked against its name when read, and for its length after the machine has restarted.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tempfile::NamedTempFile;

use super::encoding;
use super::limits::{MAX_TEXT, MIB};
use super::tree::{Entry, Id, Kind, Node};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock, if_found};

/// A later format must still read `tests/format-1`.
const FORMAT: &str = "1";

/// What even a small object takes on disk.
const BLOCK: u64 = 4096;

#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    /// Disk space taken since `expiry` last asked.
    written: AtomicU64,
}

pub struct Cache {
    pub tree: Entry,
    /// The machine may have lost power since, and with it the newest objects.
    pub predates_boot: bool,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let store = Self { path: path.to_owned(), written: AtomicU64::new(0) };
        let format = files::read_text(&store.join("format"))?;
        if format.as_ref().is_some_and(|format| format.trim() != FORMAT) {
            let message = format!("the checkpoints in {} have an unknown format", path.display());
            return Err(
                Error::new(message).hint("update clause, or delete that folder to start afresh")
            );
        }
        let shards = (0..16).map(|digit| format!("objects/{digit:x}"));
        for folder in shards.chain(["drafts", "running", "finished"].map(String::from)) {
            files::create_private_dir(&store.join(folder))?;
        }
        if format.is_none() {
            files::write(&store.join("format"), format!("{FORMAT}\n"))?;
        }
        Ok(store)
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.join("lock"))
    }

    /// The paths in one of the store's folders.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        fs_err::read_dir(self.join(folder))?.map(|entry| Ok(entry?.path())).collect()
    }

    /// Replaces a file atomically, without waiting for the disk.
    pub fn replace(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut draft = self.draft()?;
            draft.write_all(contents)?;
            draft.persist(path)?;
            Ok(())
        };
        write().context(format_args!("cannot write {}", path.display()))
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.join("drafts"))
    }

    fn object_path(&self, id: Id) -> PathBuf {
        let hex = String::from(id);
        self.join(format!("objects/{}/{hex}", &hex[..1]))
    }

    pub fn holds(&self, node: Node) -> bool {
        self.object_path(node.id).metadata().is_ok_and(|found| found.len() == node.size)
    }

    /// Stores contents, and returns `node` naming them.
    pub fn put(&self, node: Node, contents: &[u8]) -> Result<Node> {
        let node = Node { id: Id::of(contents), size: contents.len() as u64, ..node };
        if !self.holds(node) {
            self.replace(&self.object_path(node.id), contents)?;
            self.written.fetch_add(disk_size(node.size), Ordering::Relaxed);
        }
        Ok(node)
    }

    /// Stores the first `node.size` bytes of a file, which may be changing meanwhile.
    pub fn put_file(&self, node: Node, mut file: &File) -> Result<Node> {
        if node.size <= MIB {
            let mut contents = Vec::with_capacity(node.size as usize);
            file.take(node.size).read_to_end(&mut contents)?;
            return self.put(node, &contents);
        }
        let seen = hashed(node, file.take(node.size))?;
        if self.holds(seen) {
            return Ok(seen);
        }
        // Between two files this shares blocks where the file system can.
        let mut draft = self.draft()?;
        file.rewind()?;
        io::copy(&mut file.take(node.size), draft.as_file_mut())?;
        draft.rewind()?;
        let copied = hashed(node, draft.as_file())?;
        draft.persist(self.object_path(copied.id)).map_err(io::Error::from)?;
        self.written.fetch_add(disk_size(copied.size), Ordering::Relaxed);
        Ok(copied)
    }

    pub fn take_written(&self) -> u64 {
        self.written.swap(0, Ordering::Relaxed)
    }

    pub fn open_object(&self, id: Id) -> Result<File> {
        if_found(File::open(self.object_path(id)))?.ok_or_else(|| self.discard(id))
    }

    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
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
        if hashed(node, self.open_object(node.id)?)? == node {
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

    pub fn read_folder(&self, id: Id) -> Result<Vec<Entry>> {
        encoding::decode_folder(&self.read(id)?).ok_or_else(|| self.discard(id))
    }

    pub fn load_tree(&self, id: Id) -> Result<Entry> {
        let mut top = Entry::new("", Node { id, ..Node::new(Kind::Folder, 0) });
        self.load_children(&mut top)?;
        Ok(top)
    }

    fn load_children(&self, entry: &mut Entry) -> Result<()> {
        if entry.node.is(Kind::Folder) {
            entry.children = self.read_folder(entry.node.id)?;
        }
        entry.children.iter_mut().try_for_each(|child| self.load_children(child))
    }

    /// `None` if there is no usable cache, which only costs time.
    pub fn load_cache(&self) -> Option<Cache> {
        let path = self.join("cache");
        let bytes = fs::read(&path).ok()?;
        let (mut body, checksum) = bytes.split_last_chunk()?;
        if Id::of(body) != Id(*checksum) {
            return None;
        }
        let age = path.metadata().ok()?.modified().ok()?.elapsed();
        let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
        let predates_boot = !age.is_ok_and(|age| age < uptime);
        Some(Cache { tree: encoding::decode_cache(&mut body)?, predates_boot })
    }

    pub fn save_cache(&self, tree: &Entry) -> Result<()> {
        let mut bytes = Vec::new();
        encoding::encode_cache(tree, &mut bytes);
        bytes.extend(Id::of(&bytes).0);
        self.replace(&self.join("cache"), &bytes)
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

pub fn disk_size(size: u64) -> u64 {
    size.next_multiple_of(BLOCK)
}

fn hashed(node: Node, contents: impl Read) -> io::Result<Node> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(contents)?;
    Ok(Node { id: Id(hasher.finalize().into()), size: hasher.count(), ..node })
}
