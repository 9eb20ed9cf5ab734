//! Recent responses, for requests that refer to one. They are kept in memory only.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub const LIMITS: &str =
    "the server keeps the last 1,000 responses or 64 MiB, for an hour and until it stops";
const MAX_RESPONSES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;
const MAX_AGE: Duration = Duration::from_secs(3600);

/// Oldest first.
#[derive(Default)]
pub struct ResponseStore(Mutex<VecDeque<Arc<StoredResponse>>>);

pub struct StoredResponse {
    /// What the response's id and those of its items share.
    key: String,
    made: Instant,
    /// Lists of items, as JSON. The input holds all of the conversation before it.
    pub input: String,
    pub output: String,
}

impl ResponseStore {
    pub fn add(&self, key: &str, input: String, output: String) {
        let mut kept = self.0.lock().unwrap();
        kept.push_back(
            StoredResponse { key: key.into(), made: Instant::now(), input, output }.into(),
        );
        let mut bytes: usize = kept.iter().map(|response| response.bytes()).sum();
        while let Some(oldest) = kept.front()
            && (bytes > MAX_BYTES || kept.len() > MAX_RESPONSES || oldest.has_expired())
        {
            bytes -= oldest.bytes();
            kept.pop_front();
        }
    }

    /// By its own id, `resp_KEY`, or by that of one of its items, such as `msg_KEY_0`.
    pub fn find(&self, id: &str) -> Option<Arc<StoredResponse>> {
        let (key, kept) = (id.split('_').nth(1)?, self.0.lock().unwrap());
        kept.iter().rfind(|response| response.key == key && !response.has_expired()).cloned()
    }
}

impl StoredResponse {
    fn bytes(&self) -> usize {
        self.input.len() + self.output.len()
    }

    fn has_expired(&self) -> bool {
        self.made.elapsed() > MAX_AGE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_go_first_at_either_limit() {
        let store = ResponseStore::default();
        let has = |key: usize| store.find(&format!("resp_{key}")).is_some();
        (0..=MAX_RESPONSES).for_each(|key| store.add(&key.to_string(), "[]".into(), "[]".into()));
        assert!(!has(0) && has(1) && has(MAX_RESPONSES));
        store.add("0", " ".repeat(MAX_BYTES - 6), "[]".into());
        assert!(has(0) && has(MAX_RESPONSES) && !has(MAX_RESPONSES - 1));
    }
}
