//! Puts files in place inside.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown, lchown, symlink};
use std::path::Path;

use tokio::io::AsyncReadExt;

use super::mounts;
use crate::protocol::Stream;
use crate::protocol::guest::{Account, GuestAnswer, GuestFailure, Preparation};

pub fn writing(path: &Path) -> impl Fn(io::Error) -> GuestFailure {
    move |cause| GuestFailure::Write { path: path.into(), cause: cause.to_string() }
}

/// The start of a file that any process inside can replace: no link is followed and no FIFO blocks.
pub fn read_start(path: &Path, limit: u64) -> Option<String> {
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path).ok()?;
    io::read_to_string(file.take(limit)).ok()
}

/// A field of a process's `stat`, by its number in proc(5). Those before the third are out of reach.
pub fn process_field(pid: u32, number: usize) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The program's name comes second, and can hold spaces and brackets.
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(number.checked_sub(3)?)?.into())
}

/// Only the folders are needed. The rest are comforts, which a read-only mount may be in the way of.
pub fn put_in_place(account: Account, wanted: &Preparation) -> GuestAnswer {
    // Claude cannot start without it, and a very small image has none.
    create_folder_for(account, Path::new("/tmp")).ok();
    for folder in &wanted.folders {
        create_folder_for(account, folder)?;
        if !mounts::table().contains_key(folder) {
            lchown(folder, Some(account.uid), Some(account.gid)).map_err(writing(folder))?;
        }
    }
    for folder in &wanted.in_memory {
        lchown(folder, Some(account.uid), Some(account.gid)).map_err(writing(folder))?;
    }
    for (link, target) in &wanted.links {
        link.parent().map(fs::create_dir_all);
        fs::remove_dir(link).or_else(|_| fs::remove_file(link)).ok();
        symlink(target, link).ok();
    }
    for (path, text) in &wanted.appended {
        if let Err(GuestFailure::Write { path, cause }) = append(path, text) {
            eprintln!("clause: could not write {} in the container: {cause}", path.display());
        }
    }
    Ok(())
}

pub fn append(path: &Path, text: &str) -> GuestAnswer {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(writing(path))?;
    let file = OpenOptions::new().create(true).append(true).mode(0o644).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(writing(path))
}

/// What it has to make belongs to the user, except at the top, where /tmp is for everyone.
pub fn create_folder_for(account: Account, folder: &Path) -> GuestAnswer {
    if folder.exists() {
        return Ok(());
    }
    let Some(parent) = folder.parent() else { return Ok(()) };
    create_folder_for(account, parent)?;
    fs::create_dir(folder).map_err(writing(folder))?;
    match folder.to_str() {
        Some("/tmp") => fs::set_permissions(folder, PermissionsExt::from_mode(0o1777)),
        _ if parent.parent().is_none() => Ok(()),
        _ => lchown(folder, Some(account.uid), Some(account.gid)),
    }
    .map_err(writing(folder))
}

pub async fn write_for(account: Account, path: &Path, contents: &mut Stream) -> GuestAnswer {
    let mut bytes = Vec::new();
    contents.read_to_end(&mut bytes).await.map_err(writing(path))?;
    path.parent().map_or(Ok(()), |parent| create_folder_for(account, parent))?;
    let write = || {
        // A new file, so that no link or FIFO of that name is written through.
        fs::remove_file(path).ok();
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(&bytes)?;
        fchown(&file, Some(account.uid), Some(account.gid))
    };
    write().map_err(writing(path))
}
