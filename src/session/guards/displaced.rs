//! Mends guarded paths that were moved or replaced while the session's Docker engine ran.
//!
//! The kernel refuses to rename or remove a mount point only to a process that has that mount. A
//! container can shed its mounts, so there the watch is all that guards a path. Nothing tells its
//! change from one of the user's on the host, so each remedy here must be harmless for both.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags};

use super::hidden::pattern_for;
use crate::checkpoint::CheckpointScope;
use crate::error::{Context, Result};
use crate::files;
use crate::home::Setup;
use crate::plan::{Guard, GuardKind, Mounts};
use crate::storage::docker_stores;

/// Each guarded file or folder is held open, with the mounted folder that it lies in.
pub struct HeldGuards(Vec<HeldGuard>);

struct HeldGuard {
    guard: Guard,
    top: std::sync::Arc<File>,
    original: File,
}

impl HeldGuards {
    pub fn open(mounts: &Mounts) -> Result<Self> {
        let mut held: Vec<HeldGuard> = Vec::new();
        for guard in mounts.guards.iter().filter(|guard| guard.kind != GuardKind::NestedGit) {
            let path = guard.cover.host_path();
            let doing = || format!("cannot guard {} from containers", path.display());
            let top = match held.iter().find(|it| it.guard.cover.folder == guard.cover.folder) {
                Some(same) => same.top.clone(),
                None => File::open(&guard.cover.folder).context(doing())?.into(),
            };
            held.push(HeldGuard {
                guard: guard.clone(),
                top,
                original: hold(&path).context(doing())?,
            });
        }
        Ok(Self(held))
    }

    /// Call it once nothing of the engine runs. It gives lines for the user.
    pub fn mend(self, setup: &Setup, scope: Option<&CheckpointScope>) -> Vec<String> {
        let mut lines = Vec::new();
        // clause's own folder may be among those that are put back, and the others need it.
        let (hidden, obeyed): (Vec<_>, Vec<_>) = (self.0.into_iter())
            .partition(|held| scope.is_some_and(|scope| held.is_hidden_by_setting(scope)));
        let outcomes = obeyed.iter().map(|held| (held, held.put_back()));
        let kept = hidden.iter().zip(scope.iter().cycle());
        for (held, outcome) in outcomes.chain(kept.map(|(it, scope)| (it, it.keep(setup, scope)))) {
            let path = held.guard.cover.host_path();
            match outcome {
                Ok(None) => {}
                Ok(Some(remedy)) => lines.push(format!(
                    "{} was moved or replaced while Docker ran, by you or by a container. {remedy}",
                    path.display()
                )),
                Err(error) => lines.push(format!(
                    "Warning: a container may have moved or replaced {}. Look at it before you \
                     use it, since clause cannot mend that: {error}",
                    path.display()
                )),
            }
        }
        lines
    }
}

/// What cannot be read, such as a socket, can still be followed.
fn hold(path: &Path) -> io::Result<File> {
    let open =
        |flags| rustix::fs::open(path, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
    let is_file = path.symlink_metadata()?.is_file();
    match is_file.then(|| open(OFlags::RDONLY | OFlags::NONBLOCK)) {
        Some(Ok(readable)) => Ok(readable.into()),
        _ => Ok(open(super::hidden::ONLY_TO_HOLD)?.into()),
    }
}

impl HeldGuard {
    /// The other hidden paths are clause's and Claude's own, which the host obeys.
    fn is_hidden_by_setting(&self, scope: &CheckpointScope) -> bool {
        let cover = &self.guard.cover;
        self.guard.kind == GuardKind::Hidden
            && cover.folder == scope.root
            && !scope.skip.contains(&cover.host_path())
    }

    /// Where the original is now, below the mounted folder, which the user may have moved.
    fn place(&self) -> Option<PathBuf> {
        let (top, original) = (files::path_of(&self.top)?, files::path_of(&self.original)?);
        Some(original.strip_prefix(top).ok()?.into())
    }

    /// The user often saves or renames such a file, so whatever is there now stays.
    fn keep(&self, setup: &Setup, scope: &CheckpointScope) -> Result<Option<String>> {
        match self.place() {
            Some(place) if place == self.guard.cover.inner => Ok(None),
            Some(place) => {
                setup.add_to_own_list("workspace.hide", pattern_for(&place)?)?;
                Ok(Some(format!("It is now {}, which workspace.hide names too.", place.display())))
            }
            None if self.original.metadata()?.is_file()
                && files::path_of(&self.original).is_none() =>
            {
                let folder =
                    docker_stores::folder(setup, &scope.root).join(docker_stores::REPLACED);
                files::create_private_dir(&folder)?;
                let mut copy = tempfile::NamedTempFile::with_prefix_in("", folder)?;
                io::copy(&mut &self.original, &mut copy)?;
                let (_, path) = copy.keep().map_err(io::Error::from)?;
                Ok(Some(format!("What it held is kept in {}.", path.display())))
            }
            None => Ok(None),
        }
    }

    /// The host obeys it, so nothing else may stay in its place.
    fn put_back(&self) -> Result<Option<String>> {
        let (inner, place) = (&self.guard.cover.inner, self.place());
        let found = self.original.metadata()?;
        // Only the user can empty a guarded folder, or move anything out of the mounted one.
        let is_users_doing =
            place.is_none() && (!found.is_file() || files::path_of(&self.original).is_some());
        if place.as_ref() == Some(inner) || is_users_doing {
            return Ok(None);
        }
        let top = Dir::from_std_file(self.top.try_clone()?);
        let set_aside = clear_the_way(&top, inner)?;
        // Clearing the way may have moved it again.
        match self.place() {
            Some(place) => top.rename(place, &top, inner)?,
            None => {
                let mut restored = top.create(inner)?.into_std();
                restored
                    .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(found.mode()))?;
                io::copy(&mut &self.original, &mut restored)?;
            }
        }
        Ok(Some(match set_aside {
            Some(other) => format!("It is back, and what took its place is {}.", other.display()),
            None => "It is back.".into(),
        }))
    }
}

/// Leaves real folders up to `inner`, and nothing at it. Gives the new name of what was in the way.
fn clear_the_way(top: &Dir, inner: &Path) -> Result<Option<PathBuf>> {
    let (mut path, mut set_aside) = (PathBuf::new(), None);
    for name in inner {
        path.push(name);
        match files::if_found(top.symlink_metadata(&path))? {
            Some(found) if found.is_dir() && path != inner => continue,
            Some(_) => {
                let ending =
                    format!("{}.set-aside", &uuid::Uuid::new_v4().simple().to_string()[..6]);
                let aside = path.with_added_extension(ending);
                top.rename(&path, top, &aside)?;
                set_aside = Some(aside);
            }
            None => {}
        }
        if path != inner {
            top.create_dir(&path)?;
        }
    }
    Ok(set_aside)
}
