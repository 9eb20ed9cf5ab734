//! Carries objects from the copy to the host, once each is found to match its id and to have all
//! that it needs. Git inside reads the host's objects where they lie, so none goes the other way.

mod batch;
mod format;
mod gitlinks;
pub mod lfs;
mod pack;
mod recent;
mod store;
mod transit;
mod writer;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

pub use batch::compress;
pub use format::{GITLINK, HashKind, ObjectId, ObjectKind, TREE, is_safe_name};
pub use gitlinks::{CommittedGitlinks, Gitlinks};
pub use recent::RecentObjects;
pub use transit::Transit;
pub use writer::ObjectWriter;

use super::folder::{GitFolder, MAX_FILE_BYTES};
use crate::error::Result;
use batch::ObjectBatch;
use format::GitObject;
use store::ObjectStore;

/// An object, and the kind that it must be of.
pub type Wanted = (ObjectId, Option<ObjectKind>);

/// After so many broken histories in one import, the rest is refused unseen.
const MAX_RESTARTS: usize = 20;
/// How far back [`Importer::is_ancestor`] looks.
const MAX_ANCESTORS: usize = 5000;
pub const ALTERNATES: &str = "objects/info/alternates";
pub const SHALLOW: &str = "shallow";

pub struct Importer<'a> {
    host: &'a GitFolder,
    copy: &'a GitFolder,
    hash: HashKind,
    is_partial_clone: bool,
    hosts: ObjectStore,
    own: ObjectStore,
    transit: Transit<'a>,
    pub recent: RecentObjects,
}

/// One try at an import.
struct ImportWalk<'a> {
    batch: ObjectBatch<'a>,
    seen: HashMap<ObjectId, ObjectKind>,
    added: usize,
    /// They count only once the host has them, or what it refuses would be tried for ever.
    recent: RecentObjects,
    /// The commits that have no parents in the copy, as after `git fetch --depth`.
    shallow: HashSet<ObjectId>,
    /// Those of them that the batch holds.
    cut: Vec<ObjectId>,
}

impl<'a> Importer<'a> {
    pub fn open(
        transit: Transit<'a>,
        copy: &'a GitFolder,
        borrowed: &[PathBuf],
        hash: HashKind,
        is_partial_clone: bool,
    ) -> Result<Self> {
        let host = transit.host;
        let hosts = ObjectStore::of_host(host, hash)?;
        let own = ObjectStore::of_copy(copy, transit.spares(), borrowed, hash)?;
        Ok(Self {
            host,
            copy,
            hash,
            is_partial_clone,
            hosts,
            own,
            transit,
            recent: RecentObjects::default(),
        })
    }

