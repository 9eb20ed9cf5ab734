//! Works out what an undo or a rewind aims at, if the user's own edits are to stay.
//!
//! It takes the workspace as it was at the chosen moment, and makes each later edit of the user's
//! again on top of that. The planner then treats the result as the state to go back to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::kept::{Edited, KeptEdits};
use super::steps::Why;
use super::{merge, your_git};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::git::is_git_folder;
use crate::checkpoint::git::roles::GitFileRole;
use crate::checkpoint::paths;
use crate::checkpoint::tree::{Change, Node, TreeEntry, is_folder};
use crate::checkpoint::turns::log::{Author, Span};
use crate::error::Result;

/// The session chooses how many merges there are. Those that come later count as conflicts.
const TIME_FOR_MERGES: Duration = Duration::from_secs(20);

/// A path as it stood before the edits that the user has made since any turn last changed it.
struct BeforeEdits {
    actual: Option<Node>,
    wanted: Option<Node>,
    edited: Option<Edited>,
    has_conflict: bool,
}

struct Replay<'a> {
    changes: &'a Changes<'a>,
    git_folders: &'a BTreeSet<PathBuf>,
    kept: KeptEdits<'a>,
    before_edits: BTreeMap<PathBuf, BeforeEdits>,
    deadline: Instant,
}

/// `changes` is what `spans` add up to.
pub fn replay<'a>(
    changes: &'a Changes<'a>,
    git_folders: &'a BTreeSet<PathBuf>,
    spans: &[Span],
) -> Result<KeptEdits<'a>> {
    let (wanted, (edited, conflicts, warned)) = (changes.before.clone(), Default::default());
    let kept = KeptEdits { changes, git_folders, wanted, edited, conflicts, warned };
    let deadline = Instant::now() + TIME_FOR_MERGES;
    let mut replay = Replay { changes, git_folders, kept, before_edits: BTreeMap::new(), deadline };
    let (mut earlier, mut later) = (changes.before.clone(), changes.before.clone());
    for span in spans {
        later.apply(&span.changes);
        if span.has_users_edits() {
            replay.span(span, &earlier, &later)?;
        } else {
            for change in &span.changes {
                replay.before_edits.remove(&change.path);
            }
        }
        earlier.apply(&span.changes);
    }
    Ok(replay.kept)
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
            } else if is_folder(self.changes.before.node_at(folder)) {
                self.file(change, span.by, later)?;
            } else if !change.is_only_folder() {
                // The repository is new, so there is nothing to put the setting in.
                self.note(&change.path, span.by);
                self.kept.conflicts.insert(change.path.clone(), Why::BothChanged);
            }
        }
        self.remove_emptied_folders(&span.changes);

        for repository in &self.changes.repositories {
            let Some(changes) = in_git.get(repository.path.as_path()) else { continue };
            let edit = your_git::GitEdit { store: self.changes.store, repository, earlier, later };
            match edit.replay(changes, &mut self.kept.wanted)? {
                your_git::Replayed::Nothing => continue,
                your_git::Replayed::Whole => {}
                your_git::Replayed::Conflict => {
                    let doubtful = span.by == Author::User { doubtful: true };
                    let why = if repository.is_new {
                        Why::YourGit { doubtful }
                    } else {
                        Why::GitBothChanged
                    };
                    self.kept.conflicts.insert(repository.path.clone(), why);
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
        let first = self.before_edits.entry(path.clone()).or_insert(BeforeEdits {
            actual: *before,
            wanted: current,
            edited: self.kept.edited.get(path).copied(),
            has_conflict: self.kept.conflicts.contains_key(path),
        });
        // The user has put the file back as it was, as `git stash pop` does.
        if first.actual == *after && wanted.set_with_parents(path, first.wanted, later) {
            self.kept.edited.remove(path);
            self.kept.edited.extend(first.edited.map(|edited| (path.clone(), edited)));
            if !first.has_conflict {
                self.kept.conflicts.remove(path);
            }
            return Ok(());
        }
        let version = if current == *before || current == *after {
            Some(*after)
        } else if Instant::now() > self.deadline {
            None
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
        let edited = self.kept.edited.entry(path.into()).or_default();
        edited.doubtful |= by == Author::User { doubtful: true };
        edited.while_away |= by == Author::Away;
        edited.while_running |= by != Author::Away;
    }
}
