//! Brings a task's work into a checkout, as one checkpoint of that checkout's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use console::Style;

use super::conflicts;
use super::listing::ListingRules;
use super::merge::{Merge, MergeInputs, Sides};
use super::work::{TaskWork, is_same, version_at};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::checkpoints::Checkpoints;
use crate::checkpoint::diff::Diff;
use crate::checkpoint::grouping::shorten;
use crate::checkpoint::paths::{self, ChosenPaths};
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::running;
use crate::checkpoint::task_records::{Ledger, LedgerEntry, Versions};
use crate::checkpoint::tree::{self, Change, Id, TreeEntry};
use crate::checkpoint::undo::Reversal;
use crate::error::{Error, Result};
use crate::{files, text};

const NAMED: usize = 20;

/// A task, as one checkout takes work from it.
pub struct TaskSource<'a> {
    pub name: &'a str,
    /// It tells the task from any other of that name.
    pub token: &'a str,
    pub checkpoints: &'a Checkpoints,
    /// It takes a relative path, and gives the reason why no task may write there.
    pub refusal: &'a dyn Fn(&Path) -> Option<&'static str>,
}

/// It holds the task's work as it was when the plan was made.
pub struct ApplyPlan {
    root: PathBuf,
    work: TaskWork,
    bases: Versions,
    /// Where the task has resolved a conflict.
    resolved: BTreeSet<PathBuf>,
    steps: Vec<Change>,
    merge: Merge,
    summary: Diff,
}

impl ApplyPlan {
    /// Whether it would change no file.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether the checkout has all of the work already.
    pub fn leaves_nothing_out(&self) -> bool {
        self.is_empty()
            && self.merge.conflicts.is_empty()
            && self.merge.left.is_empty()
            && self.work.listing.clones.is_empty()
    }

    /// Safe for a terminal.
    pub fn conflicts(&self) -> Vec<String> {
        self.merge.conflicts.iter().map(|sides| paths::shown(&self.root, &sides.path)).collect()
    }

    /// Whole lines that say what will happen, safe for a terminal.
    pub fn render(&self, colour: bool) -> String {
        let shown = |path: &Path| paths::shown(&self.root, path);
        let mut remarks = Vec::new();
        for step in self.steps.iter().filter(|step| self.resolved.contains(&step.path)) {
            remarks
                .push(format!("{} replaces yours, as the task has resolved it", shown(&step.path)));
        }
        let mut left =
            Vec::from_iter(self.merge.left.iter().map(|(path, why)| (path.clone(), *why)));
        let is_new = |path: &PathBuf| self.work.start.find(&self.root.join(path)).is_none();
        for path in self.work.listing.clones.iter().filter(|path| is_new(path)) {
            left.push((path.clone(), "a repository of its own"));
        }
        // An ignored folder is most often a build's or an install's, and no news.
        for (path, _) in self.work.new_ignored(&self.root).filter(|(_, is_folder)| !is_folder) {
            left.push((path.clone(), "ignored by git"));
        }
        for path in self.work.new_in_ignored_folders(&self.root) {
            left.push((path, "ignored by git"));
        }
        let left = left.iter().map(|(path, why)| format!("Not applied: {} ({why})", shown(path)));
        remarks.extend(shorten(left, NAMED));
        let style = Style::new().yellow().force_styling(colour);
        let remarks = remarks.iter().map(|line| format!("{}\n", style.apply_to(line)));
        self.summary.stat(colour) + &String::from_iter(remarks)
    }
}

impl Checkpoints {
    /// With `from_start`, it also brings again what was applied before.
    pub fn plan_apply(&self, task: &TaskSource, from_start: bool) -> Result<ApplyPlan> {
        let (root, task_root) = (&self.scope.root, &task.checkpoints.scope.root);
        let mut ledger = Ledger::load(&self.store, task.token)?;
        if from_start {
            ledger = Ledger::default();
        }
        // This comes before the look at the files, since a note goes only after its file is written.
        ledger
            .handed
            .retain(|path, _| conflicts::is_note_gone(task_root, paths::relative(root, path)));
        let are_all_gone = conflicts::is_folder_gone(task_root);

        let task_lock = task.checkpoints.store.lock()?;
        let mut work = task.checkpoints.task_work()?;
        work.move_to(task_root, root);
        let versions = tree::compare(&work.start, &work.now).into_iter().flat_map(|it| it.after);
        task.checkpoints.keep_for_task(versions)?;
        drop(task_lock);

        // `git clean -x` takes the whole folder, which says nothing of a file that has not changed.
        ledger.handed.retain(|path, _| {
            let then = ledger.conflicting.get(path).copied().flatten();
            !are_all_gone || !is_same(then, version_at(&work.now, path))
        });
        let resolved = ledger.handed.keys().cloned().collect();
        let bases = Versions::from_iter(ledger.applied.into_iter().chain(ledger.handed));

        let _store_lock = self.store.lock()?;
        let (now, merge) = self.merge_with(task, &work, &bases)?;
        let changes = Changes::between(&self.store, &self.scope, &now, &merge.wanted)?;
        let summary = Diff::new(&changes, &ChosenPaths::new(root, &[]))?;
        let steps = tree::compare(&now, &merge.wanted);
        Ok(ApplyPlan { root: root.clone(), work, bases, resolved, steps, merge, summary })
    }

