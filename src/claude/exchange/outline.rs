//! Reads a transcript a line at a time, for what tells it from another.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::time::SystemTime;

use serde_json::Value;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::{json, text};

const MAX_BYTES: u64 = 512 << 20;
const MAX_LINE_BYTES: u64 = 64 << 20;
const MAX_LINES: usize = 2_000_000;
const TITLE_LENGTH: usize = 60;
/// The fields that can name a conversation, the best first.
const TITLES: [&str; 3] = ["customTitle", "aiTitle", "lastPrompt"];
/// How Claude records one of its own commands, such as `/exit`, and its output.
const OWN_COMMANDS: [&str; 2] = [r#""content":"<command-name>"#, r#""content":"<local-command-"#];
/// The flag of a message that is no turn, although an export has made it one that Claude draws.
pub const ASIDE: &str = "isSandboxAside";

/// Says exactly which bytes were read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seal {
    pub length: u64,
    hash: blake3::Hash,
}

/// One line of a transcript.
pub struct Line<'a> {
    /// Without its line ending.
    pub bytes: &'a [u8],
    /// Only those that describe it.
    pub fields: Value,
}

impl<'a> Line<'a> {
    /// `None` for a blank, damaged or half-written line, which Claude passes over too.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        const FIELDS: &[json::JsonPath] = &[
            &["type"],
            &["uuid"],
            &["parentUuid"],
            &["timestamp"],
            &["cwd"],
            &["isMeta"],
            &[ASIDE],
            &["isSidechain"],
            &["message", "model"],
            &[TITLES[0]],
            &[TITLES[1]],
            &[TITLES[2]],
        ];
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        if !bytes.starts_with(b"{") {
            return None;
        }
        Some(Self { bytes, fields: json::parse_parts(bytes, FIELDS).ok()? })
    }

    /// A message has one. The other lines hold the session's state.
    pub fn id(&self) -> Option<Uuid> {
        self.fields["uuid"].as_str()?.parse().ok()
    }

    pub fn time(&self) -> Option<SystemTime> {
        self.fields["timestamp"].as_str()?.parse::<jiff::Timestamp>().ok()?.try_into().ok()
    }

    /// Whether the user or the model said it. Claude adds other messages when a conversation is
    /// merely opened and closed.
    pub fn is_turn(&self) -> bool {
        let has = |text: &&str| memchr::memmem::find(self.bytes, text.as_bytes()).is_some();
        match self.fields["type"].as_str() {
            _ if self.fields[ASIDE] == true => false,
            Some("user") => self.fields["isMeta"] != true && !OWN_COMMANDS.iter().any(has),
            Some("assistant") => self.fields["message"]["model"] != "<synthetic>",
            _ => false,
        }
    }
}

pub fn each_line(source: impl Read, mut visit: impl FnMut(Line) -> Result<()>) -> Result<Seal> {
    let (mut reader, mut bytes) = (BufReader::new(source), Vec::new());
    let (mut hasher, mut count) = (blake3::Hasher::new(), 0);
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        hasher.update(&bytes);
        count += 1;
        if bytes.len() as u64 == MAX_LINE_BYTES {
            return Err(Error::new(format!("it has a line of over {} MiB", MAX_LINE_BYTES >> 20)));
        }
        if hasher.count() > MAX_BYTES || count > MAX_LINES {
            let size = MAX_BYTES >> 20;
            return Err(Error::new(format!("it has over {size} MiB or {MAX_LINES} lines")));
        }
        if let Some(line) = Line::parse(&bytes) {
            visit(line)?;
        }
        bytes.clear();
    }
    Ok(Seal { length: hasher.count(), hash: hasher.finalize() })
}

pub struct Outline {
    /// Of all its messages.
    pub ids: HashSet<Uuid>,
    /// The same, in the file's order.
    pub order: Vec<Uuid>,
    pub turns: Vec<Uuid>,
    /// The time of the last of those.
    pub last_said: Option<SystemTime>,
    /// Safe to print, and perhaps empty.
    pub title: String,
    pub seal: Seal,
}

impl Outline {
    pub fn read(source: impl Read) -> Result<Self> {
        let (mut order, mut turns, mut titles) = (Vec::new(), Vec::new(), [const { None }; 3]);
        let mut last_said = None;
        let seal = each_line(source, |line| {
            if let Some(id) = line.id() {
                order.push(id);
                if line.is_turn() {
                    turns.push(id);
                    last_said = line.time();
                }
            }
            for (title, field) in titles.iter_mut().zip(TITLES) {
                if let Some(found) = line.fields[field].as_str() {
                    let start: String = found.chars().take(4 * TITLE_LENGTH).collect();
                    *title = Some(text::one_line(&start, TITLE_LENGTH));
                }
            }
            Ok(())
        })?;
        let title = titles.into_iter().flatten().next().unwrap_or_default();
        Ok(Self { ids: order.iter().copied().collect(), order, turns, last_said, title, seal })
    }

    pub fn has_all_turns_of(&self, other: &Self) -> bool {
        // Two that differ do so at their ends.
        other.turns.iter().rev().all(|id| self.ids.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::transcript;
    use super::*;

    #[test]
    fn a_mark_line_endings_and_damaged_lines_change_nothing() {
        let clean = transcript("aXb");
        let marked = format!("\u{feff}{}{{\"uuid\":", clean.replace('\n', "\r\n\r\n[1]\n"));
        let [clean, marked] = [clean, marked].map(|text| Outline::read(text.as_bytes()).unwrap());
        assert_eq!((clean.order.len(), clean.turns.len()), (3, 2));
        assert_eq!((marked.order, marked.turns), (clean.order, clean.turns));
    }

    #[test]
    fn what_claude_adds_by_itself_is_no_turn() {
        for (line, is_turn) in [
            (r#"{"type":"user","message":{"content":"say \"content\":\"<command-name>"}}"#, true),
            (r#"{"type":"assistant","message":{"model":"opus"}}"#, true),
            (r#"{"type":"user","message":{"content":"<command-name>/exit"}}"#, false),
            (r#"{"type":"user","message":{"content":"<local-command-stdout>Bye"}}"#, false),
            (r#"{"type":"user","isMeta":true}"#, false),
            (r#"{"type":"assistant","message":{"model":"<synthetic>"}}"#, false),
            (r#"{"type":"attachment"}"#, false),
        ] {
            assert_eq!(Line::parse(line.as_bytes()).unwrap().is_turn(), is_turn, "{line}");
        }
    }

    #[test]
    fn endless_input_is_refused() {
        for (byte, limit) in [(0, "a line of over 64 MiB"), (b'\n', "2000000 lines")] {
            let error = Outline::read(std::io::repeat(byte)).err().unwrap();
            assert!(error.message.contains(limit), "{error}");
        }
    }
}
