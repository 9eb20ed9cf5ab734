//! Changes some parts of a document, and copies the text of the rest.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::build::{is_whole, parts_below};
use super::{JsonFault, JsonPath};

const INDENT: &str = "  ";

/// `changed` is what [`super::parse_parts`] gave for these parts, after a change. A part that it
/// no longer has is removed. No part may name [`super::ANY`].
pub fn replace_parts(
    bytes: &[u8],
    parts: &[JsonPath],
    changed: &Value,
) -> Result<String, JsonFault> {
    let mut text = String::new();
    let written = write(&mut text, super::decode(bytes).trim_start(), parts, changed, 0);
    written.map_err(JsonFault::Invalid)?;
    Ok(text + "\n")
}

fn write(
    text: &mut String,
    old: &str,
    parts: &[JsonPath],
    changed: &Value,
    depth: usize,
) -> serde_json::Result<()> {
    if is_whole(parts) || !old.starts_with('{') {
        *text += &format!("{changed:#}").replace('\n', &line_start(depth));
        return Ok(());
    }
    text.push('{');
    let mut object = Object { text, parts, depth: depth + 1, is_empty: true };
    let held = serde_json::Deserializer::from_str(old).deserialize_map(&mut object)?;
    for (name, old) in &held {
        let parts = parts_below(parts, name);
        // It only leads to a part, and has other contents to keep.
        if !is_whole(&parts) && changed[name].is_null() {
            object.begin_member(&Value::from(&**name).to_string());
            write_kept(object.text, old, &parts, depth + 1)?;
        }
    }
    for (name, member) in changed.as_object().into_iter().flatten() {
        let (old, parts) = (held.get(name), parts_below(parts, name));
        if is_whole(&parts) || !member.is_null() {
            object.begin_member(&Value::from(&**name).to_string());
            write(object.text, old.unwrap_or(&""), &parts, member, depth + 1)?;
        }
    }
    if !object.is_empty {
        *text += &line_start(depth);
    }
    text.push('}');
    Ok(())
}

/// The old text, less the parts.
fn write_kept(
    text: &mut String,
    old: &str,
    parts: &[JsonPath],
    depth: usize,
) -> serde_json::Result<()> {
    if old.starts_with('{') {
        return write(text, old, parts, &Value::Null, depth);
    }
    *text += old;
    Ok(())
}

fn line_start(depth: usize) -> String {
    format!("\n{}", INDENT.repeat(depth))
}

/// An object that is being written.
struct Object<'a> {
    text: &'a mut String,
    parts: &'a [JsonPath<'a>],
    depth: usize,
    is_empty: bool,
}

impl Object<'_> {
    fn begin_member(&mut self, quoted_name: &str) {
        if !std::mem::take(&mut self.is_empty) {
            self.text.push(',');
        }
        self.text.extend([&line_start(self.depth), quoted_name, ": "]);
    }
}

/// Copies the members that no part lies in, and gives the text of the others.
impl<'de> Visitor<'de> for &mut Object<'_> {
    type Value = BTreeMap<String, &'de str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Self::Value, A::Error> {
        let mut held = BTreeMap::new();
        while let Some((quoted, member)) = source.next_entry::<&RawValue, &RawValue>()? {
            match serde_json::from_str::<String>(quoted.get()) {
                Ok(name) if !parts_below(self.parts, &name).is_empty() => {
                    held.insert(name, member.get());
                }
                _ => {
                    self.begin_member(quoted.get());
                    *self.text += member.get();
                }
            }
        }
        Ok(held)
    }
}
