//! How often one session may disturb the user. Pure.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const MOST: usize = 6;
const WITHIN: Duration = Duration::from_secs(120);

/// The times of the last few notifications.
#[derive(Default)]
pub struct Pace(VecDeque<Instant>);

impl Pace {
    /// Whether one more may be sent now. If so, it is counted.
    pub fn take_turn(&mut self, now: Instant) -> bool {
        self.0.retain(|time| now.duration_since(*time) < WITHIN);
        if self.0.len() == MOST {
            return false;
        }
        self.0.push_back(now);
        true
    }

    pub fn last(&self) -> Option<Instant> {
        self.0.back().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_six_turns_in_two_minutes() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let seconds =
            (0..130).filter(|second| pace.take_turn(start + Duration::from_secs(*second)));
        assert_eq!(Vec::from_iter(seconds), [0, 1, 2, 3, 4, 5, 120, 121, 122, 123, 124, 125]);
    }
}
