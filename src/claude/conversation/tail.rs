//! Follows the end of a transcript, for what no hook reports.

use std::io::{Read, Seek, SeekFrom};

use uuid::Uuid;

use super::Transcripts;
use crate::json;

/// If a transcript grows by more between two looks, only its end is read.
const MAX_READ_BYTES: u64 = 1 << 20;
const INTERRUPTED: &str = "[Request interrupted by user";
const STOP_HOOKS: &str = "stop_hook_summary";

#[derive(Clone, Debug, PartialEq)]
pub enum TranscriptSign {
    /// The user has stopped the turn of the prompt with this id.
    Interrupted(String),
    /// All of this many `Stop` hooks have run.
    StopHooksRan(u64),
}

pub struct TranscriptTail {
    transcripts: Transcripts,
    conversation: Uuid,
    /// Where the first unread line starts.
    offset: u64,
}

impl TranscriptTail {
    /// From the transcript's present end.
    pub fn follow(transcripts: &Transcripts, conversation: Uuid) -> Self {
        let found = transcripts.open(conversation).and_then(|file| file.metadata().ok());
        let offset = found.map_or(0, |found| found.len());
        Self { transcripts: transcripts.clone(), conversation, offset }
    }

    /// What has been added since the last call. A file that cannot be read has no news.
    pub fn read(&mut self) -> Vec<TranscriptSign> {
        self.new_lines().unwrap_or_default().split(|byte| *byte == b'\n').filter_map(sign).collect()
    }

    fn new_lines(&mut self) -> Option<Vec<u8>> {
        let mut file = self.transcripts.open(self.conversation)?;
        let start = self.offset.max(file.metadata().ok()?.len().saturating_sub(MAX_READ_BYTES));
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut bytes = Vec::new();
        file.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
        bytes.truncate(memchr::memrchr(b'\n', &bytes)? + 1);
        self.offset = start + bytes.len() as u64;
        Some(bytes)
    }
}

fn sign(line: &[u8]) -> Option<TranscriptSign> {
    let has = |text: &str| memchr::memmem::find(line, text.as_bytes()).is_some();
    if !has(INTERRUPTED) && !has(STOP_HOOKS) {
        return None;
    }
    let line = json::parse(line).ok()?;
    if line["subtype"] == STOP_HOOKS {
        return Some(TranscriptSign::StopHooksRan(line["hookCount"].as_u64()?));
    }
    let text = line["message"]["content"][0]["text"].as_str()?;
    if line["type"] != "user" || !text.starts_with(INTERRUPTED) {
        return None;
    }
    Some(TranscriptSign::Interrupted(line["promptId"].as_str()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_claudes_own_line_is_an_interruption() {
        let line = |kind: &str, block: serde_json::Value| {
            let line =
                serde_json::json!({"type": kind, "promptId": "p", "message": {"content": [block]}});
            sign(line.to_string().as_bytes())
        };
        let text = "[Request interrupted by user for tool use]";
        let interrupted = Some(TranscriptSign::Interrupted("p".into()));
        assert_eq!(line("user", serde_json::json!({"text": text})), interrupted);
        assert_eq!(line("assistant", serde_json::json!({"text": text})), None);
        assert_eq!(line("user", serde_json::json!({"content": text})), None);
    }
}
