//! Merges a task's work with a checkout's present state, path by path. It touches neither folder.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::work::{TaskWork, is_same, version_at};
use crate::checkpoint::paths;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::task_records::Versions;
use crate::checkpoint::tree::{self, Change, Gap, Node, TreeEntry, is_folder};
use crate::checkpoint::undo::three_way;
use crate::error::Result;

/// Every path is one in the checkout.
pub struct MergeInputs<'a> {
    /// The checkout's.
    pub store: &'a CheckpointStore,
    pub task_store: &'a CheckpointStore,
    pub root: &'a Path,
    pub now: &'a TreeEntry,
    /// As relative paths, the files of the checkout that git tracks or would add.
    pub seen_by_git: &'a HashSet<PathBuf>,
    pub work: &'a TaskWork,
    /// Where the base is no longer the task's first version.
    pub bases: &'a Versions,
    /// It takes a relative path, and gives the reason why no task may write there.
    pub refusal: &'a dyn Fn(&Path) -> Option<&'static str>,
}

/// One path's versions: the base, the checkout's and the task's.
#[derive(Clone, Debug)]
pub struct Sides {
    pub path: PathBuf,
    pub base: Option<Node>,
    pub ours: Option<Node>,
    pub theirs: Option<Node>,
}

pub struct Merge {
    /// The checkout as it is to be.
    pub wanted: TreeEntry,
    /// How the bases move.
    pub settled: Vec<Change>,
    pub conflicts: Vec<Sides>,
    /// The task's changes that are not applied, each with the reason.
    pub left: Vec<(PathBuf, &'static str)>,
}

impl MergeInputs<'_> {
    pub fn merge(&self) -> Result<Merge> {
        let (settled, conflicts, left) = Default::default();
        let mut merge = Merge { wanted: self.now.clone(), settled, conflicts, left };
        let mut changed = self.changed();
        // A file may take the place of a folder that the task has removed.
        changed.sort_by_key(|sides| sides.theirs.is_some());
        let is_removed =
            |sides: &&Sides| sides.theirs.is_none() && self.reason_to_leave(sides).is_none();
        let removed = changed.iter().filter(is_removed).flat_map(|sides| sides.path.ancestors());
        let removed = BTreeSet::from_iter(removed.map(lower_case));
        for sides in changed {
            if let Some(reason) = self.reason_to_leave(&sides) {
                merge.left.push((sides.path, reason));
            } else if self.has_other_spelling(&sides, &removed)
                || !self.join(&sides, &mut merge.wanted)?
            {
                merge.conflicts.push(sides);
            } else {
                merge.settled.push(Change {
                    path: sides.path,
                    before: sides.base,
                    after: sides.theirs,
                });
            }
        }
        for path in self.work.listing.files.iter().map(|path| self.root.join(path)) {
            if self.work.now.node_at(&path).and_then(|it| it.gap).is_some_and(Gap::is_by_choice) {
                merge.left.push((path, "ignored by git when the task began"));
            }
        }
        merge.conflicts.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(merge)
    }

    /// Each path that the task has changed since its base.
    fn changed(&self) -> Vec<Sides> {
        let changes = tree::compare(&self.work.start, &self.work.now).into_iter().map(|it| it.path);
        let mut all = Vec::new();
        for path in BTreeSet::from_iter(changes.chain(self.bases.keys().cloned())) {
            let is_unwatched = |node: &Node| node.gap.is_some_and(Gap::is_by_choice);
            let first = || version_at(&self.work.start, &path).filter(|node| !is_unwatched(node));
            let base = self.bases.get(&path).copied().unwrap_or_else(first);
            let theirs = version_at(&self.work.now, &path);
            if !is_same(base, theirs)
                && !theirs.as_ref().is_some_and(is_unwatched)
                && self.work.counts(paths::relative(self.root, &path), base.is_none())
            {
                all.push(Sides { ours: version_at(self.now, &path), path, base, theirs });
            }
        }
        all
    }

