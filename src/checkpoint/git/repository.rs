//! What a session did to one git folder, apart from what other worktrees did meanwhile.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::refs::{self, Commit, REMOTES, RefLog, Refs};
use super::roles::{self, GitFileRole};
use super::{index, is_jj_folder};
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{Change, EntryKind, Node, TreeEntry, is_folder};
use crate::error::Result;
use crate::git_copy::{DISCARDED, TASK_MARK};

pub struct Repository {
    pub path: PathBuf,
    /// Everything that differs in it, other worktrees' files included.
    pub changes: Vec<Change>,
    /// The folders that hold the HEAD and index of checkouts in this workspace.
    pub own_checkouts: BTreeSet<PathBuf>,
    pub is_new: bool,
    pub refs_before: Refs,
    pub refs_after: Refs,
    /// The refs that the session moved, as far as can be told.
    pub moved: BTreeSet<PathBuf>,
    /// Refs that moved and that either the session or another worktree may have moved.
    pub unattributed: BTreeSet<PathBuf>,
    pub commits: Vec<Commit>,
    /// The remote-tracking refs that the session moved by pushing.
    pub pushed: BTreeSet<PathBuf>,
    /// Whether anything happened that is worth an undo, settings aside.
    pub changed: bool,
    /// Whether an own checkout's HEAD, index or operation in progress changed.
    pub checkout_changed: bool,
}

impl Repository {
    /// `claims` says whether a checkout's folder belongs to this workspace.
    pub fn new(
        store: &CheckpointStore,
        before: &TreeEntry,
        after: &TreeEntry,
        path: PathBuf,
        mut changes: Vec<Change>,
        claims: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let checkouts = checkouts(&path, &[before, after]);
        let has_head =
            |tree: &TreeEntry, checkout: &Path| tree.find(&checkout.join("HEAD")).is_some();
        let is_deleted = |checkout: &Path| has_head(before, checkout) && !has_head(after, checkout);
        // `clause discard` did that, and no session.
        let mut discarded = checkouts.clone();
        discarded.retain(|it| {
            is_deleted(it) && !claims(it) && before.find(&it.join(TASK_MARK)).is_some()
        });
        let mut discarded_branches = branches(store, &[before], &discarded)?;
        discarded_branches.retain(|name| after.find(&path.join("logs").join(name)).is_none());
        changes.retain(|change| {
            let is_log = |name: &PathBuf| change.path == path.join("logs").join(name);
            !discarded.iter().any(|it| change.path.starts_with(it))
                && !discarded_branches.iter().any(is_log)
        });
        // Putting back any other checkout that was deleted harms nobody, whoever it belonged to.
        let (own_checkouts, others): (BTreeSet<_>, BTreeSet<_>) = checkouts
            .into_iter()
            .partition(|it| claims(it) || (is_deleted(it) && !discarded.contains(it)));

        let mut commits = Vec::new();
        let mut own_branches = branches(store, &[before, after], &own_checkouts)?;
        let is_new = !is_folder(before.node_at(&path));
        for checkout in &own_checkouts {
            let log = RefLog::between(store, before, after, &checkout.join("logs/HEAD"))?;
            commits.extend(log.commits());
            own_branches.extend(log.branches_visited());
        }
        let other_branches = branches(store, &[before, after], &others)?;
        let (refs_before, refs_after) =
            (refs::read(store, before, &path)?, refs::read(store, after, &path)?);
        let (mut moved, mut unattributed) = (BTreeSet::new(), BTreeSet::new());
        for name in refs_before.keys().chain(refs_after.keys()) {
            let deleted = !refs_after.contains_key(name);
            if refs_before.get(name) == refs_after.get(name)
                || (other_branches.contains(name) && !deleted)
                || (discarded_branches.contains(name) && deleted)
                || (name.starts_with(DISCARDED) && !deleted)
            {
                continue;
            }
            let is_own = others.is_empty() || deleted || own_branches.contains(name);
            if is_own { &mut moved } else { &mut unattributed }.insert(name.clone());
        }

        let mut pushed = BTreeSet::new();
        for name in moved.union(&unattributed).filter(|name| name.starts_with(REMOTES)) {
            let branch: PathBuf =
                Path::new("refs/heads").iter().chain(name.iter().skip(3)).collect();
            let log = RefLog::between(store, before, after, &path.join("logs").join(name))?;
            if (log.has_push() && (moved.contains(name) || own_branches.contains(&branch)))
                || is_one_of(&commits, refs_after.get(name))
            {
                pushed.insert(name.clone());
            }
        }

        let changed = !moved.is_empty() || !unattributed.is_empty();
        let mut repository = Self {
            path,
            changes,
            own_checkouts,
            is_new,
            refs_before,
            refs_after,
            moved,
            unattributed,
            commits,
            pushed,
            changed,
            checkout_changed: false,
        };
        for change in repository.changes.iter().filter(|change| !change.is_only_folder()) {
            repository.changed |= match repository.role(change) {
                GitFileRole::Object => {
                    change.before.is_some_and(|node| node.gap.is_none() || change.after.is_none())
                }
                GitFileRole::State if repository.owns(&change.path) => {
                    repository.checkout_changed |=
                        !same_state(store, &change.path, change.before, change.after)?;
                    repository.checkout_changed
                }
                GitFileRole::RefLog => change.after.is_none(),
                GitFileRole::State
                | GitFileRole::Setting
                | GitFileRole::Ref
                | GitFileRole::Scratch => false,
            };
        }
        // Git needs these two folders even when they are empty.
        repository.changed |= ["refs", "objects"].iter().any(|name| {
            let path = repository.path.join(name);
            is_folder(before.node_at(&path)) != is_folder(after.node_at(&path))
        });
        Ok(repository)
    }

