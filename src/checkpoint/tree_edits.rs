//! Changes a tree in memory, to get the workspace as it was at a turn or as an undo wants it.
//!
//! An edited folder gets an id that names no object, so such a tree can be compared but not stored.

use std::ffi::OsStr;
use std::path::Path;

use super::encoding::encode_folder;
use super::tree::{Change, EntryKind, Id, Node, TreeEntry, is_folder};

impl TreeEntry {
    /// `changes` has parents first.
    pub fn apply(&mut self, changes: &[Change]) {
        for change in changes {
            self.set(&change.path, change.after);
        }
    }

    /// It does nothing unless the path lies in a recorded folder, or is a covered folder itself.
    pub fn set(&mut self, path: &Path, node: Option<Node>) {
        let mut tops = self.children.iter().rev();
        let top = tops.find_map(|top| Some((top.name.clone(), path.strip_prefix(&top.name).ok()?)));
        let (top, inner) = top.unwrap_or((path.into(), Path::new("")));
        let names: Vec<&OsStr> = [top.as_os_str()].into_iter().chain(inner).collect();
        self.set_below(&names, node);
    }

    /// Like [`Self::set`], and it makes missing folders as they are in `model`. It returns false if
    /// something else is where a folder has to be.
    pub fn set_with_parents(&mut self, path: &Path, node: Option<Node>, model: &Self) -> bool {
        if node.is_some() {
            let parents = path.ancestors().skip(1);
            let parents: Vec<_> = parents.take_while(|it| model.find(it).is_some()).collect();
            for parent in parents.into_iter().rev() {
                match self.node_at(parent) {
                    None => self.set(parent, model.node_at(parent)),
                    found if is_folder(found) => {}
                    Some(_) => return false,
                }
            }
        }
        self.set(path, node);
        true
    }

    fn set_below(&mut self, names: &[&OsStr], node: Option<Node>) {
        let [name, deeper @ ..] = names else { return };
        if !self.node.is(EntryKind::Folder) {
            return;
        }
        let place = self.children.binary_search_by(|child| child.name.as_os_str().cmp(name));
        match (place, node) {
            (Ok(index), _) if !deeper.is_empty() => self.children[index].set_below(deeper, node),
            (Err(_), _) if !deeper.is_empty() => return,
            (Err(_), None) => return,
            (Ok(index), None) => drop(self.children.remove(index)),
            (Err(index), Some(node)) => self.children.insert(index, Self::new(name, node)),
            (Ok(index), Some(node)) => {
                let child = &mut self.children[index];
                if child.node.is(EntryKind::Folder) && node.is(EntryKind::Folder) {
                    child.node.mode = node.mode;
                } else {
                    *child = Self::new(name, node);
                }
            }
        }
        // Comparing skips folders with equal ids. Two edited ones get the same id only from the
        // same edits, and making it costs no look at the folder's other entries.
        let child = self.child(name).map_or(Node::new(EntryKind::Special, u16::MAX), |it| it.node);
        let edit = encode_folder(&[Self::new(name, child)]);
        self.node.id = Id::of(&[&self.node.id.0[..], &edit].concat());
    }
}
