//! Where symlinks and git settings lead, worked out in the record and never on disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Reason, names};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::config;
use crate::checkpoint::paths;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, TreeEntry};
use crate::error::Result;
use crate::text;

/// Linux gives up after as many.
const MAX_HOPS: usize = 40;

/// The absolute path that `path` finally names, or `None` for a loop.
pub fn follow(store: &CheckpointStore, tree: &TreeEntry, path: &Path) -> Result<Option<PathBuf>> {
    let mut pending: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let (mut reached, mut hops) = (PathBuf::new(), 0);
    while let Some(name) = pending.pop() {
        reached = paths::resolve(&reached, name.as_ref());
        if let Some(link) = tree.node_at(&reached).filter(|node| node.is(EntryKind::Link)) {
            hops += 1;
            if hops > MAX_HOPS {
                return Ok(None);
            }
            reached.pop();
            pending.extend(paths::from_bytes(&store.read(link.id)?).iter().rev().map(Into::into));
        }
    }
    Ok(Some(reached))
}

/// Paths of any name that a watched symlink, `core.hooksPath` or a config's include leads to.
pub fn aliases(changes: &Changes) -> Result<BTreeMap<PathBuf, Reason>> {
    let Changes { store, scope, after, .. } = changes;
    let git_folders = changes.git_folders();
    let mut sources = Vec::new();
    after.walk(Path::new(""), &mut |path, entry| {
        if entry.node.is(EntryKind::Link) {
            let inner = paths::relative(&scope.root, path);
            let git_folder = path.ancestors().skip(1).find(|folder| git_folders.contains(*folder));
            let reason = match git_folder {
                Some(folder) if path == folder.join("config") => Some(Reason::GitConfig),
                Some(folder) => path.starts_with(folder.join("hooks")).then_some(Reason::GitHook),
                None => names::reason(inner).or_else(|| names::reason_to_enter(inner)),
            };
            sources.extend(reason.map(|reason| (path.to_owned(), reason)));
        }
    });
    for folder in &git_folders {
        let contents = store.contents(after.node_at(&folder.join("config")))?.unwrap_or_default();
        let checkout = match folder.parent() {
            Some(parent) if folder.starts_with(&scope.root) => parent,
            _ => &scope.root,
        };
        for setting in config::parse(&text::decode(&contents)).unwrap_or_default() {
            if setting.key == "core.hookspath" {
                sources.push((checkout.join(setting.value), Reason::GitHook));
            } else if setting.key.starts_with("include") && setting.key.ends_with(".path") {
                sources.push((folder.join(setting.value), Reason::GitConfig));
            }
        }
    }
    let mut aliases = BTreeMap::new();
    for (source, reason) in sources {
        let target =
            follow(store, after, &source)?.filter(|target| !scope.root.starts_with(target));
        aliases.extend(target.map(|target| (target, reason)));
    }
    Ok(aliases)
}
