//! Sorts the differences between two records into working files and repositories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::git::repository::Repository;
use super::git::roles::is_known_to_git;
use super::git::{is_git_folder, is_jj_folder, pointer_target};
use super::scope::CheckpointScope;
use super::store::CheckpointStore;
use super::tree::{self, Change, EntryKind, Gap, TreeEntry, is_folder};
use crate::error::Result;

pub struct Changes<'a> {
    pub store: &'a CheckpointStore,
    pub scope: &'a CheckpointScope,
    pub before: &'a TreeEntry,
    pub after: &'a TreeEntry,
    /// Outside git folders, parents first.
    pub work: Vec<Change>,
    /// Those in which anything differs.
    pub repositories: Vec<Repository>,
}

impl<'a> Changes<'a> {
    pub fn between(
        store: &'a CheckpointStore,
        scope: &'a CheckpointScope,
        before: &'a TreeEntry,
        after: &'a TreeEntry,
    ) -> Result<Self> {
        let mut changes =
            Self { store, scope, before, after, work: Vec::new(), repositories: Vec::new() };
        let all = tree::compare(before, after);
        if all.is_empty() {
            return Ok(changes);
        }
        let git_folders = changes.git_folders();
        let mut grouped: BTreeMap<&PathBuf, Vec<Change>> = BTreeMap::new();
        for change in all {
            match changes.git_folder_of(&git_folders, &change.path) {
                Some(folder) => grouped.entry(folder).or_default().push(change),
                None => changes.work.push(change),
            }
        }
        if grouped.is_empty() {
            return Ok(changes);
        }
        let pointed_at = changes.pointed_at()?;
        for (folder, group) in grouped {
            let is_inside = folder.starts_with(&scope.root);
            let claims = |checkout: &Path| {
                // By its last two names, since a container knows the workspace by another path.
                let tail: PathBuf =
                    checkout.iter().skip(checkout.iter().count().saturating_sub(2)).collect();
                (is_inside && checkout == folder)
                    || pointed_at.iter().any(|target| target.ends_with(&tail))
            };
            let repository = Repository::new(store, before, after, folder.clone(), group, claims)?;
            changes.repositories.push(repository);
        }
        Ok(changes)
    }

    /// The one of [`Self::git_folders`] whose own file this is.
    pub fn git_folder_of<'f>(
        &self,
        folders: &'f BTreeSet<PathBuf>,
        path: &Path,
    ) -> Option<&'f PathBuf> {
        let scope = self.scope;
        let top = scope.split(path).map_or(scope.root.as_path(), |(top, _)| top);
        let mut enclosing = path.ancestors().take_while(|folder| folder.starts_with(top));
        let is_gits = |folder: &&PathBuf| {
            // Else a folder dressed as a bare repository would hide its files from then on.
            let is_bare = folder.strip_prefix(&scope.root).is_ok_and(|inner| {
                !inner.iter().any(|name| name == ".git") && !is_jj_folder(inner)
            });
            !is_bare || path.strip_prefix(folder).is_ok_and(is_known_to_git)
        };
        enclosing.find_map(|folder| folders.get(folder).filter(is_gits))
    }

    /// A folder of working files cannot drop out of sight by coming to look like a git folder.
    pub fn git_folders(&self) -> BTreeSet<PathBuf> {
        let mut found: BTreeSet<PathBuf> = self.scope.tops().skip(1).map(Path::to_owned).collect();
        for (tree, is_before) in [(self.before, true), (self.after, false)] {
            tree.walk(Path::new(""), &mut |path, entry| {
                if entry.node.kind == EntryKind::Folder
                    && is_git_folder(path, |name| entry.child(name).is_some())
                    && (is_before || !is_folder(self.before.node_at(path)))
                {
                    found.insert(path.to_owned());
                }
            });
        }
        found
    }

    /// Where the workspace's `.git` files point. A new one counts only for a new checkout.
    fn pointed_at(&self) -> Result<Vec<PathBuf>> {
        let mut targets = Vec::new();
        for (tree, is_before) in [(self.before, true), (self.after, false)] {
            let mut pointers = Vec::new();
            tree.walk_below(&self.scope.root, |path, entry| {
                if entry.name == ".git" && entry.node.is(EntryKind::File) {
                    pointers.extend(path.parent().map(|folder| (folder.to_owned(), entry.node)));
                }
            });
            for (folder, node) in pointers {
                if let Some(text) = self.store.contents(Some(node))?
                    && let Some(target) = pointer_target(&folder, &text)
                    && (is_before || self.before.find(&target).is_none())
                {
                    targets.push(target);
                }
            }
        }
        Ok(targets)
    }

    /// Working files that were recorded on both sides. A folder counts only where no file speaks for it.
    pub fn files(&self) -> impl Iterator<Item = &Change> {
        self.work.iter().filter(|change| {
            let is_empty = |tree: &TreeEntry| {
                tree.find(&change.path).is_some_and(|entry| entry.children.is_empty())
            };
            change.gap().is_none()
                && match (change.before, change.after) {
                    (None, _) if change.is_only_folder() => is_empty(self.after),
                    (_, None) if change.is_only_folder() => is_empty(self.before),
                    _ => true,
                }
        })
    }

    /// Changed configuration, hooks and redirections of repositories.
    pub fn settings(&self) -> impl Iterator<Item = (&Repository, &Change)> {
        let all = self.repositories.iter().flat_map(|repository| {
            repository.changes.iter().map(move |change| (repository, change))
        });
        all.filter(|(repository, change)| repository.is_own_setting(change, self.before))
    }

    /// Those in which more changed than git's own bookkeeping.
    pub fn changed_repositories(&self) -> impl Iterator<Item = &Repository> {
        self.repositories.iter().filter(|repository| {
            let mut files = repository.changes.iter().filter(|change| !change.is_only_folder());
            repository.changed || files.any(|change| repository.is_own_setting(change, self.before))
        })
    }

    /// What changed but cannot be shown or undone. New build output is of no interest.
    pub fn uncovered(&self) -> Vec<(&Path, Gap)> {
        let mut found: Vec<(&Path, Gap)> = Vec::new();
        let changed = self.repositories.iter().filter(|repository| repository.changed);
        let in_git = changed.flat_map(|repository| &repository.changes);
        for change in self.work.iter().chain(in_git) {
            let is_lost = change.after.is_none() && change.gap() == Some(Gap::Ignored);
            let is_named = found.last().is_some_and(|(folder, _)| change.path.starts_with(folder));
            if let Some(gap) = change.gap()
                && !is_named
                && (is_lost || !gap.is_by_choice())
            {
                found.push((&change.path, gap));
            }
        }
        found
    }

    /// Whether anything differs at this path or below it.
    pub fn touch(&self, path: &Path) -> bool {
        let in_git = self.repositories.iter().flat_map(|repository| &repository.changes);
        *path == self.scope.root
            || self.work.iter().chain(in_git).any(|change| change.path.starts_with(path))
    }

    /// Whether there is anything for `diff` to show or `undo` to revert.
    pub fn is_worth_keeping(&self) -> bool {
        let was_recorded = |change: &Change| change.before.is_some_and(|node| node.gap.is_none());
        self.files().next().is_some()
            || self.work.iter().any(was_recorded)
            || self.changed_repositories().next().is_some()
    }
}
