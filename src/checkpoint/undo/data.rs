//! Adds the steps that bring data back to a plan for the trees.
//!
//! What was deleted returns, unless a database or a cache is likely to have deleted it. Whatever stands
//! at a path now is replaced only if the user asks, since it may be a database that is in use.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::plan::Reversal;
use super::present_data::PresentData;
use super::steps::{Left, NEW_FOLDER_MODE, UndoStep, Why};
use crate::checkpoint::data::{DataChange, DataEntry, Kept, kinds};
use crate::checkpoint::paths::{self, ChosenPaths};
use crate::checkpoint::tree::{EntryKind, Gap, Node, TreeEntry, is_folder};

/// Nothing here touches the workspace.
pub struct DataPlanner<'a> {
    pub changes: &'a [DataChange],
    pub present: &'a PresentData,
    /// What the checkpoint of an overlapping session has too.
    pub contested: &'a BTreeSet<PathBuf>,
    /// The session's first tree.
    pub start: &'a TreeEntry,
    /// The tree to go back to, with the user's edits.
    pub wanted: &'a TreeEntry,
    /// The tree that the changes lead up to.
    pub end: &'a TreeEntry,
    pub selection: &'a ChosenPaths,
    pub force: bool,
    /// A rewind replaces nothing, since no turn would lead back to the present version.
    pub is_undo: bool,
    /// Otherwise the changes are an undo's, and what that wrote may go while it is untouched.
    pub is_of_session: bool,
    /// An earlier attempt may have left paths halfway.
    pub resuming: bool,
}

type Steps = BTreeMap<PathBuf, UndoStep>;

