//! The host's transcripts, a line at a time, since one can be larger than memory allows.
//!
//! A conversation's own is joined to the profile's by its messages' ids. The others, such as a
//! subagent's, are never exported, so they are compared as they are.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::paths::Rewrites;
use crate::claude::exchange::{ConversationTransfer, Line};
use crate::claude::scrub::secrets;
use crate::json;

/// How much longer than the host's a line of the profile's can be, and still say the same.
const SLACK_BYTES: u64 = 64 << 10;

/// How the host's transcript relates to the profile's. A transcript only grows.
#[derive(Debug, PartialEq)]
pub enum TranscriptRelation {
    NothingNew,
    Continued,
    Diverged,
}

/// The host's lines, as the profile is to have them.
pub struct Transcript<'a, R> {
    source: BufReader<R>,
    rewrites: &'a Rewrites,
    line: Vec<u8>,
}

impl<'a, R: Read> Transcript<'a, R> {
    pub fn new(source: R, rewrites: &'a Rewrites) -> Self {
        Self { source: BufReader::new(source), rewrites, line: Vec::new() }
    }

    fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        if self.source.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(None);
        }
        self.line = for_profile(&self.line, self.rewrites);
        Ok(Some(&self.line))
    }

    pub fn copy_to(mut self, target: impl Write) -> io::Result<()> {
        let mut target = io::BufWriter::new(target);
        while let Some(line) = self.next_line()? {
            target.write_all(line)?;
        }
        target.flush()
    }

    pub fn compare(mut self, stored: impl Read) -> io::Result<TranscriptRelation> {
        let (mut stored, mut own) = (BufReader::new(stored), Vec::new());
        while let Some(line) = self.next_line()? {
            own.clear();
            stored.by_ref().take(line.len() as u64 + SLACK_BYTES).read_until(b'\n', &mut own)?;
            // Either side's last line may be half written.
            if own.starts_with(line) || say_the_same(line, &own) {
                continue;
            }
            let has_ended = !own.ends_with(b"\n") && stored.fill_buf()?.is_empty();
            return Ok(if has_ended {
                TranscriptRelation::Continued
            } else {
                TranscriptRelation::Diverged
            });
        }
        Ok(TranscriptRelation::NothingNew)
    }
}

fn for_profile(line: &[u8], rewrites: &Rewrites) -> Vec<u8> {
    // It holds whatever Claude has read, such as a `.env`.
    let mut line = secrets::without_keys(line).into_owned();
    // No other path changes: the API checks that earlier turns come back as they were.
    if let Some((place, folder)) = folder_of(&line) {
        let inside = rewrites.text(&folder);
        if inside != folder {
            line.splice(place, Value::from(inside).to_string().into_bytes());
        }
    }
    line
}

/// A line of a conversation's own transcript, as the profile is to have it.
pub fn convert(line: &Line, transfer: &ConversationTransfer, rewrites: &Rewrites) -> Vec<u8> {
    let mut line = for_profile(line.bytes, rewrites);
    let [old, new] = [transfer.source, transfer.target].map(|id| format!("\"sessionId\":\"{id}\""));
    // The line's own field is its last.
    if let Some(at) = memchr::memmem::rfind(&line, old.as_bytes()) {
        line.splice(at..at + old.len(), new.into_bytes());
    }
    line
}

/// The folder in which the conversation began.
pub fn first_folder(source: impl Read) -> Option<PathBuf> {
    let mut lines = BufReader::new(source).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| Some(folder_of(&line)?.1.into()))
}

/// Where a line was said, and the bytes that say so.
fn folder_of(line: &[u8]) -> Option<(Range<usize>, String)> {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(borrow)]
        cwd: &'a RawValue,
    }
    let quoted = serde_json::from_slice::<Line>(line).ok()?.cwd.get();
    let start = quoted.as_ptr().addr() - line.as_ptr().addr();
    Some((start..start + quoted.len(), serde_json::from_str(quoted).ok()?))
}

/// The project may have had another path inside at the last import.
fn say_the_same(left: &[u8], right: &[u8]) -> bool {
    let said = |line| {
        let mut entry = json::parse(line).ok()?;
        entry.as_object_mut()?.remove("cwd")?;
        Some(entry)
    };
    said(left).is_some_and(|left| Some(left) == said(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str =
        "{\"message\":{\"cwd\":\"/h/app\",\"cut\":\"\\ud83d\"},\"cwd\":\"/h/app/a\"}\n";

    fn rewrites() -> Rewrites {
        let mut rewrites = Rewrites::default();
        rewrites.add(vec!["/h/app".into()], "/inside".as_ref());
        rewrites
    }

    #[test]
    fn only_the_folder_of_a_line_changes() {
        let (lines, mut copy) = (format!("{FIRST}{{\"cwd\":\"/h/ap"), Vec::new());
        Transcript::new(lines.as_bytes(), &rewrites()).copy_to(&mut copy).unwrap();
        assert_eq!(String::from_utf8(copy).unwrap(), lines.replace("/h/app/a", "/inside/a"));
    }

    #[test]
    fn the_host_wins_only_where_the_profile_has_nothing_of_its_own() {
        let long = "x".repeat(2 * SLACK_BYTES as usize);
        for (host, own, wanted) in [
            ("", "", TranscriptRelation::NothingNew),
            ("a\n", "a\nb\n", TranscriptRelation::NothingNew),
            ("a", "ab\n", TranscriptRelation::NothingNew),
            ("a\n", "", TranscriptRelation::Continued),
            ("ab\n", "a", TranscriptRelation::Continued),
            ("a\n", "b\n", TranscriptRelation::Diverged),
            ("a\n", &long, TranscriptRelation::Diverged),
        ] {
            for folder in ["/inside/a", "/workspace/a"] {
                let (host, own) =
                    (FIRST.to_owned() + host, FIRST.replace("/h/app/a", folder) + own);
                let found = Transcript::new(host.as_bytes(), &rewrites()).compare(own.as_bytes());
                assert_eq!(found.unwrap(), wanted, "{host}");
            }
        }
    }
}
