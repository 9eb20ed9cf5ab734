//! Adds the steps that bring data back to a plan for the trees.
//!
//! What was deleted returns. Whatever stands at a path now is replaced only if the user asks, since
//! it may be a database that is in use.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::plan::Reversal;
use super::steps::{Left, NEW_FOLDER_MODE, UndoStep, Why};
use crate::checkpoint::data::{DataChange, DataEntry, DataReader, Kept, Links, kinds};
use crate::checkpoint::paths::ChosenPaths;
use crate::checkpoint::tree::{EntryKind, Gap, Node, TreeEntry, is_folder};
use crate::error::Result;

/// What is now at the changed paths and above them, by absolute path.
#[derive(Default)]
pub struct PresentData {
    nodes: BTreeMap<PathBuf, Node>,
    /// Of the folders that may have to go.
    names: BTreeMap<PathBuf, Vec<OsString>>,
}

impl PresentData {
    pub fn read(root: &Path, changes: &[DataChange]) -> Result<Self> {
        let (mut present, mut reader) = (Self::default(), DataReader::open(root)?);
        let mut seen = BTreeSet::new();
        for DataChange { path, before, .. } in changes {
            // A folder is read as it is, for its mode.
            let known = before.filter(|node| node.kind != EntryKind::Folder);
            let above = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            for (path, known) in above.map(|folder| (folder, None)).chain([(&**path, known)]) {
                if seen.insert(path) {
                    let now = reader.look(&DataEntry::new(path.into(), known));
                    present.nodes.extend(now.map(|node| (root.join(path), node)));
                }
            }
            if is_folder(present.at(&root.join(path))) && !is_folder(*before) {
                present.names.extend(reader.names_in(path).map(|names| (root.join(path), names)));
            }
        }
        Ok(present)
    }

    fn at(&self, path: &Path) -> Option<Node> {
        self.nodes.get(path).copied()
    }
}

/// Nothing here touches the workspace.
pub struct DataPlanner<'a> {
    pub changes: &'a [DataChange],
    pub present: &'a PresentData,
    pub links: &'a Links,
    /// The session's first tree.
    pub start: &'a TreeEntry,
    /// The tree to go back to, with the user's edits.
    pub wanted: &'a TreeEntry,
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
            let database = kinds::database_of(&path);
            let is_selected = self.selection.includes(&path)
                || database.is_some_and(|database| self.selection.includes(&database));
            if is_selected && !self.was_otherwise_by_then(&path) {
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
            if let Err(why) = outcome
                && !is_named
                && (!change.is_routine() || self.selection.paths().contains(path))
            {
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
    ) -> std::result::Result<(), Why> {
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
            && (change.kept == Kept::Nothing || self.links.kept(node) == Kept::Nothing)
        {
            return Err(Why::NotRecorded(gap));
        }
        if now.is_some_and(|node| node.gap == Some(Gap::Unreadable)) {
            return Err(Why::Blocked);
        }
        if !self.may_write(path, change, steps) {
            return Err(match (self.is_of_session, self.is_undo) {
                (false, _) => Why::ChangedSince,
                (true, true) => Why::DataOverwritten,
                (true, false) => Why::DataNotRewound,
            });
        }
        if target.is_some() {
            let parents = self.missing_parents(root, path, steps).ok_or(Why::Blocked)?;
            steps.extend(parents);
        }
        steps.insert(path.into(), step(path, now, target));
        Ok(())
    }

    fn may_write(&self, path: &Path, change: &DataChange, steps: &Steps) -> bool {
        let now = self.present.at(path);
        let is_named = self.selection.paths().iter().any(|named| named == path);
        // A journal that meets another version of its database can ruin it.
        if let Some(database) = kinds::database_of(path)
            && self.is_of_session
            && !is_named
        {
            let is_folder_restored = path.parent().is_some_and(|folder| steps.contains_key(folder));
            return (steps.contains_key(&database) || is_folder_restored)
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
