//! Works out what an undo or a rewind aims at, if the user's own edits are to stay.
//!
//! It takes the workspace as it was at the chosen moment, and makes each later edit of the user's
//! again on top of that. The planner then treats the result as the state to go back to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::steps::{Left, Why};
use super::{merge, your_git};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::is_git_folder;
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::tree::{Change, TreeEntry, is_folder};
use crate::checkpoint::turns::log::{Author, Span};
use crate::checkpoint::{host_run, paths};
use crate::error::Result;

/// What becomes of the changes that were made between turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    /// They stay, but for the files that the receipt warns of. Only the session says when a turn
    /// has ended, so it could have written those too.
    #[default]
    Harmless,
    All,
    /// `--force`.
    Nothing,
}

pub struct KeptEdits {
    pub wanted: TreeEntry,
    /// What both sides changed, and stays as it is.
    pub conflicts: BTreeMap<PathBuf, Why>,
    /// What only the user changed.
    pub left: Vec<Left>,
    /// Files that go back but for the user's lines, each with whether those are doubtful.
    pub merged: BTreeMap<PathBuf, bool>,
    /// The files that [`Keep::Harmless`] reverts and [`Keep::All`] does not.
    pub warned: BTreeSet<PathBuf>,
}

/// What is known of the edits to one path.
#[derive(Clone, Copy, Default)]
struct Edited {
    doubtful: bool,
    while_running: bool,
    while_away: bool,
}

struct Replay<'a> {
    /// From the chosen moment to the end of the spans.
    changes: &'a Changes<'a>,
    /// The session's first tree.
    start: &'a TreeEntry,
    git_folders: &'a BTreeSet<PathBuf>,
    edited: BTreeMap<PathBuf, Edited>,
    kept: KeptEdits,
}

fn is_users(span: &Span) -> bool {
    matches!(span.by, Author::User { .. } | Author::Away) && !span.changes.is_empty()
}

/// `changes` is what `spans` add up to, and `start` is the session's first tree. It returns `None`
/// if there is nothing to keep.
pub fn keep(
    changes: &Changes,
    spans: &[Span],
    start: &TreeEntry,
    keep: Keep,
) -> Result<Option<KeptEdits>> {
    if keep == Keep::Nothing || !spans.iter().any(is_users) {
        return Ok(None);
    }
    let kept = KeptEdits {
        wanted: changes.before.clone(),
        conflicts: BTreeMap::new(),
        left: Vec::new(),
        merged: BTreeMap::new(),
        warned: BTreeSet::new(),
    };
    let git_folders = &changes.git_folders();
    let mut replay = Replay { changes, start, git_folders, edited: BTreeMap::new(), kept };
    let (mut earlier, mut later) = (changes.before.clone(), changes.before.clone());
    for span in spans {
        later.apply(&span.changes);
        if is_users(span) {
            replay.span(span, &earlier, &later)?;
        }
        earlier.apply(&span.changes);
    }
    replay.offer_warned(keep)?;
    replay.name_edits();
    Ok(Some(replay.kept))
}

