//! The undo of one git folder: objects only ever come back, and the rest goes back together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::planner::Planner;
use super::steps::{Left, WantedTree, Why};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::refs::{self, REMOTES, Refs};
use crate::checkpoint::git::repository::{self, Repository, is_one_of, same_state};
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{self, Change, EntryKind, Node, is_folder};
use crate::error::Result;

const REF_MODE: u16 = 0o644;

pub struct Group<'a> {
    pub repository: &'a Repository,
    pub objects: WantedTree,
    /// Refs, HEAD, index and their logs; `None` if they are left alone.
    pub state: Option<WantedTree>,
}

pub fn plan<'a>(
    planner: &Planner,
    repository: &'a Repository,
    left: &mut Vec<Left>,
) -> Result<Group<'a>> {
    let Changes { store, before, .. } = *planner.changes;
    // Compared with now, since `git gc` may have pruned what the old refs need after the session.
    let mut drift = tree::compare(before, planner.now);
    drift.retain(|change| change.path.starts_with(&repository.path));
    let mut others = repository::checkouts(&repository.path, &[planner.now]);
    others.retain(|checkout| !repository.own_checkouts.contains(checkout));
    let mut moved = repository.moved.clone();
    if planner.force {
        moved.extend(repository.unattributed.iter().cloned());
    }
    moved.retain(|name| !repository.mirrors_remote(name));
    let own_branches = |trees| repository::branches(store, trees, &repository.own_checkouts);
    let (first, ends) = ([before], [before, planner.now]);
    let resets_checkout = repository.checkout_changed || !own_branches(&ends)?.is_disjoint(&moved);
    if resets_checkout && planner.force {
        // The old index belongs with the old commit, whoever has moved the branch since.
        moved.extend(own_branches(&first)?);
    }
    let git = GitPlanner {
        planner,
        repository,
        drift,
        refs_now: refs::read(store, planner.now, &repository.path)?,
        in_use: repository::branches(store, &[planner.now], &others)?,
        is_shared: !others.is_empty(),
        resets_checkout,
    };

    let (objects, is_complete) = git.objects();
    moved.retain(|name| !git.in_use.contains(name) || !git.refs_now.contains_key(name));
    let obstacle = if !is_complete && !planner.force {
        Some(Why::GitObjectsMissing)
    } else if let Some(why) = planner.contested.get(&repository.path) {
        Some(why.clone())
    } else {
        git.obstacle(&moved)?
    };
    if let Some(why) = obstacle {
        left.push(Left { path: repository.path.clone(), why });
        return Ok(Group { repository, objects, state: None });
    }
    // The user may have pushed the session's commits since.
    let pushed_since = git.refs_now.iter().filter(|(name, value)| {
        name.starts_with(REMOTES) && is_one_of(&repository.commits, Some(value))
    });
    let mut pushed: BTreeSet<_> =
        pushed_since.map(|(name, _)| name).chain(&repository.pushed).collect();
    pushed.retain(|name| !moved.contains(*name));
    for name in repository.changed_refs().filter(|name| !moved.contains(*name)) {
        let why = match name {
            _ if pushed.contains(name) => continue,
            _ if repository.mirrors_remote(name) => Why::MirrorsRemote,
            _ if git.in_use.contains(name) => Why::BranchInUse,
            _ => Why::MaybeAnotherWorktree,
        };
        left.push(Left { path: name.clone(), why });
    }
    left.extend(pushed.into_iter().map(|name| Left { path: name.clone(), why: Why::Pushed }));
    let mut state = git.state(&moved)?;
    state.extend(git.refs(&moved)?);
    Ok(Group { repository, objects, state: Some(state) })
}

/// Stores the file of a ref that has this value.
pub fn loose_ref(store: &CheckpointStore, value: &[u8]) -> Result<Node> {
    store.put(Node::new(EntryKind::File, REF_MODE), &[value, b"\n"].concat())
}

struct GitPlanner<'a> {
    planner: &'a Planner<'a>,
    repository: &'a Repository,
    /// From before the session to now.
    drift: Vec<Change>,
    refs_now: Refs,
    /// The branches of other worktrees.
    in_use: BTreeSet<PathBuf>,
    is_shared: bool,
    /// False if the session only touched other branches, so that HEAD and index stay as they are.
    resets_checkout: bool,
}

