//! Follows a workspace that the user moves while a session runs. Its mount moves with it, so the
//! session goes on writing there.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::encoding::encode_folder;
use super::scope::{CheckpointScope, open_top};
use super::store::CheckpointStore;
use super::tree::{EntryKind, Id, Node, TreeEntry};
use crate::error::Result;
use crate::files::{inode, path_of};

/// The covered folders, held open so that the system can say where they are now.
#[derive(Debug)]
pub struct OpenFolders(Vec<(PathBuf, File)>);

/// The covered folders that have moved, each with its old path and its new one.
#[derive(Default)]
pub struct Moves(Vec<(PathBuf, PathBuf)>);

impl OpenFolders {
    pub fn open(scope: &CheckpointScope) -> Self {
        let open = |top: &Path| Some((top.to_owned(), open_top(top).ok()?.into()));
        Self(scope.tops().filter_map(open).collect())
    }

    /// A folder that was deleted has not moved.
    pub fn moves(&self) -> Moves {
        let mut moves = Vec::new();
        for (position, (old, folder)) in self.0.iter().enumerate() {
            // The host's git obeys whatever has taken a git folder's place, so that is compared.
            let is_git_folder = position > 0;
            if is_git_folder && inode(old).is_some() {
                continue;
            }
            if let Some(new) = path_of(folder).filter(|new| new != old) {
                moves.push((old.clone(), new));
            }
        }
        Moves(moves)
    }
}

impl Moves {
    pub fn new_path(&self, path: &Path) -> PathBuf {
        for (old, new) in &self.0 {
            if let Ok(rest) = path.strip_prefix(old) {
                return new.iter().chain(rest).collect();
            }
        }
        path.into()
    }

    pub fn new_scope(&self, scope: &CheckpointScope) -> CheckpointScope {
        CheckpointScope {
            root: self.new_path(&scope.root),
            git_dir: scope.git_dir.as_deref().map(|folder| self.new_path(folder)),
            skip: scope.skip.iter().map(|folder| self.new_path(folder)).collect(),
        }
    }

    /// A tree's first level is named by whole paths. `None` if nothing has moved.
    pub fn at_new_paths(&self, tree: &TreeEntry) -> Option<TreeEntry> {
        if self.0.is_empty() {
            return None;
        }
        let mut tree = tree.clone();
        for top in &mut tree.children {
            top.name = self.new_path(top.name.as_ref()).into();
        }
        tree.children.sort_by(|left, right| left.name.cmp(&right.name));
        Some(tree)
    }

    /// The store belongs to the old path, so a checkpoint names the folders as they were.
    pub fn store_at_old_paths(&self, store: &CheckpointStore, tree: &TreeEntry) -> Result<Id> {
        if self.0.is_empty() {
            return Ok(tree.node.id);
        }
        let mut tops = Vec::new();
        for top in &tree.children {
            let path = Path::new(&top.name);
            let moved = self.0.iter().find(|(_, new)| new == path);
            tops.push(TreeEntry::new(moved.map_or(path, |(old, _)| old), top.node));
        }
        tops.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(store.put(Node::new(EntryKind::Folder, 0), &encode_folder(&tops))?.id)
    }
}