    /// The folder of the checkout that a path belongs to, and the rest of the path.
    pub fn split<'a>(&self, path: &'a Path) -> (PathBuf, &'a Path) {
        roles::split(&self.path, path)
    }

    /// The refs that the session moved or may have moved.
    pub fn changed_refs(&self) -> impl Iterator<Item = &PathBuf> {
        self.moved.union(&self.unattributed)
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own_checkouts.contains(&self.split(path).0)
    }

    pub fn role(&self, change: &Change) -> GitFileRole {
        let is_top = change.path == self.path;
        // A link or file in place of the folder sends git elsewhere.
        if (is_top && !change.is_only_folder())
            || change.after.is_some_and(|node| node.kind == EntryKind::Link)
        {
            return GitFileRole::Setting;
        }
        self.role_of(&change.path)
    }

    pub fn role_of(&self, path: &Path) -> GitFileRole {
        GitFileRole::in_folder(&self.path, path)
    }

    /// Whether a ref says what the session last saw of a remote, which no undo can change.
    pub fn mirrors_remote(&self, name: &Path) -> bool {
        let is_sound = |value: &Vec<u8>| {
            value.starts_with(b"ref: ")
                || (matches!(value.len(), 40 | 64) && value.iter().all(u8::is_ascii_hexdigit))
        };
        !self.is_new && name.starts_with(REMOTES) && self.refs_after.get(name).is_some_and(is_sound)
    }

    /// The folder that holds it, or holds the `.jj` that it lies in.
    pub fn working_folder(&self) -> Option<&Path> {
        self.path.ancestors().find(|path| is_jj_folder(path)).unwrap_or(&self.path).parent()
    }

    /// Whether a change is to a setting, and not just the making of another worktree.
    pub fn is_own_setting(&self, change: &Change, before: &TreeEntry) -> bool {
        let (checkout, _) = self.split(&change.path);
        self.role(change) == GitFileRole::Setting
            && (self.own_checkouts.contains(&checkout) || before.find(&checkout).is_some())
    }
}

pub fn is_one_of(commits: &[Commit], value: Option<&Vec<u8>>) -> bool {
    value.is_some_and(|value| commits.iter().any(|commit| commit.id.as_bytes() == value))
}

/// Every folder of a repository that holds a HEAD and an index, in any of the trees.
pub fn checkouts(git_folder: &Path, trees: &[&TreeEntry]) -> BTreeSet<PathBuf> {
    let worktrees = git_folder.join("worktrees");
    let linked =
        trees.iter().filter_map(|tree| tree.find(&worktrees)).flat_map(|entry| &entry.children);
    linked.map(|entry| worktrees.join(&entry.name)).chain([git_folder.to_owned()]).collect()
}

pub fn branches(
    store: &CheckpointStore,
    trees: &[&TreeEntry],
    checkouts: &BTreeSet<PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let pairs =
        trees.iter().flat_map(|tree| checkouts.iter().map(move |checkout| (tree, checkout)));
    pairs.filter_map(|(tree, checkout)| refs::branch(store, tree, checkout).transpose()).collect()
}

/// Whether two versions of a state file mean the same.
pub fn same_state(
    store: &CheckpointStore,
    path: &Path,
    left: Option<Node>,
    right: Option<Node>,
) -> Result<bool> {
    if left == right || !path.ends_with("index") {
        return Ok(left == right);
    }
    let staged = |node: Option<Node>| -> Result<_> {
        Ok(match node {
            None => Some(Vec::new()),
            Some(node) if node.is(EntryKind::File) => index::parse(&store.read(node.id)?),
            Some(_) => None,
        })
    };
    let left = staged(left)?;
    Ok(left.is_some() && left == staged(right)?)
}
