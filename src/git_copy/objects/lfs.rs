//! The contents that Git LFS keeps beside the objects.

use std::io::{Read, Write};
use std::path::Path;

use super::format::{GitObject, HashKind, ObjectId, ObjectKind};
use crate::error::Result;
use crate::git_copy::folder::GitFolder;

const FOLDER: &str = "lfs/objects";
/// The most that GitHub takes.
const MAX_BYTES: u64 = 5 << 30;
const MAX_POINTER_BYTES: usize = 1024;

/// If the object is a pointer, gives the host the contents that it stands for.
pub fn carry(object: &GitObject, copy: &GitFolder, host: &GitFolder) -> Result<()> {
    if object.kind != ObjectKind::Blob || object.data.len() > MAX_POINTER_BYTES {
        return Ok(());
    }
    let mut lines = object.data.split(|byte| *byte == b'\n');
    let Some(id) =
        lines.find_map(|line| HashKind::Sha256.parse(line.strip_prefix(b"oid sha256:")?))
    else {
        return Ok(());
    };
    let hex = id.to_string();
    let name = format!("{FOLDER}/{}/{}/{hex}", &hex[..2], &hex[2..4]);
    if host.has(&name) {
        return Ok(());
    }
    // A fetch brings pointers without their contents.
    let Ok(Some(contents)) = copy.file(&name) else { return Ok(()) };
    let mut lines = object.data.split(|byte| *byte == b'\n');
    let size =
        lines.find_map(|line| std::str::from_utf8(line.strip_prefix(b"size ")?).ok()?.parse().ok());
    let Some(size) = size.filter(|size| *size <= MAX_BYTES) else { return Ok(()) };
    if contents.metadata()?.len() != size {
        return Ok(());
    }
    let mut contents = contents.take(size);
    let (mut draft, mut context) = (host.draft(b"")?, HashKind::Sha256.start());
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = contents.read(&mut buffer)? {
        context.update(&buffer[..length]);
        draft.write_all(&buffer[..length])?;
    }
    if ObjectId::new(context.finish().as_ref()) == id {
        return host.put_draft(&name);
    }
    // An empty draft takes no room until the next one replaces it.
    Ok(draft.set_len(0)?)
}

/// Links the host's contents into the copy. `seen_at` is where a container has the host's folder.
pub fn link(host: &GitFolder, copy: &GitFolder, seen_at: &Path) -> Result<()> {
    if !host.has(FOLDER) {
        host.watch(FOLDER);
        return Ok(());
    }
    // Through a handle of its own, so that its thousands of folders are not watched.
    let contents = host.inner(FOLDER)?;
    for name in contents.walk(".")? {
        let name = format!("{FOLDER}{}", &name[1..]);
        if let Some((parent, _)) = name.rsplit_once('/').filter(|_| !copy.has(&name)) {
            copy.create_folder(parent)?;
            copy.dir().symlink_contents(seen_at.join(&name), &name)?;
        }
    }
    Ok(())
}