    /// Gives the host these objects with all that they need, and returns those that it refuses.
    pub fn import(&mut self, wanted: &[Wanted]) -> Result<HashSet<Wanted>> {
        let (mut refused, mut restarts) = (HashSet::new(), 0);
        let shallow = self.shallow(self.copy)?;
        'again: loop {
            let mut walk = ImportWalk {
                batch: ObjectBatch::new(self.host, self.hash),
                seen: HashMap::new(),
                added: 0,
                recent: RecentObjects::default(),
                shallow: shallow.iter().copied().collect(),
                cut: Vec::new(),
            };
            for root in wanted {
                let before = walk.added;
                if refused.contains(root) || self.follow(*root, &mut walk)? {
                    continue;
                }
                // The first failure may only mean that git has just packed the object.
                if restarts > 0 {
                    refused.insert(*root);
                }
                if restarts == 0 || walk.added != before {
                    restarts += 1;
                    if restarts > MAX_RESTARTS {
                        return Ok(wanted.iter().copied().collect());
                    }
                    self.own.find_packs()?;
                    self.hosts.find_packs()?;
                    continue 'again;
                }
            }
            if !self.change_shallow(self.host, |listed| listed.extend(&walk.cut))? {
                return Ok(wanted.iter().copied().collect());
            }
            if walk.batch.finish(Some(self.transit))? {
                self.hosts.find_packs()?;
            }
            self.recent.append(walk.recent);
            return Ok(refused);
        }
    }

    /// Adds what the host lacks of one object's history. False if that is not whole.
    fn follow(&mut self, root: Wanted, walk: &mut ImportWalk) -> Result<bool> {
        let mut pending = vec![root];
        while let Some((id, expected)) = pending.pop() {
            // What the host has is whole, since nothing reaches it otherwise.
            let kind = match walk.seen.get(&id).copied().or_else(|| self.kind_on_host(&id)) {
                Some(kind) => kind,
                None => {
                    let spare = self.recent.get(&id).map(|object| (object, None));
                    let Some((object, delta)) = self.own.read(&id).or(spare) else {
                        let is_content =
                            matches!(expected, Some(ObjectKind::Blob | ObjectKind::Tree));
                        if self.is_partial_clone && is_content && self.own.kind(&id).is_none() {
                            walk.batch.is_partial = true;
                            continue;
                        }
                        return Ok(false);
                    };
                    let Some(mut links) = object.links(self.hash) else { return Ok(false) };
                    let kind = object.kind;
                    if kind == ObjectKind::Commit
                        && walk.shallow.contains(&id)
                        && links[1..].iter().any(|(parent, _)| !self.host_has(parent))
                    {
                        links.truncate(1);
                        walk.cut.push(id);
                    }
                    // The tree comes before the parents, as the bases of deltas do in a pack.
                    pending.extend(links.into_iter().rev().map(|(id, kind)| (id, Some(kind))));
                    lfs::carry(&object, self.copy, self.host)?;
                    walk.recent.add(id, &object);
                    walk.batch.add(id, object, delta)?;
                    walk.added += 1;
                    kind
                }
            };
            walk.seen.insert(id, kind);
            if expected.is_some_and(|expected| expected != kind) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// If the copy has the object too, nothing on the host may name it yet.
    fn kind_on_host(&mut self, id: &ObjectId) -> Option<ObjectKind> {
        let kind = self.hosts.kind(id)?;
        if !self.recent.has(id)
            && let Some((object, _)) = self.own.read(id)
        {
            self.recent.add(*id, &object);
        }
        Some(kind)
    }

    /// Brings again what the host's git has pruned too early.
    pub fn mend(&mut self) -> Result<()> {
        let mut ids = self.recent.ids();
        // A guarded pack can need loose objects that came before it.
        ids.extend(self.transit.spare_ids(self.hash)?);
        for folder in
            BTreeSet::from_iter(ids.iter().map(|id| format!("objects/{:02x}", id.raw()[0])))
        {
            self.host.watch(&folder);
        }
        self.host.watch("objects/pack");
        self.hosts.find_packs()?;
        let gone = ids.into_iter().filter(|id| !self.host_has(id)).map(|id| (id, None));
        self.import(&Vec::from_iter(gone)).map(drop)
    }

    fn shallow(&self, folder: &GitFolder) -> Result<BTreeSet<ObjectId>> {
        let text = folder.text(SHALLOW, MAX_FILE_BYTES)?.unwrap_or_default();
        Ok(text.lines().filter_map(|line| self.hash.parse(line)).collect())
    }

    /// False if git is changing the file too.
    fn change_shallow(
        &self,
        folder: &GitFolder,
        change: impl FnOnce(&mut BTreeSet<ObjectId>),
    ) -> Result<bool> {
        let (stamp, before) = (folder.stamp(SHALLOW), self.shallow(folder)?);
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(true);
        }
        folder.draft(String::from_iter(after.iter().map(|id| format!("{id}\n"))).as_bytes())?;
        let is_done = folder.put_draft_over(SHALLOW, stamp)?;
        // Even an empty file makes a repository a shallow one.
        if is_done && after.is_empty() {
            folder.remove(SHALLOW)?;
        }
        Ok(is_done)
    }

    /// History is cut off, on both sides, only where the host lacks a commit's parents. So either
    /// side's `git fetch --unshallow` holds for the other, and no session can shorten it.
    pub fn agree_on_shallow(&mut self) -> Result<()> {
        let (hosts, own) = (self.shallow(self.host)?, self.shallow(self.copy)?);
        let (mut whole, mut cut) = (BTreeSet::new(), BTreeSet::new());
        for id in hosts.symmetric_difference(&own) {
            let Some(parents) = self.parents(id) else { continue };
            let parents = parents.into_iter().map(|id| (id, Some(ObjectKind::Commit)));
            let parents = Vec::from_iter(parents);
            if hosts.contains(id) {
                if self.import(&parents)?.is_empty() { &mut whole } else { &mut cut }.insert(*id);
            } else if parents.iter().all(|(parent, _)| self.host_has(parent)) {
                whole.insert(*id);
            }
        }
        self.change_shallow(self.host, |listed| listed.retain(|id| !whole.contains(id)))?;
        let change = |listed: &mut BTreeSet<_>| *listed = &(&*listed - &whole) | &cut;
        self.change_shallow(self.copy, change).map(drop)
    }

    pub fn host_has(&self, id: &ObjectId) -> bool {
        self.hosts.kind(id).is_some()
    }

    /// An object that clause itself has made.
    pub fn write(&mut self, kind: ObjectKind, data: Vec<u8>) -> Result<ObjectId> {
        let id = self.hash.id_of(kind, &data);
        if !self.host_has(&id) {
            let mut batch = ObjectBatch::new(self.host, self.hash);
            batch.add(id, GitObject { kind, data: Arc::new(data) }, None)?;
            batch.finish(None)?;
        }
        Ok(id)
    }

    /// What a tag of the host's names in the end. `None` for any other object.
    pub fn peel(&mut self, mut id: ObjectId) -> Option<ObjectId> {
        let mut peeled = None;
        while self.hosts.kind(&id)? == ObjectKind::Tag {
            id = self.hosts.read(&id)?.0.links(self.hash)?.first()?.0;
            peeled = Some(id);
        }
        peeled
    }

    fn parents(&mut self, id: &ObjectId) -> Option<Vec<ObjectId>> {
        let (object, _) = self.hosts.read(id).or_else(|| self.own.read(id))?;
        let links = object.links(self.hash).filter(|_| object.kind == ObjectKind::Commit)?;
        Some(links.into_iter().skip(1).map(|(parent, _)| parent).collect())
    }

    /// False too if it is very far back.
    pub fn is_ancestor(&mut self, ancestor: &str, commit: &str) -> bool {
        let ancestor = self.hash.parse(ancestor);
        let (mut pending, mut seen) =
            (VecDeque::from_iter(self.hash.parse(commit)), HashSet::new());
        while let Some(id) = pending.pop_front().filter(|_| seen.len() < MAX_ANCESTORS) {
            if Some(id) == ancestor {
                return true;
            }
            if seen.insert(id) {
                pending.extend(self.parents(&id).unwrap_or_default());
            }
        }
        false
    }

    /// Whether a tree of the host's is known to have no submodule at any depth.
    pub fn is_without_gitlinks(&mut self, tree: ObjectId) -> bool {
        let (mut pending, mut seen) = (vec![tree], HashSet::new());
        while let Some(id) = pending.pop() {
            let Some((tree, _)) = self.hosts.read(&id) else { return false };
            let Some(entries) = tree.tree_entries(self.hash) else { return false };
            for entry in entries {
                match entry.mode {
                    GITLINK => return false,
                    TREE if seen.insert(entry.id) => pending.push(entry.id),
                    _ => {}
                }
            }
        }
        true
    }

    /// The commit may be either side's.
    pub fn gitlinks(
        &mut self,
        commit: &str,
        known: &CommittedGitlinks,
    ) -> Result<CommittedGitlinks> {
        known.next(commit, self.hash, |id| {
            Some(self.hosts.read(id).or_else(|| self.own.read(id))?.0)
        })
    }
}
