//! Keeps the files that an undo replaces, when the store has no room for the undo's own checkpoint.

use std::io;
use std::path::PathBuf;

use super::plan::Reversal;
use crate::checkpoint::paths;
use crate::checkpoint::tree::{EntryKind, Node};
use crate::error::{Error, Result};

/// Returns a new temporary folder that holds them, or `None` if no file is replaced.
pub fn keep(plan: &Reversal) -> Result<Option<PathBuf>> {
    let is_file = |node: Node| node.kind == EntryKind::File;
    let replaced: Vec<_> = plan.steps.iter().filter(|step| step.now.is_some_and(is_file)).collect();
    if replaced.is_empty() {
        return Ok(None);
    }
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("clause-undo-").permissions(private).tempdir()?;
    for step in replaced {
        let inner = paths::relative(&plan.scope.root, &step.path);
        let copy = folder.path().join(inner.strip_prefix("/").unwrap_or(inner));
        let mut file = plan.scope.open(&step.path).ok_or_else(|| {
            Error::new(format!("cannot read {}", paths::shown(&plan.scope.root, &step.path)))
        })?;
        fs_err::create_dir_all(copy.parent().unwrap_or(folder.path()))?;
        io::copy(&mut file, &mut fs_err::File::create(copy)?)?;
    }
    Ok(Some(folder.keep()))
}
