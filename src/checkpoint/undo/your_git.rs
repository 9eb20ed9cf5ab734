//! Does again what the user did in git between two turns, on top of an earlier state.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::loose_ref;
use crate::checkpoint::git::refs::{self, REMOTES, Refs};
use crate::checkpoint::git::repository::{self, Repository, same_state};
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{self, Change, TreeEntry};
use crate::error::Result;

/// Where the git bridge notes things for itself.
const OWN_REFS: [&str; 2] = ["refs/clause", "refs/detached"];

pub enum Replayed {
    /// They only fetched, or git tidied up.
    Nothing,
    Whole,
    /// They built on a commit or an index of the session's, so git has to stay as it is.
    Conflict,
}

pub struct GitEdit<'a> {
    pub store: &'a CheckpointStore,
    pub repository: &'a Repository,
    /// The workspace before and after the edit.
    pub earlier: &'a TreeEntry,
    pub later: &'a TreeEntry,
}

impl GitEdit<'_> {
    pub fn replay(&self, changes: &[&Change], wanted: &mut TreeEntry) -> Result<Replayed> {
        let Self { store, repository, earlier, later } = *self;
        let has_role = |change: &Change, role| repository.role_of(&change.path) == role;
        let (mut moved, mut refs_later) = (BTreeSet::new(), Refs::new());
        if changes.iter().any(|change| has_role(change, GitFileRole::Ref)) {
            refs_later = refs::read(store, later, &repository.path)?;
            let refs_earlier = refs::read(store, earlier, &repository.path)?;
            moved.extend(refs_earlier.keys().chain(refs_later.keys()).cloned());
            moved.retain(|name: &PathBuf| {
                !name.starts_with(REMOTES) && refs_earlier.get(name) != refs_later.get(name)
            });
        }
        let branches = repository::branches(store, &[earlier, later], &repository.own_checkouts)?;
        let changes_checkout =
            !branches.is_disjoint(&moved) || self.has_new_state(changes.iter().copied())?;
        let is_users = |name: &PathBuf| !OWN_REFS.iter().any(|own| name.starts_with(own));
        if !changes_checkout && !moved.iter().any(is_users) {
            return Ok(Replayed::Nothing);
        }
        if repository.is_new || (changes_checkout && !self.has_same_checkout(wanted, &branches)?) {
            return Ok(Replayed::Conflict);
        }

        self.move_refs(&moved, &refs_later, wanted)?;
        let remote_logs = repository.path.join("logs").join(REMOTES);
        for change in changes {
            let is_wanted = match repository.role_of(&change.path) {
                GitFileRole::State | GitFileRole::Scratch => changes_checkout,
                GitFileRole::RefLog => !change.path.starts_with(&remote_logs),
                GitFileRole::Object | GitFileRole::Ref | GitFileRole::Setting => false,
            };
            if is_wanted {
                wanted.set_with_parents(&change.path, change.after, later);
            }
        }
        Ok(Replayed::Whole)
    }

    /// Whether HEAD, the index or an operation of this workspace's has come to mean something else.
    fn has_new_state<'c>(&self, changes: impl Iterator<Item = &'c Change>) -> Result<bool> {
        let Self { store, repository, .. } = *self;
        for change in changes {
            if change.path.starts_with(&repository.path)
                && repository.role_of(&change.path) == GitFileRole::State
                && repository.owns(&change.path)
                && !change.is_only_folder()
                && !same_state(store, &change.path, change.before, change.after)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the user started from the HEAD, index and commit that `wanted` has.
    fn has_same_checkout(&self, wanted: &TreeEntry, branches: &BTreeSet<PathBuf>) -> Result<bool> {
        let read = |tree| refs::read(self.store, tree, &self.repository.path);
        let (own, theirs) = (read(wanted)?, read(self.earlier)?);
        Ok(branches.iter().all(|branch| own.get(branch) == theirs.get(branch))
            && !self.has_new_state(tree::compare(wanted, self.earlier).iter())?)
    }

    /// By value, since either side may have packed its refs.
    fn move_refs(
        &self,
        names: &BTreeSet<PathBuf>,
        values: &Refs,
        wanted: &mut TreeEntry,
    ) -> Result<()> {
        let Self { store, repository, later, .. } = *self;
        for name in names {
            let path = repository.path.join(name);
            let node = values.get(name).map(|value| loose_ref(store, value)).transpose()?;
            let folders = name.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            for folder in Vec::from_iter(folders).into_iter().rev() {
                let folder = repository.path.join(folder);
                if node.is_some() && wanted.find(&folder).is_none() {
                    wanted.set(&folder, later.node_at(&repository.path));
                }
            }
            wanted.set(&path, later.file_at(&path).or(node));
        }
        let path = repository.path.join("packed-refs");
        if let Some(node) = wanted.file_at(&path) {
            let is_deleted = |name: &Path| names.contains(name) && !values.contains_key(name);
            let packed = refs::remove_packed(&store.read(node.id)?, is_deleted);
            wanted.set(&path, Some(store.put(node, &packed)?));
        }
        Ok(())
    }
}
