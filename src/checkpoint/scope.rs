//! The folders that checkpoints cover, and the way into them that follows no symlink.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};

use crate::files::Untrusted;

/// Every path is canonical.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct CheckpointScope {
    pub root: PathBuf,
    /// The verified common git folder of a linked worktree or a submodule, outside `root`.
    pub git_dir: Option<PathBuf>,
    /// Folders that are never recorded or touched.
    pub skip: Vec<PathBuf>,
}

impl CheckpointScope {
    /// The root comes first, so it wins where it lies inside the git folder.
    pub(super) fn tops(&self) -> impl Iterator<Item = &Path> {
        let outside = self.git_dir.as_deref().filter(|folder| !folder.starts_with(&self.root));
        [self.root.as_path()].into_iter().chain(outside)
    }

    /// The covered folder that holds `path`, and the rest of the path.
    pub(super) fn split<'a>(&self, path: &'a Path) -> Option<(&Path, &'a Path)> {
        self.tops().find_map(|top| Some((top, path.strip_prefix(top).ok()?)))
    }

    /// Where in the workspace `.git/hooks` leads, if it is a link.
    pub(super) fn linked_hooks(&self) -> Option<PathBuf> {
        let folder = self.git_dir.clone().unwrap_or_else(|| self.root.join(".git"));
        let target = super::paths::resolve(&folder, &folder.join("hooks").read_link().ok()?);
        let target = target.canonicalize().unwrap_or(target);
        (target.starts_with(&self.root) && target != self.root).then_some(target)
    }

    /// A regular file's contents, if it is there, within `limit` and behind no symlink.
    ///
    /// Outside the scope, only the last component is distrusted.
    pub(super) fn read(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        self.parent_of(path)?.read(path.file_name()?, limit).ok()?
    }

    /// Like [`Self::read`], for a file of any size.
    pub(super) fn open(&self, path: &Path) -> Option<std::fs::File> {
        self.parent_of(path)?.file(path.file_name()?).ok()?
    }

    fn parent_of(&self, path: &Path) -> Option<Untrusted> {
        let parent = path.parent()?;
        let (top, inner) = self.split(parent).unwrap_or((parent, Path::new("")));
        Untrusted::open(top).ok()?.below(inner)
    }
}

/// Gives the owner back the rights of `earlier_mode` if a session has made the workspace unreadable,
/// which would hide all that it did. Returns whether it had.
pub fn restore_access(root: &Path, earlier_mode: u16) -> bool {
    const READ_AND_ENTER: u32 = 0o500;
    let Ok(metadata) = root.symlink_metadata() else { return false };
    let (mode, owners) = (metadata.permissions().mode(), u32::from(earlier_mode) & 0o700);
    owners & !mode & READ_AND_ENTER != 0
        && root.canonicalize().is_ok_and(|real| real == root && metadata.is_dir())
        && std::fs::set_permissions(root, PermissionsExt::from_mode(mode | owners)).is_ok()
}

/// Opens a covered folder. A session in an enclosing folder could have put a link in its place.
pub fn open_top(path: &Path) -> io::Result<OwnedFd> {
    if path.canonicalize()? != path {
        return Err(io::Error::other("it now lies behind a symlink"));
    }
    Ok(open_folder(CWD, path)?)
}

pub fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}

/// It does not wait if a FIFO has taken the file's place, so the caller must check what it got.
pub fn open_file(parent: impl AsFd, name: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}
