//! Checks the container's mounts against the kernel's table. A running session can swap a mount's
//! source after the host has looked at it, and an engine can lose a mount inside another.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::protocol::guest::{GuestAnswer, GuestFailure, MountCheck, OtherSpelling};

/// Each mount point, and whether the last mount there is read-only.
pub type MountTable = HashMap<PathBuf, bool>;

pub fn table() -> MountTable {
    parse(&std::fs::read("/proc/self/mountinfo").unwrap_or_default())
}

pub fn check(mounts: &[MountCheck]) -> GuestAnswer {
    // On a disk that ignores case, the table has a folder as it was last spelt.
    for mount in mounts {
        mount.target.symlink_metadata().ok();
    }
    let table = table();
    match mounts.iter().find(|mount| is_in_place(mount, &table) != Some(true)) {
        Some(mount) => Err(GuestFailure::Mount(mount.target.clone())),
        None => Ok(()),
    }
}

pub fn check_spellings(spellings: &[OtherSpelling]) -> GuestAnswer {
    let identity = |path: &PathBuf| path.symlink_metadata().ok().map(|it| (it.dev(), it.ino()));
    for other in spellings {
        if identity(&other.spelling).is_some_and(|found| Some(found) != identity(&other.target)) {
            return Err(GuestFailure::Spelling(other.clone()));
        }
    }
    Ok(())
}

fn is_in_place(mount: &MountCheck, table: &MountTable) -> Option<bool> {
    let MountCheck { target, read_only, inode, holds } = mount;
    // The image may have links on the way, as from /var/run to /run.
    let point = target.parent()?.canonicalize().ok()?.join(target.file_name()?);
    let found = point.symlink_metadata().ok()?;
    Some(
        *table.get(&point)? >= *read_only
            && inode.is_none_or(|inode| inode == found.ino())
            && holds.as_ref().is_none_or(|name| point.join(name).symlink_metadata().is_ok()),
    )
}

fn parse(mountinfo: &[u8]) -> MountTable {
    let row = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ').skip(4);
        Some((unescape(fields.next()?), fields.next()?.starts_with(b"ro")))
    };
    mountinfo.split(|byte| *byte == b'\n').filter_map(row).collect()
}

/// The kernel writes white space and backslashes as `\` and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_that_is_lost_writable_or_of_another_source_fails() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().canonicalize().unwrap().join("a b\\c");
        std::fs::create_dir(&target).unwrap();
        let inode = target.metadata().unwrap().ino();
        let spelt = target.to_str().unwrap().replace('\\', "\\134").replace(' ', "\\040");
        let row = |options: &str| format!("9 1 8:1 /x {spelt} {options} - ext4 /dev/a rw\n");
        let passes = |rows: &str, inode, holds: Option<&str>| {
            let holds = holds.map(String::from);
            let mount = MountCheck { target: target.clone(), read_only: true, inode, holds };
            is_in_place(&mount, &parse(rows.as_bytes())) == Some(true)
        };
        assert!(passes(&row("ro,relatime"), Some(inode), None));
        assert!(!passes("", Some(inode), None));
        assert!(!passes(&(row("ro") + &row("rw,relatime")), Some(inode), None));
        assert!(!passes(&row("ro"), Some(inode + 1), None));
        assert!(!passes(&row("ro"), None, Some("unshared")));
    }
}
