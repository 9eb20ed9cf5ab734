//! How often a session may reopen by itself.

use std::time::{Duration, Instant};

/// Past this many in a minute, whatever replaces the file is taken to go on for ever.
const MAX_LOSSES: usize = 10;
const LOSSES_COUNT_FOR: Duration = Duration::from_secs(60);

/// When a session has lately lost a guard.
#[derive(Default)]
pub struct Losses(Vec<Instant>);

impl Losses {
    /// Returns whether the session may reopen once more.
    pub fn add(&mut self) -> bool {
        self.0.retain(|time| time.elapsed() < LOSSES_COUNT_FOR);
        self.0.push(Instant::now());
        self.0.len() <= MAX_LOSSES
    }
}
