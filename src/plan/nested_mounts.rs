//! Mounts that lie within others, and the folders in between.

use std::path::{Path, PathBuf};

use super::Mounts;
use crate::engine::Mount;

/// Where a mount lies within another.
pub struct Nested {
    pub outer: Mount,
    /// Relative to that.
    pub inner: PathBuf,
}

impl Nested {
    /// `all` are in the order of their targets. Every launch asks this for each mount.
    pub fn find(all: &[Mount], mount: &Mount) -> Option<Self> {
        let place_of =
            |folder: &Path| all.binary_search_by(|it| it.target.as_path().cmp(folder)).ok();
        let outer = &all[mount.target.ancestors().skip(1).find_map(place_of)?];
        let inner = mount.target.strip_prefix(&outer.target).ok()?.into();
        Some(Self { outer: outer.clone(), inner })
    }

    /// The host's path that the mount covers.
    pub fn covered(&self) -> PathBuf {
        self.outer.source.join(&self.inner)
    }

    pub fn folder_of_covered(&self) -> PathBuf {
        self.covered().parent().map(PathBuf::from).unwrap_or_default()
    }
}

impl Mounts {
    /// Whether its source is a folder or file of the user's, or a private folder.
    pub(super) fn is_users(&self, mount: &Mount) -> bool {
        self.probed.contains(&mount.target)
    }

    /// The mounts below a folder that the session can move. Moved into a folder that a container of
    /// its Docker engine has mounted, that would arrive without them.
    ///
    /// Those of `@builds` do not count. They keep no secret, and most projects have some.
    pub(super) fn loose(&self, all: &[Mount]) -> Vec<Nested> {
        let is_build =
            |mount: &&Mount| self.private.iter().any(|it| it.is_found && it.copy == mount.source);
        let nested = all.iter().filter(|it| !is_build(it)).filter_map(|it| Nested::find(all, it));
        let is_loose = |Nested { outer, inner }: &Nested| {
            !outer.read_only && self.is_users(outer) && inner.iter().count() > 1
        };
        nested.filter(is_loose).collect()
    }

    pub(super) fn pin_loose(&mut self) {
        self.all.sort_by(|left, right| left.target.cmp(&right.target));
        for Nested { outer, inner } in self.loose(&self.all) {
            self.pin_parents(&outer, &inner);
        }
    }
}
