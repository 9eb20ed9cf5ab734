//! The repository around a folder. Its project's settings hold there, and with `workspace.repository`
//! all of it is the workspace.

use std::path::Path;

use crate::error::{Error, Result};
use crate::home::projects::WAS_TOP;
use crate::home::settings::Overrides;
use crate::home::{Home, Setup};
use crate::host::Host;
use crate::workspace::Layout;

/// The folder to mount for a session that starts in `folder`.
pub fn workspace_for<'a>(setup: &Setup, folder: &'a Path) -> Result<&'a Path> {
    let wanted = setup.settings.workspace.repository;
    let Some(top) = wanted.then(|| above(&setup.host, folder)).flatten() else { return Ok(folder) };
    check_belongs_to(setup, folder, top).map(|()| top)
}

/// A session could delete its own `.git`, to be given the repository around it the next time.
pub fn check_belongs_to(setup: &Setup, folder: &Path, top: &Path) -> Result<()> {
    let mut between = folder.ancestors().take_while(|inner| *inner != top);
    match between.find(|inner| setup.home.project(inner).has_mark(WAS_TOP)) {
        Some(inner) if !setup.layers.is_typed("workspace.repository") => {
            Err(Error::new(format!("{} was a repository, and has lost its .git", inner.display()))
                .hint(format!(
                    "restore it, or pass --repository to mount all of {}",
                    top.display()
                )))
        }
        _ => Ok(()),
    }
}

/// The top of the repository that `folder` is a subfolder of. One that holds the home folder, as
/// for dotfiles, is not the project's.
pub fn above<'a>(host: &Host, folder: &'a Path) -> Option<&'a Path> {
    let top = folder.ancestors().find(|top| top.join(".git").symlink_metadata().is_ok())?;
    let holds = |own: &Path| own.canonicalize().unwrap_or_else(|_| own.into()).starts_with(top);
    // Anyone can make a `.git` in a folder such as /tmp.
    let owner = std::os::unix::fs::MetadataExt::uid(&top.join(".git").symlink_metadata().ok()?);
    let is_foreign = owner != host.uid && host.uid != 0;
    (top != folder && !is_foreign && !holds(&host.home) && !holds(Home::locate(host).root()))
        .then_some(top)
}

/// Says whose settings hold in a folder. Those of every project around it do, or else a session
/// could lift a project's rules from a subfolder by running `git init` there.
pub fn add_projects(overrides: &mut Overrides, host: &Host, folder: &Path) {
    let project_of = |root: &Path| match root.join(".git").is_file().then(|| Layout::read(root)) {
        Some(Ok(layout)) => layout.project_root().to_owned(),
        _ => root.to_owned(),
    };
    overrides.project = Some(project_of(above(host, folder).unwrap_or(folder)));
    overrides.around.clear();
    for root in folder.ancestors().filter(|root| *root == folder || !host.home.starts_with(root)) {
        for root in [root.to_owned(), project_of(root)] {
            if !overrides.around.contains(&root) {
                overrides.around.insert(0, root);
            }
        }
    }
}
