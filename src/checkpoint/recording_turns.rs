//! What a running session tells its record: when turns begin and end, and who is making changes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use uuid::Uuid;

use super::checkpoints::Checkpoints;
use super::data::{self, DataChange, DataEntry, Kept};
use super::history::{History, WhichSession};
use super::moved::OpenFolders;
use super::record::{self, CheckpointRecord};
use super::recording::Recording;
use super::running;
use super::scan::Scan;
use super::tree::{Id, TreeEntry};
use super::turns::log::TurnEnd;
use super::turns::{Author, Prompt, TurnWriter};
use crate::error::{Error, OrLog, Result};

impl Recording {
    /// Returns the turn's number. Changes stay the user's until the turn is handed the workspace.
    pub fn begin_turn(&mut self, prompt: Prompt) -> Result<u32> {
        let _store_lock = self.checkpoints.store.lock()?;
        self.log.add_prompt(&self.checkpoints.store, prompt)
    }

    pub fn end_turn(&mut self, turn: u32, interrupted: bool, next: Author) -> Result<()> {
        let _store_lock = self.checkpoints.store.lock()?;
        self.look(next, Some(TurnEnd { turn, interrupted }))
    }

    /// Notes what has changed so far. From here on, `next` makes the changes.
    pub fn hand_to(&mut self, next: Author) -> Result<()> {
        let _store_lock = self.checkpoints.store.lock()?;
        self.look(next, None)
    }

    /// Counts what has changed since a turn's end as part of it.
    pub fn extend_turn(&mut self, turn: u32) -> Result<()> {
        let next = std::mem::replace(&mut self.log.author, Author::Turn(turn));
        self.hand_to(next).inspect_err(|_| self.log.author = next)
    }

    /// Makes all later changes the session's, with no look at the workspace.
    pub fn give_up_turns(&mut self) {
        self.log.author = Author::Unrecorded;
        let store = &self.checkpoints.store;
        store.lock().and_then(|_lock| self.log.note_author(store)).or_log("end the turns");
    }

    /// No later turn can change these paths, so a change there is the user's from here on.
    pub fn add_hidden(&mut self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let _store_lock = self.checkpoints.store.lock()?;
        self.log.add_hidden(&self.checkpoints.store, paths)
    }

    pub fn author(&self) -> Author {
        self.log.author
    }

    /// Whether any hook has reported a turn.
    pub fn has_turns(&self) -> bool {
        self.log.has_prompts
    }

    /// Whether the session has used up the room for its turns.
    pub fn is_full(&self) -> bool {
        self.log.is_full(&self.checkpoints.limits)
    }

    /// What its launcher noted.
    pub fn note(&self) -> &serde_json::Value {
        &self.record.note
    }

    /// A later launch that opens this conversation will go on with this record.
    pub fn continue_in(&mut self, conversation: Uuid) {
        self.record.continues_in = Some(conversation);
    }

    /// The caller holds the store's lock.
    pub(super) fn look(&mut self, next: Author, ends: Option<TurnEnd>) -> Result<()> {
        let Checkpoints { store, limits, global_ignore, .. } = &self.checkpoints;
        if !self.record.has_its_folder() {
            return Err(Error::new("the session's folder has been moved or deleted"));
        }
        let (scope, baseline) = (&self.record.scope(), Some(&self.before));
        let scan = Scan { store, scope, limits, global_ignore, baseline, progress: &|_| {} };
        let was_intact = !store.may_have_lost_objects();
        let outcome =
            scan.run_for_turn(self.log.latest.as_ref().unwrap_or(&self.before)).and_then(|now| {
                store.check_all_on_disk()?;
                self.log.add_span(store, (&self.before, now), next, ends)
            });
        if outcome.is_err() {
            // The session's own record needs the room more.
            store.delete_written();
            *store.overflow() = Default::default();
        } else if was_intact {
            store.confirm_cache();
        }
        outcome
    }
}

impl Checkpoints {
    /// The checkpoint whose session a rewind has left to go on in this conversation.
    pub fn waiting_for(&self, conversation: Uuid) -> Result<Option<u64>> {
        let _store_lock = self.store.lock()?;
        let Some(id) = record::finished_ids(&self.store)?.pop() else { return Ok(None) };
        let record = record::finished(&self.store, id)?.whole();
        Ok(record.is_some_and(|record| record.continues_in == Some(conversation)).then_some(id))
    }

    /// The newest checkpoint of the session with this token.
    pub fn checkpoint_of(&self, token: &str) -> Result<Option<u64>> {
        let _store_lock = self.store.lock()?;
        for id in record::finished_ids(&self.store)?.into_iter().rev() {
            if record::finished(&self.store, id)?.whole().is_some_and(|it| it.token == token) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Lists the data as it is in `now`, but as it was at the start where the session has changed it.
    fn keep_data_again(
        &self,
        record: &mut CheckpointRecord,
        now: &TreeEntry,
    ) -> Result<Option<Id>> {
        let fresh = data::load_list(&self.store, self.keep_data(record, now, &|_| {})?)?;
        let mut entries = BTreeMap::from_iter(fresh.into_iter().map(|it| (it.path.clone(), it)));
        for DataChange { path, before, kept, .. } in self.data_changes(record)? {
            if kept != Kept::Nothing || !entries.contains_key(&path) {
                entries.insert(path.clone(), DataEntry::new(path, before));
            }
        }
        data::store_list(&self.store, &Vec::from_iter(entries.into_values()))
    }

    /// Goes on recording a session that has ended. Its checkpoint stays as it is meanwhile. If that
    /// is the newest, the longer one then takes its number. `renew` brings the note up to date.
    pub fn resume(&self, id: u64, renew: impl FnOnce(&mut serde_json::Value)) -> Result<Recording> {
        let store = &self.store;
        let _store_lock = store.lock()?;
        let mut history = self.history(WhichSession::Checkpoint(id))?;
        self.add_time_since(id, &mut history)?;
        let History { mut record, scope, start, end, entries } = history;
        if running::list(store)?.iter().any(|unfinished| unfinished.token == record.token) {
            return Err(Error::new(format!("the session of checkpoint {id} is running again")));
        }
        (record.turns, record.continues_in, record.interrupted) = (None, None, false);
        renew(&mut record.note);
        record.began_beside.extend(running::announce_overlap(store)?);
        let lock = running::claim(store, &record.token)?;
        let mut log = TurnWriter::open(store, &record.token, &entries)?;
        record.data = self.keep_data_again(&mut record, &end)?;
        record.data_changes = None;
        log.latest = Some(end);
        if record::finished_ids(store)?.last() == Some(&id) {
            running::promise_id(store, &record.token, id);
        }
        record.save_running(store)?;
        Ok(Recording {
            checkpoints: self.clone(),
            record,
            before: start,
            has_stamps: false,
            log,
            folders: OpenFolders::open(&scope),
            _lock: lock,
        })
    }
}
