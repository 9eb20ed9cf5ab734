//! Looks at single paths of data. It follows no symlink and waits for no FIFO.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use super::entry::DataEntry;
use crate::checkpoint::scope::{open_file, open_folder, open_top};
use crate::checkpoint::stat;
use crate::checkpoint::store::hashed;
use crate::checkpoint::tree::{EntryKind, Gap, Id, Node};
use crate::error::{Context, Result};
use crate::files::if_found;

/// Paths are relative to the workspace.
pub struct DataReader {
    /// `None` if the workspace is gone.
    root: Option<OwnedFd>,
    /// Paths come in order, so most lie in the same folder as the one before.
    last: Option<(PathBuf, OwnedFd)>,
}

impl DataReader {
    pub fn open(root: &Path) -> Result<Self> {
        let root = if_found(open_top(root)).context(format_args!("cannot open {}", root.display()));
        Ok(Self { root: root?, last: None })
    }

    /// The open folder that holds a path, and the name in it.
    pub(super) fn reach<'p>(
        &mut self,
        path: &'p Path,
    ) -> rustix::io::Result<(BorrowedFd<'_>, &'p OsStr)> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let last = match self.last.take() {
            Some(last) if last.0 == folder => last,
            _ => {
                let root = open_folder(self.root.as_ref().ok_or(Errno::NOENT)?, ".")?;
                (folder.to_owned(), folder.iter().try_fold(root, open_folder)?)
            }
        };
        Ok((self.last.insert(last).1.as_fd(), name))
    }

    pub(super) fn stat(&mut self, path: &Path) -> rustix::io::Result<Stat> {
        let (parent, name) = self.reach(path)?;
        rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// `None` unless it is a regular file that can be read.
    pub(super) fn file(&mut self, path: &Path) -> Option<File> {
        let (parent, name) = self.reach(path).ok()?;
        let file = File::from(open_file(parent, name).ok()?);
        file.metadata().ok()?.is_file().then_some(file)
    }

    pub(super) fn link_target(&mut self, path: &Path) -> Option<Vec<u8>> {
        let (parent, name) = self.reach(path).ok()?;
        Some(rustix::fs::readlinkat(parent, name, Vec::new()).ok()?.into_bytes())
    }

    pub fn names_in(&mut self, folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
        let (parent, name) = self.reach(folder)?;
        Ok(stat::list(&mut rustix::fs::Dir::new(open_folder(parent, name)?)?)?)
    }

    pub(super) fn names_beside(&mut self, path: &Path) -> io::Result<Vec<std::ffi::OsString>> {
        let (parent, _) = self.reach(path)?;
        Ok(stat::list(&mut rustix::fs::Dir::read_from(parent)?)?)
    }

    /// What is at an entry's path now. That is the entry's own node if the contents are the same.
    pub fn look(&mut self, entry: &DataEntry) -> Option<Node> {
        let found = match self.stat(&entry.path) {
            Ok(found) => found,
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return None,
            Err(_) => {
                let kind = entry.node.map_or(EntryKind::File, |node| node.kind);
                return Some(Node::unrecorded(kind, Gap::Unreadable));
            }
        };
        let now = describe(&found);
        let Some(known) = entry.node.filter(|known| known.kind == now.kind) else {
            return Some(now);
        };
        let is_same = match known.kind {
            EntryKind::Folder => true,
            _ if known.gap.is_some() => known.id == now.id,
            _ if entry.stamp == stat::stamp(&found) => true,
            EntryKind::Link => {
                self.link_target(&entry.path).is_some_and(|it| Id::of(&it) == known.id)
            }
            _ => known.size == now.size && self.has_contents_of(&entry.path, known),
        };
        Some(if is_same { known } else { now })
    }

    fn has_contents_of(&mut self, path: &Path, known: Node) -> bool {
        let Some(file) = self.file(path) else { return false };
        hashed(known, file.take(known.size + 1)).is_ok_and(|found| found == known)
    }
}

/// A node for something whose contents have not been read.
pub(super) fn describe(found: &Stat) -> Node {
    let kind = match FileType::from_raw_mode(found.st_mode) {
        FileType::Directory => return Node::new(EntryKind::Folder, stat::mode(found) & 0o7777),
        FileType::RegularFile => EntryKind::File,
        FileType::Symlink => EntryKind::Link,
        _ => EntryKind::Special,
    };
    // Set-id bits are dropped: an undo must not lend the user's rights to a session's program.
    let (mode, size) = (stat::mode(found) & 0o777, found.st_size as u64);
    Node { kind, gap: Some(Gap::Ignored), mode, size, id: stat::version(found) }
}
