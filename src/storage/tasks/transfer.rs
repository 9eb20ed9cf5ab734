//! A task's work on its way into one checkout.

use std::path::Path;

use super::record::Task;
use super::withheld::Withheld;
use crate::checkpoint::{ApplyPlan, Checkpoints, TaskSource};
use crate::error::Result;
use crate::home::Setup;
use crate::storage::checkpoints;
use crate::workspace::Layout;

pub struct TaskTransfer<'a> {
    task: &'a Task,
    tasks_own: Checkpoints,
    pub checkout: Checkpoints,
    withheld: Withheld,
}

impl<'a> TaskTransfer<'a> {
    /// What is hidden now counts, and so does what was hidden when the task began.
    pub fn new(task: &'a Task, setup: &Setup, checkout: &Layout) -> Result<Self> {
        let hide = [&setup.settings.workspace.hide[..], &task.hide];
        let mut withheld = Withheld::find(setup, checkout, &task.subfolder, &hide)?;
        withheld.guard_git(setup, checkout)?;
        let tasks_own = task.checkpoints(&setup.host)?;
        Ok(Self {
            task,
            tasks_own,
            checkout: checkpoints::of_checkout(&setup.host, checkout)?,
            withheld,
        })
    }

    fn with_source<T>(&self, work: impl FnOnce(&TaskSource) -> T) -> T {
        let Task { name, token, .. } = self.task;
        let refusal = &|path: &Path| self.withheld.refusal(path);
        work(&TaskSource { name, token, checkpoints: &self.tasks_own, refusal })
    }

    /// With `from_start`, it also brings again what was applied before.
    pub fn plan(&self, from_start: bool) -> Result<ApplyPlan> {
        self.with_source(|source| self.checkout.plan_apply(source, from_start))
    }

    /// Gives the checkpoint, unless no file had to change.
    pub fn apply(&self, plan: &ApplyPlan) -> Result<Option<u64>> {
        self.with_source(|source| self.checkout.apply_task(source, plan))
    }

    pub fn hand_conflicts_to_task(&self, plan: &ApplyPlan) -> Result<()> {
        self.with_source(|source| self.checkout.hand_conflicts_to(source, plan))
    }
}
