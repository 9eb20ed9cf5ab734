//! Decides, path by path, what an undo reverts and what it leaves. Nothing here touches the workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::merge;
use super::steps::{WantedTree, Why};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::paths::ChosenPaths;
use crate::checkpoint::tree::{Change, EntryKind, Gap, Node, TreeEntry, is_folder};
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
    /// Paths and repositories that someone else has changed too.
    pub contested: &'a BTreeMap<PathBuf, Why>,
}

impl Planner<'_> {
    pub fn only_copy(&self, path: &Path) -> Option<Why> {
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
        if now.is_some()
            && let Some(why) = self.only_copy(path)
        {
            return Some(why);
        }
        let gap = now.and_then(|node| node.gap);
        if let Some(gap) = gap
            && now.is_some_and(|node| node.kind == EntryKind::Folder)
        {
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
        } else if let Some(why) = self.contested.get(path) {
            return Some(why.clone());
        }
        wanted.insert(path.clone(), *before);
        None
    }

    /// For a file that has changed since: its present version without the session's lines.
    pub fn without_sessions_lines(&self, change: &Change) -> Result<Option<Node>> {
        if self.contested.contains_key(&change.path) {
            return Ok(None);
        }
        let sides = [self.now.node_at(&change.path), change.before];
        merge::three_way(self.changes.store, change.after, sides)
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
        if is_safe {
            wanted.extend(inner);
        }
    }
}
