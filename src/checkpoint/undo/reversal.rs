//! Plans the way back to an earlier moment of a session. Undo and rewind both come through here.

use std::collections::{BTreeMap, BTreeSet};

use super::data::DataPlanner;
use super::kept::Keep;
use super::plan::Reversal;
use super::planner::Planner;
use super::present_data::PresentData;
use super::steps::{Left, Why};
use super::{only_copies, overlap, yours};
use crate::checkpoint::changes::Changes;
use crate::checkpoint::data::{DataChange, Links};
use crate::checkpoint::paths::ChosenPaths;
use crate::checkpoint::record::CheckpointRecord;
use crate::checkpoint::tree::TreeEntry;
use crate::checkpoint::turns::log::Span;
use crate::error::Result;

pub struct ReversalInputs<'a> {
    pub record: &'a CheckpointRecord,
    /// The session's first tree.
    pub start: &'a TreeEntry,
    /// From the moment to go back to, up to the end of `spans`.
    pub changes: &'a Changes<'a>,
    /// Since the session began.
    pub data: &'a [DataChange],
    pub spans: &'a [Span],
    pub now: &'a TreeEntry,
    pub selection: &'a ChosenPaths,
    pub keep: Keep,
    /// Otherwise it is a rewind, after which the session goes on and gets a new receipt.
    pub is_undo: bool,
    /// An earlier attempt may have left paths halfway.
    pub resuming: bool,
}

impl ReversalInputs<'_> {
    pub fn plan(&self) -> Result<Reversal> {
        let Self { record, now, selection, resuming, .. } = *self;
        let Changes { store, scope, after, .. } = *self.changes;
        let force = self.keep == Keep::Nothing;
        let (mut kept, git_folders) = (None, self.changes.git_folders());
        if !force && self.spans.iter().any(Span::has_users_edits) {
            let edits = kept.insert(yours::replay(self.changes, &git_folders, self.spans)?);
            if self.is_undo {
                edits.leave_overwritten(selection)?;
            }
            edits.offer_warned(self.start, self.keep)?;
        }
        let without_yours =
            kept.as_ref().map(|it| Changes::between(store, scope, &it.wanted, after));
        let without_yours = without_yours.transpose()?;
        let changes = without_yours.as_ref().unwrap_or(self.changes);

        let links = Links::read(store)?;
        let data = self.data_now(&links)?;
        let mut only_copies = BTreeMap::new();
        if !force || selection.paths().is_empty() {
            only_copies = only_copies::find(changes, record, &data, &links);
        }
        let mut shared = BTreeSet::new();
        // What an apply wrote is known to be its own, even if a session ran meanwhile.
        if !force && record.applied.is_none() {
            shared = overlap::contested(changes, record).map_err(|error| {
                error.hint("--force goes on without the checkpoints of overlapping sessions")
            })?;
        }
        let mut contested =
            BTreeMap::from_iter(shared.iter().map(|path| (path.clone(), Why::OtherSession)));
        contested.extend(kept.iter().flat_map(|kept| kept.conflicts.clone()));
        let (only_copies, contested) = (&only_copies, &contested);
        let planner = Planner { changes, now, selection, force, resuming, only_copies, contested };
        let mut reversal = planner.plan()?;

        if let Some(kept) = &kept {
            let (mut left, merged) = kept.describe();
            left.retain(|left| selection.includes(&left.path));
            reversal.left.extend(left);
            reversal.merged.extend(merged);
            reversal.warned.extend(kept.warned.iter().filter(|it| selection.includes(it)).cloned());
        }
        let planner = DataPlanner {
            changes: &data,
            present: &PresentData::read(&scope.root, &data)?,
            contested: &shared,
            start: self.start,
            wanted: changes.before,
            end: after,
            selection,
            force,
            is_undo: self.is_undo,
            is_of_session: record.is_session(),
            resuming,
        };
        planner.add_to(&mut reversal);
        self.leave_databases_in_use(&data, &mut reversal)?;
        if record.has_lost_data {
            reversal.left.push(Left { path: scope.root.clone(), why: Why::DataExpired });
        }
        Ok(reversal)
    }
}