    fn merge_with(
        &self,
        task: &TaskSource,
        work: &TaskWork,
        bases: &Versions,
    ) -> Result<(TreeEntry, Merge)> {
        let now = self.scan_afresh()?;
        let inputs = MergeInputs {
            store: &self.store,
            task_store: &task.checkpoints.store,
            root: &self.scope.root,
            now: &now,
            seen_by_git: &self
                .list_files(&ListingRules::as_git(false))?
                .files
                .into_iter()
                .collect(),
            work,
            bases,
            refusal: task.refusal,
        };
        let merge = inputs.merge()?;
        self.store.check_all_on_disk()?;
        Ok((now, merge))
    }

    /// Gives the checkpoint, unless no file had to change.
    pub fn apply_task(&self, task: &TaskSource, plan: &ApplyPlan) -> Result<Option<u64>> {
        let store = &self.store;
        let _store_lock = store.lock()?;
        let (now, merge) = self.merge_with(task, &plan.work, &plan.bases)?;
        let again = format!("`clause apply {}`", task.name);
        if tree::compare(&now, &merge.wanted) != plan.steps || !merge.conflicts.is_empty() {
            return Err(Error::new(
                "those files have changed here meanwhile, so nothing was applied",
            )
            .hint(format!("run {again} again")));
        }
        let entry = LedgerEntry { token: task.token.into(), changes: merge.settled };
        if plan.is_empty() {
            return entry.enter(store).map(|()| None);
        }
        let files = Reversal::of_changes(&self.scope, &plan.steps);
        files.verify(store)?;
        let mut record =
            CheckpointRecord::new(&format!("apply {}", task.name), &self.scope, now.node.id);
        record.began_beside = running::announce_overlap(store)?;
        record.applied = Some(entry.clone());
        let _claim = running::claim(store, &record.token)?;
        record.save_running(store)?;

        let failures = files.write(store, &record.token, usize::MAX)?;
        record.after = self.with_steps_taken(now, &merge.wanted, &plan.steps)?;
        record.files_changed = plan.summary.receipt.files.len();
        let id = record.next_id(store)?;
        self.save_or_drop(&record, Some(id))?;
        if let Some(failures) = failures {
            return Err(Error::new(format!("some files could not be written:\n  {failures}"))
                .hint(format!("fix the cause and run {again} again"))
                .suggest(
                    "or take back the rest with {}",
                    self.commands.command(&format!("undo {id}")),
                ));
        }
        entry.enter(store).map(|()| Some(id))
    }

    /// Stores the tree `before`, with what is now at the path of each step. So what the user or a
    /// session has written meanwhile is no part of the checkpoint.
    fn with_steps_taken(
        &self,
        mut before: TreeEntry,
        wanted: &TreeEntry,
        steps: &[Change],
    ) -> Result<Id> {
        // With that baseline, a new file is recorded even where this checkout ignores it.
        let after = self.rescan(&self.scope, wanted, false)?;
        for step in steps {
            before.set(&step.path, after.node_at(&step.path));
        }
        self.store.put_folders(&mut before)?;
        Ok(before.node.id)
    }

    /// Gives the task this checkout's side of each conflict.
    pub fn hand_conflicts_to(&self, task: &TaskSource, plan: &ApplyPlan) -> Result<()> {
        let Checkpoints { store: task_store, scope: task_scope, .. } = task.checkpoints;
        let conflicts = &plan.merge.conflicts;
        {
            let _task_lock = task_store.lock()?;
            let ours = || conflicts.iter().flat_map(|sides| sides.ours);
            ours().try_for_each(|node| task_store.take_from(&self.store, node))?;
            task.checkpoints.keep_for_task(ours())?;
            for sides in conflicts {
                let path = paths::relative(&plan.root, &sides.path);
                conflicts::write(task_store, &task_scope.root, path, sides)
                    .map_err(|error| Error { message: text::printable(&error.message), ..error })?;
            }
        }
        let _store_lock = self.store.lock()?;
        let mut ledger = Ledger::load(&self.store, task.token)?;
        for Sides { path, base, ours, theirs } in conflicts {
            // Until the note is gone, the base is the one that this conflict had.
            ledger.applied.insert(path.clone(), *base);
            ledger.handed.insert(path.clone(), *ours);
            ledger.conflicting.insert(path.clone(), *theirs);
        }
        ledger.save(&self.store, task.token)
    }

    /// For a task that is gone.
    pub fn forget_task(&self, token: &str) -> Result<()> {
        Ok(files::if_found(fs_err::remove_file(Ledger::path(&self.store, token))).map(drop)?)
    }
}
