//! `workspace.repository`: from a subfolder, the whole repository is the workspace.

use std::path::Path;

use crate::error::{Error, Result};
use crate::home::Setup;
use crate::home::projects::WAS_TOP;

/// The folder to mount for a session that starts in `folder`.
pub fn workspace_for<'a>(setup: &Setup, folder: &'a Path) -> Result<&'a Path> {
    let wanted = setup.settings.workspace.repository;
    let Some(top) = wanted.then(|| above(setup, folder)).flatten() else { return Ok(folder) };
    // A session could delete its own `.git`, to be given the repository around it the next time.
    let mut between = folder.ancestors().take_while(|inner| *inner != top);
    match between.find(|inner| setup.home.project(inner).has_mark(WAS_TOP)) {
        Some(inner) if !setup.layers.is_typed("workspace.repository") => {
            Err(Error::new(format!("{} was a repository, and has lost its .git", inner.display()))
                .hint(format!(
                    "restore it, or pass --repository to mount all of {}",
                    top.display()
                )))
        }
        _ => Ok(top),
    }
}

/// The top of the repository that `folder` is a subfolder of. One that holds the home folder, as
/// for dotfiles, is not the project's.
pub fn above<'a>(setup: &Setup, folder: &'a Path) -> Option<&'a Path> {
    let top = folder.ancestors().find(|top| top.join(".git").symlink_metadata().is_ok())?;
    let holds = |own: &Path| own.canonicalize().unwrap_or_else(|_| own.into()).starts_with(top);
    // Anyone can make a `.git` in a folder such as /tmp.
    let owner = std::os::unix::fs::MetadataExt::uid(&top.join(".git").symlink_metadata().ok()?);
    let is_foreign = owner != setup.host.uid && setup.host.uid != 0;
    (top != folder && !is_foreign && !holds(&setup.host.home) && !holds(setup.home.root()))
        .then_some(top)
}
