//! The container of a session's Docker engine, and which of the session's mounts it repeats.
//!
//! The engine starts when the session chooses. By then the host may have removed some paths, and
//! the session may have moved others, in the hope that the engine will see what they cover.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::nested_mounts::Nested;
use super::{ContainerPlan, GuardKind};
use crate::claude_names::CLAUDE_DIR;
use crate::engine::{ContainerSpec, Labelling, Mount, Nesting, Volume};
use crate::error::{Error, Result};
use crate::protocol::docker::STORE;
use crate::protocol::guest::Role;

/// The inode of each of [`ContainerPlan::paths_of_mounts`] that exists.
pub type Inodes = BTreeMap<PathBuf, u64>;

enum Fate {
    Repeated,
    /// The session has lost it too, or the engine only sees less without it.
    LeftOut,
    /// The engine cannot have what the session has there.
    Moved,
}

impl ContainerPlan {
    /// The container of the session's engine, less its arguments and its seccomp profile.
    pub fn docker_container(
        &self,
        image: &str,
        store: Option<String>,
        mounts: Vec<Mount>,
    ) -> ContainerSpec {
        let has_selinux = self.spec.labelling != Labelling::Unneeded;
        ContainerSpec {
            mounts,
            volume: Some(Volume { name: store, target: STORE.into() }),
            user_namespace: self.spec.user_namespace.clone(),
            // A container's label forbids mounting.
            labelling: if has_selinux { Labelling::Disabled } else { Labelling::Unneeded },
            limits: self.spec.limits,
            shared_memory: self.spec.shared_memory,
            nesting: Some(Nesting { maps_root: self.account.uid == 0, apparmor_profile: None }),
            ..ContainerSpec::bare(self.spec.profile.clone(), image, &[&Role::Engine.path()])
        }
    }

    /// The paths of the host's that [`Self::docker_mounts`] needs to know about.
    pub fn paths_of_mounts(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for mount in self.shared_mounts() {
            paths.push(mount.source.clone());
            if let Some(nested) = Nested::find(&self.spec.mounts, mount) {
                paths.extend([nested.covered(), nested.folder_of_covered()]);
            }
        }
        paths
    }

    pub fn docker_mounts(&self, at_launch: &Inodes, now: &Inodes) -> Result<Vec<Mount>> {
        self.check_mounts_are_fixed()?;
        let mut repeated: Vec<Mount> = Vec::new();
        for mount in self.shared_mounts() {
            match self.fate(mount, &repeated, at_launch, now) {
                Fate::Repeated => repeated.push(mount.clone()),
                Fate::LeftOut if !self.holds_a_guard(mount) => {}
                Fate::LeftOut | Fate::Moved => return Err(moved_since_launch(&mount.target)),
            }
        }
        // With no mount there, a container could remove the folder that the session's mount lies on.
        if self.spec.mounts.iter().any(|mount| mount.target == Path::new(CLAUDE_DIR)) {
            let source = self.engine.guest.empty(true);
            repeated.push(Mount { source, target: CLAUDE_DIR.into(), read_only: true });
        }
        Ok(repeated)
    }

    /// Containers have no use for Claude's folder, which holds the login.
    fn shared_mounts(&self) -> impl Iterator<Item = &Mount> {
        self.spec.mounts.iter().filter(|mount| !mount.target.starts_with(CLAUDE_DIR))
    }

    fn check_mounts_are_fixed(&self) -> Result<()> {
        if let Some(loose) = self.mounts.loose(&self.spec.mounts).first() {
            let target = loose.outer.target.join(&loose.inner);
            return Err(Error::new(format!("containers could get beneath {}", target.display()))
                .hint("launch with `--docker`, which keeps the folders around it in place"));
        }
        // Without the host's inodes, the engine's guest cannot tell one source from another.
        if !self.has_host_inodes()
            && let Some(mount) = self.shared_mounts().find(|mount| self.can_swap_source(mount))
        {
            return Err(Error::new(format!(
                "the session could put another folder in the place of {}, which it has at {}",
                mount.source.display(),
                mount.target.display()
            ))
            .hint("remove that mount: an engine in a virtual machine could not tell"));
        }
        Ok(())
    }

    fn fate(&self, mount: &Mount, repeated: &[Mount], at_launch: &Inodes, now: &Inodes) -> Fate {
        let has_changed = |path: &Path| at_launch.get(path) != now.get(path);
        let has_new_source = self.mounts.is_users(mount) && has_changed(&mount.source);
        let nested = Nested::find(&self.spec.mounts, mount);
        let Some(nested) = nested.filter(|it| self.mounts.is_users(&it.outer)) else {
            // It covers nothing of the user's.
            return match (has_new_source, mount.read_only) {
                (false, _) => Fate::Repeated,
                (true, true) => Fate::LeftOut,
                (true, false) => Fate::Moved,
            };
        };
        let covered = nested.covered();
        if !repeated.contains(&nested.outer) {
            // The host has removed a folder further up.
            Fate::LeftOut
        } else if has_changed(&nested.folder_of_covered()) {
            // What it covered may now lie elsewhere.
            Fate::Moved
        } else if !now.contains_key(&covered) || (has_new_source && covered == mount.source) {
            // Only the host can remove or replace a mount point, and the mount goes with it.
            Fate::LeftOut
        } else if has_new_source {
            Fate::Moved
        } else {
            Fate::Repeated
        }
    }

    /// Whether it is a guard whose loss ends the session, or keeps the way to one fixed.
    fn holds_a_guard(&self, mount: &Mount) -> bool {
        let mut guards = self.mounts.guards.iter().filter(|it| it.kind != GuardKind::NestedGit);
        guards.any(|guard| guard.cover.target.starts_with(&mount.target))
    }

    /// Whether the way to its source has a step that the session can write, and that no mount fixes.
    fn can_swap_source(&self, mount: &Mount) -> bool {
        let is_covered = |place: &Path| self.spec.mounts.iter().any(|it| it.target == place);
        self.spec.mounts.iter().filter(|top| !top.read_only).any(|top| {
            let first_step =
                mount.source.strip_prefix(&top.source).ok().and_then(|it| it.iter().next());
            first_step.is_some_and(|name| !is_covered(&top.target.join(name)))
        })
    }
}

pub fn moved_since_launch(target: &Path) -> Error {
    Error::new(format!("{} has been moved or replaced since the launch", target.display()))
        .hint("launch again")
}
