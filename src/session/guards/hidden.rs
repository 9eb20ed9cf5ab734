//! Follows hidden files that the host renames, so that a session which reopens still cannot read them.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::error::{Error, Result};
use crate::files;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Cover, Plan, Request};
use crate::prepare::added_folders;

#[cfg(target_os = "linux")]
const ONLY_TO_HOLD: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const ONLY_TO_HOLD: OFlags = OFlags::NONBLOCK;

/// Each is held open, with the path that it had.
pub struct HiddenFiles(Vec<(PathBuf, File)>);

impl HiddenFiles {
    pub fn open(covers: &[Cover]) -> Self {
        let open = |path: PathBuf| {
            let flags = ONLY_TO_HOLD | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let file = rustix::fs::open(&path, flags, Mode::empty()).ok()?;
            Some((path, file.into()))
        };
        Self(covers.iter().map(Cover::host_path).filter_map(open).collect())
    }

    /// For a session with a Docker engine, which may have renamed one itself. The new names then stay
    /// hidden in later sessions too.
    pub fn keep_hidden(
        &self,
        setup: &Setup,
        plan: &Plan,
        request: &Request,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut projects = Vec::from_iter(plan.scope.iter().map(|it| (&*it.root, setup.clone())));
        for folder in request.added_folders() {
            projects.push((folder, added_folders::setup_in(setup, &setup.profile.name, folder)?));
        }
        for (root, setup) in projects {
            for pattern in self.renamed(root)? {
                observer.notice(&format!(
                    "A hidden file was renamed, so workspace.hide now has {pattern}."
                ));
                setup.add_to_own_list("workspace.hide", pattern)?;
            }
        }
        Ok(())
    }

    /// Where each lies that has been moved.
    pub fn new_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|(old, file)| files::path_of(file).filter(|new| new != old))
    }

    /// A pattern for `workspace.hide`, for each that now lies elsewhere below `root`.
    pub fn renamed(&self, root: &Path) -> Result<Vec<String>> {
        let mut patterns = Vec::new();
        for new in self.new_paths() {
            let Ok(inner) = new.strip_prefix(root) else { continue };
            let name = inner.to_str().filter(|name| !name.contains(char::is_control));
            let name = name.ok_or_else(|| {
                Error::new("a hidden file has got a name that no pattern matches")
            })?;
            let escape =
                |c: char| if "\\*?[]{} ".contains(c) { format!("\\{c}") } else { c.into() };
            patterns.push(format!("/{}", String::from_iter(name.chars().map(escape))));
        }
        Ok(patterns)
    }
}
