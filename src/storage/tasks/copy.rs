//! Copies a checkout's files into a new worktree. A session may be writing either, so no link is followed.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::OpenOptions;
use rayon::prelude::*;

use crate::error::{Context, Error, Result};
use crate::files::Untrusted;
use crate::git_copy::CopiedFile;
use crate::text;

const MAX_BYTES: u64 = 20 << 30;

/// The paths are relative. One that has vanished, or that the worktree has already, is left out.
pub fn copy_files<'a>(
    from: &Path,
    to: &Path,
    paths: &'a [PathBuf],
) -> Result<HashMap<&'a Path, CopiedFile>> {
    let (from, to, total) = (Untrusted::open(from)?, Untrusted::open(to)?, AtomicU64::new(0));
    copy_folders(&from, &to, paths)?;
    let copy_folder = |paths: &'a [PathBuf]| -> Result<Vec<_>> {
        let folder = paths[0].parent().unwrap_or(Path::new(""));
        let Some(source) = from.below(folder) else { return Ok(Vec::new()) };
        let (target, mut copied) = (to.create_folder(folder)?, Vec::new());
        for path in paths {
            let name = Path::new(path.file_name().unwrap_or_default());
            let file = copy_file(&source, &target, name, &total).context(format_args!(
                "cannot copy {}",
                text::printable(&path.to_string_lossy())
            ))?;
            copied.extend(file.map(|file| (path.as_path(), file)));
        }
        Ok(copied)
    };
    let folders = paths.par_chunk_by(|one, other| one.parent() == other.parent());
    let copied: Vec<_> = folders.map(copy_folder).collect::<Result<_>>()?;
    Ok(copied.into_iter().flatten().collect())
}

/// With their modes, since a folder may be all that keeps other users from its files.
fn copy_folders(from: &Untrusted, to: &Untrusted, files: &[PathBuf]) -> Result<()> {
    let parents = BTreeSet::from_iter(files.iter().filter_map(|path| path.parent()));
    for folder in BTreeSet::from_iter(parents.into_iter().flat_map(Path::ancestors)) {
        let Some(original) = from.below(folder) else { continue };
        let mode = cap_std::fs::MetadataExt::mode(&original.dir().dir_metadata()?) & 0o777 | 0o700;
        let mode = cap_std::fs::PermissionsExt::from_mode(mode);
        to.create_folder(folder)?.dir().set_permissions(".", mode)?;
    }
    Ok(())
}

/// `None` for a link too, whose times git can check for itself at no cost.
fn copy_file(
    source: &Untrusted,
    target: &Untrusted,
    name: &Path,
    total: &AtomicU64,
) -> Result<Option<CopiedFile>> {
    let mut file = match source.file(name) {
        Ok(Some(file)) => file,
        Ok(None) => return Ok(None),
        Err(error) => {
            let link = source.dir().read_link_contents(name).map_err(|_| error)?;
            return unless_there(target.dir().symlink_contents(link, name)).map(|_| None);
        }
    };
    let original = file.metadata()?;
    if total.fetch_add(original.len(), Ordering::Relaxed) + original.len() > MAX_BYTES {
        return Err(Error::new(format!("the checkout's files are over {} GiB", MAX_BYTES >> 30))
            .hint("have git ignore the large ones, and leave them out of .worktreeinclude"));
    }
    let created = target.dir().open_with(name, OpenOptions::new().write(true).create_new(true));
    let Some(mut copy) = unless_there(created)?.map(cap_std::fs::File::into_std) else {
        return Ok(None);
    };
    // The mode comes first, so that a secret is never open to other users.
    copy.set_permissions(PermissionsExt::from_mode(original.mode() & 0o777))?;
    io::copy(&mut file, &mut copy)?;
    copy.set_modified(original.modified()?)?;
    // If the original has changed meanwhile, this look shows it, and git then reads the copy.
    Ok(Some(CopiedFile { original: file.metadata()?, copy: copy.metadata()? }))
}

fn unless_there<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        other => Ok(Some(other?)),
    }
}
