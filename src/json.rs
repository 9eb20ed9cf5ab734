//! JSON from someone who is not trusted with the host's memory.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

#[derive(Debug)]
pub enum JsonFault {
    TooManyValues,
    TooDeep,
    Invalid(serde_json::Error),
}

/// How many more values may be parsed. Two bytes of text can become a hundred in memory, so a
/// limit on bytes is not enough.
pub struct ValueBudget(pub usize);

impl ValueBudget {
    /// Counts first, which allocates nothing and stops at the limit.
    pub fn parse(&mut self, text: &[u8]) -> Result<Value, JsonFault> {
        let counted = (&mut *self).deserialize(&mut serde_json::Deserializer::from_slice(text));
        counted.and_then(|()| serde_json::from_slice(text)).map_err(|cause| match cause {
            _ if cause.is_data() => JsonFault::TooManyValues,
            _ if cause.to_string().starts_with("recursion limit") => JsonFault::TooDeep,
            _ => JsonFault::Invalid(cause),
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut ValueBudget {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0 = self.0.checked_sub(1).ok_or_else(|| de::Error::custom("too many values"))?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for &mut ValueBudget {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_str(&str));
    accept!(visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_key::<de::IgnoredAny>()?.is_some() {
            entries.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_counted_and_texts_share_a_budget() {
        let text = br#"{"a": [1, -1, 0.5, true, null, "[,,,]", {}]}"#;
        assert!(matches!(ValueBudget(8).parse(text), Err(JsonFault::TooManyValues)));
        let mut budget = ValueBudget(9);
        assert_eq!(budget.parse(text).unwrap()["a"][5], "[,,,]");
        assert!(matches!(budget.parse(b"0"), Err(JsonFault::TooManyValues)));
        assert!(matches!(ValueBudget(9).parse(b"{} x"), Err(JsonFault::Invalid(_))));
    }
}
