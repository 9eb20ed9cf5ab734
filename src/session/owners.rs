//! Notes who owns what in the user's folders, before a session can change that.

use std::path::{Path, PathBuf};

use crate::engine::{ContainerSpec, Mount};
use crate::files;
use crate::git_copy::GitCopy;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::protocol::guest::{FOLDER, Role};
use crate::storage::ownership::{OwnerRecord, Reach};

/// Below the home folder. A rootless engine keeps its images here, whose owners must stay.
const ENGINE_STORAGE: [&str; 2] = [".local/share/containers", ".local/share/docker"];

/// `None` if no container can write a folder of the user's.
pub async fn note(setup: &Setup, plan: &Plan, observer: &dyn Observer) -> Option<OwnerRecord> {
    let (host, home, reach) = (setup.host.clone(), setup.home.clone(), reach(setup, plan)?);
    let begin = files::off_thread(move || Ok(OwnerRecord::begin(&host, &home, reach)));
    let mut record = begin.await.ok()?;
    // A full disk must not stop a session that stores nothing.
    if let Err(error) = record.keep() {
        observer.notice(&format!(
            "Warning: if clause is killed, files that sudo makes will stay root's: {error}"
        ));
    }
    Some(record)
}

fn reach(setup: &Setup, plan: &Plan) -> Option<Reach> {
    let planned = plan.container()?;
    let state = files::nearly_real(setup.home.root());
    // No other account can enter clause's own folder, and what lasts there is large.
    let is_own = |path: &Path| path.starts_with(&state) || path.starts_with(setup.home.root());
    let mut folders: Vec<PathBuf> = plan.writable();
    folders.retain(|path| !is_own(path) || Some(path) == plan.workspace.as_ref());
    // After `sudo git commit`, neither git inside nor the host could change a git copy.
    let copies = planned.mounts.git.iter().flat_map(|guard| &guard.copies);
    folders.extend(copies.map(|copy| files::nearly_real(&copy.store.join(GitCopy::FOLDER))));
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    if folders.is_empty() {
        return None;
    }
    let mut skipped = Vec::from(ENGINE_STORAGE.map(|path| setup.host.home.join(path)));
    skipped.push(state);

    let (spec, guest) = (&planned.spec, planned.engine.guest.path.clone());
    let mender = ContainerSpec {
        mounts: vec![Mount { source: guest, target: FOLDER.into(), read_only: true }],
        emptied_variables: spec.emptied_variables.clone(),
        user_namespace: spec.user_namespace.clone(),
        labelling: spec.labelling,
        runtime: spec.runtime.clone(),
        ..ContainerSpec::bare(spec.profile.clone(), &planned.image_id, &[&Role::Reclaim.path()])
    };
    Some(Reach {
        workspace: plan.scope.as_ref().map(|scope| scope.root.clone()),
        folders,
        skipped,
        endpoint: planned.engine.endpoint.clone()?,
        mender,
        image_name: spec.image.clone(),
        account: planned.account,
        same_inodes: planned.has_host_inodes(),
    })
}
