//! Merges a file of Claude's memory by line. Pure.
//!
//! The base is what the sending side held when the two last met, in either direction. Without
//! one, no line is removed. Where both sides changed a line, both versions stay.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::alignment;
use super::hidden::visible;
use crate::text;

pub const MAX_BYTES: u64 = 256 << 10;
pub const MAX_LINES: usize = 5000;
/// After it the comparison is coarser, which loses no line.
const PATIENCE: Duration = Duration::from_millis(500);

/// A line, and a key that it has on both sides although its paths differ.
#[derive(Clone)]
pub struct MemoryLine {
    pub key: u64,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LineChange {
    Added(String),
    Removed(String),
}

pub struct Merged {
    pub text: String,
    /// If there are none, the file stays as it is.
    pub changes: Vec<LineChange>,
    /// For the next merge.
    pub base: Vec<u64>,
}

/// `inside` gives a line with a session's paths. `None` if the file is too long, or no text.
pub fn lines(bytes: &[u8], inside: impl Fn(&str) -> String) -> Option<Vec<MemoryLine>> {
    let text = text::decode(bytes);
    if bytes.len() as u64 > MAX_BYTES || text.contains('\0') || text.lines().count() > MAX_LINES {
        return None;
    }
    let line = |text: &str| {
        let hash = blake3::hash(inside(&visible(text)).as_bytes());
        let key = u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]));
        MemoryLine { key, text: text.into() }
    };
    Some(text.lines().map(line).collect())
}

/// `own` is `None` if the receiving side has no such file.
pub fn merge(base: &[u64], source: &[MemoryLine], own: Option<&[MemoryLine]>) -> Merged {
    let keys = |lines: &[MemoryLine]| Vec::from_iter(lines.iter().map(|line| line.key));
    let source_keys = keys(source);
    // A file that was removed comes again only when it has changed, and then whole.
    let base = if own.is_none() && source_keys != base { &[] } else { base };
    let own = own.unwrap_or_default();
    let deadline = Instant::now() + PATIENCE;
    let goes = alignment::dropped(base, &source_keys, &keys(own), deadline);
    // How many of each line may still come. One that the source has moved goes and comes again.
    let mut gained = surplus(&source_keys, base);
    // Each line that stays and each change has its place in the receiving side's file.
    let (mut staying, mut changes) = (Vec::new(), Vec::new());
    for (place, line) in own.iter().enumerate() {
        if goes[place] {
            *gained.entry(line.key).or_default() += 1;
            changes.push((place, LineChange::Removed(line.text.clone())));
        } else {
            staying.push((place, line));
        }
    }
    let own_keys = Vec::from_iter(staying.iter().map(|(_, line)| line.key));
    let mut lacking = surplus(&source_keys, &own_keys);
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &own_keys,
        &source_keys,
        Some(deadline),
    );
    let (mut kept, mut passed) = (Vec::new(), 0);
    for step in steps {
        let (tag, old, new) = step.as_tag_tuple();
        passed += old.len();
        kept.extend(staying[old].iter().map(|(_, line)| &line.text));
        if tag == DiffTag::Equal {
            continue;
        }
        let place = staying.get(passed).map_or(own.len(), |(place, _)| *place);
        for line in &source[new] {
            let [count, lack] =
                [&mut gained, &mut lacking].map(|it| it.entry(line.key).or_default());
            // A note that both sides have added comes once, but a blank line or a fence each time.
            let is_repeat = *lack <= 0 && line.text.contains(char::is_alphanumeric);
            if *count > 0 && !is_repeat {
                (*count, *lack) = (*count - 1, *lack - 1);
                kept.push(&line.text);
                changes.push((place, LineChange::Added(line.text.clone())));
            }
        }
    }
    changes.sort_by_key(|(place, _)| *place);
    let changes = changes.into_iter().map(|(_, change)| change).collect();
    let text = kept.into_iter().flat_map(|line| [line, "\n"]).collect();
    Merged { text, changes, base: source_keys }
}

