//! Transcripts for the tests of this folder.

use serde_json::json;
use uuid::Uuid;

/// Each letter is a message with an id of its own. A capital is one that is no part of a turn.
pub fn transcript(letters: &str) -> String {
    let line = |letter: char| {
        let kind = if letter.is_uppercase() { "system" } else { "user" };
        let (id, message) = (Uuid::from_u128(letter.into()), json!({ "content": letter }));
        format!("{}\n", json!({ "type": kind, "uuid": id, "message": message }))
    };
    letters.chars().map(line).collect()
}
