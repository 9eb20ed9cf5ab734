//! A session's hold on what clause stores for its workspace, and on the mount points in there.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{Lock, Untrusted};
use crate::home::projects::{JOINED, WAS_TOP};
use crate::home::{Home, Setup, project_id};
use crate::observer::Observer;
use crate::plan::{ContainerPlan, Plan, Purpose};
use crate::storage::registry::Registry;
use crate::text;
use crate::workspace::builds::{MAX_FOLDERS, MAX_SEARCHED};

pub struct ProjectInUse {
    home: Home,
    root: PathBuf,
    in_use: Option<Lock>,
    /// A worktree's session also uses its repository's Claude folder and home folder.
    _repository: Option<Lock>,
    /// Relative folders that go if they are empty: to the host's tools, an empty `.venv` is broken.
    mount_points: Vec<PathBuf>,
}

impl ProjectInUse {
    /// It comes before the checkpoint's first record and ends after its last, so no mount point is
    /// in the receipt.
    pub fn take(setup: &Setup, plan: &Plan, observer: &dyn Observer) -> Result<Option<Self>> {
        remember_mounts(&setup.home, plan)?;
        let Some(root) = plan.scope.as_ref().map(|scope| scope.root.clone()) else {
            return Ok(None);
        };
        // A full disk must not stop a session that stores nothing.
        let project = setup.home.project(&root);
        let in_use = project.occupy(&root).ok();
        if root.join(".git").symlink_metadata().is_ok() {
            project.mark(WAS_TOP);
        }
        project.unmark(JOINED);
        let subfolder = plan.start.strip_prefix(&plan.workdir).unwrap_or(Path::new(""));
        for inner in subfolder.ancestors().filter(|inner| *inner != Path::new("")) {
            let own = setup.home.project(&root.join(inner));
            if own.dir.exists() {
                own.mark(JOINED);
            }
        }
        if plan.lacks_git && plan.purpose == Purpose::Terminal && project.mark("lacks-git") {
            observer.notice(&format!(
                "This folder is part of a git repository, which the container does not see, so git \
                 does not work there. `{}` mounts all of it.",
                plan.again_with(&["--repository".into()])
            ));
        }
        let repository = plan.project_folder.as_ref().and_then(|own| own.project.as_ref());
        let home = plan.container().and_then(|planned| planned.home.as_ref());
        let repository =
            repository.or(home.map(|home| &home.project)).filter(|main| **main != root);
        let _repository = repository.and_then(|main| setup.home.project(main).occupy(main).ok());
        let mut hold =
            Self { home: setup.home.clone(), root, in_use, _repository, mount_points: Vec::new() };
        if let Some(planned) = plan.container() {
            hold.make_private_folders(planned, observer)?;
        }
        Ok(Some(hold))
    }

    fn make_private_folders(
        &mut self,
        planned: &ContainerPlan,
        observer: &dyn Observer,
    ) -> Result<()> {
        let private = &planned.mounts.private;
        for folder in private.iter().filter(|folder| folder.is_found) {
            Untrusted::open(&self.root)?.create_folder(&folder.path)?;
            // A container on standby keeps it mounted for the next launch.
            if planned.standby_seconds.is_none() {
                self.mount_points.push(folder.path.clone());
            }
        }
        let new: Vec<_> = private.iter().filter(|folder| !folder.copy.exists()).collect();
        if !new.is_empty() {
            observer.notice(&text::printable(&format!(
                "The container has its own {}, empty at first: install once inside. Nothing \
                 changes on the host.",
                text::some_of(new.iter().map(|folder| folder.path.display()))
            )));
        }
        let project = self.home.project(&self.root);
        for folder in private {
            project.set_split(&folder.path, false);
        }
        let mut tracked = Vec::new();
        for path in &planned.mounts.tracked_builds {
            if private.iter().any(|folder| folder.path.starts_with(path)) {
                project.set_split(path, true);
            } else if project.mark(&format!("tracked-{}", project_id(path))) {
                tracked.push(path);
            }
        }
        if !tracked.is_empty() {
            observer.notice(&text::printable(&format!(
                "Git tracks files in {}, so the container shares that with the host. After \
                 `git rm -r --cached` of it, the container gets its own.",
                text::some_of(tracked.iter().map(|path| path.display()))
            )));
        }
        if planned.mounts.lacks_builds && project.mark("builds-limit") {
            observer.notice(&format!(
                "Warning: this project is too large for clause to find all of its build folders, \
                 such as .venv or target. It searches {MAX_SEARCHED} folders and takes at most \
                 {MAX_FOLDERS}. The container shares any others with your machine, unless you \
                 list them in the setting workspace.private."
            ));
        }
        Ok(())
    }

    fn remove_if_empty(&self, path: &Path) -> Option<()> {
        let top = Untrusted::open(&self.root).ok()?;
        let parent = path.parent()?.iter().try_fold(top, |folder, name| folder.folder(name))?;
        parent.dir().remove_dir(path.file_name()?).ok()
    }
}

/// So that the host never again runs or obeys what is in them.
fn remember_mounts(home: &Home, plan: &Plan) -> Result<()> {
    let state = home.root().canonicalize().unwrap_or_else(|_| home.root().into());
    let is_known = |path: &Path| {
        path.starts_with(&state)
            || plan.workspace.as_ref().is_some_and(|root| path.starts_with(root))
    };
    let mounts = plan.container().into_iter().flat_map(|planned| &planned.spec.mounts);
    let mut new = mounts.filter(|mount| !mount.read_only && !is_known(&mount.source));
    new.try_for_each(|mount| home.remember_writable(&mount.source))
}

impl Drop for ProjectInUse {
    fn drop(&mut self) {
        if self.in_use.take().is_none() || self.mount_points.is_empty() {
            return;
        }
        // Removing a folder takes its mount away from any container that has it.
        let Ok(Some(_alone)) = self.home.project(&self.root).lock_if_unused() else { return };
        if !Registry::new(&self.home).running().iter().any(|other| other.overlaps(&self.root)) {
            for path in &self.mount_points {
                self.remove_if_empty(path);
            }
        }
    }
}