impl DataPlanner<'_> {
    pub fn add_to(&self, plan: &mut Reversal) {
        let root = plan.scope.root.clone();
        let mut chosen = BTreeMap::new();
        for change in self.changes {
            let path = root.join(&change.path);
            // A journal fares as its database does.
            let subject = kinds::database_of(&path).unwrap_or(path.clone());
            let is_selected = self.selection.includes(&path) || self.selection.includes(&subject);
            if is_selected && !self.was_otherwise_by_then(&subject) {
                chosen.insert(path, change);
            }
        }
        // The trees know less of these paths.
        plan.left.retain(|left| !chosen.contains_key(&left.path));
        plan.steps.retain(|step| !chosen.contains_key(&step.path));
        let mut steps =
            Steps::from_iter(plan.steps.drain(..).map(|step| (step.path.clone(), step)));

        let mut left = Vec::new();
        for (path, change) in &chosen {
            let outcome = self.add_step(&root, path, change, &mut steps);
            let is_named = left.last().is_some_and(|last: &Left| path.starts_with(&last.path));
            let Err(why) = outcome else { continue };
            if let Some(database) = kinds::database_of(path)
                && self.present.at(path).is_some()
                && steps.remove(&database).is_some()
            {
                for journal in kinds::journals_of(&database) {
                    steps.remove(&journal);
                }
                left.push(Left { path: database, why: Why::JournalInTheWay });
            }
            let is_news = !change.is_routine()
                || matches!(why, Why::DataDeletedInUse | Why::JournalAlone)
                || self.selection.paths().contains(path);
            if is_news && !is_named {
                left.push(Left { path: path.clone(), why });
            }
        }
        for path in chosen.keys().rev() {
            if self.would_remove_a_full_folder(path, &steps)
                && steps.remove(path).is_some_and(|step| step.target.is_some())
            {
                left.push(Left { path: path.clone(), why: Why::Blocked });
            }
        }
        let altered = chosen.iter().filter(|(_, change)| change.kept == Kept::Altered);
        plan.altered = altered.map(|(path, _)| path.clone()).collect();
        plan.data = chosen.into_keys().filter(|path| steps.contains_key(path)).collect();
        if self.is_of_session {
            // The trees, and so the turns, see nothing inside an ignored folder that still stands.
            let is_unseen =
                |path: &&PathBuf| self.present.at(path).is_none() && self.end.find(path).is_some();
            plan.unattributed = plan.data.iter().filter(is_unseen).cloned().collect();
        }
        plan.is_data_from_start = !self.is_undo;
        plan.steps = steps.into_values().collect();
        plan.left.extend(left);
    }

    /// Whether the trees show that it was gone at the chosen turn, or that the user removed it.
    fn was_otherwise_by_then(&self, path: &Path) -> bool {
        let then = self.wanted.node_at(path);
        then != self.start.node_at(path) && then.is_none_or(|node| node.gap.is_none())
    }

    fn add_step(
        &self,
        root: &Path,
        path: &Path,
        change: &DataChange,
        steps: &mut Steps,
    ) -> Result<(), Why> {
        let (now, target) = (self.present.at(path), change.before);
        if now == target {
            return Ok(());
        }
        if is_folder(now) && target.is_some_and(|node| node.kind == EntryKind::Folder) {
            // An undo gives folders their modes last. Otherwise a folder that is there is good enough.
            if self.resuming && is_folder(target) {
                steps.insert(path.into(), step(path, now, target));
            }
            return Ok(());
        }
        if let Some(node) = target
            && let Some(gap) = node.gap
            && change.kept == Kept::Nothing
        {
            return Err(Why::NotRecorded(gap));
        }
        if now.is_some_and(|node| node.gap == Some(Gap::Unreadable)) {
            return Err(Why::Blocked);
        }
        if self.contested.contains(path) {
            return Err(Why::OtherSession);
        }
        if now.is_none() && self.stays_deleted(path, change, steps) {
            return Err(Why::DataDeletedInUse);
        }
        if !self.may_write(path, change, steps) {
            return Err(match (self.is_of_session, self.is_undo) {
                (true, _) if now.is_none() && kinds::database_of(path).is_some() => {
                    Why::JournalAlone
                }
                (false, _) => Why::ChangedSince,
                (true, true) => Why::DataOverwritten,
                (true, false) => Why::DataNotRewound,
            });
        }
        if let Some(original) = self.present.renamed_from.get(path)
            && !(self.force && self.is_named(path))
        {
            return Err(Why::MayBeOnlyCopy(Some(paths::shown(root, &root.join(original)))));
        }
        if target.is_some() {
            let parents = self.missing_parents(root, path, steps).ok_or(Why::Blocked)?;
            steps.extend(parents);
        }
        steps.insert(path.into(), step(path, now, target));
        Ok(())
    }

    fn is_named(&self, path: &Path) -> bool {
        self.selection.paths().iter().any(|named| named == path)
    }

    /// Whether a program has most likely deleted it in the course of its work.
    fn stays_deleted(&self, path: &Path, change: &DataChange, steps: &Steps) -> bool {
        let is_gone = |path: &Path| self.present.at(path).is_none();
        let mut named = self.selection.paths().iter();
        let is_named = named.any(|named| path.starts_with(named) && is_gone(named));
        // A journal has a rule of its own.
        if !self.is_of_session || self.force || is_named || kinds::database_of(path).is_some() {
            return false;
        }
        change.is_in_live_store || (change.is_routine() && !is_folder_restored(path, steps))
    }

    fn may_write(&self, path: &Path, change: &DataChange, steps: &Steps) -> bool {
        let now = self.present.at(path);
        let is_named = self.is_named(path);
        // A journal that meets another version of its database can ruin it.
        if let Some(database) = kinds::database_of(path)
            && self.is_of_session
            && !is_named
        {
            return (steps.contains_key(&database) || is_folder_restored(path, steps))
                && (self.is_undo || now.is_none());
        }
        let is_as_left = now == change.after || (is_folder(now) && is_folder(change.after));
        if is_as_left && (now.is_none() || !self.is_of_session) {
            return true;
        }
        self.is_undo && (self.force || is_named)
    }

    /// `None` if something that stays is where a folder has to be.
    fn missing_parents(&self, root: &Path, path: &Path, steps: &Steps) -> Option<Steps> {
        let mut parents = Steps::new();
        for parent in path.ancestors().skip(1).take_while(|parent| *parent != root) {
            match (steps.get(parent), self.present.at(parent)) {
                (Some(step), _) if is_folder(step.target) => break,
                (None, now) if is_folder(now) => break,
                (None, None) => {
                    let original = self.start.node_at(parent).filter(|it| it.is(EntryKind::Folder));
                    let folder = original.unwrap_or(Node::new(EntryKind::Folder, NEW_FOLDER_MODE));
                    parents.insert(parent.into(), step(parent, None, Some(folder)));
                }
                _ => return None,
            }
        }
        Some(parents)
    }

    fn would_remove_a_full_folder(&self, path: &Path, steps: &Steps) -> bool {
        let goes = |path: &Path| steps.get(path).is_some_and(|step| step.target.is_none());
        let is_emptied = |names: &Vec<OsString>| names.iter().all(|name| goes(&path.join(name)));
        steps.get(path).is_some_and(|step| is_folder(step.now) && !is_folder(step.target))
            && !self.present.names.get(path).is_some_and(is_emptied)
    }
}

fn is_folder_restored(path: &Path, steps: &Steps) -> bool {
    path.parent().is_some_and(|folder| steps.contains_key(folder))
}

fn step(path: &Path, now: Option<Node>, target: Option<Node>) -> UndoStep {
    UndoStep { path: path.into(), now, target, repository: None, is_git_object: false }
}

impl Reversal {
    /// The present state of the data that it writes, and of the folders that it makes for that.
    pub(super) fn data_at_stake(&self) -> Vec<DataEntry> {
        let above = BTreeSet::from_iter(self.data.iter().flat_map(|path| path.ancestors().skip(1)));
        let at_stake = self.steps.iter().filter(|step| {
            self.data.contains(&step.path) || (step.now.is_none() && above.contains(&*step.path))
        });
        let entry = |step: &UndoStep| {
            Some(DataEntry::new(step.path.strip_prefix(&self.scope.root).ok()?.into(), step.now))
        };
        at_stake.filter_map(entry).collect()
    }
}
