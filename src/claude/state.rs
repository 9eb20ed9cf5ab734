//! Prepares a profile's `.claude.json`, so that Claude starts at its prompt.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::files::Untrusted;
use crate::text;

pub(super) const CONFIG: &str = ".claude.json";
/// Claude's own lock: a folder that exists while the file is rewritten.
const LOCK: &str = ".claude.json.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
pub(super) const MAX_BYTES: u64 = 256 << 20;

/// The first-run questions that need no asking.
#[derive(Clone, Debug)]
pub struct Answers {
    pub trusted_folder: String,
    pub approved_key: Option<String>,
}

/// A damaged file is replaced, and the path of its backup returned.
pub fn prepare(claude_dir: &Path, answers: Option<&Answers>) -> Result<Option<PathBuf>> {
    let state = Untrusted::open(claude_dir)?;
    let plan = || {
        let found = read(&state);
        let mut wanted = found.clone().unwrap_or_else(|| json!({}));
        answers.inspect(|answers| answer(&mut wanted, answers));
        (found.as_ref() != Some(&wanted)).then_some((found.is_none(), wanted))
    };
    if plan().is_none() {
        return Ok(None);
    }
    let rewrite = |(unreadable, wanted): (bool, Value)| {
        let backup = (unreadable && state.contains(CONFIG)).then(|| state.set_aside(CONFIG));
        let backup = backup.transpose()?;
        state.write(CONFIG, &serde_json::to_vec_pretty(&wanted)?, 0o600)?;
        Ok(backup)
    };
    locked(&state, || plan().map_or(Ok(None), rewrite))
}

/// Runs a change of the file under Claude's own lock.
pub(super) fn locked<T>(state: &Untrusted, change: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let is_held = |cause: std::io::Error| cause.kind() == std::io::ErrorKind::AlreadyExists;
    while state.dir().create_dir(LOCK).is_err_and(is_held) && started.elapsed() < LOCK_PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    let outcome = change();
    state.dir().remove_dir(LOCK).ok();
    outcome
}

/// The name below `projects/` under which Claude keeps a folder's conversations.
pub fn history_name(folder: &Path) -> String {
    const LONGEST: usize = 200;
    let path = folder.to_string_lossy();
    let plain = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric);
    let name: String = path.encode_utf16().map(|unit| plain(unit).unwrap_or('-')).collect();
    if name.len() <= LONGEST {
        return name;
    }
    let add = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
    let hash = path.encode_utf16().fold(0, add).unsigned_abs();
    let places = std::iter::successors(Some(hash), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<_> = places.flat_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..LONGEST], String::from_iter(digits.iter().rev()))
}

/// Whether Claude still has a conversation, in any project's history.
pub fn has_transcript(claude_dir: &Path, id: &uuid::Uuid) -> bool {
    let projects = Untrusted::open(claude_dir).ok().and_then(|state| state.folder("projects"));
    projects.is_some_and(|projects| {
        let mut folders =
            projects.names().into_iter().flatten().flat_map(|name| projects.folder(name));
        folders.any(|folder| folder.contains(format!("{id}.jsonl")))
    })
}

/// Whether Claude has kept a history for this folder, under a name of its own choosing.
pub fn has_history(claude_dir: &Path, folder: &Path) -> bool {
    let projects = Untrusted::open(claude_dir).ok().and_then(|state| state.folder("projects"));
    projects.is_some_and(|projects| projects.contains(history_name(folder)))
}

/// The Bash tool mounts whatever the file links to.
pub fn remove_link(claude_dir: &Path) -> Result<()> {
    if claude_dir.join(CONFIG).is_symlink() {
        prepare(claude_dir, None)?;
    }
    Ok(())
}

fn read(state: &Untrusted) -> Option<Value> {
    parse(&state.read(CONFIG, MAX_BYTES).ok()??).map(Value::Object)
}

/// One of Claude's JSON files.
pub(super) fn parse(bytes: &[u8]) -> Option<Map<String, Value>> {
    try_parse(bytes).ok()
}

pub(super) fn try_parse(bytes: &[u8]) -> serde_json::Result<Map<String, Value>> {
    // JavaScript writes half a surrogate pair when it cuts a string. That is no damage, but no
    // Rust string can hold it, so it is read as a replacement character.
    let text = text::decode(bytes);
    let parse = |text: &str| serde_json::from_str::<Map<String, Value>>(text);
    parse(&text).or_else(|_| parse(&without_surrogates(&text)))
}

fn without_surrogates(json: &str) -> String {
    let mut parts = json.split("\\ud");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + "\\ufffd" + part.get(3..).unwrap_or_default())
}

fn answer(config: &mut Value, answers: &Answers) {
    fn object<'a>(parent: &'a mut Value, name: &str) -> &'a mut Value {
        if !parent[name].is_object() {
            parent[name] = json!({});
        }
        &mut parent[name]
    }
    config["hasCompletedOnboarding"] = true.into();
    object(object(config, "projects"), &answers.trusted_folder)["hasTrustDialogAccepted"] =
        true.into();
    if let Some(key) = &answers.approved_key {
        // Claude knows a key by its last 20 characters.
        let tail = Value::from(&key[key.len().saturating_sub(20)..]);
        let responses = object(config, "customApiKeyResponses");
        let mut approved = responses["approved"].as_array().cloned().unwrap_or_default();
        if !approved.contains(&tail) {
            approved.push(tail);
            responses["approved"] = approved.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_history_has_the_name_that_claude_gives_it() {
        assert_eq!(history_name(Path::new("/a/b.c_é")), "-a-b-c--");
        let long = format!("/tmp/cl-x/proj/{}/{}", "é_abcdefgh".repeat(15), "x".repeat(80));
        assert_eq!(history_name(Path::new(&long))[195..], *"xxxxx-z08ux7");
    }

    #[test]
    fn only_a_damaged_file_is_replaced_and_it_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(CONFIG);
        let whole = r#"{"cut":"\ud83d","mine":1}"#;
        std::fs::write(&path, whole).unwrap();
        assert_eq!(prepare(folder.path(), None).unwrap(), None);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), whole);

        std::fs::write(&path, r#"{"mine":"#).unwrap();
        let backup = prepare(folder.path(), None).unwrap().unwrap();
        assert_eq!(std::fs::read_to_string(backup).unwrap(), r#"{"mine":"#);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "{}");
    }
}
