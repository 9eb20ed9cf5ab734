//! Reads what a plan needs to know about the host. It writes nothing.

use std::path::{Path, PathBuf};

use super::{added_folders, claude_folder, repository, shared};
use crate::claude_names::{LOGIN_FILE, LOGIN_FOLDER};
use crate::engine::{Facts, Mount};
use crate::error::{Context, Error, Result};
use crate::files::{self, named};
use crate::gateway::HostService;
use crate::gateway::services::signer::SignerSpec;
use crate::home::projects::Storage;
use crate::home::settings::{GitIdentity, TimeZone};
use crate::home::{Setup, project_id, upgrade};
use crate::image::other::Adaptation;
use crate::plan::{Grant, Grants, HostPath, Request, Survey, Workspace};
use crate::storage::tasks::Task;
use crate::workspace::repositories::RepositorySearch;
use crate::workspace::{GitLayout, HostGit, Layout, builds, hide, tools};
use crate::{git_config, text};

/// `survey` has its engine, image and credential already.
pub fn complete(survey: &mut Survey, setup: &Setup, request: &Request) -> Result<()> {
    let Setup { home, settings, .. } = setup;
    survey.state_root = files::nearly_real(home.root());
    survey.host_home = files::nearly_real(&setup.host.home);
    read_workspace(survey, setup, request)?;
    read_task(survey, setup, request);
    survey.project_folder = claude_folder::choose(setup, request, survey.layout.as_ref());
    let has_login =
        |folder: &str| setup.profile.claude_dir().join(folder).join(LOGIN_FILE).exists();
    survey.has_login_file = has_login("") || has_login(LOGIN_FOLDER);
    for spec in &settings.container.mounts {
        let source = mount_source(setup, &spec.source)?;
        let is_folder = source.is_dir();
        survey.mounts.push((
            Mount { source, target: spec.target.clone(), read_only: spec.read_only },
            is_folder,
        ));
    }
    survey.mounts.extend(request.mounts.iter().map(|mount| (mount.clone(), mount.source.is_dir())));
    let root = survey.layout.as_ref().map(|layout| layout.root.clone());
    let writable = survey.mounts.iter().filter(|(mount, _)| !mount.read_only);
    let writable: Vec<_> = writable.map(|(mount, _)| &mount.source).chain(&root).cloned().collect();
    (survey.shared, survey.shared_pieces) = shared::find(setup, &writable)?;
    if request.is_contained() {
        survey.hidden_in_added = added_folders::find_hidden(setup, request, survey)?;
        find_repositories(survey, setup, request)?;
        let signer = read_git(survey, setup, request)?;
        survey.services = HostService::find(setup, root.as_deref(), signer)?;
    }
    find_secrets(survey, setup);
    if settings.container.timezone == TimeZone::Host {
        survey.time_zone = crate::host::time_zone(Path::new("/etc"));
    }
    survey.certificates = setup.extra_certificates()?;
    Ok(())
}

fn read_task(survey: &mut Survey, setup: &Setup, request: &Request) {
    let Setup { home, profile, settings, .. } = setup;
    let (Workspace::Folder { .. }, Some(layout)) = (&request.workspace, &survey.layout) else {
        return;
    };
    survey.has_own_home =
        home.project_dir(&layout.root).join(Storage::Home.of(&profile.name)).exists();
    if !request.purpose.is_users_own() || !request.is_contained() {
        return;
    }
    let task = Task::at(home, &layout.root).map(|task| task.name);
    let branch = layout.git.as_ref().filter(|git| git.entry.is_some()).and_then(GitLayout::branch);
    let folder = layout.root.file_name().map(|name| name.to_string_lossy().into());
    survey.is_task = task.is_some();
    survey.is_beside_task = !settings.host.ports.0.is_empty()
        && Task::around(home, &layout.root).iter().any(|task| !task.sessions(home).is_empty());
    survey.name = task.or(branch).or(folder);
}

/// Its layout, and what in it is private or hidden.
fn read_workspace(survey: &mut Survey, setup: &Setup, request: &Request) -> Result<()> {
    let settings = &setup.settings.workspace;
    let layout = match &request.workspace {
        Workspace::Folder { path, .. } => {
            let root = repository::workspace_for(setup, path)?;
            survey.subfolder = path.strip_prefix(root).unwrap_or(Path::new("")).into();
            survey.lacks_git =
                request.is_contained() && repository::above(&setup.host, root).is_some();
            Layout::read(root)?
        }
        Workspace::Copy(path) => Layout::read(path)?,
        Workspace::Scratch => return Ok(()),
    };
    let (root, named) = (&layout.root, settings.private.below(&survey.subfolder));
    let mut skip: Vec<_> = named.iter().map(PathBuf::as_path).collect();
    skip.extend(survey.state_root.strip_prefix(root));
    if settings.private.builds
        && let Some(engine) = &survey.engine
    {
        let is_other = is_other_system(&engine.facts, survey.adaptation.as_ref());
        survey.builds = builds::find(root, &skip, is_other);
        survey.builds.keep(root, &request.earlier_builds, &skip);
        check_none_was_private(setup, root, &survey.builds.tracked)?;
    }
    skip.extend(survey.builds.folders.iter().map(PathBuf::as_path));
    let repository = root.ancestors().find(|folder| folder.join(".git").exists());
    let projects: Vec<_> = setup.home.workspaces_holding(root).chain(repository).collect();
    survey.hidden = hide::find(root, &settings.hide, &skip, &projects, &survey.subfolder)?;
    if request.is_contained() && request.purpose.is_users_own() {
        let is_hidden = |file: &Path| survey.hidden.iter().any(|it| file.starts_with(&it.path));
        survey.tools = tools::find(root, &survey.subfolder, &is_hidden);
    }
    survey.layout = Some(layout);
    Ok(())
}

