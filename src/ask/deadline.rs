//! One call's time.

use std::time::{Duration, Instant};

use super::ErrorKind;
use super::error::Result;

#[derive(Clone, Copy)]
pub struct Deadline {
    started: Instant,
    allowed: Option<Duration>,
}

impl Deadline {
    pub fn start(allowed: Option<Duration>) -> Self {
        Self { started: Instant::now(), allowed }
    }

    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    /// Drops `work` when the time is up.
    pub async fn limit<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(allowed) = self.allowed else { return work.await };
        let left = allowed.saturating_sub(self.started.elapsed());
        tokio::time::timeout(left, work).await.unwrap_or_else(|_| {
            let error = ErrorKind::Timeout.error(format!("no answer within {allowed:?}"));
            Err(error.hint("allow more with --timeout, or the setting ask.timeout"))
        })
    }
}
