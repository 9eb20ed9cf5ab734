//! Follows a session's turns, and has the workspace recorded as each begins and ends.

mod keeper;
mod tracker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

pub use keeper::TurnKeeper;

use crate::error::{OrLog, Result};
use crate::files;
use crate::gateway::Gateway;

/// Only the transcript tells that the user has stopped a turn.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Clones share one keeper, which lasts through every container of a session.
#[derive(Clone)]
pub struct Turns(Arc<Mutex<TurnKeeper>>);

impl Turns {
    pub fn new(keeper: TurnKeeper) -> Self {
        Self(Arc::new(Mutex::new(keeper)))
    }

    /// It waits for a record that is being taken.
    pub fn lock(&self) -> MutexGuard<'_, TurnKeeper> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does it away from the runtime's threads.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut TurnKeeper) -> T + Send + 'static,
    ) -> Result<T> {
        let turns = self.clone();
        files::off_thread(move || Ok(work(&mut turns.lock()))).await
    }

    /// Answers the hooks, one at a time, until the task is dropped.
    pub fn follow(&self, gateway: &Gateway) -> AbortOnDropHandle<Result<()>> {
        let (turns, mut calls) = (self.clone(), gateway.hooks().listen());
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut needs_transcript = false;
            loop {
                let waiting = tokio::select! {
                    Some(waiting) = calls.recv() => Some(waiting),
                    () = tokio::time::sleep(BETWEEN_LOOKS), if needs_transcript => None,
                    else => return Ok(()),
                };
                let (call, _hook_waits) = waiting.unzip();
                needs_transcript = turns.with(move |keeper| keeper.catch_up(call)).await?;
            }
        }))
    }

    /// For a command of clause's own in the session, whose changes are not the user's.
    pub async fn as_sessions_work<T>(&self, work: impl Future<Output = T>) -> T {
        self.with(TurnKeeper::hand_to_session).await.or_log("record the workspace");
        let outcome = work.await;
        self.with(TurnKeeper::hand_to_user).await.or_log("record the workspace");
        outcome
    }
}
