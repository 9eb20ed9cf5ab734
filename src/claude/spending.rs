//! The tokens and the cost of conversations since some time, from their transcripts.
//!
//! As it leaves a conversation, Claude adds its totals, which go on from those of earlier runs. A
//! background job and a killed Claude add none, so their replies are counted instead.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::files::Untrusted;
use crate::json;

/// Of all transcripts together. Past it, nothing is reported.
const MAX_BYTES: u64 = 1 << 30;
const MAX_LINE_BYTES: u64 = 32 << 20;
const MAX_COUNTED: usize = 200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct TranscriptUsage {
    #[serde(alias = "inputTokens")]
    input_tokens: f64,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: f64,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: f64,
    #[serde(alias = "outputTokens")]
    output_tokens: f64,
    #[serde(rename = "costUSD")]
    dollars: f64,
}

impl TranscriptUsage {
    fn with(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let field = |of: fn(&Self) -> f64| combine(of(&self), of(&other)).clamp(0.0, 1e15);
        Self {
            input_tokens: field(|usage| usage.input_tokens),
            cache_creation_input_tokens: field(|usage| usage.cache_creation_input_tokens),
            cache_read_input_tokens: field(|usage| usage.cache_read_input_tokens),
            output_tokens: field(|usage| usage.output_tokens),
            dollars: field(|usage| usage.dollars),
        }
    }

    fn sum(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::default(), |sum, usage| sum.with(usage, |a, b| a + b))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TranscriptLine {
    timestamp: Option<Timestamp>,
    message: Option<TranscriptMessage>,
    /// Of the totals: when their count began, in milliseconds.
    start_time: Option<i64>,
    model_usage: Option<BTreeMap<String, TranscriptUsage>>,
}

impl TranscriptLine {
    const PARTS: &[json::JsonPath<'static>] = &[
        &["timestamp"],
        &["message", "id"],
        &["message", "usage"],
        &["startTime"],
        &["modelUsage"],
    ];

    fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_value(json::parse_parts(bytes, Self::PARTS).ok()?).ok()
    }
}

#[derive(Deserialize)]
struct TranscriptMessage {
    id: Option<String>,
    usage: Option<TranscriptUsage>,
}

struct SpendingTally {
    since: Timestamp,
    bytes_left: u64,
    /// What each count of Claude's has gained.
    totals: BTreeMap<i64, TranscriptUsage>,
    /// By a hash of the id, since a fork repeats them. `None` for one that a total includes.
    replies: BTreeMap<[u8; 32], Option<TranscriptUsage>>,
}

/// One line for the receipt, unless nothing was used.
pub fn describe(
    claude_dir: &Path,
    conversations: &BTreeSet<Uuid>,
    since: Timestamp,
) -> Option<String> {
    conversations.first()?;
    let projects = Untrusted::open(claude_dir).ok()?.folder("projects")?;
    let mut tally = SpendingTally::new(since);
    for project in projects.names().ok()?.iter().filter_map(|name| projects.folder(name)) {
        for id in conversations {
            let Ok(Some(file)) = project.file(format!("{id}.jsonl")) else { continue };
            let is_totalled = tally.read(file)?;
            if is_totalled {
                continue;
            }
            let agents = project.folder(id.to_string()).and_then(|own| own.folder("subagents"));
            let Some(agents) = agents else { continue };
            for name in agents.names().ok()? {
                if let Ok(Some(file)) = agents.file(name) {
                    tally.read(file)?;
                }
            }
        }
    }
    tally.line()
}

impl SpendingTally {
    fn new(since: Timestamp) -> Self {
        Self { since, bytes_left: MAX_BYTES, totals: BTreeMap::new(), replies: BTreeMap::new() }
    }

