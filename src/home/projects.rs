//! What lasts from one session to the next, for each workspace and profile.
//!
//! ```text
//! projects/ID/
//!   workspace         its path
//!   parents           the folders above it on its drive, as of the last launch
//!   KIND/PROFILE/     one for each `Storage`; a container may have written all that is below it
//!   checkpoints/      for every profile
//!   marks/            what a launch has said or seen here
//!   unread/           notices that were given once, and may not have been read
//!   secrets-used/     for each secret, when a session last began to use it
//! run/in-use/ID       a lock that its sessions share
//! ```
//!
//! Each profile has its own, so that one cannot plant code for another.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Home, ProfileName, parents, project_id};
use crate::error::{OrLog, Result};
use crate::files::{self, Lock};

pub const CHECKPOINTS: &str = "checkpoints";
/// The mark that a session has had this folder as its workspace, and as the top of a repository.
pub const WAS_TOP: &str = "repository";
/// The mark that the last session started in this folder had the whole repository, and so its
/// checkpoints.
pub const JOINED: &str = "whole-repository";

const MARKS: &str = "marks";
const PARENTS: &str = "parents";
const SECRETS_USED: &str = "secrets-used";
const WORKSPACE: &str = "workspace";

/// Deleting a profile and `clause prune` cover every kind in [`Self::ALL`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// `container.home = "project"`.
    Home,
    /// `workspace.private`.
    Private,
    /// The Claude folder. A repository's worktrees use that of its main checkout.
    Claude,
    /// The copies of git folders.
    Git,
    /// The names of the engine's volumes that hold the Docker stores.
    Docker,
    /// Format 2's copy of `.git/hooks`, until a launch has moved it into [`Self::Git`].
    Hooks,
}

impl Storage {
    pub const ALL: [Self; 6] =
        [Self::Home, Self::Private, Self::Claude, Self::Git, Self::Docker, Self::Hooks];

    /// Its folder's name, which must never change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Home => "home",
            Self::Private => "private",
            Self::Claude => "claude",
            Self::Git => "git",
            Self::Docker => "docker",
            Self::Hooks => "hooks",
        }
    }

    /// Relative to [`Home::project_dir`].
    pub fn of(self, profile: &ProfileName) -> PathBuf {
        Path::new(self.name()).join(profile.as_str())
    }
}

/// One workspace's folder, whether or not it exists.
#[derive(Clone, Debug)]
pub struct Project {
    pub dir: PathBuf,
    /// It is elsewhere, so that it can be held while the folder is removed.
    lock_file: PathBuf,
}

impl Project {
    /// While the lock is held, nothing of it is pruned.
    pub fn occupy(&self, workspace: &Path) -> Result<Lock> {
        let lock = Lock::share(self.lock_file()?)?;
        self.remember(workspace)?;
        let parents = parents::describe(workspace);
        if self.parents().as_ref() != Some(&parents) {
            files::write(&self.dir.join(PARENTS), parents).or_log("note the workspace's drive");
        }
        Ok(lock)
    }

    fn parents(&self) -> Option<String> {
        std::fs::read_to_string(self.dir.join(PARENTS)).ok()
    }

    /// For a workspace that is missing. False if it may be on a drive that is not mounted.
    pub fn was_removed(&self, workspace: &Path) -> bool {
        parents::was_removed(workspace, self.parents().as_deref())
    }

    pub fn remember(&self, workspace: &Path) -> Result<()> {
        if self.workspace().is_some() {
            return Ok(());
        }
        files::create_private_dir(&self.dir)?;
        files::write(&self.dir.join(WORKSPACE), workspace.as_os_str().as_bytes())
    }

    /// `None` while a session has it. No session starts while the lock is held.
    pub fn lock_if_unused(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(self.lock_file()?)
    }

    /// For a workspace that is gone for good, by whoever holds [`Self::lock_if_unused`].
    pub fn remove_lock(&self) {
        // A file that stays does no harm.
        std::fs::remove_file(&self.lock_file).ok();
    }

    /// Whether this is the first time.
    pub fn mark(&self, name: &str) -> bool {
        let marks = self.dir.join(MARKS);
        files::create_private_dir(&marks).is_ok()
            && std::fs::File::create_new(marks.join(name)).is_ok()
    }

    pub fn unmark(&self, name: &str) {
        // Usually there is no such mark.
        std::fs::remove_file(self.dir.join(MARKS).join(name)).ok();
    }

    pub fn has_mark(&self, name: &str) -> bool {
        self.dir.join(MARKS).join(name).exists()
    }

    /// Whether only folders below this relative one were private at the last launch. Its place in
    /// [`Storage::Private`] then just holds their copies.
    pub fn is_split(&self, folder: &Path) -> bool {
        self.has_mark(&split_mark(folder))
    }

    pub fn set_split(&self, folder: &Path, is_split: bool) {
        if is_split {
            self.mark(&split_mark(folder));
        } else {
            self.unmark(&split_mark(folder));
        }
    }

    /// For the receipt of a session whose launcher is killed.
    pub fn note_use_of_secret(&self, name: &str) -> Result<()> {
        let folder = self.dir.join(SECRETS_USED);
        files::create_private_dir(&folder)?;
        files::write(&folder.join(name), Timestamp::now().to_string())
    }

    /// In the order of their names.
    pub fn secrets_used_since(&self, start: Timestamp) -> Vec<String> {
        let mut names = Vec::new();
        for entry in self.dir.join(SECRETS_USED).read_dir().into_iter().flatten().flatten() {
            let noted = std::fs::read_to_string(entry.path()).unwrap_or_default();
            if noted.parse::<Timestamp>().is_ok_and(|time| time >= start) {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort();
        names
    }

    fn lock_file(&self) -> Result<&Path> {
        self.lock_file.parent().map_or(Ok(()), files::create_private_dir)?;
        Ok(&self.lock_file)
    }

    /// `None` if only an earlier release has used it.
    pub fn workspace(&self) -> Option<PathBuf> {
        std::fs::read(self.dir.join(WORKSPACE)).ok().map(|path| OsString::from_vec(path).into())
    }
}

fn split_mark(folder: &Path) -> String {
    format!("split-{}", project_id(folder))
}

impl Home {
    pub fn project(&self, workspace: &Path) -> Project {
        self.project_in(self.project_dir(workspace))
    }

    /// `dir` is one of [`Self::project_dirs`].
    pub fn project_in(&self, dir: PathBuf) -> Project {
        let lock_file = self.run_dir().join("in-use").join(dir.file_name().unwrap_or_default());
        Project { dir, lock_file }
    }

    /// The folder of every workspace that has stored anything.
    pub fn project_dirs(&self) -> Vec<PathBuf> {
        let entries = fs_err::read_dir(self.root.join("projects")).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.map(|entry| entry.path()).collect()
    }
}
