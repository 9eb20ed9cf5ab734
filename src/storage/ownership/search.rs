//! Looks through a session's writable folders for what is not plainly the user's. It only reads.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rayon::prelude::*;

use crate::protocol::docker::STORE;
use crate::protocol::reclaim::{SET_ID, has_capabilities, is_new};

#[derive(Debug, Default)]
pub struct Findings {
    /// What another account owns, where the folder above has a different owner.
    pub foreign: Vec<(PathBuf, Metadata)>,
    /// A program that has changed runs with more than its caller's privileges.
    pub has_privileged_program: bool,
    /// Some of it cannot be seen without root.
    pub has_closed_folder: bool,
}

pub struct Search<'a> {
    user: u32,
    /// Only programs that have changed from then on count.
    since: Duration,
    skipped: HashSet<&'a Path>,
}

/// Folders that have yet to be listed, each with its owner.
type Unlisted = Vec<(PathBuf, u32)>;

impl Findings {
    fn add(&mut self, more: Self) {
        self.foreign.extend(more.foreign);
        self.has_privileged_program |= more.has_privileged_program;
        self.has_closed_folder |= more.has_closed_folder;
    }
}

impl<'a> Search<'a> {
    pub fn new(user: u32, since: Duration, skipped: &'a [PathBuf]) -> Self {
        Self { user, since, skipped: skipped.iter().map(PathBuf::as_path).collect() }
    }

    /// It goes level by level, so that no depth overflows a stack.
    pub fn through<'p>(&self, tops: impl IntoIterator<Item = &'p Path>) -> Findings {
        let (mut findings, mut level) = self.see_tops(tops);
        while !level.is_empty() {
            let listed: Vec<_> =
                level.par_drain(..).map(|(folder, owner)| self.list(&folder, owner)).collect();
            for (more, below) in listed {
                findings.add(more);
                level.extend(below);
            }
        }
        findings
    }

    /// Leaves the other cores to the launch, and sees the upper levels first. `None` if cancelled.
    pub fn on_this_thread<'p>(
        &self,
        tops: impl IntoIterator<Item = &'p Path>,
        is_cancelled: &AtomicBool,
    ) -> Option<Findings> {
        let (mut findings, mut level) = self.see_tops(tops);
        while !level.is_empty() {
            for (folder, owner) in std::mem::take(&mut level) {
                if is_cancelled.load(Ordering::Relaxed) {
                    return None;
                }
                let (more, below) = self.list(&folder, owner);
                findings.add(more);
                level.extend(below);
            }
        }
        Some(findings)
    }

    fn see_tops<'p>(&self, tops: impl IntoIterator<Item = &'p Path>) -> (Findings, Unlisted) {
        let (mut findings, mut below) = (Findings::default(), Unlisted::new());
        for top in tops {
            if let Ok(found) = top.symlink_metadata() {
                self.see(|| top.into(), found, self.user, &mut findings, &mut below);
            }
        }
        (findings, below)
    }

    fn list(&self, folder: &Path, owner: u32) -> (Findings, Unlisted) {
        let (mut findings, mut below) = (Findings::default(), Unlisted::new());
        let mut read = || -> std::io::Result<()> {
            for entry in folder.read_dir()? {
                let entry = entry?;
                if let Some(found) = crate::files::if_found(entry.metadata())? {
                    self.see(|| entry.path(), found, owner, &mut findings, &mut below);
                }
            }
            Ok(())
        };
        // A path that is too long to name closes a folder as well as its mode does.
        let is_closed = read().is_err_and(|cause| cause.kind() != ErrorKind::NotFound);
        findings.has_closed_folder |= is_closed;
        (findings, below)
    }

    fn see(
        &self,
        path: impl Fn() -> PathBuf,
        found: Metadata,
        owner_above: u32,
        findings: &mut Findings,
        below: &mut Unlisted,
    ) {
        if found.is_dir() {
            let folder = path();
            if self.skipped.contains(&*folder) {
                return;
            }
            below.push((folder, found.uid()));
        } else if found.is_file() && is_new(found.ctime(), found.ctime_nsec(), self.since) {
            let path = path();
            findings.has_privileged_program |=
                found.mode() & SET_ID != 0 || has_capabilities(&path);
            // Its name may be what makes the path too long.
            findings.has_closed_folder |= path.as_os_str().len() >= libc::PATH_MAX as usize;
        }
        if found.uid() != self.user && found.uid() != owner_above {
            findings.foreign.push((path(), found));
        }
    }
}

/// The accounts that run a program on this machine. Only Linux tells, and only there can a
/// container leave files to them.
#[derive(Default)]
pub struct RunningAccounts {
    on_host: HashSet<u32>,
    in_sessions_docker: HashSet<u32>,
}

impl RunningAccounts {
    /// All sessions' Docker engines use the same ids, so those count only where one `has_docker`.
    pub fn may_use(&self, owner: u32, has_docker: bool) -> bool {
        self.on_host.contains(&owner) || (has_docker && self.in_sessions_docker.contains(&owner))
    }
}

pub fn running_accounts() -> RunningAccounts {
    let account = |process: &Path| {
        let status = std::fs::read_to_string(process.join("status")).ok()?;
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
        ids.split_whitespace().next()?.parse::<u32>().ok()
    };
    let mut running = RunningAccounts::default();
    for process in Path::new("/proc").read_dir().into_iter().flatten().flatten() {
        let Some(account) = account(&process.path()) else { continue };
        if is_in_sessions_docker(&process.path()) {
            running.in_sessions_docker.insert(account);
        } else {
            running.on_host.insert(account);
        }
    }
    running
}

/// The layers of its root folder then lie in the store.
fn is_in_sessions_docker(process: &Path) -> bool {
    let mounts = std::fs::read_to_string(process.join("mountinfo")).unwrap_or_default();
    mounts.contains(&format!("upperdir={STORE}/"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn only_a_new_program_within_the_folders_counts_as_privileged() {
        let scratch = tempfile::tempdir().unwrap();
        let [top, inner] = ["top", "top/a/b"].map(|name| scratch.path().join(name));
        std::fs::create_dir_all(&inner).unwrap();
        let plant = |path: PathBuf| {
            std::fs::write(&path, "").unwrap();
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o4755)).unwrap();
        };
        let user = top.metadata().unwrap().uid();
        let finds = |since, skipped: &[PathBuf]| {
            Search::new(user, since, skipped).through([&*top]).has_privileged_program
        };
        plant(scratch.path().join("outside"));
        symlink(scratch.path(), top.join("link")).unwrap();
        assert!(!finds(Duration::ZERO, &[]));
        plant(inner.join("program"));
        assert!(finds(Duration::ZERO, &[]));
        assert!(!finds(Duration::MAX, &[]) && !finds(Duration::ZERO, &[inner]));

        let stranger = Search::new(user + 1, Duration::ZERO, &[]);
        let foreign = stranger.through([&*top]).foreign;
        assert_eq!(Vec::from_iter(foreign.iter().map(|(path, _)| path)), [&top]);
    }
}
