//! Looks through a session's writable folders for what is not plainly the user's. It only reads.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;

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
    pub user: u32,
    /// Only programs that have changed from then on count.
    pub since: Duration,
    pub skipped: &'a [PathBuf],
}

/// Folders that have yet to be listed, each with its owner.
type Unlisted = Vec<(PathBuf, u32)>;

impl Search<'_> {
    /// It goes level by level, so that no depth overflows a stack.
    pub fn through<'a>(&self, tops: impl IntoIterator<Item = &'a Path>) -> Findings {
        let (mut findings, mut level) = (Findings::default(), Unlisted::new());
        for top in tops {
            if let Ok(found) = top.symlink_metadata() {
                self.see(|| top.into(), found, self.user, &mut findings, &mut level);
            }
        }
        while !level.is_empty() {
            let listed: Vec<_> =
                level.par_drain(..).map(|(folder, owner)| self.list(&folder, owner)).collect();
            for (more, below) in listed {
                findings.foreign.extend(more.foreign);
                findings.has_privileged_program |= more.has_privileged_program;
                findings.has_closed_folder |= more.has_closed_folder;
                level.extend(below);
            }
        }
        findings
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
            if self.skipped.contains(&folder) {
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
pub fn running_accounts() -> Vec<u32> {
    let processes = Path::new("/proc").read_dir().into_iter().flatten().flatten();
    let account = |process: std::fs::DirEntry| {
        let status = std::fs::read_to_string(process.path().join("status")).ok()?;
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
        ids.split_whitespace().next()?.parse().ok()
    };
    processes.filter_map(account).collect()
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
            Search { user, since, skipped }.through([&*top]).has_privileged_program
        };
        plant(scratch.path().join("outside"));
        symlink(scratch.path(), top.join("link")).unwrap();
        assert!(!finds(Duration::ZERO, &[]));
        plant(inner.join("program"));
        assert!(finds(Duration::ZERO, &[]));
        assert!(!finds(Duration::MAX, &[]) && !finds(Duration::ZERO, &[inner]));

        let stranger = Search { user: user + 1, since: Duration::ZERO, skipped: &[] };
        let foreign = stranger.through([&*top]).foreign;
        assert_eq!(Vec::from_iter(foreign.iter().map(|(path, _)| path)), [&top]);
    }
}
