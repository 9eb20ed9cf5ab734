//! Which of a session's mounts its Docker engine repeats.
//!
//! The engine starts when the session chooses. By then the host may have removed some paths, and
//! the session may have moved others, in the hope that the engine will see what they cover.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{ContainerPlan, GuardKind};
use crate::claude_names::CLAUDE_DIR;
use crate::engine::Mount;
use crate::error::{Error, Result};

/// The inode of each of [`ContainerPlan::paths_of_mounts`] that exists.
pub type Inodes = BTreeMap<PathBuf, u64>;

enum Fate {
    Repeated,
    /// The session has lost it too, or the engine only sees less without it.
    LeftOut,
    Moved,
}

impl ContainerPlan {
    /// The paths of the host's that [`Self::docker_mounts`] needs to know about.
    pub fn paths_of_mounts(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for mount in self.shared_mounts() {
            paths.push(mount.source.clone());
            if let Some((_, beneath)) = self.beneath(mount) {
                paths.extend(beneath.ancestors().take(2).map(Path::to_owned));
            }
        }
        paths
    }

    pub fn docker_mounts(&self, at_launch: &Inodes, now: &Inodes) -> Result<Vec<Mount>> {
        let mut mounts: Vec<Mount> = Vec::new();
        for mount in self.shared_mounts() {
            // There the guest cannot tell one source from another.
            if !self.has_host_inodes() && self.can_swap_source(mount) {
                return Err(Error::new(format!(
                    "the session could put another folder in the place of {}, which it has at {}",
                    mount.source.display(),
                    mount.target.display()
                ))
                .hint("with an engine in a virtual machine, Docker needs that mount removed"));
            }
            match self.fate(mount, &mounts, at_launch, now) {
                Fate::Repeated => mounts.push(mount.clone()),
                Fate::LeftOut if !self.holds_a_guard(mount) => {}
                Fate::LeftOut | Fate::Moved => return Err(moved_since_launch(&mount.target)),
            }
        }
        Ok(mounts)
    }

    /// Containers have no use for Claude's folder, which holds the login.
    fn shared_mounts(&self) -> impl Iterator<Item = &Mount> {
        self.spec.mounts.iter().filter(|mount| !mount.target.starts_with(CLAUDE_DIR))
    }

    fn fate(&self, mount: &Mount, repeated: &[Mount], at_launch: &Inodes, now: &Inodes) -> Fate {
        let has_changed = |path: &Path| at_launch.get(path) != now.get(path);
        let has_new_source =
            self.mounts.probed.contains(&mount.target) && has_changed(&mount.source);
        let Some((outer, beneath)) = self.beneath(mount) else {
            return match (has_new_source, mount.read_only) {
                (false, _) => Fate::Repeated,
                (true, true) => Fate::LeftOut,
                (true, false) => Fate::Moved,
            };
        };
        if !repeated.contains(outer) {
            Fate::LeftOut
        } else if beneath.parent().is_some_and(has_changed) {
            // The session can move a folder that is no mount point, with what is covered in it.
            Fate::Moved
        } else if !now.contains_key(&beneath) || (has_new_source && beneath == mount.source) {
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

    /// The mount that this one lies in, and the host's path that it covers there.
    fn beneath(&self, mount: &Mount) -> Option<(&Mount, PathBuf)> {
        // They are in order, so the last is the nearest.
        let outer =
            self.spec.mounts.iter().rfind(|outer| is_below(&mount.target, &outer.target))?;
        Some((outer, outer.source.join(mount.target.strip_prefix(&outer.target).ok()?)))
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

fn is_below(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}

pub fn moved_since_launch(target: &Path) -> Error {
    Error::new(format!("{} has been moved or replaced since the launch", target.display()))
        .hint("launch again")
}
