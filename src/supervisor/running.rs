//! Runs a session's command, in one container after another, and then ends the session.

use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::mpsc;

use super::attaching::DetachPolicy;
use super::console::Console;
use super::reopening::{self, Cause, Restart};
use super::requests::ReopenOrder;
use super::{DetachOptions, ending};
use crate::error::{Error, Result};
use crate::protocol::process::Command;
use crate::session::{Losses, PausedSession, Session};
use crate::signals::Signals;
use crate::storage::receipts::KeptReceipt;

pub struct Running {
    pub console: Console,
    pub reopenings: mpsc::Receiver<ReopenOrder>,
    pub detach: DetachOptions,
    pub colours: bool,
}

/// How the time in one container ends.
enum Ending {
    Final(Result<u8>),
    Reopen(Cause),
}

impl Running {
    pub async fn run_to_end(
        mut self,
        mut session: Session,
        mut command: Command,
        signals: &mut Signals,
    ) -> Result<()> {
        let (began, mut losses) = (Timestamp::now(), Losses::default());
        let (on_terminal, stop_waits) = (command.terminal.is_some(), session.delay_stop());
        let policy = self.console.policy;
        let (close, outcome) = loop {
            let restart = Restart::of(&session.plan, on_terminal);
            let cause =
                match self.run_once(&session, (command, restart), &mut losses, signals).await {
                    Ending::Reopen(cause) => cause,
                    Ending::Final(outcome) => break (session.close().left_future(), outcome),
                };
            session = match reopening::reopen(session, &mut self.console, (cause, restart), signals)
                .await
            {
                Ok(reopened) => reopened,
                Err((paused, error)) => break (close_paused(paused).right_future(), Err(error)),
            };
            self.console.follow_on(&session)?;
            self.console.session.put_dragged_back().await;
            // Background work that the session was kept for has ended with its container.
            self.console.policy = policy;
            (self.detach.detached, self.detach.background) = (false, false);
            command = Command {
                terminal: on_terminal.then_some(self.console.size),
                ..session.plan.main_command()?
            };
        };
        let Self { console, reopenings, colours, .. } = self;
        drop(reopenings);
        let counts_spending = on_terminal || console.policy == DetachPolicy::Kept;
        let spending_since = counts_spending.then_some(began);
        ending::finish(close, stop_waits, console, outcome, spending_since, colours).await;
        Ok(())
    }

    async fn run_once(
        &mut self,
        session: &Session,
        (command, restart): (Command, Restart),
        losses: &mut Losses,
        signals: &mut Signals,
    ) -> Ending {
        let (console, detach) = (&mut self.console, self.detach);
        let mut has_exited = false;
        let run = async {
            if detach.detached && console.policy == DetachPolicy::Never {
                return Err(Error::new(
                    "a session that `clause ps` does not list cannot be detached",
                ));
            }
            let code = console.run(command.clone(), detach.detached).await?;
            has_exited = true;
            console.keep_for_background_work(command, code, detach.background).await
        };
        let outcome = tokio::select! {
            outcome = signals.unless_interrupted(session.unless_stopped(run)) => outcome,
            Some(order) = self.reopenings.recv() => return Ending::Reopen(Cause::Order(order)),
        };
        let Some(story) = session.lost_guard() else { return Ending::Final(outcome) };
        if restart != Restart::Never && !has_exited && !session.was_stopped() && losses.add() {
            return Ending::Reopen(Cause::LostGuard(story));
        }
        Ending::Final(
            outcome.map_err(|error| error.hint(ending::how_to_resume(&self.console.session))),
        )
    }
}

async fn close_paused(paused: Option<Box<PausedSession>>) -> Result<KeptReceipt> {
    match paused {
        Some(paused) => paused.close().await,
        None => Ok(KeptReceipt::default()),
    }
}
