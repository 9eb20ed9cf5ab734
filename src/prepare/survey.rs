//! Reads what a plan needs to know about the host. It writes nothing.

use std::path::{Path, PathBuf};

use super::{repository, shared};
use crate::claude::{Credential, ide};
use crate::engine::{Facts, Mount};
use crate::error::{Context, Error, Result};
use crate::files::{self, named};
use crate::gateway::Clipboard;
use crate::home::projects::Storage;
use crate::home::settings::{GitIdentity, TimeZone};
use crate::home::{Setup, upgrade};
use crate::host::Host;
use crate::image::other::Adaptation;
use crate::plan::{EditorSurvey, EngineSurvey, HostPath, Request, Survey, Workspace};
use crate::workspace::builds::{self, Builds};
use crate::workspace::{FilterGuards, HostGit, Layout, hide};
use crate::{git_config, text};

pub fn survey(
    setup: &Setup,
    request: &Request,
    credential: Credential,
    engine: Option<EngineSurvey>,
    (image, adaptation): (String, Option<Adaptation>),
) -> Result<Survey> {
    let Setup { host, home, settings, .. } = setup;
    let (mut subfolder, mut lacks_git) = (PathBuf::new(), false);
    let layout = match &request.workspace {
        Workspace::Folder { path, .. } => {
            let root = repository::workspace_for(setup, path)?;
            subfolder = path.strip_prefix(root).unwrap_or(&subfolder).into();
            lacks_git = request.is_contained() && repository::above(setup, root).is_some();
            Some(Layout::read(root)?)
        }
        Workspace::Copy(path) => Some(Layout::read(path)?),
        Workspace::Scratch => None,
    };
    let state_root = real_path(home.root());
    let (mut hidden, mut builds) = (Vec::new(), Builds::default());
    if let Some(Layout { root, .. }) = &layout {
        let named = settings.workspace.private.below(&subfolder);
        let private = named.iter().map(PathBuf::as_path);
        let mut skip: Vec<_> = private.chain(state_root.strip_prefix(root)).collect();
        let is_kept = matches!(request.workspace, Workspace::Folder { .. });
        if let Some(engine) =
            engine.as_ref().filter(|_| settings.workspace.private.builds && is_kept)
        {
            builds = builds::find(root, &skip, is_other_system(&engine.facts, adaptation.as_ref()));
            check_none_was_private(setup, root, &builds.tracked)?;
        }
        skip.extend(builds.folders.iter().map(PathBuf::as_path));
        let repository = root.ancestors().find(|folder| folder.join(".git").exists());
        let projects: Vec<_> = home.workspaces_holding(root).chain(repository).collect();
        hidden = hide::find(root, &settings.workspace.hide, &skip, &projects, &subfolder)?;
    }

    let mut mounts = Vec::new();
    for spec in &settings.container.mounts {
        let source = mount_source(setup, &spec.source)?;
        mounts.push(Mount { source, target: spec.target.clone(), read_only: spec.read_only });
    }
    mounts.extend(request.mounts.iter().cloned());
    let mounts: Vec<_> =
        mounts.iter().map(|mount| (mount.clone(), mount.source.is_dir())).collect();

    let entry = |path: PathBuf| {
        path.canonicalize().ok().map(|path| HostPath { is_folder: path.is_dir(), path })
    };
    let writable = mounts.iter().filter(|(mount, _)| !mount.read_only).map(|(it, _)| &it.source);
    let writable: Vec<_> = writable.chain(layout.iter().map(|it| &it.root)).cloned().collect();
    let (shared, shared_pieces) = shared::find(setup, &writable)?;

    let bridged = settings.host.editor && request.is_contained() && request.uses_profile_state();
    let editor = layout.as_ref().filter(|_| bridged).map(|layout| editor(host, &layout.root));

    let (linked_folders, linked_files): (Vec<_>, _) =
        home.link_targets().into_iter().partition(|target| target.is_dir());
    let mut secrets = vec![HostPath { path: state_root.clone(), is_folder: true }];
    let sockets = ["/var/run/docker.sock", "/run/podman", "/run/containerd"].map(PathBuf::from);
    let runtime = host.var("XDG_RUNTIME_DIR").map(PathBuf::from);
    for found in runtime
        .into_iter()
        .chain(sockets)
        .chain(linked_folders)
        .chain(editor.iter().flat_map(|editor| editor.lock_folders.clone()))
        .chain(engine.as_ref().and_then(|engine| engine.endpoint.as_ref()?.socket_path()))
        .filter_map(entry)
    {
        if secrets.iter().all(|secret| !found.path.starts_with(&secret.path)) {
            secrets.push(found);
        }
    }

    let ssh_agent = settings.host.ssh_agent.then(|| {
        host.var("SSH_AUTH_SOCK").map(PathBuf::from).filter(|path| path.exists()).ok_or_else(|| {
            Error::new("host.ssh_agent is on, but SSH_AUTH_SOCK names no agent")
                .hint("start one with `eval $(ssh-agent)`, or turn the setting off")
        })
    });
    let wants_zone = settings.container.timezone == TimeZone::Host;
    let (mut host_git, mut filter_guards) = (None, FilterGuards::default());
    if let Some(layout) = &layout
        && request.is_contained()
    {
        let git = HostGit::read(host, request.own_folder().unwrap_or(&layout.root));
        let has_lfs = adaptation.as_ref().is_none_or(|other| other.has_lfs);
        let profile = request.own_folder().map(|_| setup.profile.gitconfig());
        filter_guards =
            git.filter_guards(layout, &builds.nested_git_folders, has_lfs, profile.as_deref());
        let follows_git = settings.git.identity == GitIdentity::Host || settings.git.sign;
        if follows_git && request.own_folder().is_some() {
            host_git = Some(git);
        }
    }
    let signing = host_git.as_ref().filter(|_| settings.git.sign).map(|git| git.signing(host));
    if let Some(git) = &mut host_git {
        keep_edited_identity(setup, git)?;
    }
    Ok(Survey {
        time_zone: wants_zone.then(|| crate::host::time_zone(Path::new("/etc"))).flatten(),
        state_root,
        engine,
        image,
        adaptation,
        credential,
        layout,
        subfolder,
        lacks_git,
        host_git,
        filter_guards,
        signing: signing.transpose()?,
        hidden,
        builds,
        mounts,
        shared,
        shared_pieces,
        linked_files,
        secrets,
        certificates: setup.extra_certificates()?,
        ssh_agent: ssh_agent.transpose()?,
        has_clipboard: settings.host.clipboard && Clipboard::detect(host).is_some(),
        editor,
    })
}

