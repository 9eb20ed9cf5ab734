//! What a task has changed, read at one moment.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::listing::{Listing, ListingRules};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::checkpoints::Checkpoints;
use crate::checkpoint::diff::Diff;
use crate::checkpoint::paths::{self, ChosenPaths};
use crate::checkpoint::scan::Scan;
use crate::checkpoint::task_records::TaskStart;
use crate::checkpoint::tree::{self, Change, Node, TreeEntry};
use crate::error::{Error, Result};
use crate::git_copy::is_safe_name;

/// At the top of a task's worktree, for the notes that describe its conflicts. Git ignores it.
pub const CONFLICTS_FOLDER: &str = ".clause-conflicts";
/// Claude notes there what it has been allowed, which is no work to pass on.
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub struct TaskWork {
    pub start: TreeEntry,
    pub now: TreeEntry,
    pub listing: Listing,
    seen_by_git: HashSet<PathBuf>,
}

/// Every path is relative.
#[derive(Default)]
pub struct TaskPaths {
    /// The files that are its work.
    pub changed: Vec<PathBuf>,
    /// The new files that git ignores, if they are small enough for a checkpoint.
    pub small_ignored: Vec<PathBuf>,
    /// The folders that git ignores, and such files if they are too large to follow.
    pub ignored: Vec<PathBuf>,
    pub clones: Vec<PathBuf>,
}

impl TaskWork {
    /// The folders that git ignores, and such files if they are new or too large to follow. Each
    /// comes with whether it is a folder.
    pub fn new_ignored(&self, root: &Path) -> impl Iterator<Item = &(PathBuf, bool)> {
        self.listing.ignored.iter().filter(move |(path, is_folder)| {
            let is_followed = self.start.node_at(&root.join(path)).is_some_and(Node::has_contents);
            (*is_folder || !is_followed) && !path.starts_with(CONFLICTS_FOLDER)
        })
    }

    /// The new files that are recorded in an ignored folder which it was given, such as `.claude`.
    pub fn new_in_ignored_folders(&self, root: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for (folder, _) in &self.listing.ignored {
            let folder = root.join(folder);
            if !tree::is_folder(self.start.node_at(&folder)) {
                continue;
            }
            self.now.walk_below(&folder, |path, entry| {
                let is_new = self.start.find(path).is_none() && !path.ends_with(LOCAL_SETTINGS);
                if is_new && !tree::is_folder(Some(entry.node)) {
                    found.push(path.into());
                }
            });
        }
        found
    }

    /// Whether a change at this relative path is work. A new file is not if git ignores it.
    pub fn counts(&self, path: &Path, is_new: bool) -> bool {
        (!is_new || self.seen_by_git.contains(path))
            && path != Path::new(LOCAL_SETTINGS)
            && path.iter().all(|name| is_safe_name(name.as_encoded_bytes()))
    }

    /// Its working files as they would lie in another checkout.
    pub fn move_to(&mut self, from: &Path, to: &Path) {
        for tree in [&mut self.start, &mut self.now] {
            tree.children.retain(|top| top.name == from);
            for top in &mut tree.children {
                top.name = to.into();
            }
        }
    }
}

/// The file or link at a path, or what stands for one that was not recorded.
pub fn version_at(tree: &TreeEntry, path: &Path) -> Option<Node> {
    tree.node_at(path).filter(|node| node.gap.is_some() || node.has_contents())
}

/// As git sees it, to which a mode says only whether a file can be run.
pub fn is_same(one: Option<Node>, other: Option<Node>) -> bool {
    let plain = |node: Node| Node { mode: node.mode & 0o100, ..node };
    one.map(plain) == other.map(plain)
}

impl Checkpoints {
    /// Records the workspace as the state from which a task's work is counted.
    pub fn begin_task(&self) -> Result<()> {
        let _store_lock = self.store.lock()?;
        let tree = self.scan_afresh()?;
        TaskStart { tree: tree.node.id, kept: Vec::new() }.save(&self.store)
    }

