//! The one answer to "could a container have written this?".

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Home, project_id};
use crate::claude_names;
use crate::error::{Error, Result};
use crate::files::{self, named};
use crate::host::Host;

/// It has a record of each folder that was mounted to write, and has none under `projects/`.
const WRITABLE: &str = "writable";

#[derive(Clone)]
pub struct Exposure {
    pub host: Host,
    home: Home,
    real_root: PathBuf,
    mounted: Vec<PathBuf>,
}

impl Exposure {
    /// `mounted` is what a session that starts now will write, as real paths.
    pub fn new(host: &Host, mounted: &[PathBuf]) -> Self {
        let home = Home::locate(host);
        let real_root = home.root().canonicalize().unwrap_or_else(|_| home.root().into());
        Self { host: host.clone(), home, real_root, mounted: mounted.into() }
    }

    /// Whether a container can write this place itself, or once could. No link is looked at.
    pub fn is_writable(&self, path: &Path) -> bool {
        for root in [self.home.root(), &self.real_root] {
            if path.strip_prefix(root).is_ok_and(is_containers_part) {
                return true;
            }
        }
        // Whoever has once mounted their whole home folder has left nothing there to tell apart.
        let mut folders = path.ancestors().filter(|folder| !self.host.home.starts_with(folder));
        self.mounted.iter().any(|folder| path.starts_with(folder))
            || folders
                .any(|it| self.home.project_dir(it).exists() || self.home.record_of(it).exists())
    }

    /// The real path, by way of no link that a container could have made.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        named::resolve(&self.host, path, |folder| !self.is_writable(folder))
    }

    /// Whether a container could have written the file, or could lead the path elsewhere.
    pub fn is_exposed(&self, path: &Path) -> bool {
        let Some(known) = path.ancestors().find(|known| known.symlink_metadata().is_ok()) else {
            return true;
        };
        if self.is_writable(path) {
            return true;
        }
        match self.resolve(known) {
            Ok(real) => self.is_writable(&real),
            // A link of the system's that leads nowhere, as some in /proc do, is no container's.
            Err(_) => known.exists() || known.ancestors().any(|step| self.is_writable(step)),
        }
    }

    /// Fails for a path that [`Self::is_exposed`].
    pub fn check(&self, path: &Path) -> Result<()> {
        if self.is_exposed(path) {
            return Err(Error::new(format!("a container can write {}", path.display()))
                .hint("keep it outside every workspace and writable mount"));
        }
        Ok(())
    }
}

/// For a path within clause's own folder. The Bash tool also let sessions write the two files.
fn is_containers_part(own: &Path) -> bool {
    let mounted = [claude_names::FOLDER, claude_names::STATE_FILE, ".gitconfig"];
    own.starts_with("projects")
        || own.starts_with("run")
        || own.iter().any(|part| mounted.iter().any(|name| part == *name))
}

/// The calling process, with no former workspace on its PATH: a session could have put a `git` or
/// a `podman` in an active `.venv/bin`.
pub fn read_host() -> Result<Host> {
    let mut host = Host::read()?;
    let exposure = Exposure::new(&host, &[]);
    let trusted = |folder: &PathBuf| {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        folder.is_absolute() && !exposure.is_writable(folder) && !exposure.is_writable(&real)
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

    /// For a path that a container can write and that has no folder under `projects/`.
    pub fn remember_writable(&self, path: &Path) -> Result<()> {
        let record = self.record_of(path);
        if record.exists() {
            return Ok(());
        }
        files::create_private_dir(&self.root.join(WRITABLE))?;
        match fs_err::write(&record, path.as_os_str().as_bytes()) {
            // Its name is what counts, so the empty file that a full disk leaves will do.
            Err(cause) if !record.exists() => Err(cause.into()),
            _ => Ok(()),
        }
    }

    fn record_of(&self, path: &Path) -> PathBuf {
        self.root.join(WRITABLE).join(project_id(path))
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
