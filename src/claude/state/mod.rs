//! Prepares a profile's `.claude.json`, so that Claude starts at its prompt.

pub mod pool;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::claude_names::STATE_FILE;
use crate::error::{OrLog, Result};
use crate::files::Untrusted;
use crate::json;

/// Claude's own lock: a folder that exists while the file is rewritten.
const LOCK: &str = ".claude.json.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// The key under which Claude notes whose login it has.
pub(super) const ACCOUNT: &str = "oauthAccount";
pub(super) const MAX_BYTES: u64 = 256 << 20;

/// The first-run questions that need no asking.
#[derive(Clone, Debug)]
pub struct FirstRunAnswers {
    pub trusted_folders: Vec<String>,
    pub approved_key: Option<String>,
}

/// A damaged file is replaced, and the path of its backup returned.
pub fn prepare(claude_dir: &Path, answers: Option<&FirstRunAnswers>) -> Result<Option<PathBuf>> {
    let state = Untrusted::open(claude_dir)?;
    let folders = answers.iter().flat_map(|answers| &answers.trusted_folders);
    let trust =
        Vec::from_iter(folders.map(|folder| ["projects", folder, "hasTrustDialogAccepted"]));
    // The rest may be large, and is copied as text.
    let mut parts: Vec<json::JsonPath> =
        vec![&["hasCompletedOnboarding"], &["customApiKeyResponses", "approved"]];
    parts.extend(trust.iter().map(|path| &path[..]));
    let parts = &parts[..];
    let read = || {
        let bytes = state.read(STATE_FILE, MAX_BYTES).ok()??;
        let found = json::parse_parts(&bytes, parts).ok().filter(Value::is_object)?;
        Some((bytes, found))
    };
    let answered = |mut config: Value| {
        if let Some(answers) = answers {
            answer(&mut config, answers);
        }
        config
    };
    if read().is_some_and(|(_, found)| answered(found.clone()) == found) {
        return Ok(None);
    }
    locked(&state, || {
        let (found, mut backup) = (read(), None);
        if found.is_none() && state.contains(STATE_FILE) {
            backup = Some(state.set_aside(STATE_FILE)?);
        }
        let (bytes, found) = found.unwrap_or((Vec::new(), json!({})));
        let text = json::replace_parts(&bytes, parts, &answered(found))?;
        state.write(STATE_FILE, text.as_bytes(), 0o600)?;
        Ok(backup)
    })
}

/// Runs a change of the file under Claude's own lock.
pub(super) fn locked<T>(state: &Untrusted, change: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let is_held = |cause: std::io::Error| cause.kind() == std::io::ErrorKind::AlreadyExists;
    while state.dir().create_dir(LOCK).is_err_and(is_held) && started.elapsed() < LOCK_PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    let outcome = change();
    state.dir().remove_dir(LOCK).or_log("release Claude's lock");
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
    let Some(projects) = projects else { return false };
    let mut folders = projects.names().into_iter().flatten().flat_map(|name| projects.folder(name));
    folders.any(|folder| folder.contains(format!("{id}.jsonl")))
}

fn answer(config: &mut Value, answers: &FirstRunAnswers) {
    fn object<'a>(parent: &'a mut Value, name: &str) -> &'a mut Value {
        if !parent[name].is_object() {
            parent[name] = json!({});
        }
        &mut parent[name]
    }
    config["hasCompletedOnboarding"] = true.into();
    for folder in &answers.trusted_folders {
        object(object(config, "projects"), folder)["hasTrustDialogAccepted"] = true.into();
    }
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
        let path = folder.path().join(STATE_FILE);
        let whole = r#"{"cut":"\ud83d","mine":1}"#;
        std::fs::write(&path, whole).unwrap();
        assert_eq!(prepare(folder.path(), None).unwrap(), None);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), whole);

        let answers = FirstRunAnswers { trusted_folders: vec!["/app".into()], approved_key: None };
        assert_eq!(prepare(folder.path(), Some(&answers)).unwrap(), None);
        let answered = std::fs::read_to_string(&path).unwrap();
        assert!(answered.contains(r#""\ud83d""#) && answered.contains("/app"), "{answered}");

        std::fs::write(&path, r#"{"mine":"#).unwrap();
        let backup = prepare(folder.path(), None).unwrap().unwrap();
        assert_eq!(std::fs::read_to_string(backup).unwrap(), r#"{"mine":"#);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "{}\n");
    }
}
