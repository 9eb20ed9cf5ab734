//! What lasts from one session to the next, for each workspace and profile.
//!
//! ```text
//! projects/ID/
//!   KIND/PROFILE/     one for each `Storage`; a container writes all that is below it
//!   checkpoints/      for every profile
//! ```
//!
//! Each profile has its own, so that one cannot plant code for another.

use std::path::{Path, PathBuf};

use super::{Home, ProfileName};

/// Deleting a profile and `clause prune` cover every kind in [`Self::ALL`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// `container.home = "project"`.
    Home,
    /// `workspace.private`.
    Private,
    /// The copy of `.git/hooks`.
    Hooks,
}

impl Storage {
    pub const ALL: [Self; 3] = [Self::Home, Self::Private, Self::Hooks];

    /// Its folder's name, which must never change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Home => "home",
            Self::Private => "private",
            Self::Hooks => "hooks",
        }
    }

    /// Relative to [`Home::project_dir`].
    pub fn of(self, profile: &ProfileName) -> PathBuf {
        Path::new(self.name()).join(profile.as_str())
    }
}

impl Home {
    /// The folder of every workspace that has stored anything.
    pub fn project_dirs(&self) -> Vec<PathBuf> {
        let entries = fs_err::read_dir(self.root.join("projects")).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.map(|entry| entry.path()).collect()
    }
}
