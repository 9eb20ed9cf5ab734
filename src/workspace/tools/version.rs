//! A version or a range of them, in the spellings of npm, Python and the version managers. Pure.

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 60;
/// Which version these mean changes with time, so any will do.
const CHANNELS: &[&str] = &["latest", "lts", "stable"];

/// It holds only numbers, comparisons or a channel's name, so it is safe in a command or a briefing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VersionWish(String);

impl VersionWish {
    pub fn parse(written: &str) -> Option<Self> {
        let plain = written.trim().trim_start_matches("ruby-").trim_start_matches('v');
        let wish = Self(if plain.starts_with("lts/") { "lts" } else { plain }.into());
        let is_plain = |c: char| c.is_ascii_digit() || " .,x*^~<>=|".contains(c);
        let is_range =
            plain.len() <= MAX_LENGTH && plain.chars().all(is_plain) && wish.ranges().is_some();
        (is_range || CHANNELS.contains(&&*wish.0)).then_some(wish)
    }

    /// A version has to be in one of them.
    fn ranges(&self) -> Option<Vec<VersionReq>> {
        self.0.split("||").map(range).collect()
    }

    /// `printed` is one line of what a program says of its version.
    pub fn is_met_by(&self, printed: &str) -> Option<(Version, bool)> {
        let start = printed.find(|c: char| c.is_ascii_digit())?;
        let number = printed[start..].split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let mut parts = number.split('.').map(|part| part.parse().unwrap_or(0));
        let mut next = || parts.next().unwrap_or(0);
        let version = Version::new(next(), next(), next());
        let is_met = self.ranges().is_none_or(|all| all.iter().any(|it| it.matches(&version)));
        Some((version, is_met))
    }

    /// The start of a version that meets it, as a version manager takes that. `None` for the newest.
    pub fn for_install(&self) -> Option<String> {
        let Some(last) = self.ranges().and_then(|mut all| all.pop()) else {
            return Some(self.0.clone());
        };
        let is_lower = |op| !matches!(op, semver::Op::Less | semver::Op::LessEq);
        let bound = last.comparators.iter().min_by_key(|it| !is_lower(it.op))?;
        let mut parts =
            Vec::from_iter([Some(bound.major), bound.minor, bound.patch].into_iter().flatten());
        match bound.op {
            semver::Op::Exact | semver::Op::LessEq => {}
            semver::Op::Less => {
                // The last part that is not zero, less one.
                while parts.pop_if(|part| *part == 0).is_some() {}
                *parts.last_mut()? -= 1;
            }
            semver::Op::Greater if parts.len() < 3 => *parts.last_mut()? += 1,
            _ => parts.truncate(2),
        }
        Some(Vec::from_iter(parts.iter().map(u64::to_string)).join("."))
    }
}

/// npm parts comparisons with spaces and Python with commas. A bare number stands for all that start with it.
fn range(written: &str) -> Option<VersionReq> {
    let (mut comparisons, mut operator) = (Vec::new(), "");
    for word in written.split([' ', ',']).filter(|word| !word.is_empty()) {
        let number = word.trim_start_matches(['^', '~', '<', '>', '=']);
        if number.len() < word.len() {
            operator = &word[..word.len() - number.len()];
        }
        if number.is_empty() {
            continue;
        }
        let spelt = match std::mem::take(&mut operator) {
            "" | "==" => "=",
            "~=" if number.matches('.').count() < 2 => "^",
            "~=" => "~",
            other => other,
        };
        comparisons.push(format!("{spelt}{number}"));
    }
    comparisons.join(",").parse().ok()
}

impl std::fmt::Display for VersionWish {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wish_is_met_by_its_own_versions_and_says_which_to_install() {
        for (written, met, unmet, install) in [
            ("22", "v22.9.1", "v20.19.2", "22"),
            ("3.12.1", "Python 3.12.1", "Python 3.12.10", "3.12.1"),
            (">=1.24.0", "go version go1.25 linux/amd64", "go version go1.9.2", "1.24"),
            ("^18 || >= 22.3 <23", "v18.1.0", "v20.19.2", "22.3"),
            ("22.x", "v22.0.0", "v23.0.0", "22"),
            ("~=3.11", "3.13.5", "3.10.0", "3.11"),
            ("==3.11.*", "3.11.2", "3.13.5", "3.11"),
            ("<3.13", "3.12.9", "3.13.5", "3.12"),
            (">20", "21.0.0", "20.19.2", "21"),
        ] {
            let wish = VersionWish::parse(written).unwrap();
            let is_met = |printed| wish.is_met_by(printed).unwrap().1;
            assert!(is_met(met) && !is_met(unmet), "{written}");
            assert_eq!(wish.for_install().unwrap(), install, "{written}");
        }
        let channel = VersionWish::parse("lts/*").unwrap();
        assert!(channel.is_met_by("v20.1.0").unwrap().1 && channel.is_met_by("").is_none());
        assert_eq!(
            ["", "<", "$(id)", "nightly", "1.2.3.4"].map(VersionWish::parse),
            [const { None }; 5]
        );
    }
}
