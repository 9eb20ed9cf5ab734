//! Puts on the host what a container's mounts need.

use std::os::unix::fs::MetadataExt;

use crate::engine::{ContainerSpec, Mount};
use crate::error::{Error, Result};
use crate::files::{self, Untrusted};
use crate::plan::ContainerPlan;
use crate::protocol::guest::{Boot, MountCheck, as_arguments};

/// Returns what the guest is to do first, with the checks of those mounts.
pub fn stage(container: &ContainerPlan) -> Result<Boot> {
    for (base, entry) in &container.mounts.to_create {
        files::create_private_dir(base)?;
        if base.parent().is_some_and(|parent| parent.ends_with("run/frames")) {
            files::mark_used(base);
        }
        Untrusted::open(base)?.create_entry(&entry.path, entry.is_folder)?;
    }
    let same_inodes = container.has_host_inodes();
    let check = |mount: &Mount| {
        let (target, read_only) = (mount.target.clone(), mount.read_only);
        let check = MountCheck { target, read_only, inode: None, holds: None };
        if container.mounts.probed.contains(&mount.target) {
            probe(mount, same_inodes, check)
        } else {
            Ok(check)
        }
    };
    let mut mounts: Vec<_> = container.spec.mounts.iter().map(check).collect::<Result<_>>()?;
    let present = |target| MountCheck { target, read_only: false, inode: None, holds: None };
    mounts.extend(container.spec.in_memory.iter().cloned().map(present));
    let user = container.adaptation.as_ref().and_then(|adaptation| adaptation.user.clone());
    let makes_network = container.spec.own_network.is_some();
    Ok(Boot {
        account: container.account,
        user,
        makes_network,
        standby_seconds: None,
        mounts,
        spellings: Vec::new(),
    })
}

pub fn with_boot(spec: &ContainerSpec, boot: &Boot) -> ContainerSpec {
    let mut spec = spec.clone();
    spec.main.extend(as_arguments(boot));
    spec
}

/// Adds what tells this source from another.
fn probe(Mount { source, .. }: &Mount, same_inodes: bool, check: MountCheck) -> Result<MountCheck> {
    let metadata = fs_err::symlink_metadata(source)?;
    if metadata.is_symlink() {
        return Err(Error::new(format!(
            "{} became a link while clause was starting",
            source.display()
        ))
        .hint("look at what other sessions are doing there"));
    }
    if same_inodes {
        return Ok(MountCheck { inode: Some(metadata.ino()), ..check });
    }
    let mut names = fs_err::read_dir(source).into_iter().flatten().flatten();
    Ok(MountCheck { holds: names.find_map(|entry| entry.file_name().into_string().ok()), ..check })
}
