//! What of the host a container sees.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Cover, Guard, GuardKind, HostPath, Inputs, Survey, Workspace};
use crate::claude_names::{self, CLAUDE_DIR, LOGIN_FOLDER};
use crate::engine::Mount;
use crate::error::{Error, Result};
use crate::git_copy::GitGuard;
use crate::home::projects::Storage;
use crate::image::guest::GuestFolder;
use crate::protocol::guest::{FOLDER, HOME, WORKSPACE};
use crate::workspace::Layout;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mounts {
    /// Parents come before what is mounted inside them. The container's spec has these.
    #[serde(skip)]
    pub(super) all: Vec<Mount>,
    /// The targets of those whose source a container could have swapped.
    pub probed: Vec<PathBuf>,
    /// What must exist first, each as a trusted folder and a path below it. The engine would make
    /// these as root, and follow links on the way.
    pub to_create: Vec<(PathBuf, HostPath)>,
    /// `None` if the session writes no folder of the user's.
    pub git: Option<GitGuard>,
    /// The home folder or the host's Claude folder is among them.
    pub holds_host_files: bool,
    /// If the host replaces one of these, the session stops.
    pub guards: Vec<Guard>,
    pub private: Vec<PrivateFolder>,
    /// If the host replaces one of these, the user is told.
    pub private_covers: Vec<Cover>,
    /// Hidden paths that the host has removed during the session. One that comes back is a loss too.
    pub awaited: Vec<Cover>,
    /// `@builds` reached a limit, so some of its folders are shared.
    pub lacks_builds: bool,
    /// What `@builds` leaves shared, since git tracks a file there.
    pub tracked_builds: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrivateFolder {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub copy: PathBuf,
    /// `@builds` found it, and the user did not name it.
    pub is_found: bool,
}

impl Mounts {
    pub(super) fn plan(inputs: &Inputs, guest: &GuestFolder) -> Result<Self> {
        let Inputs { setup, survey, .. } = *inputs;
        let mut mounts = Self::default();
        if let Some(layout) = &survey.layout {
            inputs.check_workspace(layout)?;
            mounts.add_probed(&layout.root, inputs.workdir, false);
        }
        if let Some(folder) = survey.layout.as_ref().and_then(Layout::outside_git_dir) {
            mounts.add_probed(folder, folder, false);
        }
        let state = inputs.claude_dir();
        for &(ref mount, is_folder) in &survey.mounts {
            let (source, target) = (&mount.source, &inputs.real_target(mount));
            inputs.check_extra(source, target, &mounts)?;
            let root = survey.layout.as_ref().map(|layout| &layout.root);
            for (base, inside) in [(root, inputs.workdir), (state.as_ref(), Path::new(CLAUDE_DIR))]
            {
                if let Some((base, path)) = base.zip(target.strip_prefix(inside).ok()) {
                    mounts
                        .to_create
                        .push((base.clone(), HostPath { path: path.into(), is_folder }));
                }
            }
            mounts.add_probed(source, target, mount.read_only);
        }
        let tops = mounts.all.clone();
        for top in tops.clone() {
            mounts.holds_host_files |=
                top.source.starts_with(claude_names::host_folder(&setup.host));
            for file in &survey.linked_files {
                if !top.read_only
                    && let Ok(inner) = file.strip_prefix(&top.source)
                {
                    mounts.pin_parents(&top, inner);
                    mounts.add_probed(file, &top.target.join(inner), true);
                    mounts.mark_guard(GuardKind::Settings, file, &top.target.join(inner));
                }
            }
            for secret in &survey.secrets {
                if let Ok(inner) = secret.path.strip_prefix(&top.source) {
                    mounts.pin_parents(&top, inner);
                    mounts.add(&guest.empty(secret.is_folder), &top.target.join(inner), true);
                    mounts.mark_guard(GuardKind::Hidden, &secret.path, &top.target.join(inner));
                    mounts.holds_host_files = true;
                }
            }
        }
        mounts.guard_git(inputs, &tops, guest);
        if let (Some(layout), Workspace::Folder { .. }) =
            (&survey.layout, &inputs.request.workspace)
        {
            let top = Mount {
                source: layout.root.clone(),
                target: inputs.workdir.into(),
                read_only: false,
            };
            mounts.make_private(inputs, &top);
        }
        mounts.hide(survey, &tops, guest);
        if let Some(state) = state {
            mounts.add(&state, Path::new(CLAUDE_DIR), false);
            if let Some(own) = &survey.project_folder {
                for part in
                    [PathBuf::from(LOGIN_FOLDER), Path::new("projects").join(inputs.history_name())]
                {
                    mounts.create_folder(&own.profile, &part);
                    mounts.create_folder(&state, &part);
                    mounts.add_probed(
                        &own.profile.join(&part),
                        &Path::new(CLAUDE_DIR).join(part),
                        false,
                    );
                }
            }
            let mut gitconfig = setup.profile.gitconfig();
            if survey.host_git.is_some() {
                mounts.add(&gitconfig, Path::new(super::git::PROFILE_GITCONFIG), true);
                gitconfig = guest.gitconfig();
            }
            mounts.add(&gitconfig, &Path::new(HOME).join(".gitconfig"), true);
            for (name, entry) in &survey.shared {
                mounts.to_create.push((state.clone(), HostPath { path: name.into(), ..*entry }));
                inputs.check_outside_state(&entry.path)?;
                mounts.share(inputs, name, entry)?;
                mounts.holds_host_files = true;
            }
        }
        if let Some(home) = inputs.lasting_home() {
            mounts.add(&home.source, &home.target, false);
        }
        if let Some(copy) = survey.adaptation.as_ref().and_then(|other| other.claude.as_ref()) {
            mounts.add(copy, Path::new(super::other_image::CLAUDE_COPY), true);
        }
        mounts.add(&guest.path, Path::new(FOLDER), true);
        if inputs.has_docker() {
            mounts.pin_loose();
        }
        mounts.finish()
    }

    pub(super) fn has_colon(&self) -> bool {
        self.paths().any(|path| path.to_string_lossy().contains(':'))
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.all.iter().flat_map(|mount| [&mount.source, &mount.target])
    }

    /// A later mount replaces an earlier one at the same place.
    pub(super) fn add(&mut self, source: &Path, target: &Path, read_only: bool) {
        self.all.retain(|mount| mount.target != target);
        self.probed.retain(|probed| probed != target);
        self.all.push(Mount { source: source.into(), target: target.into(), read_only });
    }

    pub(super) fn add_probed(&mut self, source: &Path, target: &Path, read_only: bool) {
        self.add(source, target, read_only);
        self.probed.push(target.into());
    }

    /// Says that the mount at `target` keeps the session from the host's `path`, which a mount above
    /// it would show there. Add that one first. Without one there is nothing to guard.
    pub(super) fn mark_guard(&mut self, kind: GuardKind, path: &Path, target: &Path) {
        if let Some(cover) = Cover::among(&self.all, path, target) {
            self.guards.retain(|guard| guard.cover.target != target);
            self.guards.push(Guard { kind, cover });
        }
    }

    /// A mount point cannot be renamed, but its parent can, unless that is one too.
    pub(super) fn pin_parents(&mut self, top: &Mount, inner: &Path) {
        for parent in inner.ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
            let target = top.target.join(parent);
            if self.all.iter().all(|mount| mount.target != target) {
                self.add_probed(&top.source.join(parent), &target, top.read_only);
            }
        }
    }

    /// A folder with links is mounted in pieces, on a frame of empty files and folders.
    fn share(&mut self, inputs: &Inputs, name: &str, whole: &HostPath) -> Result<()> {
        let target = Path::new(CLAUDE_DIR).join(name);
        let pieces = inputs.survey.shared_pieces.found.iter().filter(|piece| piece.0 == name);
        let shape: Vec<_> = pieces.clone().map(|(_, place, it)| (place, it.is_folder)).collect();
        if shape.is_empty() {
            self.add_probed(&whole.path, &target, true);
            return Ok(());
        }
        let hash = blake3::hash(format!("{shape:?}").as_bytes()).to_hex();
        let frame = inputs.setup.home.run_dir().join("frames").join(&hash[..24]);
        self.add(&frame, &target, true);
        for (_, place, entry) in pieces {
            inputs.check_outside_state(&entry.path)?;
            self.to_create.push((frame.clone(), HostPath { path: place.clone(), ..*entry }));
            self.add_probed(&entry.path, &target.join(place), true);
        }
        Ok(())
    }

    fn create_folder(&mut self, base: &Path, path: &Path) {
        self.to_create.push((base.into(), HostPath { path: path.into(), is_folder: true }));
    }

    fn hide(&mut self, survey: &Survey, tops: &[Mount], guest: &GuestFolder) {
        // A copy of a git folder leaves out what is hidden in it.
        let is_copied =
            |path: &Path| survey.repositories.folders.iter().any(|it| path.starts_with(&it.path));
        for HostPath { path, is_folder } in
            survey.all_hidden().into_iter().filter(|it| !is_copied(&it.path))
        {
            // Another mount may show the workspace, or a part of it, at a second place.
            for view in tops {
                let Ok(inner) = path.strip_prefix(&view.source) else { continue };
                // A mount of the hidden path itself is the user's way to show it.
                if inner == Path::new("") {
                    continue;
                }
                // Or a session could move it out of its pattern, or from under another's search.
                self.pin_parents(view, inner);
                let target = view.target.join(inner);
                self.add(&guest.empty(is_folder), &target, true);
                self.mark_guard(GuardKind::Hidden, &path, &target);
            }
        }
        let masks = [guest.empty(true), guest.empty(false)];
        let masked: Vec<_> =
            self.all.iter().filter(|mount| masks.contains(&mount.source)).cloned().collect();
        self.all.retain(|mount| {
            !masked.iter().any(|mask| mount != mask && mount.target.starts_with(&mask.target))
        });
    }

    fn make_private(&mut self, inputs: &Inputs, top: &Mount) {
        let Inputs { setup, survey, .. } = *inputs;
        let (project, settings) = (setup.home.project_dir(&top.source), &setup.settings.workspace);
        let is_covered = |path: &&PathBuf| {
            let target = top.target.join(path);
            let covers = |other: &Path| target.starts_with(other) && !top.target.starts_with(other);
            survey.hidden.iter().any(|hidden| path.starts_with(&hidden.path))
                || survey.mounts.iter().any(|(mount, _)| covers(&inputs.real_target(mount)))
        };
        let named = settings.private.below(&survey.subfolder);
        let named = named.iter().map(|path| (path, false));
        let found = survey.builds.folders.iter().filter(|path| !is_covered(path));
        for (path, is_found) in named.chain(found.map(|path| (path, true))) {
            let copy = Storage::Private.of(&setup.profile.name).join(path);
            self.create_folder(&project, &copy);
            self.create_folder(&top.source, path);
            if !settings.hide.is_empty() {
                // Nothing looked for hidden files in it, so it must stay where its patterns match.
                self.pin_parents(top, path);
            }
            let copy = project.join(copy);
            let target = top.target.join(path);
            self.add_probed(&copy, &target, false);
            self.private_covers.extend(Cover::among(&self.all, &top.source.join(path), &target));
            self.private.push(PrivateFolder { path: path.clone(), copy, is_found });
        }
        self.lacks_builds = survey.builds.is_partial;
        self.tracked_builds = survey.builds.tracked.clone();
    }

    fn finish(mut self) -> Result<Self> {
        self.all.sort_by(|left, right| left.target.cmp(&right.target));
        let is_mounted = |target: &Path| self.all.iter().any(|mount| mount.target == target);
        self.probed.retain(|target| is_mounted(target));
        self.guards.retain(|guard| is_mounted(&guard.cover.target));
        self.private_covers.retain(|cover| is_mounted(&cover.target));
        let unspellable = self.paths().find(|path| path.to_str().is_none()).cloned();
        match unspellable {
            None => Ok(self),
            Some(path) => Err(Error::new(format!(
                "{} is not UTF-8, so no engine can mount it",
                path.display()
            ))
            .hint("rename it")),
        }
    }
}

