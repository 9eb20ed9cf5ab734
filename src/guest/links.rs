//! Makes the user's own paths work inside, by links that replace nothing.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, fchown, lchown, symlink};
use std::path::{Path, PathBuf};

use super::files::create_folder_for;
use crate::protocol::guest::{Account, HomeLinks, PASTED_FOLDER};

/// In the home folder. It lists the links there, and each session that needs them shares its lock.
const RECORD: &str = ".clause-links";
const MAX_RECORD_BYTES: u64 = 1 << 20;

/// Gives whether the link is there now. An empty folder or an earlier paste gives way to it.
pub fn link_unless_taken(account: Account, link: &Path, target: &Path) -> bool {
    // Where these fail, the path is taken or free, and the link's own outcome says which.
    fs::remove_dir(link).ok();
    if fs::read_link(link).is_ok_and(|old| old.starts_with(PASTED_FOLDER)) {
        fs::remove_file(link).ok();
    }
    if link.parent().is_some_and(|parent| create_folder_for(account, parent).is_ok())
        && symlink(target, link).is_ok()
    {
        lchown(link, Some(account.uid), Some(account.gid)).ok();
    }
    fs::read_link(link).is_ok_and(|now| now == target)
}

/// The home folder outlasts the mounts, so the links of sessions that have ended are removed first.
/// The new ones stay for as long as the file that this gives is open.
pub fn put_in_home(account: Account, wanted: &HomeLinks) -> io::Result<Option<File>> {
    let (path, is_needed) = (wanted.home.join(RECORD), !wanted.links.is_empty());
    if !is_needed && path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut record = options.open(path)?;
    if !record.metadata()?.is_file() {
        return Err(io::Error::other(format!("{RECORD} is no file")));
    }
    fchown(&record, Some(account.uid), Some(account.gid))?;
    if record.try_lock().is_ok() {
        for line in io::read_to_string((&record).take(MAX_RECORD_BYTES))?.lines() {
            if let Ok((link, target)) = serde_json::from_str::<(PathBuf, PathBuf)>(line) {
                remove(&wanted.home, &link, &target);
            }
        }
        record.set_len(0)?;
    }
    if !is_needed {
        return Ok(None);
    }
    // Without the lock, the worst is that another session's start removes the links.
    record.try_lock_shared().ok();
    for (below, target) in &wanted.links {
        let link = wanted.home.join(below);
        if link.read_link().is_err() && link_unless_taken(account, &link, target) {
            writeln!(record, "{}", serde_json::to_string(&(below, target))?)?;
        }
    }
    Ok(Some(record))
}

/// With the folders above it that it leaves empty.
fn remove(home: &Path, below: &Path, target: &Path) {
    let link = home.join(below);
    if fs::read_link(&link).is_ok_and(|now| now == target) && fs::remove_file(&link).is_ok() {
        let mut parents = link.ancestors().skip(1).take_while(|parent| *parent != home);
        parents.try_for_each(fs::remove_dir).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_in_the_home_folder_replaces_nothing_and_goes_once_no_session_needs_it() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let start = |names: &[&str]| {
            let links = names.iter().map(|name| (name.into(), Path::new("/host").join(name)));
            let wanted = HomeLinks { home: scratch.path().into(), links: links.collect() };
            put_in_home(Account { uid, gid }, &wanted).unwrap()
        };
        fs::create_dir_all(at("full/kept")).unwrap();
        let running = start(&["code/library", "full"]);
        assert!(start(&[]).is_none());
        assert_eq!(at("code/library").read_link().unwrap(), Path::new("/host/code/library"));
        running.unwrap().unlock().unwrap();
        start(&[]);
        assert!(at("code").symlink_metadata().is_err() && at("full/kept").is_dir());
    }
}
