//! What each path in a git folder is for.

use std::path::{Path, PathBuf};

use super::{is_jj_folder, refs};
use crate::checkpoint::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitFileRole {
    /// Only ever added to, so it is restored but never deleted.
    Object,
    /// Configuration, hooks and redirections, which are treated like working files.
    Setting,
    /// `refs/` and `packed-refs`.
    Ref,
    /// The log of a ref other than HEAD.
    RefLog,
    /// One checkout's HEAD, index and operation in progress.
    State,
    /// Anything else, such as FETCH_HEAD: no change to speak of by itself.
    Scratch,
}

const SETTINGS: [&str; 6] = ["config", "config.worktree", "hooks", "info", "commondir", "gitdir"];
const STATE: [&str; 13] = [
    "HEAD",
    "index",
    "shallow",
    "reftable",
    "refs",
    "MERGE_HEAD",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

const OTHERS: [&str; 8] = [
    "logs",
    "worktrees",
    "lfs",
    "branches",
    "description",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "COMMIT_EDITMSG",
];

/// The folder of the checkout that a path in a git folder belongs to, and the rest of the path.
pub fn split<'a>(git_folder: &Path, path: &'a Path) -> (PathBuf, &'a Path) {
    let inner = path.strip_prefix(git_folder).unwrap_or(path);
    let mut parts = inner.iter();
    match (parts.next(), parts.next()) {
        (Some(first), Some(name)) if first == "worktrees" => {
            (git_folder.join(first).join(name), parts.as_path())
        }
        _ => (git_folder.to_owned(), inner),
    }
}

impl GitFileRole {
    pub fn in_folder(git_folder: &Path, path: &Path) -> Self {
        let (checkout, inner) = split(git_folder, path);
        if is_jj_folder(git_folder) {
            Self::in_jj(inner)
        } else {
            Self::of(inner, checkout == git_folder)
        }
    }

    /// `inner` starts at a checkout's folder: the common one, or one below `worktrees/`.
    fn of(inner: &Path, is_common: bool) -> Self {
        let first = inner.iter().next().and_then(|first| first.to_str()).unwrap_or_default();
        let within = |folder: &str| inner.starts_with(folder);
        // On macOS, git obeys `CONFIG` too.
        let is_named = |name: &str| first.eq_ignore_ascii_case(name);
        let is_alternates = || paths::to_bytes(inner).to_ascii_lowercase().ends_with(b"alternates");
        match first {
            _ if refs::is_lock(inner) && !is_named("hooks") => Self::Scratch,
            _ if is_named("objects") && is_alternates() => Self::Setting,
            "objects" => Self::Object,
            _ if within("lfs/objects") || first.starts_with("sharedindex.") => Self::Object,
            "refs" | "packed-refs" if is_common => Self::Ref,
            _ if within("logs/refs") && is_common => Self::RefLog,
            // `git gc` rewrites this list for dumb servers.
            _ if within("info/refs") => Self::Scratch,
            _ if SETTINGS.into_iter().any(is_named) => Self::Setting,
            _ if STATE.contains(&first) => Self::State,
            _ => Self::Scratch,
        }
    }

    /// `inner` starts at a `.jj` folder. Its files are not read, and all go back together.
    fn in_jj(inner: &Path) -> Self {
        match inner.to_str().map(str::to_ascii_lowercase).as_deref() {
            Some("repo/config.toml" | "workspace-config.toml") => Self::Setting,
            // That one is a repository of its own.
            _ if refs::is_lock(inner) || inner.starts_with("repo/store/git") => Self::Scratch,
            _ => Self::State,
        }
    }
}

/// Whether git itself would make this path in a repository's folder.
pub fn is_known_to_git(inner: &Path) -> bool {
    inner.iter().next().is_none_or(|first| {
        GitFileRole::of(first.as_ref(), true) != GitFileRole::Scratch
            || OTHERS.iter().any(|name| first == *name)
    })
}
