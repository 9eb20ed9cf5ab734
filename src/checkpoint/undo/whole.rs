//! Joins what is wanted for each path and each repository into the steps of one undo.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::git;
use super::plan::Reversal;
use super::planner::Planner;
use super::steps::{Left, NEW_FOLDER_MODE, UndoStep, WantedTree, Why};
use crate::checkpoint::git::is_jj_folder;
use crate::checkpoint::git::repository::Repository;
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::tree::{EntryKind, Node, is_folder};
use crate::error::Result;

impl Planner<'_> {
    pub fn plan(&self) -> Result<Reversal> {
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
                if repository.is_new && group.state.is_none() {
                    kept_whole.push(&repository.path);
                }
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
                if group.repository.is_new {
                    kept_whole.push(&group.repository.path);
                }
            }
        }
        let is_kept = |repository: &Repository| kept_whole.contains(&&repository.path);
        let settings = self.changes.settings().filter(|(repository, _)| !is_kept(repository));
        let (mut plain, mut merged) = (WantedTree::new(), BTreeMap::new());
        for change in self.changes.work.iter().chain(settings.map(|(_, change)| change)) {
            if !self.selection.includes(&change.path) {
                continue;
            }
            let Some(why) = self.want(change, &mut plain) else { continue };
            // An unrecorded folder is named once, not with each path that it hides.
            let is_named = left
                .last()
                .is_some_and(|last| last.why == why && change.path.starts_with(&last.path));
            if why == Why::ChangedSince
                && let Some(node) = self.without_sessions_lines(change)?
            {
                plain.insert(change.path.clone(), Some(node));
                merged.insert(change.path.clone(), false);
            } else if !is_named {
                left.push(Left { path: change.path.clone(), why });
            }
        }

        // A repository's state goes back whole or not at all.
        let wanted = loop {
            let mut wanted = WantedTree::new();
            for group in &groups {
                wanted.extend(group.objects.clone());
                wanted.extend(group.state.clone().unwrap_or_default());
            }
            wanted.extend(plain.clone());
            let blocked = fit(self, &mut wanted);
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
            let repositories = groups.iter().map(|group| group.repository);
            let mut enclosing =
                repositories.filter(|repository| path.starts_with(&repository.path));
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
        let steps = steps.filter(|step| step.now != step.target).collect();
        let scope = self.changes.scope.clone();
        Ok(Reversal { scope, steps, left, merged, ..Reversal::default() })
    }

    fn is_selected(&self, repository: &Repository) -> bool {
        let root = &self.changes.scope.root;
        let folder = self.jj_workspace(repository);
        let pair = folder.map(|folder| [".git", ".jj"].map(|name| folder.join(name)));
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
}

/// Drops what cannot be done and adds missing parents. Returns the paths that were blocked.
fn fit(planner: &Planner, wanted: &mut WantedTree) -> Vec<PathBuf> {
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
        let is_sessions = original.is_some()
            && !planner.contested.contains_key(parent)
            && (planner.force || now == changes.after.node_at(parent));
        if planned.is_some_and(|node| node.gap.is_some() || !is_sessions) {
            return None;
        }
        let folder = original.unwrap_or(Node::new(EntryKind::Folder, NEW_FOLDER_MODE));
        parents.insert(parent.to_owned(), Some(folder));
    }
    Some(parents)
}
