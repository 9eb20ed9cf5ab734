//! Completes the `/ide` bridge: the lock that Claude finds it by, and the files that it may speak of.

use super::{ContainerPlan, Inputs, PLACEHOLDER};
use crate::claude::ide;
use crate::gateway::services::editor::EditorSpec;
use crate::protocol::guest::EDITOR_PORT;

/// It comes after the mounts, since they decide what the container sees.
pub(super) fn complete(inputs: &Inputs, spec: &mut EditorSpec, container: &mut ContainerPlan) {
    let Inputs { setup, survey, workdir, .. } = *inputs;
    let mounts = &container.spec.mounts;
    // A lock that a container could write would have the host dial any port.
    spec.lock_folders.retain(|folder| {
        survey.secrets.iter().any(|secret| folder.starts_with(&secret.path))
            || !mounts.iter().any(|mount| folder.starts_with(&mount.source))
    });
    spec.files.workdir = workdir.into();
    spec.files.hide = setup.settings.workspace.hide.clone();
    for mount in mounts {
        if let Ok(below) = mount.target.strip_prefix(workdir)
            && mount.source != spec.files.root.join(below)
        {
            spec.files.covered.push(below.into());
        }
    }
    // The profile and its other sessions must never have the lock.
    let folder = container.keep_in_memory(inputs, ide::FOLDER);
    let lock = ide::lock(spec.name.as_deref(), workdir, PLACEHOLDER);
    container.preparation.appended.push((folder.join(format!("{EDITOR_PORT}.lock")), lock));
}