fn surplus(keys: &[u64], over: &[u64]) -> HashMap<u64, isize> {
    let mut counts = HashMap::new();
    for (side, weight) in [(keys, 1), (over, -1)] {
        for key in side {
            *counts.entry(*key).or_default() += weight;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character is a line.
    fn file(characters: &str) -> Vec<MemoryLine> {
        let text: String = characters.chars().flat_map(|line| [line, '\n']).collect();
        lines(text.as_bytes(), str::to_owned).unwrap()
    }

    #[test]
    fn each_side_keeps_its_own_changes_and_gains_the_others() {
        for (base, source, own, wanted) in [
            ("", "ab", None, "ab"),
            ("", "ab", Some("ac"), "acb"),
            ("ab", "ab", None, ""),
            ("ab", "abc", None, "abc"),
            ("abc", "aBc", Some("abcd"), "aBcd"),
            ("abc", "abc", Some("ac"), "ac"),
            ("abc", "aXc", Some("aYc"), "aYXc"),
            ("abc", "cab", Some("abc"), "cab"),
            ("abc", "cab", Some("abcd"), "cabd"),
            ("abc", "ab", Some("cab"), "ab"),
            ("`x`a", "a", Some("`y``x`a"), "`y`a"),
            ("a`x`", "a", Some("a`x``y`"), "a`y`"),
            ("a`x`b", "ab", Some("a`y``x``z`b"), "a`y``z`b"),
            ("Sx`a", "a", Some("Sy`Sx`a"), "Sy`a"),
            ("`x`abcd", "abcd`z`", Some("n`x`abcd"), "nabcd`z`"),
            ("abc", "nabc", Some("abcn"), "abcn"),
            ("abc", "`x`abc", Some("abc`y`"), "`x`abc`y`"),
        ] {
            let base = Vec::from_iter(file(base).iter().map(|line| line.key));
            let merged = merge(&base, &file(source), own.map(file).as_deref());
            assert_eq!(merged.text.replace('\n', ""), wanted, "{source} into {own:?}");
            assert_eq!(merged.changes.is_empty(), own.unwrap_or_default() == wanted);
            let (source, result) = (file(source), file(wanted));
            assert_eq!(merge(&merged.base, &source, Some(&result)).changes, []);
            let back = merge(&merged.base, &result, Some(&source));
            assert_eq!(back.text, merged.text);
        }
    }

    #[test]
    fn a_mark_line_endings_and_hidden_characters_make_no_new_line() {
        let marked = lines("\u{feff}a\u{e0041}\r\nb\u{200b}\x07".as_bytes(), str::to_owned);
        assert_eq!(merge(&[], &marked.unwrap(), Some(&file("ab"))).changes, []);
    }

    #[test]
    fn only_a_short_text_has_lines() {
        for text in ["\0".into(), "\n".repeat(MAX_LINES + 1), "a".repeat(MAX_BYTES as usize + 1)] {
            assert!(lines(text.as_bytes(), str::to_owned).is_none());
        }
    }

    proptest::proptest! {
        #[test]
        fn a_side_that_changed_nothing_follows_the_other_and_no_new_line_is_lost(
            base in "[abc`]{0,9}", source in "[abcx`]{0,9}", own in "[abcy`]{0,9}",
        ) {
            let keys = Vec::from_iter(file(&base).iter().map(|line| line.key));
            let merged = |source: &str, own: &str| {
                merge(&keys, &file(source), Some(&file(own))).text.replace('\n', "")
            };
            assert_eq!(merged(&source, &base), source);
            assert_eq!(merged(&base, &own), own);
            let both = merged(&source, &own);
            assert_eq!(both.matches('x').count(), source.matches('x').count());
            assert_eq!(both.matches('y').count(), own.matches('y').count());
        }
    }
}
