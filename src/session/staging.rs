//! Puts on the host what a container's mounts need.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::engine::{ContainerSpec, Facts, Mount};
use crate::error::{Context, Error, Result};
use crate::files::{self, Untrusted};
use crate::plan::{Container, Kit};

/// Returns the container to create, with the checks that its main process makes first.
pub fn stage(container: &Container, facts: &Facts) -> Result<ContainerSpec> {
    write_kit(&container.kit)?;
    for (base, entry) in &container.mounts.to_create {
        files::create_private_dir(base)?;
        let base = Untrusted::open(base)?;
        match entry.path.parent().zip(entry.path.file_name()).filter(|_| !entry.is_folder) {
            None => drop(base.create_folder(&entry.path)?),
            Some((parent, name)) => {
                let parent = base.create_folder(parent)?;
                if parent.file(name)?.is_none() {
                    parent.write(name, b"", 0o600)?;
                }
            }
        }
    }
    let mut spec = container.spec.clone();
    for mount in &container.mounts.probed {
        spec.main.extend(probe(mount, facts)?);
    }
    Ok(spec)
}

/// A path that must exist inside, and its inode where the engine can see that.
fn probe(mount: &Mount, facts: &Facts) -> Result<[String; 2]> {
    let Mount { source, target, .. } = mount;
    let metadata = fs_err::symlink_metadata(source)?;
    if metadata.is_symlink() {
        return Err(Error::new(format!(
            "{} became a link while clause was starting",
            source.display()
        ))
        .hint("look at what other sessions are doing there"));
    }
    if facts.shares_kernel {
        return Ok([target.display().to_string(), metadata.ino().to_string()]);
    }
    let mut names = fs_err::read_dir(source).into_iter().flatten().flatten();
    let name = names.find_map(|entry| entry.file_name().into_string().ok());
    Ok([name.map_or(target.clone(), |name| target.join(name)).display().to_string(), "-".into()])
}

fn write_kit(kit: &Kit) -> Result<()> {
    if kit.folder.exists() {
        return Ok(());
    }
    let parent = kit.folder.parent().unwrap_or(&kit.folder);
    files::create_private_dir(parent)?;
    let write = || -> std::io::Result<()> {
        let draft = tempfile::tempdir_in(parent)?;
        let open_to_all =
            |path: &Path| fs_err::set_permissions(path, Permissions::from_mode(0o755));
        fs_err::create_dir(draft.path().join(Kit::EMPTY_FOLDER))?;
        open_to_all(&draft.path().join(Kit::EMPTY_FOLDER))?;
        for (name, text) in &kit.files {
            let path = draft.path().join(name);
            fs_err::write(&path, text)?;
            let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
            fs_err::set_permissions(path, Permissions::from_mode(mode))?;
        }
        open_to_all(draft.path())?;
        // Another launch may have written the same kit meanwhile.
        fs_err::rename(draft.path(), &kit.folder)
            .or_else(|cause| kit.folder.exists().then_some(()).ok_or(cause))
    };
    write().context("cannot write the container's start-up files")
}
