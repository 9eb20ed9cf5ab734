//! A file for each session that has git copies, so that a later command can finish its work.
//!
//! ```text
//! git-sessions/TOKEN.json    its bounds
//! git-sessions/TOKEN.lock    held while it runs
//! git-sessions/lock          held while a session begins, or decides whether it is the last
//! ```

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::spec::{GitBounds, GitGuard};
use crate::error::Result;
use crate::files::{self, Lock};

/// In clause's own folder.
const FOLDER: &str = "git-sessions";

pub struct GitTicket {
    file: PathBuf,
    pub bounds: GitBounds,
    _lock: Lock,
}

fn all(folder: &Path) -> Vec<(PathBuf, GitBounds)> {
    let read = |file: PathBuf| {
        file.extension().filter(|ending| *ending == "json")?;
        let bounds = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
        Some((file, bounds))
    };
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| read(entry.path()))
        .collect()
}

impl GitTicket {
    pub fn issue(mut bounds: GitBounds) -> Result<Self> {
        let folder = bounds.guard.state_root.join(FOLDER);
        files::create_private_dir(&folder)?;
        let _all = Lock::acquire(&folder.join("lock"))?;
        let file = folder.join(format!("{}.json", uuid::Uuid::new_v4().simple()));
        let lock = Lock::acquire(&file.with_extension("lock"))?;
        bounds.started = SystemTime::now();
        // The disk is not waited for, since the launch would have to wait too.
        fs_err::write(&file, serde_json::to_vec(&bounds)?)?;
        Ok(Self { file, bounds, _lock: lock })
    }

    /// Those of sessions that were killed, in or around a folder. They are now the caller's.
    pub fn abandoned(state_root: &Path, around: &Path) -> Vec<Self> {
        let take = |(file, bounds): (PathBuf, GitBounds)| {
            places(&bounds.guard).any(|place| overlap(place, around)).then_some(())?;
            let lock = Lock::try_acquire(&file.with_extension("lock")).ok()??;
            file.exists().then_some(Self { file, bounds, _lock: lock })
        };
        all(&state_root.join(FOLDER)).into_iter().filter_map(take).collect()
    }

    /// No session begins or ends while it is held.
    pub fn lock_all(&self) -> Result<Lock> {
        Lock::acquire_silently(&self.file.with_file_name("lock"))
    }

    fn others(&self) -> impl Iterator<Item = GitGuard> {
        let all = all(self.file.parent().unwrap_or(&self.file)).into_iter();
        all.filter(|(file, _)| *file != self.file).map(|(_, bounds)| bounds.guard)
    }

    /// Whether another session, or what a killed one has left, may be using one of these copies.
    pub fn shares_a_copy(&self) -> bool {
        let own = &self.bounds.guard.copies;
        self.others()
            .flat_map(|other| other.copies)
            .any(|copy| own.iter().any(|it| it.store == copy.store))
    }

    /// The same for the folders that this session can write.
    pub fn shares_a_folder(&self) -> bool {
        let own = &self.bounds.guard.tops;
        self.others().flat_map(|other| other.tops).any(|top| own.iter().any(|it| overlap(it, &top)))
    }

    /// Whether an earlier session's folders hold all of this one's.
    pub fn has_elder(&self) -> bool {
        let holds = |other: &GitBounds, top: &PathBuf| {
            other.guard.tops.iter().any(|it| top.starts_with(it))
        };
        let is_elder = |other: &GitBounds| {
            other.started < self.bounds.started
                && self.bounds.guard.tops.iter().all(|top| holds(other, top))
        };
        all(self.file.parent().unwrap_or(&self.file)).iter().any(|(_, other)| is_elder(other))
    }

    pub fn remove(&self) -> Result<()> {
        files::if_found(fs_err::remove_file(&self.file))?;
        Ok(files::if_found(fs_err::remove_file(self.file.with_extension("lock"))).map(drop)?)
    }
}

fn places(guard: &GitGuard) -> impl Iterator<Item = &PathBuf> {
    guard.tops.iter().chain(guard.copies.iter().map(|copy| &copy.host))
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
