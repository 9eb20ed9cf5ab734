//! Changes one key in a settings file and keeps the rest as it was written.

use std::path::Path;

use toml::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::SettingKey;
use super::layers::{check, check_place};
use crate::error::{Error, Result};
use crate::files;
use crate::home::Home;
use crate::suggestion::CommandScope;

/// `change` gets the file's own value for the key, and returns the new one or `None` to unset it.
pub fn change_file(
    home: &Home,
    path: &Path,
    key: &'static SettingKey,
    change: impl FnOnce(Option<Value>) -> Option<Value>,
) -> Result<()> {
    let _lock = home.lock()?;
    let text = files::read_text(path)?.unwrap_or_default();
    files::write(path, changed(&text, path, key, change)?)
}

pub(super) fn changed(
    text: &str,
    path: &Path,
    key: &'static SettingKey,
    change: impl FnOnce(Option<Value>) -> Option<Value>,
) -> Result<String> {
    let unreadable = |cause: &str| {
        let command = match path.parent().and_then(Path::file_name) {
            Some(name) if path.ends_with("profile.toml") => {
                CommandScope::of_profile(name.display()).command("config edit")
            }
            Some(name) if name == "projects" => {
                CommandScope::default().command("config edit --project")
            }
            _ => CommandScope::default().command("config edit -g"),
        };
        Error::new(format!("{}: {cause}", path.display())).suggest("mend it with {}", command)
    };
    let mut document: DocumentMut =
        text.parse().map_err(|cause: toml_edit::TomlError| unreadable(cause.message()))?;
    let whole: Value = toml::from_str(text).map_err(|cause| unreadable(cause.message()))?;
    let current = key.name.split('.').try_fold(&whole, |value, part| value.get(part));
    let value = change(current.cloned());
    if let Some(value) = &value {
        check_place(key, path)?;
        check(key, value)?;
    }
    let (table, field): (&mut dyn TableLike, _) = match key.name.split_once('.') {
        None => (document.as_table_mut(), key.name),
        Some((section, field)) => {
            let item = document.entry(section).or_insert_with(toml_edit::table);
            let table = item.as_table_like_mut();
            (table.ok_or_else(|| unreadable(&format!("'{section}' is not a table")))?, field)
        }
    };
    put(table, field, value.as_ref());
    Ok(document.to_string())
}

/// Leaves entries and list items that do not change in place, with their comments.
fn put(table: &mut dyn TableLike, field: &str, value: Option<&Value>) {
    let Some(value) = value else {
        table.remove(field);
        return;
    };
    let item = table.entry(field).or_insert(Item::None);
    if let Value::Table(entries) = value
        && item.is_none()
        && entries.values().any(|entry| entry.is_table() || entry.is_array())
    {
        let mut section = toml_edit::Table::new();
        section.set_implicit(true);
        *item = section.into();
    }
    if let (Some(existing), Value::Table(entries)) = (item.as_table_like_mut(), value) {
        let names: Vec<String> = existing.iter().map(|(name, _)| name.to_owned()).collect();
        for name in names.iter().chain(entries.keys()) {
            put(existing, name, entries.get(name));
        }
        return;
    }
    let Ok(mut written) = value.to_string().parse::<toml_edit::Value>() else { return };
    // The order of a command's words matters.
    if field != "command"
        && let Some(existing) = item.as_array_mut()
        && let Some(wanted) = written.as_array()
    {
        let same = |left: &toml_edit::Value, right: &toml_edit::Value| {
            (left.as_str(), left.as_integer()) == (right.as_str(), right.as_integer())
        };
        existing.retain(|old| wanted.iter().any(|new| same(old, new)));
        for new in wanted {
            if !existing.iter().any(|old| same(old, new)) {
                existing.push(new.clone());
            }
        }
        return;
    }
    if let Some(old) = item.as_value() {
        *written.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(written);
}
