//! Reads the settings that an organisation has put on the host, as Claude Code does.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Map, Value};

use crate::error::{Context, Error, Result};
use crate::files;
use crate::home::Exposure;
use crate::host::Host;
use crate::json;
use crate::text;

/// Names a folder to read instead of the system's.
pub(super) const FOLDER_VARIABLE: &str = "CLAUSE_MANAGED_SETTINGS";
const SYSTEM_FOLDER: &str = match cfg!(target_os = "macos") {
    true => "Library/Application Support/ClaudeCode",
    false => "etc/claude-code",
};

/// All of them, merged. `exposure` tells what a container can write.
pub(super) fn read(host: &Host, exposure: &Exposure) -> Result<Map<String, Value>> {
    let folder = match (host.var(FOLDER_VARIABLE), &host.system_root) {
        (Some(named), _) => host.resolve(named),
        (None, Some(root)) => match device_profile(host, root)? {
            Some(settings) => return checked(settings),
            None => root.join(SYSTEM_FOLDER),
        },
        (None, None) => return Ok(Map::new()),
    };
    let mut merged = Map::new();
    for file in files_in(&folder)? {
        exposure.check(&file).context("the managed settings cannot be trusted")?;
        merge(&mut merged, parse(&file, &files::read(&file)?.unwrap_or_default())?);
    }
    checked(merged)
}

/// In the order in which they are laid over each other.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let drop_ins = files::if_found(fs_err::read_dir(folder.join("managed-settings.d")))?;
    for entry in drop_ins.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".json") && !name.starts_with('.') {
            found.push(entry.path());
        }
    }
    found.sort();
    found.insert(0, folder.join("managed-settings.json"));
    found.retain(|file| file.is_file());
    Ok(found)
}

/// What macOS's device management has installed. Claude then reads no managed file.
fn device_profile(host: &Host, root: &Path) -> Result<Option<Map<String, Value>>> {
    let folder = root.join("Library/Managed Preferences");
    let own = folder.join(host.var("USER").unwrap_or_default());
    let places = [own, folder].map(|place| place.join("com.anthropic.claudecode.plist"));
    let Some(file) = places.into_iter().find(|file| file.is_file()) else { return Ok(None) };
    let converted = Command::new(root.join("usr/bin/plutil"))
        .args(["-convert", "json", "-o", "-", "--"])
        .arg(&file)
        .stdin(Stdio::null())
        .output()
        .context("cannot run plutil")?;
    if !converted.status.success() {
        return Err(unreadable(&file));
    }
    Ok(Some(parse(&file, &converted.stdout)?).filter(|settings| !settings.is_empty()))
}

/// Claude, too, takes an empty file and does not start with a damaged one.
fn parse(file: &Path, bytes: &[u8]) -> Result<Map<String, Value>> {
    if text::decode(bytes).trim().is_empty() {
        return Ok(Map::new());
    }
    json::parse_as(bytes).map_err(|_| unreadable(file))
}

fn unreadable(file: &Path) -> Error {
    Error::new(format!("the managed settings in {} are not a JSON object", file.display()))
        .hint("ask your administrator to correct the file")
}

fn checked(settings: Map<String, Value>) -> Result<Map<String, Value>> {
    if settings.contains_key("policyHelper") || settings.contains_key("policyHelpers") {
        return Err(Error::new("the managed settings come from a policyHelper, which clause does not run")
            .hint(format!(
                "ask your administrator for them as a managed-settings.json, and name its folder in {FOLDER_VARIABLE}"
            )));
    }
    Ok(settings)
}

/// Objects are merged and lists are joined. Of other values, the later one wins.
pub(super) fn merge(earlier: &mut Map<String, Value>, later: Map<String, Value>) {
    for (name, value) in later {
        match (earlier.entry(name).or_insert(Value::Null), value) {
            (Value::Object(members), Value::Object(more)) => merge(members, more),
            (Value::Array(items), Value::Array(mut more)) => {
                more.retain(|item| !items.contains(item));
                items.extend(more);
            }
            (place, value) => *place = value,
        }
    }
}
