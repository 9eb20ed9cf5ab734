//! Reads one settings file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Value;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::{KEYS, SettingKey, keys};
use crate::error::{Error, Result};
use crate::text;

const MAX_QUOTED_BYTES: usize = 200;

/// Every key that the file sets. An error shows its line.
pub fn parse(
    text: &str,
    path: &Path,
    check: fn(&'static SettingKey, &Value) -> Result<()>,
) -> Result<Vec<(&'static SettingKey, Value)>> {
    let locate = |offset: usize, mut error: Error| {
        let before = &text.as_bytes()[..offset.min(text.len())];
        let index = memchr::memchr_iter(b'\n', before).count();
        let line = text.lines().nth(index).unwrap_or_default();
        let line = text::printable(&text::shortened(line, MAX_QUOTED_BYTES));
        let number = index + 1;
        error.message =
            format!("{}:{number}: {}\n  {number} | {line}", path.display(), error.message);
        error
    };
    let root = DeTable::parse(text).map_err(|cause| {
        let error = Error::new(cause.message()).hint("the file is TOML: text values need quotes");
        locate(cause.span().map_or(0, |span| span.start), error)
    })?;
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), root.into_inner())];
    while let Some((prefix, table)) = pending.pop() {
        for (field, value) in table {
            let name = format!("{prefix}{}", field.get_ref());
            let here = |error| locate(field.span().start, error);
            if let Some(key) = KEYS.iter().find(|key| key.name == name) {
                let value = Value::deserialize(ValueDeserializer::from(value))
                    .map_err(|cause| here(Error::new(cause.message())))?;
                check(key, &value).map_err(here)?;
                found.push((key, value));
                continue;
            }
            let section = format!("{name}.");
            let known = KEYS.iter().any(|key| key.name.starts_with(&section));
            match value.into_inner() {
                DeValue::Table(table) if known || !table.is_empty() => {
                    pending.push((section, table))
                }
                _ => return Err(here(keys::unknown(&name))),
            }
        }
    }
    Ok(found)
}

/// claude-agent's `config.env`: `NAME=VALUE` lines, with optional `export`, quotes and comments.
pub fn parse_env(text: &str) -> BTreeMap<&str, &str> {
    (text.lines().filter_map(|line| line.split_once('=')))
        .map(|(name, value)| (name.trim().trim_start_matches("export ").trim(), env_value(value)))
        .collect()
}

/// A comment starts at a `#` after a space, unless that is inside quotes or inline JSON.
fn env_value(written: &str) -> &str {
    let comments = written.match_indices('#').map(|(at, _)| &written[..at]);
    let mut values = comments.filter(|before| before.ends_with([' ', '\t'])).map(str::trim);
    let is_whole = |value: &&str| match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].ends_with(quote),
        Some('{') => value.ends_with('}'),
        _ => true,
    };
    let value = values.find(is_whole).unwrap_or(written.trim());
    let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\''].into_iter().find_map(unquoted).unwrap_or_else(|| value.trim_matches(['"', '\'']))
}
