//! What the file system says, the same on every platform.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::Stat;

use super::tree::{FileStamp, Id};

pub fn list(folder: &mut rustix::fs::Dir) -> rustix::io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in folder {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
pub fn stamp(stat: &Stat) -> FileStamp {
    let nanoseconds =
        |seconds: u64, fraction: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(fraction);
    [
        stat.st_ino as u64,
        stat.st_size as u64,
        nanoseconds(stat.st_mtime as u64, stat.st_mtime_nsec as u64),
        nanoseconds(stat.st_ctime as u64, stat.st_ctime_nsec as u64),
    ]
}

/// Tells a file's versions apart without its change time, which a hard link moves.
pub fn version(stat: &Stat) -> Id {
    Id::of(stamp(stat).map(u64::to_le_bytes)[..3].as_flattened())
}

/// The room on the disk that holds `path`. A disk that does not say is taken to have enough.
pub fn free_bytes(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// How many hard links it has.
#[allow(clippy::unnecessary_cast, reason = "the field's type differs between platforms")]
pub fn names(stat: &Stat) -> u64 {
    stat.st_nlink as u64
}

#[allow(clippy::unnecessary_cast, reason = "the field's type differs between platforms")]
pub fn mode(stat: &Stat) -> u16 {
    stat.st_mode as u16
}
