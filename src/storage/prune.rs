//! What clause stores for each workspace, and how it is freed.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::docker_stores;
use crate::checkpoint::{TASK_FILE, disposal};
use crate::error::{Error, OrLog, Result};
use crate::files::{self, Lock};
use crate::home::projects::{CHECKPOINTS, Project, Storage};
use crate::home::{Home, upgrade};
use crate::host::Host;

/// Starts the name of a folder in `projects/` that could not be removed whole.
const REMAINS: &str = "removed-part.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectState {
    Unused,
    InUse,
    /// Its workspace was removed.
    Gone,
    /// Its workspace is missing, but may be on a drive that is not mounted.
    Unreachable,
}

pub struct StoredProject {
    pub project: Project,
    /// `None` if an earlier release left no word of it.
    pub workspace: Option<PathBuf>,
    pub standing: ProjectState,
    pub parts: Vec<StoredPart>,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct StoredPart {
    /// A [`Storage`]'s name, or [`CHECKPOINTS`].
    pub kind: &'static str,
    /// `None` for checkpoints.
    pub profile: Option<String>,
    pub bytes: u64,
    #[serde(skip)]
    path: PathBuf,
}

/// The largest first.
pub fn survey(host: &Host, home: &Home) -> Vec<StoredProject> {
    let read = |dir: PathBuf| StoredProject::read(home.project_in(dir));
    let mut all: Vec<_> = home.project_dirs().into_par_iter().map(read).collect();
    all.iter_mut().for_each(|stored| stored.add_docker_stores(host));
    all.sort_by_key(|stored| (std::cmp::Reverse(stored.bytes), stored.project.dir.clone()));
    all
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

impl StoredProject {
    fn read(project: Project) -> Self {
        let store = project.dir.join(CHECKPOINTS);
        let workspace = project.workspace().or_else(|| upgrade::workspace_in_checkpoints(&project));
        let mut parts = Vec::new();
        let mut add = |kind, profile, path: PathBuf| {
            if is_folder(&path) {
                parts.push(StoredPart { kind, profile, bytes: files::tree_size(&path), path });
            }
        };
        for kind in Storage::ALL.map(Storage::name) {
            let folder = Some(project.dir.join(kind)).filter(|folder| is_folder(folder));
            let entries = folder.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
            let mut entries: Vec<_> = entries.collect();
            entries.sort_by_key(|entry| entry.file_name());
            for entry in entries {
                add(kind, Some(entry.file_name().to_string_lossy().into_owned()), entry.path());
            }
        }
        // A task's work is counted from a record in there, so they go only with the task.
        if !store.join(TASK_FILE).exists() {
            add(CHECKPOINTS, None, store);
        }
        let is_remains =
            project.dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(REMAINS));
        let is_missing =
            |path: &PathBuf| matches!(files::if_found(path.symlink_metadata()), Ok(None));
        let standing = match &workspace {
            _ if is_remains => ProjectState::Gone,
            Some(path) if is_missing(path) && project.was_removed(path) => ProjectState::Gone,
            Some(path) if is_missing(path) => ProjectState::Unreachable,
            _ => ProjectState::Unused,
        };
        let bytes = match standing {
            ProjectState::Unused => parts.iter().map(|part| part.bytes).sum(),
            _ => files::tree_size(&project.dir),
        };
        let mut stored = Self { project, workspace, standing, parts, bytes };
        if matches!(stored.lock(), Ok(None)) {
            stored.standing = ProjectState::InUse;
        }
        stored
    }

    /// Their bytes are in the engine's volumes.
    fn add_docker_stores(&mut self, host: &Host) {
        for part in self.parts.iter_mut().filter(|part| part.kind == Storage::Docker.name()) {
            let stored = docker_stores::size(host, &part.path);
            part.bytes += stored;
            self.bytes += stored;
        }
    }

    /// `None` if a session is using it, or a command such as `undo` is using its checkpoints.
    fn lock(&self) -> Result<Option<Vec<Lock>>> {
        let store = self.project.dir.join(CHECKPOINTS);
        let mut locks = vec![self.project.lock_if_unused()?];
        if is_folder(&store) {
            locks.push(disposal::lock_if_unused(&store)?);
        }
        Ok(locks.into_iter().collect())
    }

    /// One part, or else all of it. False if a session has begun to use it.
    pub fn free(&self, host: &Host, home: &Home, part: Option<&StoredPart>) -> Result<bool> {
        let remains = remains_beside(&self.project.dir);
        {
            let Some(_locks) = self.lock()? else { return Ok(false) };
            match (&self.workspace, part) {
                // The checkpoints may be the last to name it. A full disk must not stop the pruning.
                (Some(workspace), Some(_)) => {
                    self.project.remember(workspace).or_log("note the workspace")
                }
                // It may be on a drive that comes back.
                (Some(workspace), None) => home.remember_writable(workspace)?,
                (None, _) => {}
            }
            match part {
                Some(part) if part.kind != Storage::Docker.name() => {}
                Some(part) => docker_stores::remove(host, &part.path)?,
                None => docker_stores::remove_all(host, &self.project.dir)?,
            }
            let path = part.map_or(&self.project.dir, |part| &part.path);
            files::if_found(fs_err::rename(path, &remains))?;
        }
        remove_or_explain(&remains).map(|()| true)
    }
}

/// A folder is moved there before it is removed, so that no session finds half of it.
fn remains_beside(project_dir: &Path) -> PathBuf {
    project_dir.with_file_name(format!("{REMAINS}{}", uuid::Uuid::new_v4().simple()))
}

/// All that is stored for a workspace. The caller holds its lock.
pub(super) fn remove_folder(host: &Host, project_dir: &Path) -> Result<()> {
    let remains = remains_beside(project_dir);
    fs_err::rename(project_dir, &remains)?;
    let hint = "once the engine runs, `clause prune --gone` frees it";
    docker_stores::remove_all(host, &remains).map_err(|error| error.hint(hint))?;
    remove_or_explain(&remains)
}

pub(super) fn remove_or_explain(folder: &Path) -> Result<()> {
    files::remove_tree(folder).map_err(|cause| {
        let quoted = shell_words::quote(&folder.to_string_lossy()).into_owned();
        Error::new(format!("some files could not be removed: {cause}"))
            .hint(format!("a session may have made them with sudo: sudo rm -rf {quoted}"))
    })
}
