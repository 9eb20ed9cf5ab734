//! The file that `--messages` names.

use serde_json::Value;

use super::error::Result;
use super::{Error, ErrorKind, Message, Prompt};

impl Prompt {
    /// Reads a list of messages, an object with one under `messages`, or one message a line.
    /// `system` comes before the system messages in it, and `last` after all of its turns.
    pub(crate) fn from_json(
        text: &str,
        system: Option<String>,
        last: Option<String>,
    ) -> Result<Self> {
        let (mut system, mut turns) = (Vec::from_iter(system), Vec::new());
        for (index, message) in items(text)?.iter().enumerate() {
            let wrong = |what: &str| invalid(format!("message {} {what}", index + 1));
            let text = content(&message["content"]).ok_or_else(|| wrong("has no text content"));
            match message["role"].as_str() {
                Some("system" | "developer") => system.push(text?),
                Some("user") => turns.push(Message::user(text?)),
                Some("assistant") => turns.push(Message::assistant(text?)),
                _ => return Err(wrong("has no role of system, user or assistant")),
            }
        }
        turns.extend(last.map(Message::user));
        Ok(Self::conversation(turns).system(system.join("\n\n")))
    }
}

fn items(text: &str) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let mut value = value.map_err(|cause| invalid(format!("invalid JSON: {cause}")))?;
        match value.get_mut("messages").map(Value::take).unwrap_or(value) {
            Value::Array(list) => items.extend(list),
            message => items.push(message),
        }
    }
    Ok(items)
}

/// A string, or a list of text parts.
fn content(content: &Value) -> Option<String> {
    let Some(parts) = content.as_array() else { return content.as_str().map(str::to_owned) };
    let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
    Some(texts?.join("\n"))
}

fn invalid(message: String) -> Error {
    let hint = r#"write [{"role":"user","content":"TEXT"}, ...], and pass images with --image"#;
    ErrorKind::InvalidPrompt.error(message).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_reads_the_same() {
        let system = r#"{"role":"developer","content":"b"}"#;
        let user = r#"{"role":"user","content":[{"type":"text","text":"q"}]}"#;
        let expected = Prompt::conversation(["q", "r"].map(Message::user)).system("a\n\nb");
        for text in [
            format!("[{system},{user}]"),
            format!(r#"{{"model":"m","messages":[{system},{user}]}}"#),
            format!("{system}\n\n{user}\n"),
        ] {
            let read = Prompt::from_json(&text, Some("a".into()), Some("r".into())).unwrap();
            assert_eq!(format!("{read:?}"), format!("{expected:?}"));
        }
    }

    #[test]
    fn nothing_is_dropped_in_silence() {
        for (text, reason) in [
            (r#"[{"role":"tool","content":"a"}]"#, "message 1 has no role"),
            (r#"[{"role":"user","content":[{"type":"image_url"}]}]"#, "message 1 has no text"),
            (r#"[{"role":"user","content":"a"},7]"#, "message 2 has no role"),
            ("[{", "invalid JSON"),
            (&"[".repeat(10_000), "invalid JSON"),
        ] {
            let error = Prompt::from_json(text, None, None).unwrap_err();
            assert!(error.to_string().starts_with(reason), "{error}");
        }
    }
}