    fn reason_to_leave(&self, sides: &Sides) -> Option<&'static str> {
        let Sides { path, base, ours, theirs } = sides;
        if let Some(reason) = (self.refusal)(paths::relative(self.root, path)) {
            return Some(reason);
        }
        if let Some(reason) = self.reason_to_spare_ignored(sides) {
            return Some(reason);
        }
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        if folders.any(|folder| self.becomes_git_folder(folder)) {
            return Some("part of a new git folder, which your git would obey");
        }
        [theirs, base, ours].into_iter().find_map(|node| node.as_ref()?.gap).map(Gap::describe)
    }

    /// The user's ignored files are often secrets, of which git has no copy.
    fn reason_to_spare_ignored(&self, sides: &Sides) -> Option<&'static str> {
        let Sides { path, base, ours, theirs } = sides;
        if ours.is_none() || self.seen_by_git.contains(paths::relative(self.root, path)) {
            return None;
        }
        // A task that tidies up with `git clean -x` does not mean the user's own copy.
        if theirs.is_none() {
            return Some("removed there, but ignored by git");
        }
        // As a conflict, it would be shown to a task that was never given it.
        let differs = !is_same(*ours, *base) && !is_same(*ours, *theirs);
        let was_given = version_at(&self.work.start, path).is_some_and(Node::has_contents);
        (differs && !was_given).then_some("you have one that git ignores")
    }

    fn becomes_git_folder(&self, folder: &Path) -> bool {
        let is_one = |trees: &[&TreeEntry]| {
            let has = |name: &str| {
                trees
                    .iter()
                    .any(|tree| tree.find(folder).is_some_and(|it| it.child(name).is_some()))
            };
            has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
        };
        is_one(&[self.now, &self.work.now]) && !is_one(&[self.now])
    }

    /// On a disk that ignores case, a new file could replace one of the user's under another name.
    fn has_other_spelling(&self, sides: &Sides, removed: &BTreeSet<String>) -> bool {
        let path = &sides.path;
        let known = path.ancestors().find_map(|at| self.now.node_at(at));
        let mut new = path.ancestors().take_while(|at| self.now.node_at(at).is_none());
        sides.theirs.is_some()
            && is_folder(known)
            && new.any(|at| at.symlink_metadata().is_ok() && !removed.contains(&lower_case(at)))
    }

    /// Puts both sides' changes into `wanted`. False if they conflict.
    fn join(&self, sides: &Sides, wanted: &mut TreeEntry) -> Result<bool> {
        let Sides { path, base, ours, mut theirs } = sides.clone();
        if is_same(ours, theirs) {
            return Ok(true);
        }
        // The user's own permissions stay, unless the task has changed whether the file can be run.
        if let (Some(base), Some(theirs)) = (base, &mut theirs)
            && base.kind == theirs.kind
            && (base.mode ^ theirs.mode) & 0o100 == 0
        {
            theirs.mode = base.mode;
        }
        for node in [theirs, base.filter(|_| !is_same(base, ours))].into_iter().flatten() {
            self.store.take_from(self.task_store, node)?;
        }
        let target = match (ours, theirs) {
            _ if !is_same(base, ours) => match three_way(self.store, base, [ours, theirs])? {
                Some(merged) => Some(merged),
                None => return Ok(false),
            },
            (Some(ours), Some(theirs)) if base.is_some_and(|base| base.mode == theirs.mode) => {
                Some(Node { mode: ours.mode, ..theirs })
            }
            _ => theirs,
        };
        if target.is_none() {
            self.remove(&path, wanted);
            return Ok(true);
        }
        let is_in_the_way = ours.is_none() && wanted.node_at(&path).is_some();
        Ok(!is_in_the_way && wanted.set_with_parents(&path, target, &self.work.now))
    }

    /// With each folder that it leaves empty, if the task has none there either.
    fn remove(&self, path: &Path, wanted: &mut TreeEntry) {
        wanted.set(path, None);
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != self.root) {
            let is_empty = wanted.find(folder).is_some_and(|it| it.children.is_empty());
            if !is_empty || is_folder(self.work.now.node_at(folder)) {
                return;
            }
            wanted.set(folder, None);
        }
    }
}

fn lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}
