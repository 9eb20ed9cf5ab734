//! The `/ide` bridge: what Claude needs to find it, and which files it may speak of.

use std::path::{Path, PathBuf};

use super::{ContainerPlan, Environment, GatewayPlan, HostPath, Inputs, PLACEHOLDER};
use crate::claude::ide;
use crate::claude_names::CLAUDE_DIR;
use crate::engine::Mount;
use crate::gateway::{EditorSpec, SharedFiles};
use crate::protocol::guest::{Channel, EDITOR_PORT, ListenAddress};

/// It comes after the mounts, since they decide what the container sees.
pub(super) fn add(
    inputs: &Inputs,
    container: &mut ContainerPlan,
    gateway: &mut GatewayPlan,
    env: &mut Environment,
) {
    let Inputs { setup, survey, workdir, .. } = *inputs;
    let Some((found, layout)) = survey.editor.as_ref().zip(survey.layout.as_ref()) else { return };
    let mounts = &container.spec.mounts;
    // A lock that a container could write would have the host dial any port.
    let is_out_of_reach = |folder: &&PathBuf| {
        survey.secrets.iter().any(|secret| folder.starts_with(&secret.path))
            || !mounts.iter().any(|mount| folder.starts_with(&mount.source))
    };
    let covered = |mount: &Mount| {
        let below = mount.target.strip_prefix(workdir).ok()?;
        (mount.source != layout.root.join(below)).then(|| below.to_owned())
    };
    gateway.editor = Some(EditorSpec {
        lock_folders: found.lock_folders.iter().filter(is_out_of_reach).cloned().collect(),
        preferred_port: ide::terminals_port(&setup.host),
        files: SharedFiles {
            root: layout.root.clone(),
            workdir: workdir.into(),
            covered: mounts.iter().filter_map(covered).collect(),
            hide: setup.settings.workspace.hide.clone(),
        },
    });

    // In memory, so that the profile and its other sessions never have the lock.
    let folder = Path::new(CLAUDE_DIR).join(ide::FOLDER);
    let mount_point = HostPath { path: ide::FOLDER.into(), is_folder: true };
    container.mounts.to_create.push((setup.profile.claude_dir(), mount_point));
    let lock = ide::lock(found.name.as_deref(), workdir, PLACEHOLDER);
    container.preparation.appended.push((folder.join(format!("{EDITOR_PORT}.lock")), lock));
    container.preparation.listeners.push((ListenAddress::Port(EDITOR_PORT), Channel::Editor));
    container.spec.in_memory.push(folder);
    env.set(ide::PORT_VARIABLE, EDITOR_PORT);
    env.set(ide::NO_INSTALL_VARIABLE, 1);
}
