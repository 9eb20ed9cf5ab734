//! The mounts that keep a path of the host's from a session, and so must stay in place.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::Mount;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardKind {
    /// The session must not read it.
    Hidden,
    /// The host's git obeys it.
    Git,
    /// The same, further down in the workspace. Its loss stops nothing: the user may well delete a
    /// worktree or a clone, and whatever takes its place counts as a new repository.
    NestedGit,
    /// clause obeys it.
    Settings,
    /// The session has its own folder there, and must not overwrite the host's.
    Private,
}

/// A path below a mounted folder, over which something else is mounted. The kernel drops that mount
/// when the host removes or replaces the path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    /// The mounted folder, on the host.
    pub folder: PathBuf,
    /// Relative to that.
    pub inner: PathBuf,
    /// Its place inside.
    pub target: PathBuf,
}

/// A cover whose loss ends the container, and which must hold for every spelling of its path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub kind: GuardKind,
    pub cover: Cover,
}

impl Cover {
    /// `None` if no other mount shows the host's `path` at `target`, so that nothing lies beneath.
    pub(super) fn among(mounts: &[Mount], path: &Path, target: &Path) -> Option<Self> {
        let cover = |top: &Mount| {
            let inner = target.strip_prefix(&top.target).ok()?;
            let is_beneath = top.target != target && top.source.join(inner) == path;
            let (folder, inner, target) = (top.source.clone(), inner.into(), target.into());
            is_beneath.then_some(Self { folder, inner, target })
        };
        // The outermost, since the host could replace any folder on the way.
        mounts.iter().filter_map(cover).max_by_key(|cover| cover.inner.iter().count())
    }

    pub fn host_path(&self) -> PathBuf {
        self.folder.join(&self.inner)
    }
}
