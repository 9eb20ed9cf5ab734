//! Which time an arriving conversation's file gets.
//!
//! Claude goes by that time twice: `--continue` takes the latest file, and one that is older than
//! `cleanupPeriodDays` is removed. A turn's own time is only the word of whoever wrote it.

use std::time::{Duration, SystemTime};

use crate::json;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DEFAULT_DAYS: u32 = 30;
const MAX_DAYS: u64 = 36_500;
/// Claude compares the times of files in milliseconds.
const STEP: Duration = Duration::from_millis(2);

/// How long a Claude keeps a conversation whose file does not change.
#[derive(Clone, Copy)]
pub struct Retention(Duration);

impl Retention {
    /// From the text of its `settings.json`, which may be empty or damaged.
    pub fn of(settings: &[u8]) -> Self {
        let found = json::parse_parts(settings, &[&["cleanupPeriodDays"]]).unwrap_or_default();
        let days = found["cleanupPeriodDays"].as_u64().map(|days| days.clamp(1, MAX_DAYS) as u32);
        Self(DAY * days.unwrap_or(DEFAULT_DAYS))
    }
}

/// The conversation that `--continue` takes on the receiving side.
#[derive(Clone, Copy)]
pub struct LastThere {
    pub modified: SystemTime,
    pub said: Option<SystemTime>,
}

/// A time for each file, given that of its last turn. The newest comes first.
pub fn file_times(
    said: &[SystemTime],
    last_there: Option<LastThere>,
    Retention(kept_for): Retention,
    now: SystemTime,
) -> Vec<SystemTime> {
    let Some(&newest) = said.first() else { return Vec::new() };
    let (mut oldest_allowed, mut first) = (now - kept_for / 2, newest);
    if let Some(last) = last_there {
        if last.said < Some(newest) {
            // It may only have been opened since.
            first = first.max(last.modified.min(now) + STEP);
        } else if last.modified > now - kept_for + DAY {
            // It stays the last, unless it is itself about to be removed.
            oldest_allowed = oldest_allowed.min(last.modified - STEP);
        }
    }
    let mut times = Vec::new();
    for &time in [first].iter().chain(&said[1..]) {
        times.push(time.max(oldest_allowed));
        oldest_allowed -= STEP;
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_is_born_near_its_removal_and_the_order_stays() {
        let now = SystemTime::UNIX_EPOCH + DAY * 20_000;
        let ago = |days: u32| now - DAY * days;
        for (settings, last_there, wanted) in [
            ("", None, ago(15)),
            (r#"{"cleanupPeriodDays":4}"#, None, ago(2)),
            (r#"{"cleanupPeriodDays":0}"#, None, now - DAY / 2),
            (r#"{"cleanupPeriodDays":999999999999}"#, None, ago(90)),
            ("", Some(1), ago(15)),
            ("", Some(20), ago(20) - STEP),
            ("", Some(40), ago(15)),
        ] {
            let last_there =
                last_there.map(|days| LastThere { modified: ago(days), said: Some(ago(days)) });
            let retention = Retention::of(settings.as_bytes());
            let times = file_times(&[ago(90), ago(20_000)], last_there, retention, now);
            assert_eq!(times[0], wanted, "{settings}");
            assert!(times[1] < times[0] && times[1] > now - retention.0, "{settings}");
        }
    }
}
