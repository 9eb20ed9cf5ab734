//! Carries out on a session's record what `tracker` decides. Every method may read the disk.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use super::tracker::{Tracker, TurnStep};
use crate::checkpoint::{Author, Prompt, Recording};
use crate::claude::conversation::{TranscriptTail, Transcripts};
use crate::error::{Error, OrLog, Result};
use crate::git_copy::GitFlush;
use crate::observer::Observer;
use crate::protocol::hook::{HookCall, MAX_PROMPT_CHARS};
use crate::text;

pub struct TurnKeeper {
    /// `None` for a session without a checkpoint.
    pub recording: Option<Recording>,
    transcripts: Option<Transcripts>,
    /// It is there while a container runs.
    git: Option<GitFlush>,
    observer: Arc<dyn Observer>,
    tracker: Tracker,
    tail: Option<TranscriptTail>,
    /// The conversation whose turn a container's end has cut short, until Claude is heard again.
    pub cut_short: Option<Uuid>,
    /// The latest turn's number.
    turn: u32,
    /// From then on, all changes count as the session's.
    has_given_up: bool,
    is_paused: bool,
}

impl TurnKeeper {
    pub fn new(transcripts: Option<Transcripts>, observer: Arc<dyn Observer>) -> Self {
        let (recording, git, tracker, tail, turn, has_given_up, is_paused) = Default::default();
        Self {
            recording,
            transcripts,
            git,
            observer,
            tracker,
            tail,
            cut_short: None,
            turn,
            has_given_up,
            is_paused,
        }
    }

    /// Takes in the transcript's news, and then the call. Returns whether more news is expected.
    pub fn catch_up(&mut self, call: Option<HookCall>) -> bool {
        if self.is_paused {
            return false;
        }
        for sign in self.tail.as_mut().map(TranscriptTail::read).unwrap_or_default() {
            if let Some(step) = self.tracker.see(&sign) {
                self.take(step, None);
            }
        }
        if let Some(call) = call {
            self.cut_short = None;
            let conversation = call.conversation.parse().ok();
            let ids = conversation.zip(call.prompt_id.as_ref().and_then(|id| id.parse().ok()));
            for step in self.tracker.hear(&call) {
                if let TurnStep::Begin(_) = step {
                    let place = self.transcripts.as_ref().zip(conversation);
                    self.tail = place.map(|(folder, id)| TranscriptTail::follow(folder, id));
                }
                self.take(step, ids);
            }
        }
        self.tail.is_some() && self.tracker.needs_transcript()
    }

    fn take(&mut self, step: TurnStep, ids: Option<(Uuid, Uuid)>) {
        let mut turn = self.turn;
        // What git did inside belongs to the span that ends here.
        if !matches!(step, TurnStep::Begin(_)) {
            self.flush_git();
        }
        self.record(|recording| match step {
            _ if recording.is_full() => {
                recording.hand_to(Author::Unrecorded)?;
                Err(Error::new("the session has used up the room for them"))
            }
            TurnStep::Begin(text) => {
                let prompt = Prompt { text: title_of(&text), time: Timestamp::now(), ids };
                recording.begin_turn(prompt).map(|number| turn = number)
            }
            TurnStep::TakeWorkspace => recording.hand_to(Author::Turn(turn)),
            TurnStep::End { interrupted, doubtful } => {
                recording.end_turn(turn, interrupted, Author::User { doubtful })
            }
            TurnStep::Extend => recording.extend_turn(turn),
        });
        self.turn = turn;
    }

    pub fn hand_to_session(&mut self) {
        if let Some(step) = self.tracker.interrupt() {
            self.take(step, None);
        }
        self.record(|recording| recording.hand_to(Author::Session));
    }

    /// It does nothing unless the session has the workspace.
    pub fn hand_to_user(&mut self) {
        self.flush_git();
        // Only a rewind takes the workspace once turns are given up.
        if self.has_given_up
            && let Some(recording) = &mut self.recording
            && recording.author() == Author::Session
            && recording.hand_to(Author::Unrecorded).is_err()
        {
            recording.give_up_turns();
        }
        self.record(|recording| match recording.author() {
            Author::Session if recording.has_turns() => {
                recording.hand_to(Author::User { doubtful: false })
            }
            Author::Session => recording.hand_to(Author::Unheard),
            _ => Ok(()),
        });
    }

    /// Call it once nothing of the session runs. What clause then changes as it tidies up is the
    /// session's. It returns the conversation whose turn was cut short, if one was.
    pub fn pause(&mut self) -> Option<Uuid> {
        self.catch_up(None);
        self.is_paused = true;
        let conversation = self.tracker.open_conversation().and_then(|id| id.parse().ok());
        let (was_open, turn) = (self.tracker.interrupt().is_some(), self.turn);
        if self.recording.as_ref().is_some_and(Recording::has_turns) {
            self.flush_git();
            self.record(|recording| match was_open {
                true => recording.end_turn(turn, true, Author::Session),
                false => recording.hand_to(Author::Session),
            });
        }
        (self.tracker, self.tail, self.git) = Default::default();
        self.cut_short = conversation.or(self.cut_short);
        self.cut_short
    }

    /// `hidden` are the host's paths that the new container does not see.
    pub fn take_container(&mut self, git: Option<GitFlush>, hidden: &[PathBuf]) {
        (self.git, self.is_paused) = (git, false);
        if let Some(recording) = &mut self.recording {
            recording.add_hidden(hidden).or_log("note the hidden files");
        }
    }

    fn flush_git(&self) {
        if self.recording.is_some()
            && !self.has_given_up
            && let Some(git) = &self.git
        {
            git.flush();
        }
    }

    /// A failure must not stop the session, whose own record may well succeed.
    fn record(&mut self, work: impl FnOnce(&mut Recording) -> Result<()>) {
        let Some(recording) = self.recording.as_mut().filter(|_| !self.has_given_up) else {
            return;
        };
        let Err(error) = work(recording) else { return };
        self.has_given_up = true;
        recording.give_up_turns();
        self.observer.notice(&format!(
            "Warning: no more turns are recorded, because {error}. All later changes count as the \
             session's."
        ));
    }
}

fn title_of(prompt: &str) -> String {
    if prompt.starts_with("<task-notification>") {
        return "(a background task has reported)".into();
    }
    let words = Vec::from_iter(prompt.split_whitespace()).join(" ");
    text::printable(&words).chars().take(MAX_PROMPT_CHARS).collect()
}
