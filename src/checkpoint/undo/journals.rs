//! Keeps a plan from putting a database back beside the journal of another version, which can ruin it.
//!
//! The data's planner does that for the journals that it knows. This is for all the others, such as
//! those of a database that is small enough for the trees.

use std::path::{Path, PathBuf};

use super::plan::Reversal;
use super::reversal::ReversalInputs;
use super::steps::{Left, Why};
use crate::checkpoint::data::{DataChange, DataEntry, DataReader, kinds};
use crate::checkpoint::tree::EntryKind;
use crate::error::Result;

impl ReversalInputs<'_> {
    pub(super) fn leave_databases_in_use(
        &self,
        data: &[DataChange],
        plan: &mut Reversal,
    ) -> Result<()> {
        let root = &self.changes.scope.root;
        let mut reader = DataReader::open(root)?;
        // Both lists are in the order of their paths.
        let has_step = |path: &PathBuf| plan.steps.binary_search_by(|it| it.path.cmp(path)).is_ok();
        let is_data = |path: &Path| data.binary_search_by(|it| (*it.path).cmp(path)).is_ok();
        let mut is_in_the_way = |journal: &PathBuf| {
            let Ok(relative) = journal.strip_prefix(root) else { return false };
            let found = reader.look(&DataEntry::new(relative.into(), None));
            let then = self.changes.before.node_at(journal).filter(|it| it.kind == EntryKind::File);
            found.is_some_and(|node| node.size > 0)
                && !kinds::is_index_of_journal(journal)
                && !has_step(journal)
                && !is_data(relative)
                && (then.is_none() || then != self.now.node_at(journal))
        };
        let mut in_use = Vec::new();
        for step in plan.steps.iter().filter(|step| step.target.is_some()) {
            if kinds::journals_of(&step.path).iter().any(&mut is_in_the_way) {
                in_use.push(step.path.clone());
            }
        }
        plan.steps.retain(|step| {
            let database = kinds::database_of(&step.path);
            in_use.binary_search(database.as_ref().unwrap_or(&step.path)).is_err()
        });
        plan.left.extend(in_use.into_iter().map(|path| Left { path, why: Why::JournalInTheWay }));
        Ok(())
    }
}