    /// Whether a total includes any of it. `None` past a limit.
    fn read(&mut self, transcript: impl Read) -> Option<bool> {
        let (mut reader, mut bytes) = (BufReader::new(transcript), Vec::new());
        let (mut has_begun, mut is_totalled, mut earlier) = (false, false, None);
        let mut untotalled = BTreeSet::new();
        while let length @ 1.. =
            (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).ok()?
        {
            // So that countless short lines reach the limit too.
            self.bytes_left = self.bytes_left.checked_sub(length.max(256) as u64)?;
            MAX_COUNTED.checked_sub(self.replies.len() + self.totals.len())?;
            let line = TranscriptLine::parse(&bytes);
            bytes.clear();
            let Some(TranscriptLine { timestamp, message, start_time, model_usage }) = line else {
                continue;
            };
            let is_new = timestamp.is_some_and(|time| time >= self.since);
            has_begun |= is_new;
            if is_new && let Some(TranscriptMessage { id: Some(id), usage: Some(usage) }) = message
            {
                let id = blake3::hash(id.as_bytes()).into();
                let known = self.replies.entry(id).or_insert(Some(usage));
                *known = known.map(|known| known.with(usage, f64::max));
                untotalled.insert(id);
            }
            let Some((start, models)) = start_time.zip(model_usage) else { continue };
            let total = TranscriptUsage::sum(models.into_values());
            let before = match earlier {
                _ if start >= self.since.as_millisecond() => TranscriptUsage::default(),
                Some((own, before)) if has_begun && own == start => before,
                _ => {
                    earlier = Some((start, total));
                    continue;
                }
            };
            let gained = self.totals.entry(start).or_default();
            *gained = gained.with(total.with(before, |now, before| now - before), f64::max);
            self.replies.extend(std::mem::take(&mut untotalled).into_iter().map(|id| (id, None)));
            is_totalled = true;
        }
        Some(is_totalled)
    }

    fn line(&self) -> Option<String> {
        let untotalled = TranscriptUsage::sum(self.replies.values().flatten().copied());
        let all = TranscriptUsage::sum(self.totals.values().copied().chain([untotalled]));
        let cached = all.cache_read_input_tokens;
        let input = all.input_tokens + all.cache_creation_input_tokens + cached;
        if input + all.output_tokens == 0.0 {
            return None;
        }
        let mut line = format!("Tokens: {} in", rounded(input));
        if cached > 0.0 {
            line += &format!(" ({} cached)", rounded(cached));
        }
        line += &format!(", {} out", rounded(all.output_tokens));
        let bound = if untotalled == TranscriptUsage::default() { "" } else { "at least " };
        let digits = if all.dollars < 0.01 { 4 } else { 2 };
        if all.dollars > 0.0 {
            line += &format!("; {bound}${:.digits$} at API prices", all.dollars);
        }
        Some(line)
    }
}

fn rounded(tokens: f64) -> String {
    match tokens {
        ..1e3 => format!("{tokens:.0}"),
        ..999_950.0 => format!("{:.1}k", tokens / 1e3),
        _ => format!("{:.1}M", tokens / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reply(id: &str, second: i64) -> String {
        let usage =
            json!({"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 5});
        let time = Timestamp::from_second(second).unwrap();
        json!({"timestamp": time, "message": {"id": id, "usage": usage}}).to_string()
    }

    fn total(start: i64, input: u64, dollars: f64) -> String {
        let usage = json!({"inputTokens": input, "outputTokens": input / 100, "costUSD": dollars});
        json!({"type": "cost-state", "startTime": start * 1000, "modelUsage": {"m": usage}})
            .to_string()
    }

    /// For a session that began at second 100.
    fn line(transcripts: &[&[String]]) -> Option<String> {
        let mut tally = SpendingTally::new(Timestamp::from_second(100).unwrap());
        for lines in transcripts {
            tally.read(lines.join("\n").as_bytes())?;
        }
        tally.line()
    }

    #[test]
    fn a_resumed_and_a_cleared_conversation_add_only_what_this_session_used() {
        let old = [reply("a", 10), total(9, 5_000_000, 9.0)];
        assert_eq!(line(&[&old]), None);
        let more = [reply("b", 101), total(9, 5_001_000, 9.5), total(9, 5_002_000, 10.0)];
        let cleared = ["{\"cut".into(), reply("c", 120), total(110, 1_200_000, 0.25)];
        assert_eq!(
            line(&[&[&old[..], &more].concat(), &cleared]).unwrap(),
            "Tokens: 1.2M in, 12.0k out; $1.25 at API prices"
        );
    }

    #[test]
    fn replies_with_no_total_are_counted_once_and_have_no_price() {
        let fork = [reply("old", 10), reply("a", 101), reply("b", 102), reply("b", 102)];
        assert_eq!(line(&[&fork]).unwrap(), "Tokens: 2.0k in (1.8k cached), 10 out");
        let first = [reply("a", 101), total(100, 300, 0.002)];
        for transcripts in [[&first[..], &fork], [&fork, &first]] {
            assert_eq!(
                line(&transcripts).unwrap(),
                "Tokens: 1.3k in (900 cached), 8 out; at least $0.0020 at API prices"
            );
        }
    }
}
