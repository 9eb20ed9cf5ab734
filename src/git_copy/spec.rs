//! What a plan says about git.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::files;

/// All that keeps the host's git from obeying one session.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GitGuard {
    /// The folders of the host's that the session can write.
    pub tops: Vec<PathBuf>,
    /// The paths in those that it does not see, since they are hidden or private.
    pub unseen: Vec<PathBuf>,
    pub copies: Vec<GitCopy>,
    /// The git folders and `.git` files that a mount keeps as they are.
    pub pinned: Vec<PathBuf>,
    /// clause's own folder, in parts of which sessions can write too.
    pub state_root: PathBuf,
}

/// One of the host's git folders, and the copy that the session has in its place.
///
/// ```text
/// STORE/copy/       what the container mounts
/// STORE/records/    what both sides held when they last met, and objects on their way
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitCopy {
    pub host: PathBuf,
    pub store: PathBuf,
    /// Where the container has the host's folder, read-only.
    pub seen_at: PathBuf,
    /// The main checkout, if the session has it. For a bare repository it is the git folder.
    pub main: Option<PathBuf>,
    /// What `workspace.hide` names in it, as relative paths.
    pub hidden: Vec<PathBuf>,
    /// Where an earlier release kept the session's hooks.
    pub old_hooks: Option<PathBuf>,
}

impl GitCopy {
    pub const FOLDER: &str = "copy";
    pub const RECORDS: &str = "records";
}

/// A guard, with what was in its pinned places when the session began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitBounds {
    pub guard: GitGuard,
    pub started: SystemTime,
    identities: Vec<Option<(u64, Option<SystemTime>)>>,
}

impl GitBounds {
    pub fn now(guard: GitGuard) -> Self {
        let identities = guard.pinned.iter().map(|path| identity(path)).collect();
        Self { guard, started: SystemTime::now(), identities }
    }

    /// Whether the session can write this path, as far as its place tells.
    pub fn reaches(&self, path: &Path) -> bool {
        let GitGuard { tops, unseen, copies, .. } = &self.guard;
        tops.iter().any(|top| path.starts_with(top))
            && !unseen.iter().any(|folder| path.starts_with(folder))
            && !copies.iter().any(|copy| path.starts_with(&copy.host))
    }

    /// If the host replaces such a file or folder, the mount on it goes.
    pub fn is_pinned(&self, path: &Path) -> bool {
        let mut pins = self.guard.pinned.iter().zip(&self.identities);
        pins.any(|(pinned, known)| pinned == path && known.is_some() && *known == identity(path))
    }
}

/// A disk soon gives a freed inode to another file, so its birth counts too.
fn identity(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    Some((files::inode(path)?, files::created(path)))
}
