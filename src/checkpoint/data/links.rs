//! Hard links to files that are not copied, as `links/VERSION` in the store.
//!
//! A link costs no room and saves a file from deletion, but not from being written to. Once no
//! session runs, a link stays only if it is all that is left of its file. The folder is
//! private, so nobody else can run a file there, whatever rights a session gave it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, RawMode};
use rustix::process::{getegid, geteuid, getgroups};

use super::entry::Kept;
use super::reader::{DataReader, describe};
use crate::checkpoint::scope::open_file;
use crate::checkpoint::stat;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, Id, Node};
use crate::error::{Context, Error, Result};
use crate::files::{self, if_found};
use crate::protocol::reclaim::{SET_ID, has_capabilities};

const FOLDER: &str = "links";

struct Link {
    inode: u64,
    /// How many names its file has, in the store and anywhere else.
    names: u64,
    /// It differs from the link's own name once the file has been written to.
    version: Id,
}

/// The store's links at one moment. The caller holds the store's lock.
#[derive(Default)]
pub struct Links {
    by_name: HashMap<Id, Link>,
    /// Sessions that overlap may each have a link to one file.
    per_inode: HashMap<u64, u64>,
}

impl Links {
    pub fn read(store: &CheckpointStore) -> Result<Self> {
        let mut links = Self::default();
        for entry in if_found(fs_err::read_dir(store.join(FOLDER)))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().into_string().ok().and_then(|hex| Id::try_from(hex).ok());
            let (Some(name), Ok(found)) = (name, rustix::fs::lstat(entry.path())) else { continue };
            let [inode, ..] = stat::stamp(&found);
            let link = Link { inode, names: stat::names(&found), version: stat::version(&found) };
            links.by_name.insert(name, link);
            *links.per_inode.entry(inode).or_default() += 1;
        }
        Ok(links)
    }

    /// How many of a file's names are the store's.
    pub fn count(&self, inode: u64) -> u64 {
        self.per_inode.get(&inode).copied().unwrap_or(0)
    }

    fn is_all_that_is_left(&self, link: &Link) -> bool {
        link.names == self.count(link.inode)
    }

    /// What the store has of a version that is no longer at its path.
    pub fn kept(&self, node: Node) -> Kept {
        if node.gap.is_none() {
            return Kept::Whole;
        }
        match self.by_name.get(&node.id) {
            Some(link) if !self.is_all_that_is_left(link) => Kept::Nothing,
            Some(link) if link.version == node.id => Kept::Whole,
            Some(_) => Kept::Altered,
            None => Kept::Nothing,
        }
    }

    pub fn has(store: &CheckpointStore, node: Node) -> bool {
        path(store, node.id).exists()
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// `running` are those that unfinished records name, and `finished` those that checkpoints do.
    pub fn release_others(
        &self,
        store: &CheckpointStore,
        running: &HashSet<Id>,
        finished: &HashSet<Id>,
    ) -> Result<()> {
        for (name, link) in &self.by_name {
            let is_needed = finished.contains(name) && self.is_all_that_is_left(link);
            if !is_needed && !running.contains(name) {
                fs_err::remove_file(path(store, *name))?;
            }
        }
        Ok(())
    }

    /// Returns false if the file is on another file system, or may not be linked.
    pub(super) fn add(
        store: &CheckpointStore,
        reader: &mut DataReader,
        file: &Path,
        node: Node,
    ) -> bool {
        let link = path(store, node.id);
        let Ok((parent, name)) = reader.reach(file) else { return false };
        // Without a flag, a symlink that has taken the file's place is not followed.
        let made = rustix::fs::linkat(parent, name, CWD, &link, AtFlags::empty());
        let is_file =
            rustix::fs::lstat(&link).is_ok_and(|it| describe(&it).kind == EntryKind::File);
        if made.is_ok() && !is_file {
            drop(std::fs::remove_file(&link));
        }
        is_file
    }

    pub(super) fn make_folder(store: &CheckpointStore) -> Result<()> {
        files::create_private_dir(&store.join(FOLDER))
    }

    /// Opens a saved file that may come back only as a copy. It had no name in the workspace when
    /// the session's owners, set-id bits and capabilities were cleared away there.
    pub fn open_if_tainted(store: &CheckpointStore, node: Node) -> Result<Option<File>> {
        let link = path(store, node.id);
        let found = fs_err::symlink_metadata(&link)?;
        if !found.is_file() {
            return Err(Error::new(format!("{} is not a file", link.display())));
        }
        let mut groups = getgroups().unwrap_or_default().into_iter().chain([getegid()]);
        let is_users =
            found.uid() == geteuid().as_raw() && groups.any(|group| group.as_raw() == found.gid());
        if is_users && found.mode() & SET_ID == 0 && !has_capabilities(&link) {
            return Ok(None);
        }
        // A copy would write out the holes, and a session can make terabytes of those at once.
        if found.len() > node.size.max(found.blocks() * 512) {
            return Err(Error::new(format!(
                "it was extended with holes, and stays as {}",
                link.display()
            )));
        }
        let file = open_file(CWD, &link).map_err(std::io::Error::from);
        Ok(Some(file.context(format_args!("cannot read {}", link.display()))?.into()))
    }

    /// Gives a saved file that is not tainted a name in the workspace again, which takes no room.
    pub fn put_back(
        store: &CheckpointStore,
        node: Node,
        parent: &OwnedFd,
        name: &str,
    ) -> Result<()> {
        let link = path(store, node.id);
        let mode = Mode::from_raw_mode(RawMode::from(node.mode));
        rustix::fs::chmod(&link, mode).map_err(std::io::Error::from)?;
        let linked = rustix::fs::linkat(CWD, &link, parent, name, AtFlags::empty());
        Ok(linked.map_err(std::io::Error::from)?)
    }
}

fn path(store: &CheckpointStore, name: Id) -> PathBuf {
    store.join(FOLDER).join(String::from(name))
}
