//! Reverts what one session changed.
//!
//! Three trees decide: the workspace before the session, after it, and now. A path goes back if
//! the session changed it, and what the user changed in it stays. An undo is itself recorded like a session.

mod apply;
mod copies;
mod data;
mod data_now;
mod git;
mod journals;
mod kept;
mod merge;
mod only_copies;
mod overlap;
mod plan;
mod planner;
mod present_data;
mod reversal;
mod steps;
mod whole;
mod your_git;
mod yours;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use self::kept::Keep;
pub use self::merge::{three_way, with_markers};
pub use self::only_copies::unrecorded_inodes;
pub use self::plan::{Reversal, UndoPlan};
pub use self::reversal::ReversalInputs;
use super::changes::Changes;
use super::checkpoints::Checkpoints;
use super::data::{DataChange, DataEntry, Keeper, store_list};
use super::expiry::release_links;
use super::moved::Moves;
use super::paths::{self, ChosenPaths};
use super::record::{self, CheckpointRecord, StoredRecord};
use super::running;
use super::tree::{Id, TreeEntry};
use super::turns::{Timeline, add_rest, log};
use crate::error::{Error, OrLog, Result};
use crate::text;

/// How an undo can be taken back.
#[derive(Debug, PartialEq, Eq)]
pub enum WayBack {
    Checkpoint(u64),
    /// The undo could not be recorded, for this reason. The folder holds the files that it replaced.
    Copies(String, Option<PathBuf>),
    /// Nothing worth a checkpoint changed.
    NotNeeded,
}

/// Everything that planning read, for the undo that follows at once.
struct PreparedUndo {
    plan: UndoPlan,
    target: CheckpointRecord,
    now: TreeEntry,
    /// An undo of the same checkpoint that did not get to its end.
    resumed: Option<(u64, CheckpointRecord)>,
}

impl Checkpoints {
    /// Without an id, the last checkpoint. Relative paths start at the workspace's root.
    pub fn plan_undo(&self, id: Option<u64>, paths: &[PathBuf], keep: Keep) -> Result<UndoPlan> {
        let _store_lock = self.store.lock()?;
        Ok(self.prepare(id, paths, keep)?.plan)
    }

    pub fn apply(&self, plan: &UndoPlan) -> Result<WayBack> {
        self.apply_first(plan, usize::MAX)
    }

    /// Stops dead after `operations` writes to the workspace, as a crash would.
    pub(super) fn apply_first(&self, plan: &UndoPlan, operations: usize) -> Result<WayBack> {
        let store = &self.store;
        // Held to the end, so no session can begin meanwhile.
        let _store_lock = store.lock()?;
        let PreparedUndo { plan: fresh, target, now, resumed } =
            self.prepare(Some(plan.id), &plan.paths, plan.keep)?;
        let again = self.commands.command(&format!("undo {}", plan.id));
        if fresh.files.steps != plan.files.steps {
            return Err(Error::new(
                "the workspace changed after the undo was planned, so nothing was reverted",
            )
            .suggest("run {} again", again));
        }
        plan.files.verify(store)?;

        // One checkpoint spans all attempts, so that undoing it goes the whole way back.
        let earlier =
            resumed.as_ref().map(|(_, earlier)| store.load_tree(earlier.before)).transpose()?;
        let before = earlier.as_ref().unwrap_or(&now);
        let mut record =
            CheckpointRecord::new(&format!("undo {}", plan.id), &plan.files.scope, before.node.id);
        (record.undoes, record.undoes_all) = (Some(plan.id), plan.paths.is_empty());
        // Or what the earlier attempts wrote would seem older than the undo, and so the user's own.
        record.started = resumed.as_ref().map_or(record.started, |(_, earlier)| earlier.started);
        record.data =
            self.keep_data_at_stake(plan, resumed.as_ref().map(|(_, earlier)| earlier))?;
        let claim = running::claim(store, &record.token)
            .and_then(|claim| record.save_running(store).map(|()| claim));
        let mut way_back = WayBack::NotNeeded;
        match (&claim, resumed) {
            (Ok(_), Some((id, _))) => record::remove_finished(store, id)?,
            (Ok(_), None) => {}
            (Err(error), _) => {
                store.move_written_to_memory();
                let folder = match copies::keep(&plan.files) {
                    Ok(folder) => folder,
                    Err(_) if plan.keep == Keep::Nothing => None,
                    Err(cause) => {
                        let refusal = "nothing was reverted, because it could not be taken back";
                        return Err(Error::new(format!("{refusal}: {error}, and {cause}"))
                            .hint("free some space, or set TMPDIR to a folder on another disk")
                            .hint("--force reverts with no way back"));
                    }
                };
                way_back = WayBack::Copies(error.message.clone(), folder);
            }
        }

        let failures = plan.files.write(store, &target.token, operations)?;
        record.interrupted = failures.is_some();
        if let Some(applied) = target.applied.filter(|_| failures.is_none()) {
            let selection = ChosenPaths::new(&plan.files.scope.root, &plan.paths);
            let left = BTreeSet::from_iter(plan.files.left.iter().map(|left| left.path.as_path()));
            let undone = applied.reversed(|path| selection.includes(path) && !left.contains(path));
            undone.enter(store).or_log("note that the task's work is no longer applied");
            record.applied = Some(undone);
        }
        if claim.is_ok() {
            let conclusion = self.conclude(record, before, earlier.is_none(), &Moves::default());
            way_back = self.file_away(conclusion).checkpoint.map_or(way_back, WayBack::Checkpoint);
        }
        let Some(failures) = failures else { return Ok(way_back) };
        let error = Error::new(format!("the undo is incomplete:\n  {failures}"))
            .suggest("fix the cause and run {} again; it goes on from here", again);
        Err(match way_back {
            WayBack::Copies(_, Some(folder)) => {
                error.hint(format!("the files that it replaced are in {}", folder.display()))
            }
            _ => error,
        })
    }

