//! Describes conflicts to a task, which cannot see the checkout.
//!
//! None of the task's own files is touched. A conflict counts as resolved once its note is gone.

use std::path::{Path, PathBuf};

use super::merge::Sides;
use super::work::CONFLICTS_FOLDER;
use crate::checkpoint::paths;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, Id, Node};
use crate::checkpoint::undo::with_markers;
use crate::error::Result;
use crate::files::{Untrusted, if_found};

/// `path` is relative to a checkout, and so is the result.
fn note_of(path: &Path) -> PathBuf {
    let id = String::from(Id::of(paths::to_bytes(path)));
    Path::new(CONFLICTS_FOLDER).join(&id[..12]).with_extension("txt")
}

pub fn is_note_gone(task_root: &Path, path: &Path) -> bool {
    is_gone(&task_root.join(note_of(path)))
}

pub fn is_folder_gone(task_root: &Path) -> bool {
    is_gone(&task_root.join(CONFLICTS_FOLDER).join(".gitignore"))
}

fn is_gone(path: &Path) -> bool {
    matches!(if_found(path.symlink_metadata()), Ok(None))
}

/// `store` has all of the versions.
pub fn write(store: &CheckpointStore, task_root: &Path, path: &Path, sides: &Sides) -> Result<()> {
    let folder = Untrusted::open(task_root)?.create_folder(CONFLICTS_FOLDER.as_ref())?;
    folder.write(".gitignore", b"*\n", 0o644)?;
    let name = PathBuf::from(note_of(path).file_name().unwrap_or_default());
    let Sides { base, ours, theirs, .. } = *sides;
    let mut note = format!(
        "Conflict in: {}\nThe task has {}. The user has {}.\n",
        path.display(),
        deed(base, theirs),
        deed(base, ours)
    );
    if let Some(ours) = ours.filter(|node| node.has_contents()) {
        let copy = name.with_extension("user");
        folder.write(&copy, &store.read(ours.id)?, 0o644)?;
        let what = if ours.kind == EntryKind::Link { "link's target" } else { "version" };
        note += &format!("The user's {what} is in {CONFLICTS_FOLDER}/{}.\n", copy.display());
    }
    let mut note = note.into_bytes();
    if let Some(merged) = with_markers(store, base, [ours, theirs])? {
        note.extend(
            b"Here are both, merged. \"ours\" is the user's, and \"theirs\" is the task's.\n\n",
        );
        note.extend(merged);
    }
    folder.write(name, &note, 0o644)
}

fn deed(base: Option<Node>, own: Option<Node>) -> &'static str {
    match (base, own) {
        (None, None) => "something else in its way, so it needs another name",
        (None, Some(_)) => "created it",
        (Some(_), None) => "deleted it",
        (Some(_), Some(_)) => "changed it",
    }
}
