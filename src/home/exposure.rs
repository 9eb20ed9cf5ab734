//! Where the user's own files lie within reach of a container.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Home, project_id};
use crate::claude_names;
use crate::error::Result;
use crate::files::{self, named};
use crate::host::Host;

const WRITABLE: &str = "writable";

/// The calling process, with no former workspace on its PATH: a session could have put a `git` or
/// a `podman` in an active `.venv/bin`.
pub fn read_host() -> Result<Host> {
    let mut host = Host::read()?;
    let home = Home::locate(&host);
    let trusted = |folder: &PathBuf| {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        folder.is_absolute() && [folder, &real].iter().all(|path| !home.was_writable(&host, path))
    };
    let folders = std::env::split_paths(&host.whole_path).filter(trusted);
    let path = std::env::join_paths(folders).unwrap_or_default();
    host.variables.insert("PATH".into(), path.to_string_lossy().into());
    Ok(host)
}

impl Home {
    /// The folders at or above `path` that have been a session's workspace, closest first.
    pub fn workspaces_holding<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        path.ancestors().filter(|folder| self.project_dir(folder).exists())
    }

    /// Whoever has mounted their whole home folder has left nothing to tell apart.
    pub fn was_writable(&self, host: &Host, path: &Path) -> bool {
        let mut folders = path.ancestors().filter(|folder| !host.home.starts_with(folder));
        folders.any(|folder| self.project_dir(folder).exists() || self.record_of(folder).exists())
    }

    /// For a path that a container can write and that has no folder under `projects/`.
    pub fn remember_writable(&self, path: &Path) -> Result<()> {
        let record = self.record_of(path);
        if record.exists() {
            return Ok(());
        }
        files::create_private_dir(&self.root.join(WRITABLE))?;
        files::write(&record, path.as_os_str().as_bytes())
    }

    fn record_of(&self, path: &Path) -> PathBuf {
        self.root.join(WRITABLE).join(project_id(path))
    }

    /// The real path of a folder to use as the workspace, unless a session could have redirected it.
    pub fn named_workspace(&self, host: &Host, written: &Path) -> Result<PathBuf> {
        host.folder(written)?;
        named::resolve(host, written, |folder| !self.was_writable(host, folder))
    }

    /// What clause's own files and profiles link to, as a dotfile manager arranges.
    pub fn link_targets(&self) -> Vec<PathBuf> {
        let list = |folder: &Path| fs_err::read_dir(folder).into_iter().flatten().flatten();
        let profiles = self.root.join("profiles");
        let folders = list(&profiles).map(|profile| profile.path());
        let folders = folders.chain([self.root.clone(), profiles.clone()]);
        let entries = folders.flat_map(|folder| list(&folder)).map(|entry| entry.path());
        // A link into a profile's `.claude/` goes on from there wherever a session likes.
        let links = entries.filter(|path| {
            path.read_link().is_ok_and(|target| !target.starts_with(claude_names::FOLDER))
        });
        links.filter_map(|link| link.canonicalize().ok()).collect()
    }
}