impl Inputs<'_> {
    /// `/workspace` is a link to the workspace, which the guest makes after the engine has mounted.
    fn real_target(&self, mount: &Mount) -> PathBuf {
        let is_linked = !self.workdir.starts_with(WORKSPACE) && mount.source != mount.target;
        match mount.target.strip_prefix(WORKSPACE) {
            Ok(below) if is_linked => self.workdir.join(below),
            _ => mount.target.clone(),
        }
    }

    fn check_workspace(&self, layout: &Layout) -> Result<()> {
        let (root, state_root) = (&layout.root, &self.survey.state_root);
        if let Workspace::Folder { explicit, .. } = self.request.workspace {
            self.check_outside_state(root)?;
            let holds = |folder: &Path| folder.starts_with(root);
            if !explicit && (holds(state_root) || holds(&self.setup.host.home)) {
                return Err(Error::new(format!(
                    "{} holds your home folder or clause's own files",
                    root.display()
                ))
                .hint("change to a project's folder, or ask for this one with `clause -w .`"));
            }
        }
        layout.outside_git_dir().map_or(Ok(()), |folder| self.check_outside_state(folder))?;
        check_target(self.workdir)
            .map_err(|error| error.hint("set workspace.path to \"/workspace\""))
    }

    fn check_outside_state(&self, source: &Path) -> Result<()> {
        match self.survey.secrets.iter().find(|secret| source.starts_with(&secret.path)) {
            None => Ok(()),
            Some(secret) => Err(Error::new(format!(
                "{} cannot be mounted: no container may see {}",
                source.display(),
                secret.path.display()
            ))
            .hint("choose another folder")),
        }
    }

    fn check_extra(&self, source: &Path, target: &Path, mounts: &Mounts) -> Result<()> {
        self.check_outside_state(source)?;
        check_target(target)?;
        if target == self.workdir || mounts.all.iter().any(|mount| mount.target == target) {
            return Err(Error::new(format!("two mounts have the target {}", target.display()))
                .hint("choose another target"));
        }
        Ok(())
    }
}

/// Whether the workspace can have this path inside. At `/etc`, the guest would write to the host's.
pub fn is_free(target: &Path) -> bool {
    const NEEDED: &str = "/bin /dev /etc/claude-code /etc/clause /etc/ssh /etc/ssl/certs /etc/sudoers.d \
        /lib /lib64 /proc /run /sbin /sys /tmp /usr/bin /usr/lib /usr/sbin /usr/share /usr/local/bin \
        /usr/local/lib/node_modules /var/lib /var/tmp";
    !NEEDED
        .split(' ')
        .chain([CLAUDE_DIR, FOLDER])
        .any(|needed| Path::new(needed).starts_with(target))
}

fn check_target(target: &Path) -> Result<()> {
    if target.components().any(|part| part == std::path::Component::ParentDir) {
        return Err(Error::new(format!("the mount target {} has '..' in it", target.display())));
    }
    if [CLAUDE_DIR, FOLDER].iter().any(|own| Path::new(own).starts_with(target)) {
        return Err(Error::new(format!(
            "a mount at {} would cover clause's own",
            target.display()
        )));
    }
    Ok(())
}
