//! clause's own folder.
//!
//! ```text
//! ~/.clause/
//!   clause.conf       workspace=profile, one a line
//!   config.toml       settings for every profile
//!   runtime           the engine override
//!   profiles/NAME/    see `profile`
//!   projects/ID/      see `projects`
//!   run/              running sessions and caches; safe to delete when nothing runs
//!   lock              held while any of clause's own files is rewritten
//! ```

pub mod args;
pub mod commands;
pub mod containerfile;
pub mod domains;
mod exposure;
pub mod git_files;
mod git_identity;
mod lifecycle;
pub mod mappings;
mod parents;
pub mod profile;
pub mod projects;
mod secret_values;
pub mod settings;
mod setup;
pub mod sudo_log;
mod unread;
pub mod upgrade;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use exposure::{Exposure, read_host};
pub use profile::{Profile, ProfileName};
pub use secret_values::Npmrc;
pub use setup::Setup;

use crate::error::Result;
use crate::files::{self, Lock};
use crate::host::Host;

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    pub fn locate(host: &Host) -> Self {
        Self { root: host.resolve(host.var("CLAUSE_HOME").unwrap_or("~/.clause")) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config_file(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn runtime_file(&self) -> PathBuf {
        self.root.join("runtime")
    }

    pub fn run_dir(&self) -> PathBuf {
        self.root.join("run")
    }

    pub fn project_dir(&self, workspace: &Path) -> PathBuf {
        self.root.join("projects").join(project_id(workspace))
    }

    /// A private folder that an engine can mount, removed when it is dropped.
    pub fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        self.create()?;
        let parent = self.run_dir().join("scratch");
        files::create_private_dir(&parent)?;
        Ok(tempfile::tempdir_in(parent)?)
    }

    pub fn create(&self) -> Result<()> {
        files::create_private_dir(&self.root)?;
        upgrade::close_to_others(&self.root)
    }

    /// Held across every read, change and write of clause's own files. It does not nest.
    pub fn lock(&self) -> Result<Lock> {
        self.create()?;
        let lock = Lock::acquire(&self.root.join("lock"))?;
        upgrade::note_pool_owners(self)?;
        Ok(lock)
    }
}

/// Names a workspace's stored state, so it must never change: the folder's name for people to
/// read, and a hash of its path so that no two collide.
pub fn project_id(workspace: &Path) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let readable: String = name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    let hash = blake3::hash(workspace.as_os_str().as_bytes()).to_hex();
    format!("{readable}-{}", &hash[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_ids_are_stable_and_tell_similar_paths_apart() {
        insta::assert_snapshot!(project_id(Path::new("/home/me/my-app")), @"myapp-f9c56f4fa3374aac");
        assert_ne!(project_id(Path::new("/a/b")), project_id(Path::new("/a-b")));
    }
}