/// A copied workspace is thrown away, so no git of the host's ever enters it.
fn find_repositories(survey: &mut Survey, setup: &Setup, request: &Request) -> Result<()> {
    let is_folder = matches!(request.workspace, Workspace::Folder { .. });
    let layout = survey.layout.as_ref().filter(|_| is_folder);
    survey.unseen.push(survey.state_root.clone());
    survey.unseen.extend(survey.hidden_in_added.iter().map(|hidden| hidden.path.clone()));
    if let Some(Layout { root, .. }) = layout {
        survey.writable.push(root.clone());
        let private = setup.settings.workspace.private.below(&survey.subfolder);
        let hidden = survey.hidden.iter().map(|hidden| &hidden.path);
        let covered = private.iter().chain(&survey.builds.folders).chain(hidden);
        survey.unseen.extend(covered.map(|path| root.join(path)));
    }
    let folders = survey.mounts.iter().filter(|(mount, is_folder)| *is_folder && !mount.read_only);
    let sources = folders.map(|(mount, _)| mount.source.clone());
    survey.writable.extend(sources.filter(|source| !source.starts_with(&survey.state_root)));
    let [tops, skip] = [&survey.writable, &survey.unseen]
        .map(|paths| Vec::from_iter(paths.iter().map(PathBuf::as_path)));
    let was_copied = |folder: &Path| {
        let stored = layout.map(|it| setup.home.project_dir(&it.root).join(Storage::Git.name()));
        let profiles = stored.iter().flat_map(|it| it.read_dir()).flatten().flatten();
        let mut kinds = profiles.flat_map(|profile| profile.path().read_dir()).flatten().flatten();
        kinds.any(|kind| kind.path().join(project_id(folder)).exists())
    };
    let home = &setup.host.home;
    let search =
        RepositorySearch { tops: &tops, skip: &skip, own: layout, home, was_copied: &was_copied };
    survey.repositories = search.run()?;
    Ok(())
}

/// It gives the signing service, if the session is to have one.
fn read_git(survey: &mut Survey, setup: &Setup, request: &Request) -> Result<Option<SignerSpec>> {
    let (Some(layout), settings) = (&survey.layout, &setup.settings.git) else { return Ok(None) };
    let has_own_git = Grants::of(request).has(Grant::Git);
    let workspace = match &request.workspace {
        Workspace::Folder { path, .. } if has_own_git => path.clone(),
        _ => layout.root.clone(),
    };
    let mut git = HostGit::read(&setup.host, &workspace);
    let has_lfs = survey.adaptation.as_ref().is_none_or(|other| other.has_lfs);
    let profile = has_own_git.then(|| setup.profile.gitconfig());
    survey.filter_guards = git.filter_guards(
        layout,
        &survey.repositories.nested_in(&layout.root),
        has_lfs,
        profile.as_deref(),
    );
    let mut signer = None;
    if settings.sign {
        git.drop_exposed_settings();
        let signing = git.signing(&setup.host)?;
        survey.signing = Some(signing.clone());
        signer = Some(SignerSpec { signing, committer: git.own_committer(setup)?, workspace });
    }
    if settings.identity == GitIdentity::Host || settings.sign {
        keep_edited_identity(setup, &mut git)?;
        survey.host_git = Some(git);
    }
    Ok(signer)
}

/// What no container may see, and clause's linked files, which none may write.
fn find_secrets(survey: &mut Survey, Setup { host, home, .. }: &Setup) {
    let mut paths = Vec::from_iter(host.var("XDG_RUNTIME_DIR").map(PathBuf::from));
    paths.extend(["/var/run/docker.sock", "/run/podman", "/run/containerd"].map(PathBuf::from));
    for target in home.link_targets() {
        if target.is_dir() { paths.push(target) } else { survey.linked_files.push(target) }
    }
    for service in &survey.services {
        if let HostService::Editor(editor) = service {
            paths.extend(editor.lock_folders.iter().cloned());
        }
    }
    paths.extend(survey.engine.as_ref().and_then(|engine| engine.endpoint.as_ref()?.socket_path()));
    survey.secrets.push(HostPath { path: survey.state_root.clone(), is_folder: true });
    for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
        if survey.secrets.iter().all(|secret| !path.starts_with(&secret.path)) {
            survey.secrets.push(HostPath { is_folder: path.is_dir(), path });
        }
    }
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

fn mount_source(setup: &Setup, written: &Path) -> Result<PathBuf> {
    let set_in = setup.layers.source("container.mounts");
    named::real_path(&setup.host, written)
        .context("container.mounts")
        .map_err(|error| error.hint(format!("change or remove the mount ({set_in})")))
}
