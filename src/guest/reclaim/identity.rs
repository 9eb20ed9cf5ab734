//! Gets at files whose group a rootless engine does not map, such as that of a shared project.
//!
//! The container's root has no power over such a file. Its owner has, and can give it another group.

use std::io;
use std::path::Path;

use crate::protocol::guest::Account;

/// Takes on the account's ids, and keeps root's capabilities.
#[cfg(target_os = "linux")]
pub fn act_as(Account { uid, gid }: Account) -> io::Result<()> {
    use rustix::thread::{self, Gid, Uid};

    thread::set_thread_res_gid(None, Gid::from_raw(gid), None)?;
    thread::set_thread_res_uid(None, Uid::from_raw(uid), None)?;
    let mut sets = thread::capabilities(None)?;
    sets.effective = sets.permitted;
    Ok(thread::set_capabilities(None, sets)?)
}

/// Gives an entry of the current folder the account's group, as its `owner`.
#[cfg(target_os = "linux")]
pub fn take_group(name: &Path, owner: u32, account: Account) -> io::Result<()> {
    use rustix::fs::{AtFlags, Gid, Mode, OFlags};

    // The owner may not be able to search this folder.
    let entry = rustix::fs::open(name, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
    let group = Some(Gid::from_raw(account.gid));
    let changed = act_as(Account { uid: owner, ..account })
        .and_then(|()| Ok(rustix::fs::chownat(entry, "", None, group, AtFlags::EMPTY_PATH)?));
    act_as(account)?;
    changed
}

#[cfg(not(target_os = "linux"))]
pub fn act_as(_account: Account) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub fn take_group(_name: &Path, _owner: u32, _account: Account) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
