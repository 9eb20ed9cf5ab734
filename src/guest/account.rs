//! Gives the host's uid a name and a home, in any image.

use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::OnceLock;

use super::files::{self, writing};
use super::mounts::{self, MountTable};
use crate::protocol::guest::{Account, GuestAnswer, HOME, ImageUser};

const NAME: &str = "claude";
/// Changing a file's owner copies it out of the image, so larger ones are left alone.
const MAX_OWNED_BYTES: u64 = 64 << 10;

/// Those of the image's user, through which it may write its tools' folders.
static GROUPS: OnceLock<Vec<u32>> = OnceLock::new();

pub fn create(account: Account, user: Option<&ImageUser>) -> GuestAnswer {
    let (home, read) = (Path::new(HOME), |path| std::fs::read_to_string(path).unwrap_or_default());
    files::create_folder_for(account, &home.join(".claude"))?;
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let changed = match account.uid {
        0 => None,
        _ => with_account(&read("/etc/passwd"), account, user, shell),
    };
    if let Some(accounts) = &changed {
        let path = Path::new("/etc/passwd");
        std::fs::write(path, accounts).map_err(writing(path))?;
        let gid = account.gid.to_string();
        if !read("/etc/group").lines().any(|line| line.split(':').nth(2) == Some(&gid)) {
            files::append(Path::new("/etc/group"), &format!("host:x:{gid}:\n"))?;
        }
    }
    // The image's user has another uid, or the engine made the folder as root, for the mounts in it.
    let is_anothers = |home: &Path| home.metadata().is_ok_and(|home| home.uid() != account.uid);
    if changed.is_some() || is_anothers(home) {
        give(home, account, &mounts::table(), false);
    }
    if let Some(ImageUser { home, groups, .. }) = user {
        GROUPS.get_or_init(|| groups.clone());
        files::create_folder_for(account, home)?;
        if is_anothers(home) {
            give(home, account, &mounts::table(), false);
        }
    }
    // sudo looks its own host name up, which with no network only this file can answer.
    let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();
    files::append(Path::new("/etc/hosts"), &format!("127.0.1.1 {hostname}\n")).ok();
    Ok(())
}

/// Makes a command run as this account.
#[allow(unsafe_code)]
pub fn assume(command: &mut std::process::Command, Account { uid, gid }: Account) {
    let (Some(groups), 1..) = (GROUPS.get(), uid) else {
        command.uid(uid).gid(gid);
        return;
    };
    // SAFETY: these calls may be made after a fork, and the list outlives them.
    unsafe {
        command.pre_exec(move || {
            // It fails for a group that a rootless engine has not mapped, and leaves root's.
            let set = libc::setgroups(groups.len(), groups.as_ptr()) == 0
                || libc::setgroups(0, std::ptr::null()) == 0;
            let done = set && libc::setgid(gid) == 0 && libc::setuid(uid) == 0;
            if done { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        });
    }
}

/// `None` if the account is there already.
fn with_account(
    passwd: &str,
    Account { uid, gid }: Account,
    user: Option<&ImageUser>,
    shell: &str,
) -> Option<String> {
    let name = user.and_then(|user| user.name.as_deref()).unwrap_or(NAME);
    let home = user.map_or(Path::new(HOME), |user| &user.home).display();
    let (own, others): (Vec<_>, Vec<_>) =
        passwd.lines().partition(|line| line.split(':').next() == Some(name));
    if own.iter().any(|line| line.split(':').nth(2) == Some(&uid.to_string())) {
        return None;
    }
    // First in the file, so that it wins over another account with this uid.
    let first = format!("{name}:x:{uid}:{gid}::{home}:{shell}\n");
    Some(others.into_iter().fold(first, |all, line| all + line + "\n"))
}

/// Mounts are the host's files, and are never touched.
fn give(path: &Path, account: Account, mounts: &MountTable, in_packages: bool) {
    let Ok(found) = path.symlink_metadata() else { return };
    if mounts.contains_key(path) {
        return;
    }
    if found.is_dir() || (found.len() < MAX_OWNED_BYTES && !in_packages) {
        lchown(path, Some(account.uid), Some(account.gid)).ok();
    }
    if found.is_dir() {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            give(&entry.path(), account, mounts, in_packages || path.ends_with("node_modules"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_account_comes_first_and_replaces_one_of_its_name() {
        let change = |passwd, uid| with_account(passwd, Account { uid, gid: 20 }, None, "/bin/sh");
        let passwd = "root:x:0:0::/root:/bin/sh\nclaude:x:1000:1000::/home/claude:/bin/bash";
        let own = "claude:x:501:20::/home/claude:/bin/sh\n";
        assert_eq!(change(passwd, 1000), None);
        assert_eq!(change(passwd, 501), Some(format!("{own}root:x:0:0::/root:/bin/sh\n")));
        assert_eq!(change("", 501).as_deref(), Some(own));
    }
}
