//! Puts a copy over each git folder that a session could write, and keeps the files that lead to
//! those folders as they are.

use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use super::{Grant, GuardKind, HostPath, Inputs, Workspace};
use crate::engine::Mount;
use crate::git_copy::{GitCopy, GitGuard};
use crate::home::project_id;
use crate::home::projects::Storage;
use crate::image::guest::GuestFolder;
use crate::workspace::repositories::FoundGitFolder;

/// Where a container has the host's git folders, read-only. Copies name it, so it must never change.
const HOSTS_FOLDERS: &str = "/var/lib/clause/git";

impl Mounts {
    /// `tops` are the mounts of the host's folders so far.
    pub(super) fn guard_git(&mut self, inputs: &Inputs, tops: &[Mount], guest: &GuestFolder) {
        let survey = inputs.survey;
        if survey.writable.is_empty() {
            return;
        }
        let found = &survey.repositories;
        let kind_of = |path: &Path| {
            let is_at_top = survey.writable.iter().any(|top| path.parent() == Some(top));
            let is_workspaces =
                survey.layout.iter().flat_map(|it| &it.git).any(|it| it.common == path);
            let is_included =
                !path.ends_with(".git") && found.read_only.iter().any(|file| file == path);
            if is_workspaces || is_included || (is_at_top && path.ends_with(".git")) {
                GuardKind::Git
            } else {
                GuardKind::NestedGit
            }
        };
        let mut guard = GitGuard {
            tops: survey.writable.clone(),
            unseen: survey.unseen.clone(),
            state_root: survey.state_root.clone(),
            pinned: found.pointers.clone(),
            copies: Vec::new(),
        };
        for path in found.pointers.iter().chain(&found.read_only).chain(&found.irregular) {
            for target in self.pin(tops, path) {
                self.add_probed(path, &target, true);
                self.mark_guard(kind_of(path), path, &target);
            }
        }
        for folder in &found.folders {
            let copy = copy_of(inputs, folder);
            for target in self.pin(tops, &folder.path) {
                self.add(&copy.store.join(GitCopy::FOLDER), &target, false);
                self.mark_guard(kind_of(&folder.path), &folder.path, &target);
            }
            self.show_hosts_folder(inputs, folder, &copy, guest);
            guard.pinned.push(folder.path.clone());
            guard.copies.push(copy);
        }
        self.git = Some(guard);
    }

    /// Gives each place at which the session could write this path, and keeps the way there fixed.
    fn pin(&mut self, tops: &[Mount], path: &Path) -> Vec<PathBuf> {
        let mut targets = Vec::new();
        for top in tops.iter().filter(|top| !top.read_only) {
            if let Ok(inner) = path.strip_prefix(&top.source) {
                self.pin_parents(top, inner);
                targets.push(top.target.join(inner).components().collect());
            }
        }
        targets
    }

    fn show_hosts_folder(
        &mut self,
        inputs: &Inputs,
        folder: &FoundGitFolder,
        copy: &GitCopy,
        guest: &GuestFolder,
    ) {
        if copy.hidden.is_empty() {
            return self.add_probed(&copy.host, &copy.seen_at, true);
        }
        // Git often replaces its files, which would take a mask off. So most of them are left out.
        for name in &folder.borrowed {
            if copy.hidden.iter().any(|path| path == Path::new(name)) {
                continue;
            }
            self.add_probed(&copy.host.join(name), &copy.seen_at.join(name), true);
            for hidden in inputs.survey.all_hidden() {
                if let Ok(inner) = hidden.path.strip_prefix(&copy.host)
                    && inner.starts_with(name)
                {
                    let target = copy.seen_at.join(inner);
                    self.add(&guest.empty(hidden.is_folder), &target, true);
                    self.mark_guard(GuardKind::Hidden, &copy.host.join(inner), &target);
                }
            }
        }
    }
}

fn copy_of(inputs: &Inputs, folder: &FoundGitFolder) -> GitCopy {
    let Inputs { setup, survey, .. } = *inputs;
    let layout = survey
        .layout
        .as_ref()
        .filter(|_| matches!(inputs.request.workspace, Workspace::Folder { .. }));
    let owner = layout.map_or(folder.main.as_ref().unwrap_or(&folder.path), |layout| &layout.root);
    let project = setup.home.project_dir(owner);
    // What the server's callers set or install must not run in the user's own sessions.
    let is_users = inputs.grants.has(Grant::Git);
    let store = Storage::Git.of(&setup.profile.name).join(if is_users { "own" } else { "others" });
    let is_workspaces =
        layout.and_then(|layout| layout.git.as_ref()).is_some_and(|git| git.common == folder.path);
    let id = project_id(&folder.path);
    let mut hidden = Vec::new();
    for HostPath { path, .. } in survey.all_hidden() {
        hidden.extend(path.strip_prefix(&folder.path).map(Path::to_owned));
    }
    GitCopy {
        host: folder.path.clone(),
        store: project.join(store).join(&id),
        seen_at: Path::new(HOSTS_FOLDERS).join(id),
        main: folder.main.clone(),
        hidden,
        old_hooks: (is_users && is_workspaces)
            .then(|| project.join(Storage::Hooks.of(&setup.profile.name))),
    }
}