/// A name or address that the user has put in the profile's `.gitconfig` comes before the host's.
fn keep_edited_identity(setup: &Setup, host_git: &mut HostGit) -> Result<()> {
    let parse = |text: &str| git_config::parse(text).unwrap_or_default();
    let current = parse(&files::read_text(&setup.profile.gitconfig())?.unwrap_or_default());
    let first = parse(&upgrade::first_identity(setup)?);
    for edited in current.iter().filter(|setting| !first.contains(setting)) {
        let replaced: &[&str] = match edited.key.as_str() {
            // Git prefers the last two of each to the first.
            "user.name" => &["user.name", "author.name", "committer.name"],
            "user.email" => &["user.email", "author.email", "committer.email"],
            key if key.starts_with("author.") || key.starts_with("committer.") => &[key],
            _ => &[],
        };
        host_git.settings.retain(|setting| !replaced.contains(&setting.key.as_str()));
    }
    Ok(())
}

/// A session writes git's index, so that alone must not hand it a folder of the host's.
fn check_none_was_private(setup: &Setup, root: &Path, shared: &[PathBuf]) -> Result<()> {
    let project = setup.home.project(root);
    let stored = project.dir.join(Storage::Private.name());
    for profile in stored.read_dir().into_iter().flatten().flatten() {
        let has_copy = |path: &Path| profile.path().join(path).symlink_metadata().is_ok();
        let Some(path) = shared.iter().find(|path| has_copy(path) && !project.is_split(path))
        else {
            continue;
        };
        let quoted = |path: &Path| text::printable(&shell_words::quote(&path.to_string_lossy()));
        let (folder, copy) = (quoted(path), quoted(&profile.path().join(path)));
        return Err(Error::new(format!(
            "{folder} was the container's own, but git's index now has files in it, or is damaged"
        ))
        .hint(format!("if a session added them, take them out: git rm -r --cached -- {folder}"))
        .hint(format!("to share yours with the container, remove its copy: rm -r {copy}")));
    }
    Ok(())
}

/// Whether a program that was installed for the container is of no use to the host.
fn is_other_system(facts: &Facts, image: Option<&Adaptation>) -> bool {
    let architecture = std::env::consts::ARCH;
    let host_has_musl = Path::new(&format!("/lib/ld-musl-{architecture}.so.1")).exists()
        && !Path::new("/etc/ld.so.cache").exists();
    !cfg!(target_os = "linux")
        || facts.architecture != architecture
        || host_has_musl != image.is_some_and(|image| image.has_musl)
}

fn editor(host: &Host, root: &Path) -> EditorSurvey {
    let lock_folders: Vec<_> = ide::lock_folders(host).iter().map(|path| real_path(path)).collect();
    let running = ide::editors(&lock_folders, root, ide::terminals_port(host));
    EditorSurvey { name: running.into_iter().next().map(|editor| editor.name), lock_folders }
}

/// Resolves as much of the path as exists.
fn real_path(path: &Path) -> PathBuf {
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.into()).components().collect()
}

fn mount_source(setup: &Setup, written: &Path) -> Result<PathBuf> {
    let set_in = setup.layers.source("container.mounts");
    named::real_path(&setup.host, written)
        .context("container.mounts")
        .map_err(|error| error.hint(format!("change or remove the mount ({set_in})")))
}
