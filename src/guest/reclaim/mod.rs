//! Gives the user what a session left to other owners, and takes its programs' privileges away.
//!
//! It runs as root in a fresh container, after the session's has ended. Another session may still
//! write these folders, so it follows no link and never goes by a whole path.

mod identity;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown};
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::{Mode, OFlags};

use super::mounts;
use crate::protocol::reclaim::{
    Exception, MOUNTS, Reclaim, Reclaimed, SET_ID, has_capabilities, is_new,
};

/// The host cannot name a longer path, so no exception has one.
const MAX_EXCEPTION_BYTES: usize = 8 << 10;

pub fn run(args: &[String]) -> io::Result<u8> {
    let reclaim: Reclaim = serde_json::from_str(&args.concat())?;
    let reclaimed: Reclaimed = match mounts::check(&reclaim.mounts) {
        Ok(()) => walk(&reclaim).map_err(|cause| cause.to_string()),
        Err(_) => Err("a folder was replaced meanwhile".into()),
    };
    writeln!(io::stdout(), "{}", serde_json::to_string(&reclaimed)?)?;
    Ok(0)
}

/// A folder on the way from the top to the current one.
struct Level {
    /// With its device.
    inode: (u64, u64),
    /// Another owner who keeps it.
    kept_by: Option<u32>,
    unseen: Vec<OsString>,
}

/// The process's current folder is its place in the tree, so no depth is too much for it.
fn walk(reclaim: &Reclaim) -> io::Result<usize> {
    identity::act_as(reclaim.account)?;
    let (mut path, mut changed, mut failure) = (PathBuf::from(MOUNTS), 0, None);
    let mut levels = vec![enter(&path, None)?];
    while let Some(level) = levels.last_mut() {
        let Some(name) = level.unseen.pop() else {
            levels.pop();
            path.pop();
            env::set_current_dir("..")?;
            if levels.last().is_some_and(|parent| current_inode().ok() != Some(parent.inode)) {
                return Err(io::Error::other("a folder was moved meanwhile"));
            }
            continue;
        };
        path.push(&name);
        let exception = exception_for(reclaim, &path);
        let visited = visit(reclaim, name.as_ref(), level.kept_by, exception, &mut changed);
        match visited {
            Ok(Some(below)) => {
                levels.push(below);
                continue;
            }
            // One failure must not shield the files that come after it.
            Err(cause) if !is_out_of_reach(&cause) => failure = Some(cause),
            Ok(None) | Err(_) => {}
        }
        path.pop();
    }
    failure.map_or(Ok(changed), Err)
}

/// Mends one entry of the current folder, and goes into it if it is a folder.
fn visit(
    reclaim: &Reclaim,
    name: &Path,
    kept_by: Option<u32>,
    exception: Option<Exception>,
    changed: &mut usize,
) -> io::Result<Option<Level>> {
    let found = name.symlink_metadata()?;
    let is_new = is_new(found.ctime(), found.ctime_nsec(), reclaim.since);
    let keeps_owner = match exception {
        Some(Exception::Skipped) => return Ok(None),
        Some(Exception::Earlier) => true,
        Some(Exception::InUse) if found.uid() != 0 => true,
        Some(Exception::InUse) | None => !is_new || kept_by == Some(found.uid()),
    };
    let mut attempt = || {
        if is_new {
            *changed += usize::from(mend(reclaim, name, &found, keeps_owner)?);
        }
        if !found.is_dir() {
            return Ok(None);
        }
        enter(name, keeps_owner.then_some(found.uid())).map(Some)
    };
    let outcome: io::Result<_> = attempt();
    if !(is_new && outcome.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied)) {
        return outcome;
    }
    if identity::take_group(name, found.uid(), reclaim.account).is_ok() {
        return attempt();
    }
    // A session may still have written in a folder whose owner it could not change.
    if found.is_dir() { enter(name, None).map(Some) } else { outcome }
}

fn exception_for(reclaim: &Reclaim, path: &Path) -> Option<Exception> {
    if path.as_os_str().len() > MAX_EXCEPTION_BYTES {
        return None;
    }
    reclaim.exceptions.get(&*path.to_string_lossy()).copied()
}

/// It has gone, or root in a container has no say over it, so the session's root had none either.
fn is_out_of_reach(cause: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
    matches!(cause.kind(), NotFound | PermissionDenied | ReadOnlyFilesystem)
}

fn current_inode() -> io::Result<(u64, u64)> {
    fs::metadata(".").map(|found| (found.dev(), found.ino()))
}

/// If it fails, the current folder is as it was.
fn enter(name: &Path, kept_by: Option<u32>) -> io::Result<Level> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW;
    let folder: OwnedFd = rustix::fs::open(name, flags, Mode::empty())?;
    let mut unseen = Vec::new();
    for entry in rustix::fs::Dir::read_from(&folder)? {
        let name = std::ffi::OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
        if name != "." && name != ".." {
            unseen.push(name);
        }
    }
    let folder = fs::File::from(folder);
    let found = folder.metadata()?;
    rustix::process::fchdir(&folder)?;
    Ok(Level { inode: (found.dev(), found.ino()), kept_by, unseen })
}

/// Gives whether anything had to change.
fn mend(
    reclaim: &Reclaim,
    name: &Path,
    found: &fs::Metadata,
    keeps_owner: bool,
) -> io::Result<bool> {
    let changes_owner = found.uid() != reclaim.account.uid && !keeps_owner;
    let (uid, gid) = if changes_owner {
        (Some(reclaim.account.uid), Some(reclaim.account.gid))
    } else {
        (None, None)
    };
    // On a folder the bits give no privilege, and a shared repository needs them.
    let loses_bits = found.mode() & SET_ID != 0 && (changes_owner || found.is_file());
    let has_privileges = loses_bits || (found.is_file() && has_capabilities(name));
    if has_privileges && (found.is_file() || found.is_dir()) {
        let mut options = fs::OpenOptions::new();
        let file =
            options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(name)?;
        // This drops its capabilities, even where the owner stays.
        fchown(&file, uid, gid)?;
        let mode = file.metadata()?.mode() & 0o7777 & !SET_ID;
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    } else if changes_owner {
        lchown(name, uid, gid)?;
    }
    Ok(changes_owner || has_privileges)
}
