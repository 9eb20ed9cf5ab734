//! The model's thinking, kept between the calls of a tool loop.
//!
//! The API wants a message with calls back whole, with its thinking blocks, and OpenAI's clients
//! have no place for those. A block is valid only after the very system prompt, tools and messages
//! that led to it, so a hash of all those is what finds it again. Without its blocks a message is
//! still accepted, but the model has lost its reasoning.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

const MAX_MESSAGES: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;
/// Far more than a model can think at once.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// Oldest first, and in memory only. Clones share it.
#[derive(Clone, Default)]
pub struct ThinkingStore(Arc<Mutex<VecDeque<Entry>>>);

type Entry = (blake3::Hash, Arc<Thinking>);

/// The thinking blocks of one message.
#[derive(Default)]
pub struct Thinking {
    /// Claude Code drops the blocks of a message that names no model.
    pub model: String,
    message_id: String,
    /// Each with the number of calls that came before it.
    blocks: Vec<(usize, Value)>,
    calls: usize,
    bytes: usize,
}

/// All that a request holds before the message in question.
#[derive(Clone, Default)]
pub struct Prefix(blake3::Hasher);

impl Prefix {
    pub fn add(&mut self, part: &str) {
        self.0.update(&part.len().to_le_bytes()).update(part.as_bytes());
    }

    /// A client gives the calls ids of its own, and may respell their arguments.
    pub fn key<'a>(&self, calls: impl Iterator<Item = (&'a str, Value)>) -> blake3::Hash {
        let mut calls = json!(calls.collect::<Vec<_>>());
        calls.sort_all_objects();
        let mut whole = self.clone();
        whole.add(&calls.to_string());
        whole.0.finalize()
    }
}

impl ThinkingStore {
    pub fn remember(&self, key: blake3::Hash, thinking: Thinking) {
        if thinking.blocks.is_empty() || thinking.bytes > MAX_MESSAGE_BYTES {
            return;
        }
        let mut kept = self.0.lock().unwrap();
        kept.push_back((key, thinking.into()));
        let mut bytes: usize = kept.iter().map(|(_, thinking)| thinking.bytes).sum();
        while bytes > MAX_BYTES || kept.len() > MAX_MESSAGES {
            bytes -= kept.pop_front().map_or(0, |(_, oldest)| oldest.bytes);
        }
    }

    pub fn recall(&self, key: blake3::Hash) -> Option<Arc<Thinking>> {
        let kept = self.0.lock().unwrap();
        kept.iter().rfind(|(other, _)| *other == key).map(|(_, thinking)| thinking.clone())
    }
}

impl Thinking {
    /// Takes more blocks of the model's message. Another message starts it afresh.
    pub fn hear(&mut self, message: &Value) {
        let text = |name: &str| message[name].as_str().unwrap_or_default().to_owned();
        if text("id") != self.message_id {
            *self = Self { message_id: text("id"), model: text("model"), ..Self::default() };
        }
        for block in message["content"].as_array().into_iter().flatten() {
            match block["type"].as_str() {
                Some("tool_use") => self.calls += 1,
                Some("thinking" | "redacted_thinking") => {
                    self.bytes += block.to_string().len();
                    if self.bytes <= MAX_MESSAGE_BYTES {
                        self.blocks.push((self.calls, block.clone()));
                    }
                }
                _ => {}
            }
        }
    }

    /// Puts the blocks back among a message's text and calls.
    pub fn restore(&self, content: &mut Vec<Value>) {
        let first_call = content.iter().take_while(|block| block["type"] != "tool_use").count();
        for (calls_before, block) in self.blocks.iter().rev() {
            let place = if *calls_before == 0 { 0 } else { first_call + calls_before };
            content.insert(place.min(content.len()), block.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(kinds: &[&str]) -> Thinking {
        let mut thinking = Thinking::default();
        for (number, kind) in kinds.iter().enumerate() {
            thinking.hear(&json!({ "id": "m", "content": [{ "type": kind, "n": number }] }));
        }
        thinking
    }

    #[test]
    fn each_block_goes_back_to_its_place() {
        let kinds = ["thinking", "redacted_thinking", "text", "tool_use", "thinking", "tool_use"];
        let mut content =
            ["text", "tool_use", "tool_use"].map(|kind| json!({ "type": kind })).to_vec();
        heard(&kinds).restore(&mut content);
        assert_eq!(content.iter().map(|block| &block["type"]).collect::<Vec<_>>(), kinds);
    }

    #[test]
    fn the_oldest_is_forgotten_at_the_limit() {
        let store = ThinkingStore::default();
        let key = |number: usize| blake3::hash(&number.to_le_bytes());
        for number in 0..=MAX_BYTES / MAX_MESSAGE_BYTES {
            let large = Thinking { bytes: MAX_MESSAGE_BYTES, ..heard(&["thinking"]) };
            store.remember(key(number), large);
        }
        assert!(store.recall(key(0)).is_none() && store.recall(key(1)).is_some());
    }
}
