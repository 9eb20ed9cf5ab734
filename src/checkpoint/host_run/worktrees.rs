//! A worktree under the workspace repeats the project's files, and those are no news.

use std::path::Path;

use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::pointer_target;
use crate::checkpoint::paths;
use crate::checkpoint::tree::{Change, TreeEntry};
use crate::error::Result;

/// The worktrees of the workspace's own repository that the session added or removed.
pub struct AddedWorktrees<'a> {
    changes: &'a Changes<'a>,
    added: Vec<&'a Path>,
    removed: Vec<&'a Path>,
}

impl<'a> AddedWorktrees<'a> {
    pub fn find(changes: &'a Changes<'a>) -> Result<Self> {
        let mut found = Self { changes, added: Vec::new(), removed: Vec::new() };
        for change in changes.work.iter().filter(|change| change.path.ends_with(".git")) {
            let Some(folder) = change.path.parent() else { continue };
            if changes.before.find(folder).is_none() && found.is_plain(changes.after, folder)? {
                found.added.push(folder);
            } else if changes.after.find(folder).is_none()
                && found.is_plain(changes.before, folder)?
            {
                found.removed.push(folder);
            }
        }
        Ok(found)
    }

    /// What is new in a change, beside the project's own file of that name. `None` if nothing is.
    pub fn news(&self, change: &Change) -> Option<Change> {
        let Changes { scope, before, .. } = self.changes;
        if self.removed.iter().any(|folder| change.path.starts_with(folder)) {
            return None;
        }
        let mut inner = self.added.iter().filter_map(|it| change.path.strip_prefix(it).ok());
        let Some(inner) = inner.next() else { return Some(change.clone()) };
        let own = before.file_at(&scope.root.join(inner));
        let is_same = inner == Path::new(".git") || (own.is_some() && own == change.after);
        (!is_same).then(|| Change { before: own, ..change.clone() })
    }

    /// Whether both pointers are exactly as git writes them, so that neither leads through a link.
    fn is_plain(&self, tree: &TreeEntry, folder: &Path) -> Result<bool> {
        let Changes { store, scope, .. } = self.changes;
        let read = |path: &Path| store.contents(tree.file_at(path)).map(Option::unwrap_or_default);
        let pointer = read(&folder.join(".git"))?;
        let Some(entry) = pointer_target(folder, &pointer) else { return Ok(false) };
        let common = scope.git_dir.clone().unwrap_or_else(|| scope.root.join(".git"));
        Ok(entry.parent() == Some(&common.join("worktrees"))
            && pointer == [b"gitdir: ", paths::to_bytes(&entry), b"\n"].concat()
            && read(&entry.join("commondir"))? == b"../..\n")
    }
}
