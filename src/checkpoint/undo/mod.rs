//! Reverts what one session changed.
//!
//! Three trees decide: the workspace before the session, after it, and now. A path goes back if
//! the session changed it and nobody has since. An undo is itself recorded like a session.

mod apply;
mod git;
mod plan;
mod planner;
mod steps;

use std::path::PathBuf;

use self::plan::NAMED_STEPS;
pub use self::plan::UndoPlan;
use self::planner::Planner;
use super::changes::Changes;
use super::checkpoints::Checkpoints;
use super::paths::{self, Selection};
use super::receipt::shorten;
use super::record::{self, Record};
use super::tree::Entry;
use crate::error::{Error, Result};
use crate::text;

/// Everything that planning read, for the undo that follows at once.
struct Prepared {
    plan: UndoPlan,
    target: Record,
    now: Entry,
    /// An undo of the same checkpoint that did not get to its end.
    resumed: Option<(u64, Record)>,
}

impl Checkpoints {
    /// Without an id, the last checkpoint. Relative paths start at the workspace's root.
    pub fn plan_undo(&self, id: Option<u64>, paths: &[PathBuf], force: bool) -> Result<UndoPlan> {
        let _store_lock = self.store.lock()?;
        Ok(self.prepare(id, paths, force)?.plan)
    }

    /// Returns the checkpoint that undoes this undo, if it changed anything.
    pub fn apply(&self, plan: &UndoPlan) -> Result<Option<u64>> {
        self.apply_first(plan, usize::MAX)
    }

    /// Stops dead after `operations` writes to the workspace, as a crash would.
    pub(super) fn apply_first(&self, plan: &UndoPlan, operations: usize) -> Result<Option<u64>> {
        let store = &self.store;
        // Held to the end, so no session can begin meanwhile.
        let _store_lock = store.lock()?;
        let Prepared { plan: fresh, target, now, resumed } =
            self.prepare(Some(plan.id), &plan.paths, plan.force)?;
        if fresh.steps != plan.steps {
            return Err(Error::new(
                "the workspace changed after the undo was planned, so nothing was reverted",
            )
            .hint("run `clause undo` again"));
        }
        let mut contents =
            plan.steps.iter().filter_map(|step| step.target).filter(|node| node.has_contents());
        contents.try_for_each(|node| store.verify(node))?;

        // One checkpoint spans all attempts, so that undoing it goes the whole way back.
        let earlier =
            resumed.as_ref().map(|(_, earlier)| store.load_tree(earlier.before)).transpose()?;
        let before = earlier.as_ref().unwrap_or(&now);
        let mut record = Record::new(&format!("undo {}", plan.id), &plan.scope, before.node.id);
        record.undoes = Some(plan.id);
        let _claim = record::claim(store, &record.token)?;
        record.save_running(store)?;
        if let Some((id, _)) = resumed {
            record::remove_finished(store, id)?;
        }

        let draft = format!(".clause-{}.lock", target.token);
        let failures = apply::run(store, &plan.scope, &plan.steps, &draft, operations)?;
        record.interrupted = !failures.is_empty();
        let checkpoint = self.conclude(record, before, earlier.is_none())?.checkpoint;
        if failures.is_empty() {
            return Ok(checkpoint);
        }
        let failures = shorten(failures.into_iter(), NAMED_STEPS).join("\n  ");
        Err(Error::new(format!("the undo is incomplete:\n  {failures}")).hint(format!(
            "fix the cause and run `clause undo {}` again; it goes on from here",
            plan.id
        )))
    }

    fn prepare(&self, id: Option<u64>, paths: &[PathBuf], force: bool) -> Result<Prepared> {
        let store = &self.store;
        if record::running(store)?.iter().any(|running| running.alive || running.record.is_some()) {
            return Err(Error::new("a session is running in this folder")
                .hint("end it first; `clause ps` shows it"));
        }
        let (last_id, last) = record::chosen(store, None).or_else(|_| record::chosen(store, id))?;
        let unfinished = last.undoes.filter(|_| last.interrupted);
        let (id, target) = record::chosen(store, id.or(unfinished))?;
        let resumed = (unfinished == Some(id)).then_some((last_id, last));

        let mut scope = target.scope();
        scope.skip.extend(self.scope.skip.iter().cloned());
        let (before, after) = (store.load_tree(target.before)?, store.load_tree(target.after)?);
        let now = self.rescan(&scope, &after, false)?;
        let changes = Changes::between(store, &scope, &before, &after)?;
        let selection = Selection::new(&scope.root, paths);
        let planner = Planner {
            changes: &changes,
            now: &now,
            selection: &selection,
            force,
            resuming: resumed.is_some(),
        };
        if let Some(path) = selection.paths().iter().find(|path| !planner.session_changed(path)) {
            return Err(Error::new(format!(
                "checkpoint {id} has no change at {}",
                paths::shown(&scope.root, path)
            ))
            .hint(format!("`clause diff --stat {id}` lists its changes")));
        }
        let (steps, left) = planner.plan()?;
        let label = text::printable(&target.label);
        let plan = UndoPlan { id, label, scope, paths: paths.to_vec(), force, steps, left };
        Ok(Prepared { plan, target, now, resumed })
    }
}
