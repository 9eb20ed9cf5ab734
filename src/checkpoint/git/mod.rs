//! Git's files, read as data. The git program would run whatever the workspace configures.

pub mod refs;
pub mod repository;
pub mod roles;

use std::path::{Path, PathBuf};

use super::paths;
pub(super) use crate::git_config as config;
pub(super) use crate::workspace::git_index as index;

/// Git's own test, given which names the folder has. jj's folder is treated as one too.
pub fn is_git_folder(path: &Path, has: impl Fn(&str) -> bool) -> bool {
    path.ends_with(".git") || is_jj_folder(path) || (has("HEAD") && has("objects") && has("refs"))
}

pub fn is_jj_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".jj")
}

/// Where a `.git` file in `folder` points.
pub fn pointer_target(folder: &Path, contents: &[u8]) -> Option<PathBuf> {
    let target = contents.strip_prefix(b"gitdir:")?.trim_ascii();
    Some(paths::resolve(folder, paths::from_bytes(target)))
}
