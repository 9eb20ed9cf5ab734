//! Gives up the container's root, for the root of a user namespace that is the user.

use std::fs;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use rustix::fs::{Access, Gid, Uid};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::{self, UnshareFlags};

use super::ids;
use crate::protocol::docker::EngineFailure;
use crate::protocol::guest::{Account, Role};

const MAPS: [&str; 2] = ["/proc/1/uid_map", "/proc/1/gid_map"];
/// Whoever can write this can run a program as the root of the whole machine.
const KERNEL_SETTING: &str = "/proc/sys/kernel/core_pattern";

/// Call it while the process has one thread and no child.
pub fn enter(account: Account) -> Result<(), EngineFailure> {
    let refused = |cause: io::Error| EngineFailure::Namespace(cause.to_string());
    let choose = |file: &str, own: u32| {
        ids::map(&fs::read_to_string(file).map_err(refused)?, own).ok_or(EngineFailure::TooFewIds)
    };
    let maps = [choose(MAPS[0], account.uid)?, choose(MAPS[1], account.gid)?];
    move_in(&maps).map_err(refused)?;
    // /proc is not read-only here, since the kernel would then mount none for a container.
    if rustix::fs::access(KERNEL_SETTING, Access::WRITE_OK).is_ok() {
        return Err(EngineFailure::Root);
    }
    Ok(())
}

#[allow(unsafe_code)]
fn move_in(maps: &[String; 2]) -> io::Result<()> {
    // Only a process that stays outside may write the maps.
    let mut helper = Command::new(Role::MapIds.path()).stdin(Stdio::piped()).spawn()?;
    let namespaces = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS;
    // SAFETY: only the table of descriptors would be unsafe to unshare.
    let unshared = unsafe { thread::unshare_unsafe(namespaces) };
    if let (Ok(()), Some(input)) = (unshared, &mut helper.stdin) {
        input.write_all(&serde_json::to_vec(maps)?)?;
    }
    let mapped = helper.wait()?;
    unshared?;
    if !mapped.success() {
        return Err(io::Error::other("its ids cannot be mapped"));
    }
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT)?;
    thread::set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT)?;
    arrange_mounts()
}

/// For a mount of a folder that it lacks, the daemon would make an empty one. With a read-only root
/// that is an error instead. Only `/run` stays writable.
fn arrange_mounts() -> io::Result<()> {
    mount::mount_bind_recursive("/run", "/run")?;
    // The kernel refuses to drop these.
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let present = MountFlags::from_bits_retain(rustix::fs::statvfs("/")?.f_flag.bits() as u32);
    mount::mount_remount("/", MountFlags::BIND | MountFlags::RDONLY | (present & locked), "")?;
    // The daemon wants this for its containers' mounts.
    Ok(mount::mount_change("/", MountPropagationFlags::SHARED | MountPropagationFlags::REC)?)
}

/// The helper. It waits for the maps on its input.
pub fn map_ids() -> io::Result<u8> {
    let Ok(maps) = serde_json::from_reader::<_, [String; 2]>(io::stdin()) else { return Ok(1) };
    for (file, map) in MAPS.iter().zip(maps) {
        fs::write(file, map)?;
    }
    Ok(0)
}
