//! Goes through the folders and stores what has changed.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use super::{Area, Earlier, Listed, ScanPlace, ScanProgress, ScanWalk};
use crate::checkpoint::git::is_git_folder;
use crate::checkpoint::ignored::FolderRules;
use crate::checkpoint::scope::{open_file, open_folder, open_top};
use crate::checkpoint::stat::{list, mode, stamp, version};
use crate::checkpoint::tree::{
    ENTERED_THOUGH_IGNORED, EntryKind, FileStamp, Gap, Id, KEPT_AS_DATA, NO_STAMP, Node, TreeEntry,
};
use crate::checkpoint::{encoding, paths};
use crate::error::{Context, Error, Result};
use crate::files::if_found;

impl ScanWalk<'_> {
    pub(super) fn tops(&self, earlier: Earlier) -> Result<TreeEntry> {
        let scope = self.scan.scope;
        let rules = FolderRules::above(scope, self.scan.global_ignore);
        let mut children = Vec::new();
        for path in scope.tops() {
            let handle = match if_found(open_top(path)) {
                Ok(Some(handle)) => handle,
                Ok(None) => continue,
                // The working files can still be recorded and undone.
                Err(_) if path != scope.root => {
                    let node = Node::unrecorded(EntryKind::Folder, Gap::Unreadable);
                    children.push(TreeEntry::new(path, node));
                    continue;
                }
                Err(cause) => {
                    return Err(cause).context(format_args!("cannot open {}", path.display()));
                }
            };
            let area = if path == scope.root { Area::Work } else { Area::Git };
            let place = ScanPlace { path, area, rules: &rules, depth: 0 };
            let stat = rustix::fs::fstat(&handle).map_err(io::Error::from)?;
            let entry = self.folder(handle, &stat, place, earlier.child(path.as_os_str(), 0))?;
            children.push(TreeEntry { name: path.into(), ..entry });
        }
        children.sort_by(|left, right| left.name.cmp(&right.name));
        self.seal(0, children, earlier)
    }

    fn folder(
        &self,
        handle: OwnedFd,
        stat: &Stat,
        place: ScanPlace,
        earlier: Earlier,
    ) -> Result<TreeEntry> {
        let listing = |cause| self.failure(place.path, cause);
        let mut folder = rustix::fs::Dir::new(handle).map_err(listing)?;
        let names = list(&mut folder).map_err(listing)?;
        let has = |name: &str| {
            names.binary_search_by(|other| other.as_os_str().cmp(name.as_ref())).is_ok()
        };
        if place.depth > 0 && has(".git") && !place.path.starts_with(&self.scan.scope.root) {
            // Another worktree, kept inside the common git folder.
            return Ok(unrecorded_folder(Gap::Skipped));
        }

        let mut place = place;
        let entered;
        if place.area == Area::Git || is_git_folder(place.path, has) {
            place.area = Area::Git;
        } else if has(".git") || has(".gitignore") {
            entered =
                place.rules.enter(self.scan.scope, place.path, has(".git"), has(".gitignore"));
            place.rules = &entered;
            if self.is_new_and_ignores_itself(&names, place, earlier) {
                return Ok(unrecorded_folder(Gap::Ignored));
            }
        }
        let parent = folder.fd().map_err(listing)?;
        let found: Vec<Result<_>> = names
            .into_par_iter()
            .enumerate()
            .map(|(position, name)| {
                let earlier = earlier.child(&name, position);
                let found = self.child(Listed { parent, place, name: &name, earlier })?;
                Ok(found.map(|entry| TreeEntry { name, ..entry }))
            })
            .collect();
        let mut children = Vec::with_capacity(found.len());
        for child in found {
            children.extend(child?);
        }
        let mark = if place.area == Area::Ignored { ENTERED_THOUGH_IGNORED } else { 0 };
        self.seal(mode(stat) & 0o7777 | mark, children, earlier)
    }

    /// Stores a folder's listing.
    fn seal(&self, mode: u16, children: Vec<TreeEntry>, earlier: Earlier) -> Result<TreeEntry> {
        let same =
            |(old, new): (&TreeEntry, &TreeEntry)| old.node == new.node && old.name == new.name;
        let unchanged = earlier.cached.filter(|cached| {
            cached.node.is(EntryKind::Folder)
                && cached.children.len() == children.len()
                && cached.children.iter().zip(&children).all(same)
                && self.is_stored(cached.node)
        });
        let node = match unchanged {
            Some(cached) => Node { mode, ..cached.node },
            None => {
                let (node, listing) =
                    (Node::new(EntryKind::Folder, mode), encoding::encode_folder(&children));
                if self.stores_listings {
                    self.scan.store.put(node, &listing)?
                } else {
                    Node { id: Id::of(&listing), size: listing.len() as u64, ..node }
                }
            }
        };
        Ok(TreeEntry { children, ..TreeEntry::new("", node) })
    }

    /// Returns an entry that has no name yet, or `None` if it vanished.
    fn child(&self, listed: Listed) -> Result<Option<TreeEntry>> {
        let stat = match rustix::fs::statat(listed.parent, listed.name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(cause) => return self.unreadable(&listed.path(), EntryKind::Folder, cause),
        };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => self.subfolder(listed, &stat),
            FileType::RegularFile => self.file(listed, &stat),
            FileType::Symlink => self.link(listed),
            _ => Ok(Some(TreeEntry::new("", Node::new(EntryKind::Special, 0)))),
        }
    }

    fn link(&self, listed: Listed) -> Result<Option<TreeEntry>> {
        match rustix::fs::readlinkat(listed.parent, listed.name, Vec::new()) {
            Ok(target) => {
                let node = self.scan.store.put(Node::new(EntryKind::Link, 0), target.as_bytes())?;
                Ok(Some(TreeEntry::new("", node)))
            }
            Err(cause) => self.unreadable(&listed.path(), EntryKind::Link, cause),
        }
    }

    fn subfolder(&self, listed: Listed, stat: &Stat) -> Result<Option<TreeEntry>> {
        let Listed { parent, place, name, earlier } = listed;
        let path = listed.path();
        let area = match self.folder_area(&path, listed) {
            Ok(area) => area,
            Err(gap) => return Ok(Some(unrecorded_folder(gap))),
        };
        match open_folder(parent, name) {
            Ok(handle) => {
                let place = ScanPlace { path: &path, area, depth: place.depth + 1, ..place };
                self.folder(handle, stat, place, earlier).map(Some)
            }
            Err(cause) => self.unreadable(&path, EntryKind::Folder, cause),
        }
    }

    fn file(&self, listed: Listed, stat: &Stat) -> Result<Option<TreeEntry>> {
        // Set-id bits are dropped: an undo must not lend the user's rights to a session's program.
        let node =
            Node { size: stat.st_size as u64, ..Node::new(EntryKind::File, mode(stat) & 0o777) };
        let left_out = |gap: Gap| {
            let stamp = stamp(stat).map(u64::to_le_bytes);
            let id = if gap.is_by_choice() { Id::default() } else { Id::of(stamp.as_flattened()) };
            Ok(Some(TreeEntry::new("", Node { id, ..Node::unrecorded(EntryKind::File, gap) })))
        };
        match self.file_gap(listed, node.size) {
            Some(Gap::TooLarge) if self.is_kept_as_data(listed, node) => {
                let unrecorded = Node::unrecorded(EntryKind::File, Gap::TooLarge);
                let node = Node { mode: node.mode | KEPT_AS_DATA, id: version(stat), ..unrecorded };
                return Ok(Some(TreeEntry::new("", node)));
            }
            Some(gap) => return left_out(gap),
            None => {}
        }
        let stamp = self.settled_stamp(stat);
        if let Some(cached) = listed.earlier.cached
            && stamp != NO_STAMP
            && cached.stamp == stamp
            && self.is_stored(cached.node)
        {
            return Ok(Some(TreeEntry { stamp, ..TreeEntry::new("", cached.node) }));
        }

        let path = listed.path();
        let file = match open_file(listed.parent, listed.name) {
            Ok(handle) => File::from(handle),
            Err(Errno::ACCESS | Errno::PERM) => return left_out(Gap::Unreadable),
            Err(cause) => return self.unreadable(&path, EntryKind::File, cause),
        };
        if !file.metadata()?.is_file() {
            return left_out(Gap::Unreadable);
        }
        let node = self.scan.store.put_file(node, &file).context(self.recording(&path))?;
        // Only a session that has run is worth going on for in memory.
        if self.scan.baseline.is_none() {
            self.scan.store.check_all_on_disk()?;
        }
        (self.scan.progress)(ScanProgress {
            files: self.counts.files_read.fetch_add(1, Relaxed) + 1,
            bytes: self.counts.bytes_read.fetch_add(node.size, Relaxed) + node.size,
        });
        Ok(Some(TreeEntry { stamp, ..TreeEntry::new("", node) }))
    }

    fn is_stored(&self, node: Node) -> bool {
        !self.check_objects || self.scan.store.holds(node)
    }

    fn settled_stamp(&self, stat: &Stat) -> FileStamp {
        let stamp = stamp(stat);
        if i128::from(stamp[3]) < self.settled_before { stamp } else { NO_STAMP }
    }

    fn unreadable(&self, path: &Path, kind: EntryKind, cause: Errno) -> Result<Option<TreeEntry>> {
        match cause {
            Errno::NOENT => Ok(None),
            // The fault is not this path's, and going on would record nothing.
            Errno::MFILE | Errno::NFILE | Errno::NOMEM => Err(self.failure(path, cause)),
            _ => Ok(Some(TreeEntry::new("", Node::unrecorded(kind, Gap::Unreadable)))),
        }
    }

    fn recording(&self, path: &Path) -> String {
        format!("cannot record {}", paths::shown(&self.scan.scope.root, path))
    }

    fn failure(&self, path: &Path, cause: Errno) -> Error {
        Error::new(format!("{}: {cause}", self.recording(path)))
    }
}

fn unrecorded_folder(gap: Gap) -> TreeEntry {
    TreeEntry::new("", Node::unrecorded(EntryKind::Folder, gap))
}