    /// Keeps the data that an undo replaces, and lists that with what an `earlier` attempt replaced.
    fn keep_data_at_stake(
        &self,
        plan: &UndoPlan,
        earlier: Option<&CheckpointRecord>,
    ) -> Result<Option<Id>> {
        let keeper = Keeper::new(&self.store, &plan.files.scope, &self.limits)?;
        let kept = keeper.keep_these(plan.files.data_at_stake()).inspect_err(|_| {
            release_links(&self.store, &self.limits);
        })?;
        let mut entries = BTreeMap::from_iter(kept.into_iter().map(|it| (it.path.clone(), it)));
        if let Some(earlier) = earlier {
            for DataChange { path, before, .. } in self.data_changes(earlier)? {
                entries.insert(path.clone(), DataEntry::new(path, before));
            }
        }
        store_list(&self.store, &Vec::from_iter(entries.into_values()))
    }

    fn check_nothing_runs(&self) -> Result<()> {
        for unfinished in running::list(&self.store)? {
            if unfinished.alive {
                return Err(Error::new("a session is running in this folder")
                    .hint("end it first; `clause ps` shows it")
                    .suggest(
                        "or go back to one of its turns with {}",
                        self.commands.command("rewind"),
                    ));
            }
            // On a full disk, `recover` has finished it in memory.
            if matches!(unfinished.record, StoredRecord::Whole(_))
                && self.store.overflow().records.is_empty()
            {
                return Err(Error::new("the last session's checkpoint is not finished").suggest(
                    "{} finishes it, or says why it cannot",
                    self.commands.command("diff"),
                ));
            }
        }
        Ok(())
    }

    fn prepare(&self, id: Option<u64>, paths: &[PathBuf], keep: Keep) -> Result<PreparedUndo> {
        let store = &self.store;
        self.check_nothing_runs()?;
        let chosen = |id| record::chosen(store, id, &self.commands);
        if id.is_none() && self.last_session_left_nothing() {
            let error = Error::new("the last session left nothing to undo")
                .hint("it changed nothing that a checkpoint covers, or it took none");
            let Some(id) = record::finished_ids(store)?.pop() else { return Err(error) };
            let earlier = self.commands.command(&format!("undo {id}"));
            return Err(error.suggest("{} reverts the last checkpoint, which is older", earlier));
        }
        let (last_id, last) = chosen(None).or_else(|_| chosen(id))?;
        let unfinished = if last.interrupted { last.undoes } else { None };
        let (id, target) = chosen(id.or(unfinished))?;
        let resumed = (unfinished == Some(id)).then_some((last_id, last));

        let mut scope = target.scope();
        scope.skip.extend(self.scope.skip.iter().cloned());
        let (before, after) = (store.load_tree(target.before)?, store.load_tree(target.after)?);
        let now = self.rescan(&scope, &after, false)?;
        let changes = Changes::between(store, &scope, &before, &after)?;
        let selection = ChosenPaths::new(&scope.root, paths);
        let mut entries = Vec::new();
        if keep != Keep::Nothing {
            entries = log::of_finished(store, &target)
                .map_err(|error| error.hint("--force goes on without its turns"))?;
            add_rest(&mut entries, &before, &after);
        }
        let timeline = Timeline::new(entries, &target);
        let data = self.data_changes(&target)?;
        let has_change = |path: &Path| {
            let mut all = timeline.spans.iter().flat_map(|span| &span.changes);
            changes.touch(path)
                || data.iter().any(|change| scope.root.join(&change.path).starts_with(path))
                || all.any(|change| change.path.starts_with(path))
        };
        if let Some(path) = selection.paths().iter().find(|path| !has_change(path)) {
            let path = paths::shown(&scope.root, path);
            let error = Error::new(format!("checkpoint {id} has no change at {path}"));
            // An undo's plan names what it leaves, and the user may ask for that next.
            return Err(match target.undoes {
                Some(undone) => error.suggest(
                    "that checkpoint is an undo; for what it left, name the path after {}",
                    self.commands.command(&format!("undo {undone} --")),
                ),
                None => error.suggest(
                    "{} lists its changes",
                    self.commands.command(&format!("diff --stat {id}")),
                ),
            });
        }
        let inputs = ReversalInputs {
            record: &target,
            start: &before,
            changes: &changes,
            data: &data,
            spans: &timeline.spans,
            now: &now,
            selection: &selection,
            keep,
            is_undo: true,
            resuming: resumed.is_some(),
        };
        let plan = UndoPlan {
            id,
            label: text::printable(&target.label),
            paths: paths.to_vec(),
            keep,
            has_turns: timeline.has_hooks && !timeline.has_unrecorded_since(0),
            is_of_apply: target.applied.is_some(),
            files: inputs.plan()?,
        };
        Ok(PreparedUndo { plan, target, now, resumed })
    }
}
