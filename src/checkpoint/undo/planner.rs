//! Decides, path by path, what an undo reverts and what it leaves. Nothing here touches the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::git;
use super::steps::{self, Left, UndoStep, WantedTree, Why};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::is_jj_folder;
use crate::checkpoint::git::repository::Repository;
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::paths::ChosenPaths;
use crate::checkpoint::tree::{Change, EntryKind, Gap, TreeEntry, is_folder};
use crate::error::Result;

pub struct Planner<'a> {
    pub changes: &'a Changes<'a>,
    pub now: &'a TreeEntry,
    pub selection: &'a ChosenPaths,
    pub force: bool,
    /// An earlier attempt may have left paths halfway.
    pub resuming: bool,
    /// Files and whole folders that stay even when forced.
    pub only_copies: &'a BTreeMap<PathBuf, Why>,
    /// Paths and repositories whose change may be another session's.
    pub contested: &'a BTreeSet<PathBuf>,
}

impl Planner<'_> {
    pub fn session_changed(&self, path: &Path) -> bool {
        let in_git = self.changes.repositories.iter().flat_map(|repository| &repository.changes);
        *path == self.changes.scope.root
            || self.changes.work.iter().chain(in_git).any(|change| change.path.starts_with(path))
    }

    pub fn plan(&self) -> Result<(Vec<UndoStep>, Vec<Left>)> {
        let mut left = Vec::new();
        let mut groups = Vec::new();
        let mut kept_whole = Vec::new();
        for repository in self.changes.repositories.iter().filter(|repository| repository.changed) {
            if let Some(why) = self.only_copy(&repository.path) {
                kept_whole.push(&repository.path);
                if self.only_copies.contains_key(&repository.path) {
                    left.push(Left { path: repository.path.clone(), why });
                }
            } else if self.is_selected(repository) {
                let group = git::plan(self, repository, &mut left)?;
                // Without its config, a repository that has been used since would be damaged.
                kept_whole.extend(
                    (repository.is_new && group.state.is_none()).then_some(&repository.path),
                );
                groups.push(group);
            }
        }
        let stuck = groups.iter().filter(|group| group.state.is_none());
        let stuck: Vec<_> = stuck.filter_map(|group| self.jj_workspace(group.repository)).collect();
        for group in &mut groups {
            if self.jj_workspace(group.repository).is_some_and(|folder| stuck.contains(&folder))
                && group.state.take().is_some()
            {
                left.push(Left { path: group.repository.path.clone(), why: Why::JjAndGitTogether });
                kept_whole.extend(group.repository.is_new.then_some(&group.repository.path));
            }
        }
        let settings = self
            .changes
            .settings()
            .filter(|(repository, _)| !kept_whole.contains(&&repository.path));
        let mut plain = WantedTree::new();
        for change in self.changes.work.iter().chain(settings.map(|(_, change)| change)) {
            if self.selection.includes(&change.path)
                && let Some(why) = self.want(change, &mut plain)
                // An unrecorded folder is named once, not with each path that it hides.
                && !left.last().is_some_and(|last| last.why == why && change.path.starts_with(&last.path))
            {
                left.push(Left { path: change.path.clone(), why });
            }
        }

        // A repository's state goes back whole or not at all.
        let wanted = loop {
            let mut wanted = WantedTree::new();
            for group in &groups {
                wanted.extend(
                    group
                        .objects
                        .iter()
                        .chain(group.state.iter().flatten())
                        .map(|(path, node)| (path.clone(), *node)),
                );
            }
            wanted.extend(plain.clone());
            let blocked = steps::fit(self, &mut wanted);
            let is_split = |state: &WantedTree| blocked.iter().any(|path| state.contains_key(path));
            match groups.iter_mut().find(|group| group.state.as_ref().is_some_and(is_split)) {
                Some(group) => {
                    group.state = None;
                    left.push(Left { path: group.repository.path.clone(), why: Why::Blocked });
                }
                None => {
                    let named = blocked.into_iter().filter(|path| plain.contains_key(path));
                    left.extend(named.map(|path| Left { path, why: Why::Blocked }));
                    break wanted;
                }
            }
        };

        let steps = wanted.into_iter().map(|(path, target)| {
            let mut enclosing = groups
                .iter()
                .map(|group| group.repository)
                .filter(|repository| path.starts_with(&repository.path));
            let is_restored_whole =
                |repository: &Path| !is_folder(self.now.node_at(repository)) && target.is_some();
            let in_git = enclosing.next_back().filter(|repository| {
                !plain.contains_key(&path) || is_restored_whole(&repository.path)
            });
            UndoStep {
                now: self.now.node_at(&path),
                target,
                is_git_object: in_git
                    .is_some_and(|repository| repository.role_of(&path) == GitFileRole::Object),
                repository: in_git.map(|repository| repository.path.clone()),
                path,
            }
        });
        Ok((steps.filter(|step| step.now != step.target).collect(), left))
    }

    fn is_selected(&self, repository: &Repository) -> bool {
        let root = &self.changes.scope.root;
        let pair = self
            .jj_workspace(repository)
            .map(|folder| [".git", ".jj"].map(|name| folder.join(name)));
        self.selection.includes(&repository.path)
            || (!repository.path.starts_with(root) && self.selection.includes(root))
            || pair.iter().flatten().any(|path| self.selection.includes(path))
    }

    /// The folder that a repository serves, if jj's files changed there too.
    fn jj_workspace<'r>(&self, repository: &'r Repository) -> Option<&'r Path> {
        repository.working_folder().filter(|folder| {
            let mut all = self.changes.repositories.iter();
            all.any(|other| is_jj_folder(&other.path) && other.working_folder() == Some(folder))
        })
    }

    fn only_copy(&self, path: &Path) -> Option<Why> {
        path.ancestors().find_map(|path| self.only_copies.get(path)).cloned()
    }

    /// Adds a path's earlier version to `wanted`, or says why not.
    pub fn want(&self, change: &Change, wanted: &mut WantedTree) -> Option<Why> {
        let Change { path, before, after } = change;
        let now = self.now.node_at(path);
        if now == *before || change.gap() == Some(Gap::Skipped) {
            return None;
        }
        if let Some(gap) = before.and_then(|node| node.gap) {
            return Some(Why::NotRecorded(gap));
        }
        if before.is_some_and(|node| node.kind == EntryKind::Special) {
            return None;
        }
        if let Some(why) = self.only_copy(path).filter(|_| now.is_some()) {
            return Some(why);
        }
        let gap = now.and_then(|node| node.gap);
        if let Some(gap) = gap.filter(|_| now.is_some_and(|node| node.kind == EntryKind::Folder)) {
            return Some(Why::NotRecorded(gap));
        }
        if is_folder(now)
            && is_folder(*before)
            && !is_folder(*after)
            && !self.resuming
            && !self.force
        {
            // Made again since, and good enough to restore files into.
            return None;
        }
        let is_halfway = self.resuming
            && ((now.is_none() && is_folder(*before) != is_folder(*after))
                || (is_folder(now) && change.involves(EntryKind::Folder)));
        if self.force {
            if is_folder(now) && before.is_some() && !is_folder(*before) {
                self.clear(path, wanted);
            }
        } else if now != *after && !is_halfway {
            return Some(Why::ChangedSince);
        } else if let Some(gap) = gap {
            return Some(Why::WouldBeLost(gap));
        } else if self.contested.contains(path) {
            return Some(Why::OtherSession);
        }
        wanted.insert(path.clone(), *before);
        None
    }

    /// Wants a folder emptied, if the undo's own checkpoint can bring everything back.
    fn clear(&self, folder: &Path, wanted: &mut WantedTree) {
        let (mut inner, mut is_safe) = (WantedTree::new(), true);
        self.now.walk_below(folder, |path, entry| {
            is_safe &= entry.node.gap.is_none()
                && self.only_copy(path).is_none()
                && entry.name != "objects";
            inner.insert(path.to_owned(), None);
        });
        wanted.extend(inner.into_iter().filter(|_| is_safe));
    }
}
