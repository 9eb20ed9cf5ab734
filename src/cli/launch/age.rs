//! Says when the image's Claude Code is old. It cannot update itself inside.

use jiff::Timestamp;

use crate::claude_names::{PROGRAM, VERSION_ARGUMENT};
use crate::prepare::Prepared;

const FRESH_DAYS: i64 = 14;
/// The start of 2025, before Claude Code. A reproducible build gives such a date.
const EARLIEST: i64 = 1_735_689_600;

/// Every build installs the newest Claude Code as its last step, unless the version is pinned.
pub fn notice(Prepared { setup, plan, image, .. }: &Prepared) -> Option<String> {
    let pinned = setup.settings.build.args.iter().any(|(name, version)| {
        name.0 == VERSION_ARGUMENT && version.starts_with(|c: char| c.is_ascii_digit())
    });
    if pinned {
        return None;
    }
    let planned = plan.container()?;
    let built = match planned.adaptation.as_ref().and_then(|other| other.claude.as_ref()) {
        Some(copy) => copy.join(PROGRAM).metadata().ok()?.modified().ok()?.try_into().ok()?,
        None if planned.stock_image => return None,
        None => crate::image::claude_date(image.as_ref()?)?,
    };
    let days = days_old(built, Timestamp::now())?;
    let command = setup.command("-b");
    Some(format!("The image's Claude Code is {days} days old; `{command}` updates it."))
}

fn days_old(built: Timestamp, now: Timestamp) -> Option<i64> {
    let days = now.duration_since(built).as_hours() / 24;
    (days > FRESH_DAYS && built.as_second() > EARLIEST).then_some(days)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_date_over_two_weeks_ago_is_old() {
        let now = "2026-03-20T12:00:00Z".parse().unwrap();
        let old = |built: &str| days_old(built.parse().unwrap(), now);
        assert_eq!(old("2026-03-05T11:00:00.123456789Z"), Some(15));
        for built in ["2026-03-06T12:00:00Z", "2027-01-01T00:00:00Z", "1970-01-01T00:00:00Z"] {
            assert_eq!(old(built), None);
        }
    }
}
