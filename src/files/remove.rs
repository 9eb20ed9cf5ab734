//! Measures and removes trees that a container has written. No link is followed.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::if_found;
use crate::error::OrLog;

/// Also where its folders are read-only, as in Go's cache. Nothing may be running in it.
pub fn remove_tree(top: &Path) -> io::Result<()> {
    let remove = || match top.symlink_metadata()?.is_dir() {
        true => std::fs::remove_dir_all(top),
        false => std::fs::remove_file(top),
    };
    if if_found(remove()).is_ok() {
        return Ok(());
    }
    reopen_tree(top);
    if_found(remove()).map(drop)
}

/// Gives the user back the rights that a container has taken with `chmod`. Nothing may be running in it.
pub fn reopen_tree(top: &Path) {
    visit(top, |path, found| {
        let needed = if found.is_dir() { 0o700 } else { 0o400 };
        if !found.is_symlink() && found.mode() & needed != needed {
            std::fs::set_permissions(path, PermissionsExt::from_mode(found.mode() | needed))
                .or_log("open what a container has closed");
        }
    });
}

/// The bytes that it takes on disk, as far as they can be seen.
pub fn tree_size(top: &Path) -> u64 {
    let (mut bytes, mut linked) = (0, HashSet::new());
    visit(top, |_, found| {
        if found.is_dir() || found.nlink() == 1 || linked.insert(found.ino()) {
            bytes += found.blocks() * 512;
        }
    });
    bytes
}

/// A folder is seen before it is listed.
fn visit(top: &Path, mut see: impl FnMut(&Path, &std::fs::Metadata)) {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        see(&path, &found);
        if found.is_dir() {
            let entries = path.read_dir().into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| entry.path()));
        }
    }
}
