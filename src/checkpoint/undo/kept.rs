//! Settles which of the edits between turns an undo or a rewind keeps, and how it names them.
//!
//! Only the session says when a turn has ended, so it could have made any of those edits itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::merge;
use super::steps::{Left, Why};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::host_run;
use crate::checkpoint::paths::{self, ChosenPaths};
use crate::checkpoint::tree::{TreeEntry, is_folder};
use crate::error::Result;

/// What becomes of the changes that were made between turns. Clients send these names to a session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    /// They stay, but for the files that the receipt warns of.
    Harmless,
    All,
    /// `--force`.
    Nothing,
}

/// What is known of the edits to one path.
#[derive(Clone, Copy, Default)]
pub struct Edited {
    pub doubtful: bool,
    pub while_running: bool,
    pub while_away: bool,
}

pub struct KeptEdits<'a> {
    /// From the chosen moment to the last one that is recorded.
    pub changes: &'a Changes<'a>,
    pub git_folders: &'a BTreeSet<PathBuf>,
    /// The chosen moment, with the edits.
    pub wanted: TreeEntry,
    /// Files, and the folders of repositories.
    pub edited: BTreeMap<PathBuf, Edited>,
    /// What both sides changed, and stays as it is.
    pub conflicts: BTreeMap<PathBuf, Why>,
    /// The files that [`Keep::Harmless`] reverts and [`Keep::All`] does not.
    pub warned: BTreeSet<PathBuf>,
}

impl KeptEdits<'_> {
    /// An edit that a later turn overwrote is in no diff that the user has read. So an undo writes
    /// it only where they have `named` the path.
    pub fn leave_overwritten(&mut self, named: &ChosenPaths) -> Result<()> {
        let Changes { store, before: chosen, after: end, .. } = *self.changes;
        for path in self.edited.keys().filter(|path| !self.git_folders.contains(*path)) {
            let is_named = !named.paths().is_empty() && named.includes(path);
            let known = [chosen.node_at(path), end.node_at(path)];
            if !is_named && !merge::lies_between(store, self.wanted.node_at(path), known)? {
                self.conflicts.entry(path.clone()).or_insert(Why::Overwritten);
            }
        }
        Ok(())
    }

    /// A file that the host may run goes back whole, unless the user says otherwise. That holds also
    /// for one that only keeping the edits would make. `start` is the session's first tree.
    pub fn offer_warned(&mut self, start: &TreeEntry, keep: Keep) -> Result<()> {
        let Changes { store, scope, before: chosen, after: end, .. } = *self.changes;
        let mut result = self.wanted.clone();
        for path in self.conflicts.keys() {
            result.set_with_parents(path, end.node_at(path), end);
        }
        let mut warnings = BTreeSet::new();
        for tree in [end, &result] {
            let found = host_run::find(&Changes::between(store, scope, start, tree)?)?;
            warnings.extend(found.into_iter().map(|warning| warning.path));
        }
        for (path, edited) in &self.edited {
            // A new repository may hold the user's commits. What would run in it is set aside.
            let mut places = path.ancestors().filter(|place| !self.git_folders.contains(*place));
            let is_in_new_repository = (self.changes.git_folder_of(self.git_folders, path))
                .is_some_and(|folder| !is_folder(chosen.node_at(folder)));
            if !edited.while_running
                || is_in_new_repository
                || !places.any(|place| warnings.contains(&paths::shown(&scope.root, place)))
            {
                continue;
            }
            let [then, kept, now] = [chosen, &self.wanted, end].map(|tree| tree.node_at(path));
            if then == kept && then == now {
                continue;
            }
            if edited.while_away {
                self.conflicts.insert(path.clone(), Why::ChangedSince);
                continue;
            }
            self.warned.insert(path.clone());
            if keep != Keep::All {
                self.wanted.set_with_parents(path, then, chosen);
                self.conflicts.remove(path);
            }
        }
        Ok(())
    }

    /// What is left for the user's sake, and the files that go back but for their lines. Each of
    /// those comes with whether the lines are doubtful.
    pub fn describe(&self) -> (Vec<Left>, BTreeMap<PathBuf, bool>) {
        let Changes { before: chosen, after: end, .. } = *self.changes;
        let (mut left, mut merged) = (Vec::new(), BTreeMap::new());
        let mut leave = |path: &Path, why| left.push(Left { path: path.into(), why });
        for (path, &Edited { doubtful, .. }) in &self.edited {
            let wanted = self.wanted.node_at(path);
            if self.conflicts.contains_key(path) {
                continue;
            }
            if self.git_folders.contains(path) {
                leave(path, Why::YourGit { doubtful });
            } else if self.warned.contains(path)
                && [wanted; 2] == [chosen, end].map(|it| it.node_at(path))
            {
                leave(path, Why::WarnedAndOverwritten);
            } else if wanted == chosen.node_at(path) || wanted.is_some_and(|it| it.gap.is_some()) {
                continue;
            } else if wanted == end.node_at(path) {
                leave(path, Why::Yours { doubtful });
            } else {
                merged.insert(path.clone(), doubtful);
            }
        }
        (left, merged)
    }
}
