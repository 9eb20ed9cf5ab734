//! Finds the data that a tree leaves out, and lists it without reading any file.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::kinds::{TOOL_MARKERS, is_ordinary_word, is_output_of_project, is_regenerated};
use super::reader::{DataReader, describe};
use crate::checkpoint::git::{is_git_folder, is_jj_folder};
use crate::checkpoint::limits::CheckpointLimits;
use crate::checkpoint::stat;
use crate::checkpoint::tree::{
    ENTERED_THOUGH_IGNORED, EntryKind, FileStamp, Gap, KEPT_AS_DATA, Node, TreeEntry,
};

/// Its node names no object yet.
pub struct Found {
    pub path: PathBuf,
    pub node: Node,
    pub stamp: FileStamp,
}

/// The gaps of a tree that may hold data, relative to `root`, the shallowest first. Pure.
pub fn places(tree: &TreeEntry, root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if let Some(top) = tree.find(root) {
        add_places(top, Path::new(""), false, &mut found);
    }
    found.sort_by_cached_key(|path| path.iter().count());
    found
}

fn add_places(folder: &TreeEntry, path: &Path, is_tools: bool, found: &mut Vec<PathBuf>) {
    for child in &folder.children {
        let is_folder = child.node.kind == EntryKind::Folder;
        if !is_folder && child.node.gap.is_none() {
            continue;
        }
        let path = path.join(&child.name);
        let has = |name: &str| child.child(name).is_some();
        match child.node.gap {
            Some(Gap::Ignored) if is_tools || (is_folder && is_regenerated(&path)) => {}
            Some(Gap::Ignored) => found.push(path),
            Some(_) if child.node.mode & KEPT_AS_DATA != 0 && !is_tools => found.push(path),
            Some(_) => {}
            None if is_git_folder(&path, has) || is_jj_folder(&path) => {}
            None => {
                // A folder of sources may have such a name too, but git does not ignore that one.
                let is_ignored = child.node.mode & ENTERED_THOUGH_IGNORED != 0 || has(".gitignore");
                let siblings = || folder.children.iter().map(|it| it.name.clone()).collect();
                let is_output = is_regenerated(&path) || is_output_of_project(&path, siblings);
                let is_made = (is_ignored && is_output) || TOOL_MARKERS.into_iter().any(has);
                add_places(child, &path, is_tools || is_made, found);
            }
        }
    }
}

pub struct Lister<'a> {
    pub reader: &'a mut DataReader,
    pub limits: &'a CheckpointLimits,
    /// Private folders and hidden paths.
    pub left_out: HashSet<&'a Path>,
    /// How many more entries all places together may have.
    pub room: usize,
    /// How many more bytes their paths may take.
    pub path_room: usize,
}

impl Lister<'_> {
    /// A place and all that is in it. It goes level by level, so the limits cut off the deepest.
    pub fn list(&mut self, place: PathBuf) -> Vec<Found> {
        if self.room == 0 || place.ancestors().any(|path| self.left_out.contains(path)) {
            return Vec::new();
        }
        let Some(path_room) = self.path_room.checked_sub(place.as_os_str().len()) else {
            return Vec::new();
        };
        self.path_room = path_room;
        let mut room = self.room.min(self.limits.data_folder_entries) - 1;
        let (mut all, mut pending) = (Vec::new(), VecDeque::from([place]));
        while let Some(path) = pending.pop_front() {
            if self.left_out.contains(path.as_path()) {
                continue;
            }
            let Ok(found) = self.reader.stat(&path) else { continue };
            let mut node = describe(&found);
            if node.kind == EntryKind::Folder {
                match self.paths_in(&path, room) {
                    Ok(paths) => {
                        room -= paths.len();
                        pending.extend(paths);
                    }
                    Err(gap) => node = Node::unrecorded(EntryKind::Folder, gap),
                }
            }
            if node.kind != EntryKind::Special {
                all.push(Found { path, node, stamp: stat::stamp(&found) });
            }
        }
        self.room -= all.len();
        all
    }

    fn is_made_again(&mut self, folder: &Path) -> bool {
        // A branch may have any name.
        if folder.iter().any(|name| name == ".git") {
            return false;
        }
        if !is_regenerated(folder) {
            let siblings = || self.reader.names_beside(folder).unwrap_or_default();
            return is_output_of_project(folder, siblings);
        }
        // With rules of its own beside it, it belongs to a project that is kept among the data.
        !is_ordinary_word(folder) || self.reader.stat(&folder.with_file_name(".gitignore")).is_ok()
    }

    fn paths_in(&mut self, folder: &Path, room: usize) -> Result<Vec<PathBuf>, Gap> {
        if self.is_made_again(folder) {
            return Err(Gap::Ignored);
        }
        let names = self.reader.names_in(folder).map_err(|_| Gap::Unreadable)?;
        if names.iter().any(|name| TOOL_MARKERS.iter().any(|marker| name == marker)) {
            return Err(Gap::Ignored);
        }
        let bytes: usize = names.iter().map(|name| folder.as_os_str().len() + 1 + name.len()).sum();
        if names.len() > room || bytes > self.path_room || folder.iter().count() > self.limits.depth
        {
            return Err(Gap::OverLimit);
        }
        self.path_room -= bytes;
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }
}
