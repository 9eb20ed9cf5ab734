//! A thinking block's signature binds it to its text and to all that came before its message.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::request::items;

/// For a block of the message at this place in the request, or of the reply if that is `None`.
pub fn signature(body: &Value, place: Option<usize>, block: &Value) -> String {
    let earlier: Vec<_> = items(&body["messages"]).take(place.unwrap_or(usize::MAX)).collect();
    let mut bound = json!([body["system"], body["tools"], earlier, block["thinking"]]);
    drop_cache_marks(&mut bound);
    let mut hasher = DefaultHasher::new();
    bound.to_string().hash(&mut hasher);
    hasher.finish().to_string()
}

/// The API takes a message that has lost its blocks, but no block that was changed or moved.
pub fn are_signatures_valid(body: &Value) -> bool {
    items(&body["messages"]).enumerate().all(|(place, message)| {
        let mut blocks = items(&message["content"]).filter(|block| block["type"] == "thinking");
        blocks.all(|block| block["signature"] == signature(body, Some(place), block))
    })
}

fn drop_cache_marks(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_cache_marks),
        Value::Object(members) => {
            members.shift_remove("cache_control");
            members.values_mut().for_each(drop_cache_marks);
        }
        _ => {}
    }
}
