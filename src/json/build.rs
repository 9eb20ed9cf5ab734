//! Builds a [`Value`] and counts its cost on the way.
//!
//! `Value`'s own parser cannot be used after a count: it takes a string under a certain key for
//! more JSON, and expands it.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{ANY, JsonFault, JsonPath};
use crate::files::Allowance;

// Estimates of what the allocator hands out, spare capacity included.
const TEXT_BYTES: usize = 32;
const ITEM_BYTES: usize = size_of::<Value>() + 16;
const MEMBER_BYTES: usize = 2 * (size_of::<(String, Value)>() + 16) + TEXT_BYTES;
const FIRST_MEMBER_BYTES: usize = 2 * MEMBER_BYTES;
/// A value may be written back indented, and that text is copied a few times.
const INDENT_BYTES: usize = 8;

pub struct Limits {
    pub values: usize,
    pub memory: Allowance,
    /// If not, every array and object comes out empty.
    pub stores: bool,
}

pub fn value(text: &[u8], parts: &[JsonPath], limits: &mut Limits) -> Result<Value, JsonFault> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    let built = ValueBuilder { parts, limits, depth: 0 }.deserialize(&mut parser);
    built.and_then(|value| parser.end().map(|()| value)).map_err(|cause| match cause {
        _ if cause.is_data() => JsonFault::TooManyValues,
        _ if cause.to_string().starts_with("recursion limit") => JsonFault::TooDeep,
        _ => JsonFault::Invalid(cause),
    })
}

pub fn is_whole(parts: &[JsonPath]) -> bool {
    parts.iter().any(|part| part.is_empty())
}

/// What is wanted of one member of an object.
pub fn parts_below<'a>(parts: &[JsonPath<'a>], name: &str) -> Vec<JsonPath<'a>> {
    let below = |part: &JsonPath<'a>| match *part {
        [] => Some(*part),
        [first, rest @ ..] => (*first == name || *first == ANY).then_some(rest),
    };
    parts.iter().filter_map(below).collect()
}

struct ValueBuilder<'a> {
    parts: &'a [JsonPath<'a>],
    limits: &'a mut Limits,
    depth: usize,
}

impl ValueBuilder<'_> {
    fn below<'a>(&'a mut self, parts: &'a [JsonPath<'a>]) -> ValueBuilder<'a> {
        ValueBuilder { parts, limits: self.limits, depth: self.depth + 1 }
    }

    fn spend<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.limits.memory.spend(bytes).ok_or_else(|| E::custom("too large"))
    }

    fn plain(&self, value: impl Into<Value>) -> Value {
        if is_whole(self.parts) { value.into() } else { Value::Null }
    }
}

impl<'de> DeserializeSeed<'de> for ValueBuilder<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let left = self.limits.values.checked_sub(1);
        self.limits.values = left.ok_or_else(|| de::Error::custom("too many values"))?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueBuilder<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(self.plain(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(self.plain(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(self.plain(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(self.plain(value))
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<Value, E> {
        self.spend(TEXT_BYTES + text.len())?;
        Ok(self.plain(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut source: A) -> Result<Value, A::Error> {
        if !is_whole(self.parts) {
            return IgnoredAny.visit_seq(source).map(|_| Value::Null);
        }
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(self.below(self.parts))? {
            self.spend(ITEM_BYTES + self.depth * INDENT_BYTES)?;
            if self.limits.stores {
                items.push(item);
            }
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut source: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = source.next_key::<String>()? {
            let parts = parts_below(self.parts, &name);
            if parts.is_empty() {
                source.next_value::<IgnoredAny>()?;
                continue;
            }
            let slot = if members.is_empty() { FIRST_MEMBER_BYTES } else { MEMBER_BYTES };
            self.spend(slot + name.len() + self.depth * INDENT_BYTES)?;
            let member = source.next_value_seed(self.below(&parts))?;
            if self.limits.stores {
                members.insert(name, member);
            }
        }
        Ok(members.into())
    }
}
