//! Puts the workspace back to the end of one turn.
//!
//! A rewind is one more span in its session's log, and no turn is forgotten. So going forward again
//! is a rewind too, and one that was cut short is simply planned anew.

use jiff::Timestamp;

use super::changes::Changes;
use super::checkpoints::Checkpoints;
use super::history::{History, WhichSession};
use super::paths::ChosenPaths;
use super::record::CheckpointRecord;
use super::recording::Recording;
use super::running;
use super::tree::TreeEntry;
use super::turns::log::{self, LogEntry, Span};
use super::turns::{Author, Prompt, Timeline};
use super::undo::{Keep, Reversal, ReversalInputs};
use crate::error::{Error, Result};
use crate::suggestion::Suggestion;

pub struct RewindPlan {
    pub files: Reversal,
    /// The turn that it goes to. 0 is the session's start.
    pub turn: u32,
    /// The command that takes it back.
    pub way_back: Suggestion,
    /// Some of the user's edits may count as the session's, since its turns were not all recorded.
    pub has_unrecorded: bool,
    /// The present state gets a turn's number, so that there is a way back to it.
    saves_present: bool,
    pub taken_back: Vec<u32>,
    pub brought_back: Vec<u32>,
    /// Of the turn that it goes to. For the start, it is the first turn's.
    pub prompt: Prompt,
    /// The conversation in which the session stands.
    pub last_prompt: Option<Prompt>,
    /// What the session's launcher noted.
    pub note: serde_json::Value,
    pub token: String,
}

impl Checkpoints {
    /// It is for showing. [`Recording::rewind`] plans again, once the session has been stopped.
    pub fn plan_rewind(&self, which: WhichSession, turn: u32, keep: Keep) -> Result<RewindPlan> {
        self.look_at(which, |mut history| {
            if let WhichSession::Checkpoint(id) = which {
                self.add_time_since(id, &mut history)?;
            }
            let timeline = history.timeline();
            let History { record, start, end, .. } = &history;
            self.plan_rewind_of(record, &timeline, (start, end), turn, keep)
        })
    }

    /// Fails if more than one session runs here, since a rewind would take the other's work too.
    pub fn check_runs_alone(&self) -> Result<()> {
        let _store_lock = self.store.lock()?;
        let newest = running::newest_record(&self.store)?;
        self.check_no_other_runs(&newest.map(|record| record.token).unwrap_or_default())
    }

    fn check_no_other_runs(&self, token: &str) -> Result<()> {
        if running::list(&self.store)?.iter().any(|other| other.alive && other.token != token) {
            return Err(Error::new("another session is running in this folder")
                .hint("end it first; `clause ps` shows it"));
        }
        Ok(())
    }

    fn plan_rewind_of(
        &self,
        record: &CheckpointRecord,
        timeline: &Timeline,
        (start, now): (&TreeEntry, &TreeEntry),
        turn: u32,
        keep: Keep,
    ) -> Result<RewindPlan> {
        self.check_no_other_runs(&record.token)?;
        let chosen = timeline.turn(turn.max(1)).ok_or_else(|| self.no_such_turn(turn, timeline))?;
        let passed = timeline.spans_up_to(turn);
        let (scope, then) = (record.scope(), timeline.tree_after(start, passed));
        let inputs = ReversalInputs {
            record,
            start,
            changes: &Changes::between(&self.store, &scope, &then, now)?,
            data: &self.data_changes(record)?,
            spans: &timeline.spans[passed..],
            now,
            selection: &ChosenPaths::new(&scope.root, &[]),
            keep,
            is_undo: false,
            resuming: false,
        };
        let (standing, wanted) =
            (timeline.leading_to(timeline.position), timeline.leading_to(turn));
        let shared = standing.iter().zip(&wanted).take_while(|(one, other)| one == other).count();
        let (files, has_unrecorded) = (inputs.plan()?, timeline.has_unrecorded_since(passed));
        // Going forward again makes the user's edits anew, but for those that this reverts.
        let reverts_edits = keep == Keep::Nothing && inputs.spans.iter().any(Span::has_users_edits);
        let reverts_warned = keep == Keep::Harmless && !files.warned().is_empty();
        let saves_present =
            reverts_edits || reverts_warned || has_unrecorded || timeline.has_unnumbered_work;
        let back = if saves_present { timeline.turns.len() as u32 + 1 } else { timeline.position };
        Ok(RewindPlan {
            files,
            has_unrecorded,
            saves_present,
            turn,
            way_back: self.commands.command(&format!("rewind {back}")),
            taken_back: standing[shared..].into(),
            brought_back: wanted[shared..].into(),
            prompt: chosen.prompt.clone(),
            last_prompt: timeline.turn(timeline.position).map(|turn| turn.prompt.clone()),
            note: record.note.clone(),
            token: record.token.clone(),
        })
    }
}

impl Recording {
    /// Call it while nothing of the session runs. All changes are the session's from here on, until
    /// [`Self::hand_to`] says otherwise.
    pub fn rewind(&mut self, turn: u32, keep: Keep) -> Result<RewindPlan> {
        let checkpoints = self.checkpoints.clone();
        let store = &checkpoints.store;
        // Held to the end, so no session can begin meanwhile.
        let _store_lock = store.lock()?;
        self.look(Author::Session, None).map_err(|error| {
            let message =
                format!("nothing was rewound, because it could not be taken back: {error}");
            Error { message, ..error }
        })?;
        let timeline = Timeline::new(log::of_running(store, &self.record.token)?, &self.record);
        let trees = (&self.before, self.log.latest.as_ref().unwrap_or(&self.before));
        let plan = checkpoints.plan_rewind_of(&self.record, &timeline, trees, turn, keep)?;
        plan.files.verify(store)?;
        if plan.saves_present {
            let ids = plan.last_prompt.as_ref().and_then(|prompt| prompt.ids);
            let text = format!("(before the rewind to {turn})");
            self.log
                .append(store, &LogEntry::Saved(Prompt { text, time: Timestamp::now(), ids }))?;
        }
        let Some(failures) = plan.files.write(store, &self.record.token, usize::MAX)? else {
            self.log.append(store, &LogEntry::Rewound { turn, forced: keep == Keep::Nothing })?;
            return Ok(plan);
        };
        let again = checkpoints.commands.command(&format!("rewind {turn}"));
        Err(Error::new(format!("the rewind is incomplete:\n  {failures}"))
            .suggest("fix the cause and run {} again", again))
    }
}