    pub(super) fn scan_afresh(&self) -> Result<TreeEntry> {
        let Self { store, scope, limits, global_ignore, .. } = self;
        let scan = Scan { store, scope, limits, global_ignore, baseline: None, progress: &|_| {} };
        scan.run(false).inspect_err(|_| store.delete_written())
    }

    pub(super) fn task_start(&self) -> Result<TaskStart> {
        TaskStart::load(&self.store)?.ok_or_else(|| {
            Error::new("there is no record of how that task began")
                .hint("merge its branch with git; `clause discard` saves all that is uncommitted")
        })
    }

    /// The caller holds the store's lock.
    pub(super) fn task_work(&self) -> Result<TaskWork> {
        let start = self.store.load_tree(self.task_start()?.tree)?;
        let now = self.rescan(&self.scope, &start, false)?;
        let listing = self.list_files(&ListingRules::as_git(false))?;
        Ok(TaskWork { start, now, seen_by_git: listing.files.iter().cloned().collect(), listing })
    }

    /// Has the store keep these versions for as long as the task lasts. The caller holds its lock.
    pub(super) fn keep_for_task(&self, versions: impl Iterator<Item = Node>) -> Result<()> {
        let mut start = self.task_start()?;
        let (count, known) =
            (start.kept.len(), HashSet::<_>::from_iter(start.kept.iter().map(|it| it.id)));
        start.kept.extend(versions.filter(|node| node.has_contents() && !known.contains(&node.id)));
        if start.kept.len() == count { Ok(()) } else { start.save(&self.store) }
    }

    fn is_work(&self, work: &TaskWork, change: &Change) -> bool {
        let [before, after] = [&work.start, &work.now].map(|tree| version_at(tree, &change.path));
        let is_new = before.is_none_or(|node| node.gap.is_some_and(|gap| gap.is_by_choice()));
        change.path.starts_with(&self.scope.root)
            && !is_same(before, after)
            && work.counts(paths::relative(&self.scope.root, &change.path), is_new)
    }

    /// All that the task has changed, over all of its sessions.
    pub fn diff_of_task(&self, paths: &[PathBuf]) -> Result<Diff> {
        let _store_lock = self.store.lock()?;
        let work = self.task_work()?;
        let mut changes = Changes::between(&self.store, &self.scope, &work.start, &work.now)?;
        changes.work.retain(|change| self.is_work(&work, change));
        // All worktrees share the git folder, so only the commits are known to be this one's.
        let commits =
            std::mem::take(&mut changes.repositories).into_iter().flat_map(|it| it.commits);
        let mut diff = Diff::new(&changes, &ChosenPaths::new(&self.scope.root, paths))?;
        diff.receipt.commits = commits.collect();
        Ok(diff)
    }

    /// Without a sound record of the task's start, every file counts as new.
    pub fn paths_of_task(&self) -> Result<TaskPaths> {
        let _store_lock = self.store.lock()?;
        let (listing, root) = (self.list_files(&ListingRules::as_git(true))?, &self.scope.root);
        let (mut changed, mut ignored) = (listing.files.clone(), listing.ignored.clone());
        let mut clones = listing.clones.clone();
        if let Ok(work) = self.task_work() {
            let mut changes = tree::compare(&work.start, &work.now);
            changes.retain(|change| self.is_work(&work, change));
            changed = changes.iter().map(|it| paths::relative(root, &it.path).into()).collect();
            // This listing also has what the clones ignore.
            let work = TaskWork { listing, ..work };
            ignored = work.new_ignored(root).cloned().collect();
            let inner = work.new_in_ignored_folders(root);
            ignored.extend(inner.iter().map(|path| (paths::relative(root, path).into(), false)));
        }
        let mut found = TaskPaths { changed, ..TaskPaths::default() };
        for (path, is_folder) in ignored {
            let whole = root.join(&path);
            if is_folder && whole.join(".git").is_dir() {
                clones.push(path.clone());
            }
            let size = whole.symlink_metadata().map_or(u64::MAX, |file| file.len());
            if is_folder || size > self.limits.ignored_file_bytes {
                found.ignored.push(path);
            } else if path != Path::new(LOCAL_SETTINGS) {
                found.small_ignored.push(path);
            }
        }
        Ok(TaskPaths { clones, ..found })
    }
}
