//! The one way to read and write files: clause's own here, a container's in [`Untrusted`].

mod allowance;
mod copy;
mod lock;
pub mod named;
mod remove;
pub mod three_way;
mod untrusted;

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

pub use allowance::Allowance;
pub use lock::{Claim, Lock};
pub use named::NamedPath;
pub use remove::{remove_tree, reopen_tree, tree_size};
pub use untrusted::Untrusted;

use crate::error::{Context, Result};
use crate::text;

/// Creates a folder and its parents, readable by the user alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .context(format_args!("cannot create {}", path.display()))
}

/// Gives the user back their rights to a mounted folder, which a session can take away with `chmod`.
pub fn restore_access(folder: &Path) -> Result<()> {
    match if_found(fs_err::symlink_metadata(folder))? {
        Some(found) if found.is_dir() && found.mode() & 0o700 != 0o700 => {
            Ok(fs_err::set_permissions(folder, PermissionsExt::from_mode(found.mode() | 0o700))?)
        }
        _ => Ok(()),
    }
}

/// A file's bytes, or `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(if_found(fs_err::read(path))?)
}

/// A file's text, or `None` if it does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| text::decode(&bytes)))
}

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }
}

/// What tells a file or folder from another that takes its name. A link is not followed.
pub fn inode(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|found| found.ino())
}

/// `None` if the disk keeps no such time. Some give zero instead.
pub fn created(path: &Path) -> Option<SystemTime> {
    let time = path.symlink_metadata().ok()?.created().ok()?;
    (time > SystemTime::UNIX_EPOCH).then_some(time)
}

/// Runs work that may wait for a disk or a lock, away from the runtime's threads.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}

/// Keeps a folder from being swept as stale.
pub fn mark_used(folder: &Path) {
    std::fs::File::open(folder)
        .and_then(|folder| folder.set_modified(std::time::SystemTime::now()))
        .ok();
}

/// Turns "no such file" into `None`.
pub fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file atomically. An existing file keeps its mode; a new one is private.
///
/// A symlink is followed, because dotfile managers put them in the user's own folders.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let replace = || -> io::Result<()> {
        let target = if_found(path.canonicalize())?.unwrap_or_else(|| path.to_owned());
        let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        if let Some(existing) = if_found(target.metadata())? {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.as_file_mut().write_all(contents.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(target)?;
        Ok(())
    };
    replace().context(format_args!("cannot write {}", path.display()))
}

/// Resolves as much of the path as exists.
pub fn nearly_real(path: &Path) -> PathBuf {
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.into()).components().collect()
}

/// Reads `..` as Claude does, with no regard to links.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

/// Where an open file or folder is now. `None` if it has been deleted.
pub fn path_of(open: &std::fs::File) -> Option<PathBuf> {
    #[cfg(target_os = "macos")]
    let path = PathBuf::from(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(
        rustix::fs::getpath(open).ok()?.into_bytes(),
    ));
    #[cfg(not(target_os = "macos"))]
    let path =
        std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(open)))
            .ok()?;
    (inode(&path)? == open.metadata().ok()?.ino()).then_some(path)
}
