//! Finds the host's files to copy.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::ImportPart;
use super::gather::Gatherer;
use super::tree::FileCopy;
use crate::claude::scrub::{Remedy, secrets};
use crate::error::Result;

const MAX_FILES: usize = 200_000;
const MAX_DEPTH: usize = 40;
/// Made again where they are needed. A clone's `.git` may also hold a token.
const SKIPPED: [&str; 5] = [".git", ".venv", "__pycache__", ".DS_Store", ".in_use"];

/// One thing of the host's that is being copied.
#[derive(Clone, Copy)]
struct CopyWalk<'a> {
    part: ImportPart,
    name: &'a str,
    /// The real folder whose shape is kept, so that links within it still work.
    top: &'a Path,
    fence: Option<&'a Path>,
}

impl Gatherer<'_> {
    /// Copies a file or a folder, if it exists.
    pub fn copy(&mut self, part: ImportPart, name: &str, path: &Path, to: &Path) {
        if !self.wants(part) || path.symlink_metadata().is_err() {
            return;
        }
        self.copied.insert(to.into());
        let found = match part {
            ImportPart::Conversations | ImportPart::Memory if !path.is_symlink() => {
                self.links.exposure.resolve(path)
            }
            _ => self.links.follow(path, None),
        };
        if let Some(real) = self.admitted(found) {
            let fence = (part == ImportPart::Plugins).then_some(&*real);
            self.walk(CopyWalk { part, name, top: &real, fence }, &real, to);
        }
    }

    /// The real path that was found, if it may be copied.
    fn admitted(&mut self, found: Result<PathBuf>) -> Option<PathBuf> {
        let real = found.map_err(|error| self.leave(error.message, Remedy::None)).ok()?;
        self.admits(&real).then_some(real)
    }

    /// Copies each entry of one of Claude's folders under its own name.
    pub fn copy_entries(&mut self, part: ImportPart, folder: &str) {
        let path = self.folder.join(folder);
        if !path.is_dir() {
            return self.copy(part, folder, &path, Path::new(folder));
        }
        for entry in self.list(&path) {
            let name = entry.file_name().unwrap_or_default();
            let shown = name.to_string_lossy();
            self.copy(part, shown.trim_end_matches(".md"), &entry, &Path::new(folder).join(name));
        }
    }

    pub fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        let listed = fs_err::read_dir(folder).map_err(|cause| {
            self.leave(cause.to_string(), Remedy::None);
        });
        let entries = listed.into_iter().flatten().flatten();
        let kept = entries.filter(|entry| SKIPPED.iter().all(|name| entry.file_name() != *name));
        let mut paths: Vec<_> = kept.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    fn walk(&mut self, walk: CopyWalk, real: &Path, to: &Path) {
        let name = to.file_name().unwrap_or_default().to_string_lossy();
        self.walked += 1;
        if self.walked > MAX_FILES || to.iter().count() > MAX_DEPTH {
            let limits = format!("over {MAX_FILES} files, or folders {MAX_DEPTH} deep");
            return self.leave(format!("the rest of {}: {limits}", walk.name), Remedy::None);
        }
        if !real.is_dir() {
            let names = [name, real.file_name().unwrap_or_default().to_string_lossy()];
            if names.iter().any(|name| secrets::is_secret_file(name))
                && walk.part != ImportPart::Conversations
            {
                self.leave(self.shown(real), Remedy::ByHand);
            } else if real.is_file() {
                self.add(walk, real, to, false);
            }
            return;
        }
        let is_clone = real.join(".git").exists();
        let walk = CopyWalk { fence: walk.fence.or(is_clone.then_some(real)), ..walk };
        for path in self.list(real) {
            let to = to.join(path.file_name().unwrap_or_default());
            if !path.is_symlink() {
                if !path.is_dir() || self.admits(&path) {
                    self.walk(walk, &path, &to);
                }
            } else if stays_within(&path, walk.top) {
                self.add(walk, &path, &to, true);
            } else if let Some(real) = self.admitted(self.links.follow(&path, walk.fence)) {
                self.walk(CopyWalk { top: &real, ..walk }, &real, &to);
            }
        }
    }

    fn add(&mut self, walk: CopyWalk, from: &Path, to: &Path, is_link: bool) {
        let CopyWalk { part, name, .. } = walk;
        let copy = FileCopy { part, name: name.into(), to: to.into(), from: from.into(), is_link };
        self.files.entry(to.into()).or_insert(copy);
    }
}

/// Whether a link's own words never lead above `top`, as those in `node_modules/.bin` do not.
fn stays_within(link: &Path, top: &Path) -> bool {
    let (Ok(target), Ok(place)) = (link.read_link(), link.strip_prefix(top)) else { return false };
    let step = |depth: usize, part: &std::ffi::OsStr| match part.as_bytes() {
        b"/" => None,
        b".." => depth.checked_sub(1),
        b"." => Some(depth),
        _ => Some(depth + 1),
    };
    target.iter().try_fold(place.iter().count() - 1, step).is_some()
}
