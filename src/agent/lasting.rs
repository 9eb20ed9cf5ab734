//! A headless command's session, which goes on in a new container if it loses a guard.

use super::{Report, Turn, TurnInput};
use crate::claude::conversation::NextConversation;
use crate::claude::flags::{Options, Start, Thread};
use crate::error::{Error, Result};
use crate::session::{AFTER_LOST_GUARD, Losses, PausedSession, Session};
use crate::storage::receipts::KeptReceipt;

/// It holds one of the two, so that work which is given up at any point leaves something to close.
#[derive(Default)]
pub struct LastingSession {
    session: Option<Session>,
    paused: Option<PausedSession>,
    losses: Losses,
}

/// Whether a turn that was cut short may start over, if Claude has not saved its conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Harmless,
    OnlyIfIdle,
}

impl LastingSession {
    pub fn new(session: Session) -> Self {
        Self { session: Some(session), ..Self::default() }
    }

    pub fn get(&self) -> Result<&Session> {
        self.session.as_ref().ok_or_else(|| Error::new("the session has ended"))
    }

    pub async fn turn(
        &mut self,
        mut turn: Turn,
        report: &mut Report,
        repeat: Repeat,
    ) -> Result<()> {
        let allowed_calls = turn.options.max_turns;
        loop {
            let (mut options, updates) = (turn.options.clone(), turn.updates.clone());
            let same_input = turn.input.try_clone();
            let session = self.get()?;
            let outcome = session.unless_stopped(turn.run(session, report)).await;
            // A Claude that is killed does not say what it has spent, so no budget could be kept.
            let is_unbudgeted = options.max_budget_usd.is_none();
            let Some(mut input) = same_input.filter(|_| is_unbudgeted) else { return outcome };
            options.max_turns = allowed_calls.map(|all| all.saturating_sub(report.model_calls));
            let may_repeat = repeat == Repeat::Harmless || report.tools.is_empty();
            let goes_on = (options.thread.save || may_repeat) && options.max_turns != Some(0);
            if !goes_on || report.outcome.is_some() || !self.reopen_after_loss().await? {
                return outcome;
            }
            let id = report.session_id.as_ref().and_then(|id| id.parse().ok());
            if let NextConversation::Resume(id) = self.get()?.going_on(id) {
                let thread = Thread {
                    start: Start::Resume(id.to_string()),
                    save: true,
                    ..Thread::default()
                };
                options = Options { thread, ..options };
                // The task may not have reached the conversation yet.
                if report.model_calls > 0 {
                    input = TurnInput::Verbatim(AFTER_LOST_GUARD.into());
                }
            }
            report.start_over();
            turn = Turn { updates, ..Turn::new(options, input) };
        }
    }

    /// Returns whether the session had lost a guard, and now runs again.
    pub async fn reopen_after_loss(&mut self) -> Result<bool> {
        let Some(session) = &self.session else { return Ok(false) };
        let Some(story) = session.lost_guard() else { return Ok(false) };
        // A scratch workspace goes with its container.
        if session.plan.scope.is_none() || session.was_stopped() || !self.losses.add() {
            return Ok(false);
        }
        session.notice(&format!("{story}, so the session is reopened."));
        let Some(session) = self.session.take() else { return Ok(false) };
        let paused = self.paused.insert(session.pause().await);
        self.session = Some(paused.reopen(|_| {}).await?);
        self.paused = None;
        Ok(true)
    }

    /// `None` if it was given up while its container ended. The next command then finishes it.
    pub async fn close(self) -> Result<Option<KeptReceipt>> {
        match (self.session, self.paused) {
            (Some(session), _) => session.close().await.map(Some),
            (None, Some(paused)) => paused.close().await.map(Some),
            (None, None) => Ok(None),
        }
    }
}