impl Replay<'_> {
    /// `earlier` and `later` are the workspace as it really was, before and after the span.
    fn span(&mut self, span: &Span, earlier: &TreeEntry, later: &TreeEntry) -> Result<()> {
        let mut in_git: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
        for change in &span.changes {
            let Some(folder) = self.changes.git_folder_of(self.git_folders, &change.path) else {
                // A repository that came and went again is not brought back in pieces.
                if !self.is_in_passing_repository(&change.path) {
                    self.file(change, span.by, later)?;
                }
                continue;
            };
            if GitFileRole::in_folder(folder, &change.path) != GitFileRole::Setting {
                in_git.entry(folder).or_default().push(change);
            } else if is_folder(self.start.node_at(folder)) {
                self.file(change, span.by, later)?;
            } else if !change.is_only_folder() {
                // The session could write this folder, so no earlier version of a setting is safe.
                self.note(&change.path, span.by);
                self.kept.conflicts.insert(change.path.clone(), Why::BothChanged);
            }
        }
        self.remove_emptied_folders(&span.changes);

        for repository in &self.changes.repositories {
            let Some(changes) = in_git.get(repository.path.as_path()) else { continue };
            let edit = your_git::GitEdit { store: self.changes.store, repository, earlier, later };
            let is_new = !is_folder(self.start.node_at(&repository.path));
            match edit.replay(changes, is_new, &mut self.kept.wanted)? {
                your_git::Replayed::Nothing => continue,
                your_git::Replayed::Whole => {}
                your_git::Replayed::Conflict => {
                    self.kept.conflicts.insert(repository.path.clone(), Why::GitBothChanged);
                }
            }
            self.note(&repository.path, span.by);
        }
        Ok(())
    }

    fn is_in_passing_repository(&self, path: &Path) -> bool {
        let inner = paths::relative(&self.changes.scope.root, path);
        inner.ancestors().skip(1).any(|folder| is_git_folder(folder, |_| false))
    }

    fn file(&mut self, change: &Change, by: Author, later: &TreeEntry) -> Result<()> {
        let Change { path, before, after } = change;
        let wanted = &mut self.kept.wanted;
        let current = wanted.node_at(path);
        if change.is_only_folder() && change.gap().is_none() {
            if after.is_some() && current == *before {
                wanted.set_with_parents(path, *after, later);
            }
            return Ok(());
        }
        let version = if current == *before || current == *after {
            Some(*after)
        } else {
            merge::three_way(self.changes.store, *before, [current, *after])?.map(Some)
        };
        if !version.is_some_and(|version| wanted.set_with_parents(path, version, later)) {
            self.kept.conflicts.insert(path.clone(), Why::BothChanged);
        }
        self.note(path, by);
        Ok(())
    }

    /// A folder that the user deleted stays if a file that the session deleted comes back to it.
    fn remove_emptied_folders(&mut self, changes: &[Change]) {
        let deleted = changes.iter().rev().filter(|it| is_folder(it.before) && it.after.is_none());
        for Change { path, .. } in deleted {
            let wanted = &mut self.kept.wanted;
            if is_folder(wanted.node_at(path))
                && wanted.find(path).is_some_and(|folder| folder.children.is_empty())
                && self.changes.git_folder_of(self.git_folders, path).is_none()
            {
                wanted.set(path, None);
            }
        }
    }

    fn note(&mut self, path: &Path, by: Author) {
        let edited = self.edited.entry(path.into()).or_default();
        edited.doubtful |= by == Author::User { doubtful: true };
        edited.while_away |= by == Author::Away;
        edited.while_running |= by != Author::Away;
    }

    /// A file that the host may run goes back whole or stays as it is. That holds also for one that
    /// a turn has since removed, which keeping the edit would bring back.
    fn offer_warned(&mut self, keep: Keep) -> Result<()> {
        let Changes { store, scope, before: chosen, after: end, .. } = *self.changes;
        let mut warnings = BTreeSet::new();
        for tree in [end, &self.kept.wanted] {
            let found = host_run::find(&Changes::between(store, scope, self.start, tree)?)?;
            warnings.extend(found.into_iter().map(|warning| warning.path));
        }
        let is_warned = |path: &Path| {
            path.ancestors().any(|path| warnings.contains(&paths::shown(&scope.root, path)))
        };
        for (path, edited) in &self.edited {
            if !edited.while_running || !is_warned(path) {
                continue;
            }
            self.kept.wanted.set_with_parents(path, chosen.node_at(path), chosen);
            self.kept.conflicts.remove(path);
            if edited.while_away {
                self.kept.conflicts.insert(path.clone(), Why::ChangedSince);
                continue;
            }
            if keep == Keep::All {
                self.kept.conflicts.insert(path.clone(), Why::Yours { doubtful: edited.doubtful });
            }
            if chosen.find(path).map(|it| it.node) != end.find(path).map(|it| it.node) {
                self.kept.warned.insert(path.clone());
            }
        }
        Ok(())
    }

    fn name_edits(&mut self) {
        let Changes { before: chosen, after: end, .. } = *self.changes;
        for (path, &Edited { doubtful, .. }) in &self.edited {
            let wanted = self.kept.wanted.node_at(path);
            if self.kept.conflicts.contains_key(path) || self.kept.warned.contains(path) {
                continue;
            }
            if self.git_folders.contains(path) {
                self.kept.left.push(Left { path: path.clone(), why: Why::YourGit { doubtful } });
            } else if wanted == chosen.node_at(path) || wanted.is_some_and(|it| it.gap.is_some()) {
                continue;
            } else if wanted == end.node_at(path) {
                self.kept.left.push(Left { path: path.clone(), why: Why::Yours { doubtful } });
            } else {
                self.kept.merged.insert(path.clone(), doubtful);
            }
        }
    }
}