impl GitPlanner<'_> {
    fn drifted(&self, role: GitFileRole) -> impl Iterator<Item = &Change> {
        self.drift.iter().filter(move |change| self.repository.role_of(&change.path) == role)
    }

    /// How this workspace's HEAD and index differ from before, if they are to go back.
    fn drifted_state(&self) -> impl Iterator<Item = &Change> {
        (self.drifted(GitFileRole::State))
            .filter(|change| self.resets_checkout && self.repository.owns(&change.path))
    }

    /// The objects to bring back, and whether that is all that are missing.
    fn objects(&self) -> (WantedTree, bool) {
        let (mut wanted, mut is_complete) = (WantedTree::new(), true);
        for Change { path, before, after: now } in self.drifted(GitFileRole::Object) {
            let Some(original) = before.filter(|node| node.kind != EntryKind::Special) else {
                continue;
            };
            let is_hidden = now.is_some_and(|node| node.gap.is_some());
            let is_sessions = *now == self.planner.changes.after.node_at(path);
            let is_halfway = self.planner.resuming && is_folder(*now) && is_folder(*before);
            if original.gap.is_some() {
                is_complete &= now.is_some();
            } else if !is_hidden && (now.is_none() || is_sessions || is_halfway) {
                wanted.insert(path.clone(), *before);
            }
        }
        (wanted, is_complete)
    }

    fn obstacle(&self, moved: &BTreeSet<PathBuf>) -> Result<Option<Why>> {
        let Self { planner, repository, .. } = self;
        let Changes { store, before, after, .. } = *planner.changes;
        if let Some(gap) =
            self.drifted_state().chain(self.drifted(GitFileRole::Ref)).find_map(Change::gap)
        {
            return Ok(Some(Why::NotRecorded(gap)));
        }
        let on_before = repository::branches(store, &[before], &repository.own_checkouts)?;
        let on_now = repository::branches(store, &[planner.now], &repository.own_checkouts)?;
        let is_taken = |branch| self.in_use.contains(branch);
        if self.resets_checkout && on_before.difference(&on_now).any(is_taken) {
            return Ok(Some(Why::BranchInUse));
        }
        // A reftable holds the refs of all worktrees in the same files.
        let tables = repository.path.join("reftable");
        if self.is_shared && self.drift.iter().any(|change| change.path.starts_with(&tables)) {
            if !repository.owns(&tables) {
                return Ok(Some(Why::SharedReftable));
            } else if !planner.force {
                return Ok(Some(Why::MaybeAnotherWorktree));
            }
        }
        if planner.force {
            return Ok(None);
        }
        for Change { path, after: now, .. } in self.drifted_state() {
            let is_halfway = planner.resuming && (now.is_none() || is_folder(*now));
            if !is_halfway && !self.is_as_session_left(path, *now)? {
                return Ok(Some(Why::GitChangedSince));
            }
        }
        let mut accepted = vec![&repository.refs_before, &repository.refs_after];
        let halfway = [
            refs::read_packed(store, before, &repository.path)?,
            refs::read_packed(store, after, &repository.path)?,
            Refs::new(),
        ];
        if planner.resuming {
            accepted.extend(&halfway);
        }
        let has_moved =
            |name: &PathBuf| accepted.iter().all(|refs| refs.get(name) != self.refs_now.get(name));
        // The index belongs with the commit that HEAD is on, whether or not the session moved it.
        let head_has_moved = self.resets_checkout && on_now.iter().any(has_moved);
        Ok((head_has_moved || moved.iter().any(has_moved)).then_some(Why::GitChangedSince))
    }

    fn is_as_session_left(&self, path: &Path, now: Option<Node>) -> Result<bool> {
        let Changes { store, before, after, .. } = *self.planner.changes;
        Ok(same_state(store, path, now, after.node_at(path))?
            || same_state(store, path, now, before.node_at(path))?)
    }

    /// HEAD, index, logs and scratch files.
    fn state(&self, moved: &BTreeSet<PathBuf>) -> Result<WantedTree> {
        let Self { planner, repository, .. } = self;
        let mut wanted = WantedTree::new();
        for change in self.drifted_state() {
            let is_sessions = change.before != planner.changes.after.node_at(&change.path);
            if is_sessions
                || !same_state(planner.changes.store, &change.path, change.before, change.after)?
            {
                wanted.insert(change.path.clone(), change.before);
            }
        }
        // Logs that have grown since stay even when forced: they lead to the later commits.
        let gentle = Planner { force: false, ..**planner };
        for change in &repository.changes {
            let is_deleted = change.after.is_none();
            let is_own = match repository.role_of(&change.path) {
                GitFileRole::RefLog => {
                    let name = change.path.strip_prefix(repository.path.join("logs"));
                    name.is_ok_and(|name| {
                        moved.contains(name)
                            || is_deleted
                            || !(self.is_shared || repository.mirrors_remote(name))
                    })
                }
                // A lock that came back would stop git.
                GitFileRole::Scratch if refs::is_lock(&change.path) && change.before.is_some() => {
                    false
                }
                GitFileRole::Scratch => repository.owns(&change.path),
                GitFileRole::Object => repository.is_new && change.is_only_folder(),
                // Git needs `refs` even when it is empty.
                GitFileRole::Ref => change.is_only_folder() && (is_deleted || !self.is_shared),
                GitFileRole::Setting | GitFileRole::State => false,
            };
            if is_own {
                gentle.want(change, &mut wanted);
            }
        }
        Ok(wanted)
    }

    fn refs(&self, moved: &BTreeSet<PathBuf>) -> Result<WantedTree> {
        let Self { planner, repository, refs_now, .. } = self;
        let Changes { store, before, .. } = *planner.changes;
        let old = &repository.refs_before;
        let mut differing: BTreeSet<&PathBuf> = old.keys().chain(refs_now.keys()).collect();
        differing.retain(|name| old.get(*name) != refs_now.get(*name));
        if differing.is_empty() && !planner.resuming {
            return Ok(WantedTree::new());
        }
        if differing.iter().all(|name| moved.contains(*name)) {
            // Nobody else moved a ref, so the very files come back.
            let files = self.drifted(GitFileRole::Ref);
            return Ok(files.map(|change| (change.path.clone(), change.before)).collect());
        }

        let mut wanted = WantedTree::new();
        for name in differing.into_iter().filter(|name| moved.contains(*name)) {
            let path = repository.path.join(name);
            let loose = before.file_at(&path);
            let target = old
                .get(name)
                .map(|id| loose.map_or_else(|| loose_ref(store, id), Ok))
                .transpose()?;
            wanted.insert(path, target);
        }
        let path = repository.path.join("packed-refs");
        if let Some(node) = planner.now.file_at(&path) {
            let packed = refs::remove_packed(&store.read(node.id)?, |name| {
                moved.contains(name) && !old.contains_key(name)
            });
            wanted.insert(path, Some(store.put(node, &packed)?));
        }
        Ok(wanted)
    }
}
