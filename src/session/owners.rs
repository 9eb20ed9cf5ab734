//! Notes who owns what in the user's folders, before a session can change that.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::engine::{ContainerSpec, Mount};
use crate::files;
use crate::git_copy::GitCopy;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::protocol::guest::{FOLDER, Role};
use crate::storage::ownership::{CoveredPath, OwnerRecord, Reach};

/// Below the home folder. A rootless engine keeps its images here, whose owners must stay.
const ENGINE_STORAGE: [&str; 2] = [".local/share/containers", ".local/share/docker"];

/// `None` if no container can write a folder of the user's.
pub async fn note(setup: &Setup, plan: &Plan, observer: &dyn Observer) -> Option<OwnerRecord> {
    let (host, home, mut reach) = (setup.host.clone(), setup.home.clone(), reach(setup, plan)?);
    let mounts = plan.container()?.spec.mounts.clone();
    let begin = files::off_thread(move || {
        // A virtual machine can lose a mount while the path beneath it stays as it is.
        if reach.same_inodes {
            reach.covered = covered(&mounts).into_iter().filter_map(CoveredPath::at).collect();
        }
        Ok(OwnerRecord::begin(&host, &home, reach))
    });
    let (record, kept) = begin.await.ok()?;
    // A full disk must not stop a session that stores nothing.
    if let Err(error) = kept {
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
    // After `sudo git commit`, neither git inside nor the host could change a git copy. The same goes
    // for a Claude folder, which the host must be able to bring up to date.
    let copies = planned.mounts.git.iter().flat_map(|guard| &guard.copies);
    folders.extend(copies.map(|copy| files::nearly_real(&copy.store.join(GitCopy::FOLDER))));
    folders.extend(plan.project_folder.iter().map(|own| files::nearly_real(&own.path())));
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
        covered: Vec::new(),
        endpoint: planned.engine.endpoint.clone()?,
        mender,
        image_name: spec.image.clone(),
        account: planned.account,
        same_inodes: planned.has_host_inodes(),
    })
}

/// The host's paths in a writable folder that lie beneath another mount, and that no mount shows.
fn covered(mounts: &[Mount]) -> BTreeSet<PathBuf> {
    let points: HashSet<&Path> = mounts.iter().map(|mount| &*mount.target).collect();
    let writable = Vec::from_iter(mounts.iter().filter(|mount| !mount.read_only));
    let shows = |mount: &Mount, path: &Path| match path.strip_prefix(&mount.source) {
        Ok(inner) => {
            let inside = mount.target.join(inner);
            !inside.ancestors().take_while(|it| *it != mount.target).any(|it| points.contains(it))
        }
        Err(_) => mount.source.starts_with(path),
    };
    let mut beneath = BTreeSet::new();
    for top in &writable {
        let inner = points.iter().filter_map(|point| point.strip_prefix(&top.target).ok());
        beneath.extend(inner.map(|inner| top.source.join(inner)));
    }
    beneath.retain(|path| !writable.iter().any(|mount| shows(mount, path)));
    beneath
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_covered_unless_some_mount_lets_the_session_write_in_it() {
        let mounts = [
            ("/p", "/w", false),
            ("/empty", "/w/keys", true),
            ("/p/app", "/w/app", false),
            ("/private", "/w/app/target", false),
            ("/p/docs", "/w/docs", true),
            ("/p/data", "/w/data", true),
            ("/p/data/out", "/out", false),
            ("/p/lib", "/lib", false),
            ("/empty", "/w/lib/.env", true),
        ];
        let mounts = mounts.map(|(source, target, read_only)| Mount {
            source: source.into(),
            target: target.into(),
            read_only,
        });
        assert_eq!(
            covered(&mounts),
            ["/p/app/target", "/p/docs", "/p/keys"].map(PathBuf::from).into()
        );
    }
}
