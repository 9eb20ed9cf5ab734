//! Finds a setting by the name that the user wrote.

use super::declared::KEYS;
use super::key::{SettingKey, Shape};

use crate::error::{Error, Result};
use crate::text;

/// Finds a key by its name or its variable. `container.env.NAME` also gives the entry's name.
pub fn find(name: &str) -> Result<(&'static SettingKey, Option<&str>)> {
    let matching = |key: &'static SettingKey| {
        if key.name == name || (key.variable == name && !name.is_empty()) {
            return Some((key, None));
        }
        let entry = name.strip_prefix(key.name)?.strip_prefix('.')?;
        (key.shape == Shape::Table).then_some((key, Some(entry)))
    };
    KEYS.iter().find_map(matching).ok_or_else(|| unknown(name))
}

pub(super) fn unknown(name: &str) -> Error {
    let error = Error::new(format!("unknown setting '{}'", text::printable(name)));
    if name.starts_with("ANTHROPIC_") {
        return error.hint(format!("clause stores no credentials: export {name} instead"));
    }
    // A right name in the wrong table is likelier than a misspelling.
    let last_part = |name: &str| name.rsplit('.').next().map(str::to_owned);
    let names = || KEYS.iter().map(|key| key.name);
    let nearest = (text::nearest(name, names(), 0.8))
        .or_else(|| names().find(|known| last_part(known) == last_part(name)))
        .or_else(|| text::nearest(name, names(), 0.0));
    error.hint(format!(
        "did you mean '{}'? `clause config show` lists them all",
        nearest.unwrap_or_default()
    ))
}
