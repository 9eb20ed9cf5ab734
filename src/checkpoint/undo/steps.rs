//! Turns the versions that an undo wants into steps that the present tree allows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::planner::Planner;
use crate::checkpoint::tree::{EntryKind, Gap, Node, is_folder};

const NEW_FOLDER_MODE: u16 = 0o755;

/// What each path should become; `None` is absent. Parents sort first.
pub type WantedTree = BTreeMap<PathBuf, Option<Node>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoStep {
    pub path: PathBuf,
    pub now: Option<Node>,
    pub target: Option<Node>,
    /// The git folder whose refs, state or objects this is part of.
    pub repository: Option<PathBuf>,
    pub is_git_object: bool,
}

/// Something that the session changed and the undo will not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Left {
    pub path: PathBuf,
    pub why: Why,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    ChangedSince,
    NotRecorded(Gap),
    /// Its present version is in no checkpoint.
    WouldBeLost(Gap),
    Blocked,
    GitChangedSince,
    GitObjectsMissing,
    BranchInUse,
    MaybeAnotherWorktree,
    /// With the name of what is gone, if that is known.
    MayBeOnlyCopy(Option<String>),
    OtherSession,
    Pushed,
    MirrorsRemote,
    SharedReftable,
    JjAndGitTogether,
}

impl Why {
    pub fn describe(&self) -> String {
        match self {
            Self::ChangedSince => "changed since; --force reverts it".into(),
            Self::NotRecorded(gap) => format!("not in the checkpoint: {}", gap.describe()),
            Self::WouldBeLost(gap) => {
                format!("{}, so this could not be undone; --force reverts it", gap.describe())
            }
            Self::MayBeOnlyCopy(original) => format!(
                "may be the only copy of {}; --force with its path reverts it",
                original.as_ref().map_or("something that was not recorded".into(), |name| {
                    format!("{name}, which was not recorded and is gone")
                })
            ),
            Self::OtherSession => {
                "an overlapping session's checkpoint holds this change too; --force reverts it"
                    .into()
            }
            Self::Pushed => "the commits were pushed, and stay on the remote".into(),
            Self::MirrorsRemote => "it mirrors the remote".into(),
            Self::SharedReftable => "not covered: a reftable that worktrees share".into(),
            Self::JjAndGitTogether => "jj's and git's folders only go back together".into(),
            Self::Blocked => "something that is kept is in the way".into(),
            Self::GitChangedSince => {
                "refs, HEAD or index changed since; --force reverts them together".into()
            }
            Self::GitObjectsMissing => {
                "objects that were not recorded are gone; --force restores the rest".into()
            }
            Self::BranchInUse => "its branch is now checked out in another worktree".into(),
            Self::MaybeAnotherWorktree => {
                "another worktree may have moved it; --force reverts it".into()
            }
        }
    }
}

/// Drops what cannot be done and adds missing parents. Returns the paths that were blocked.
pub fn fit(planner: &Planner, wanted: &mut WantedTree) -> Vec<PathBuf> {
    let mut blocked = Vec::new();
    let paths: Vec<PathBuf> = wanted.keys().cloned().collect();
    // A folder goes only if all that it holds goes.
    for path in paths.iter().rev() {
        let Some(entry) = planner.now.find(path).filter(|entry| entry.node.is(EntryKind::Folder))
        else {
            continue;
        };
        let stays = |name| wanted.get(&path.join(name)) != Some(&None);
        if !is_folder(wanted[path]) && entry.children.iter().any(|child| stays(&child.name)) {
            blocked.extend(wanted.remove(path).flatten().map(|_| path.clone()));
        }
    }
    for path in paths {
        if wanted.get(&path).is_some_and(Option::is_some) {
            match missing_parents(planner, wanted, &path) {
                Some(parents) => wanted.extend(parents),
                None => blocked.extend(wanted.remove_entry(&path).map(|(path, _)| path)),
            }
        }
    }
    blocked
}

/// `None` if something that must stay is where a folder has to be.
fn missing_parents(planner: &Planner, wanted: &WantedTree, path: &Path) -> Option<WantedTree> {
    let changes = planner.changes;
    let (top, _) = changes.scope.split(path)?;
    planner.now.find(top)?;
    let mut parents = WantedTree::new();
    for parent in path.ancestors().skip(1).take_while(|parent| parent.starts_with(top)) {
        let now = planner.now.node_at(parent);
        let planned = wanted.get(parent).copied().unwrap_or(now);
        if is_folder(planned) {
            break;
        }
        let original = changes.before.node_at(parent).filter(|node| node.is(EntryKind::Folder));
        let is_sessions =
            original.is_some() && (planner.force || now == changes.after.node_at(parent));
        if planned.is_some_and(|node| node.gap.is_some() || !is_sessions) {
            return None;
        }
        parents.insert(
            parent.to_owned(),
            original.or(Some(Node::new(EntryKind::Folder, NEW_FOLDER_MODE))),
        );
    }
    Some(parents)
}
