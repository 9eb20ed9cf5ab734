//! JSON from someone who is not trusted with the host's memory.
//!
//! Files are read as JavaScript's tools read them: a byte-order mark and half a surrogate pair are
//! no damage. A result never takes more than its [`Allowance`]. Of a file that may be large, take
//! only the parts that are needed, since the rest is then checked but not stored.

mod build;
mod replace;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::build::Limits;
pub use self::replace::replace_parts;
use crate::error::Error;
use crate::files::Allowance;

/// The names that lead from the top of a document to one of its values.
pub type JsonPath<'a> = &'a [&'a str];
/// In a [`JsonPath`], every member of an object.
pub const ANY: &str = "*";
pub const WHOLE: &[JsonPath] = &[&[]];

#[derive(Debug, thiserror::Error)]
pub enum JsonFault {
    #[error("it has too many JSON values")]
    TooManyValues,
    #[error("it is nested 128 levels deep or more")]
    TooDeep,
    #[error(transparent)]
    Invalid(serde_json::Error),
}

impl From<JsonFault> for Error {
    fn from(fault: JsonFault) -> Self {
        Self::new(fault.to_string())
    }
}

pub fn parse(bytes: &[u8]) -> Result<Value, JsonFault> {
    parse_parts(bytes, WHOLE)
}

pub fn parse_as<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonFault> {
    serde_json::from_value(parse(bytes)?).map_err(JsonFault::Invalid)
}

/// The document with only these parts. Whatever stands on the way to one and is no object reads
/// as null.
pub fn parse_parts(bytes: &[u8], parts: &[JsonPath]) -> Result<Value, JsonFault> {
    let mut limits =
        Limits { values: usize::MAX, memory: Allowance::for_input(bytes.len()), stores: true };
    build::value(&without_lone_surrogates(decode(bytes)), parts, &mut limits)
}

/// Parts whose names are known only when the program runs.
pub struct Selection(pub Vec<Vec<String>>);

impl Selection {
    pub fn whole() -> Self {
        Self(vec![Vec::new()])
    }

    pub fn parse(&self, bytes: &[u8]) -> Result<Value, JsonFault> {
        self.with_parts(|parts| parse_parts(bytes, parts))
    }

    pub fn replace(&self, bytes: &[u8], changed: &Value) -> Result<String, JsonFault> {
        self.with_parts(|parts| replace_parts(bytes, parts, changed))
    }

    fn with_parts<T>(&self, work: impl FnOnce(&[JsonPath]) -> T) -> T {
        let names = self.0.iter().map(|part| part.iter().map(String::as_str).collect());
        let names: Vec<Vec<&str>> = names.collect();
        work(&names.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }
}

/// How many more values may be parsed, of strict JSON. Several texts can share one.
pub struct ValueBudget(pub usize);

impl ValueBudget {
    /// It counts first, so a text that is refused takes no memory.
    pub fn parse(&mut self, text: &[u8]) -> Result<Value, JsonFault> {
        let limits = |stores| Limits { values: self.0, memory: Allowance::UNLIMITED, stores };
        let (mut counting, mut storing) = (limits(false), limits(true));
        let counted = build::value(text, WHOLE, &mut counting);
        self.0 = counting.values;
        counted?;
        build::value(text, WHOLE, &mut storing)
    }
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// JavaScript writes half a surrogate pair when it cuts a string. No Rust string can hold that, so
/// it becomes a replacement character.
fn without_lone_surrogates(text: Cow<str>) -> Cow<[u8]> {
    const ESCAPE: usize = r"\u0000".len();
    let unit_at = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut bytes = match text {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    };
    let mut at = 0;
    while let Some(distance) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        at += match unit_at(&bytes, at) {
            Some(0xd800..=0xdbff)
                if matches!(unit_at(&bytes, at + ESCAPE), Some(0xdc00..=0xdfff)) =>
            {
                2 * ESCAPE
            }
            Some(0xd800..=0xdfff) => {
                bytes.to_mut()[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                ESCAPE
            }
            _ => 2,
        };
    }
    bytes
}
