//! What a profile's `.claude/` makes Claude run, in this project and in the profile's others.
//!
//! Only hashes are kept: these files hold credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cap_std::fs::MetadataExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HostRun, Reason};
use crate::checkpoint::limits::MIB;
use crate::checkpoint::tree::Id;
use crate::claude_names::STATE_FILE;
use crate::files::Untrusted;
use crate::{json, text};

/// `.claude.json` grows with use.
const MAX_FILE: u64 = 256 * MIB;
/// Past these, a file is watched as a whole.
const MAX_FINGERPRINTS: usize = 50_000;
const MAX_KEY_BYTES: usize = 256;
const UNREADABLE: &str = "cannot be read";
const MAX_HOOK_DEPTH: usize = 8;

/// Settings whose members are watched one by one.
const TABLES: [&str; 5] =
    ["hooks", "mcpServers", "env", "enabledPlugins", "extraKnownMarketplaces"];
const COMMANDS: [&str; 8] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "otelHeadersHelper",
    "statusLine",
    "fileSuggestion",
    "enableAllProjectMcpServers",
    "enabledMcpjsonServers",
];

/// By file, each watched key with the hash of one of its values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fingerprints(BTreeMap<String, BTreeSet<(String, String)>>);

impl Fingerprints {
    pub fn take(claude_dir: &Path) -> Self {
        let mut found = Self::default();
        let Ok(folder) = Untrusted::open(claude_dir) else { return found };
        for name in found.names_in(&folder, "") {
            if name == STATE_FILE || (name.starts_with("settings") && name.ends_with(".json")) {
                found.add_settings(&folder, &name);
            } else if name == "hooks" {
                found.add_scripts(&folder, &name, Path::new(&name));
            }
        }
        found
    }

    fn add(&mut self, file: &str, key: &str, value: &[u8]) {
        self.0.entry(file.to_owned()).or_default().insert((key.to_owned(), Id::of(value).into()));
    }

    /// A folder that cannot be listed still gives up its files to whoever knows their names.
    fn names_in(&mut self, folder: &Untrusted, path: &str) -> Vec<String> {
        let names = folder.names().inspect_err(|_| self.add(path, UNREADABLE, b""));
        names.into_iter().flatten().filter_map(|name| name.into_string().ok()).collect()
    }

    /// What cannot be read is reported whenever it changes. That includes a link, which is
    /// followed inside the container.
    fn read(&mut self, folder: &Untrusted, name: &str, file: &str) -> Option<Vec<u8>> {
        let outcome = folder.read(name, MAX_FILE);
        if outcome.is_err() {
            let dir = folder.dir();
            let state = match dir.read_link_contents(name) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) => {
                    let found = dir.symlink_metadata(name).ok();
                    let stamp = found.map(|found| (found.len(), found.ctime(), found.ctime_nsec()));
                    format!("{stamp:?}").into_bytes()
                }
            };
            self.add(file, UNREADABLE, &state);
        }
        outcome.ok()?
    }

    fn add_settings(&mut self, folder: &Untrusted, file: &str) {
        let Some(contents) = self.read(folder, file, file) else { return };
        let room = MAX_FINGERPRINTS.saturating_sub(self.0.values().map(BTreeSet::len).sum());
        match watched(&contents, room) {
            Some(found) if found.is_empty() => {}
            Some(found) => self.0.entry(file.to_owned()).or_default().extend(found),
            None if contents.trim_ascii().is_empty() => {}
            None => self.add(file, UNREADABLE, &contents),
        }
    }

    fn add_scripts(&mut self, parent: &Untrusted, name: &str, path: &Path) {
        let file = path.to_string_lossy();
        if path.iter().count() <= MAX_HOOK_DEPTH
            && let Some(folder) = parent.folder(name)
        {
            for name in self.names_in(&folder, &file) {
                self.add_scripts(&folder, &name, &path.join(&name));
            }
        } else if let Some(contents) = self.read(parent, name, &file) {
            self.add(&file, "", &contents);
        }
    }

    /// What is here and was not in `before`.
    pub fn added_since(&self, before: &Self, claude_dir: &Path) -> Vec<HostRun> {
        let nothing = BTreeSet::new();
        let files = self.0.iter().filter_map(|(file, now)| {
            let added = now.difference(before.0.get(file).unwrap_or(&nothing));
            let keys: BTreeSet<&String> = added.map(|(key, _)| key).collect();
            let named = keys.iter().filter(|key| !key.is_empty());
            (!keys.is_empty()).then(|| HostRun {
                path: text::printable(&claude_dir.join(file).to_string_lossy()),
                reason: Reason::Profile,
                details: named.map(|key| text::printable(key)).collect(),
            })
        });
        files.collect()
    }
}

/// `None` if the file cannot be read, or has more than `room` values to watch.
fn watched(contents: &[u8], room: usize) -> Option<BTreeSet<(String, String)>> {
    let keys = TABLES.iter().chain(&COMMANDS);
    let paths: Vec<_> = keys.map(|key| ["projects", json::ANY, key]).collect();
    let parts: Vec<_> = paths.iter().flat_map(|path| [&path[..], &path[2..]]).collect();
    let mut settings = json::parse_parts(contents, &parts).ok()?;
    // Keys are sorted and the members of a list count singly, so removing or reordering is silent.
    settings.sort_all_objects();
    let mut found = BTreeSet::new();
    let mut add = |key: &str, value: &Value| {
        for member in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            if !matches!(member, Value::Null | Value::Bool(false)) {
                found.insert((key.to_owned(), Id::of(member.to_string().as_bytes()).into()));
            }
            if found.len() > room || key.len() > MAX_KEY_BYTES {
                return None;
            }
        }
        Some(())
    };
    let projects = settings["projects"].as_object().into_iter().flat_map(|all| all.values());
    for section in projects.chain([&settings]) {
        for table in TABLES {
            for (name, value) in section[table].as_object().into_iter().flatten() {
                add(&format!("{table}.{name}"), value)?;
            }
        }
        COMMANDS.iter().try_for_each(|key| add(key, &section[key]))?;
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_named_beside_bulk_and_is_never_passed_for_its_size() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(STATE_FILE);
        let warning = |change: &dyn Fn()| {
            let before = Fingerprints::take(folder.path());
            change();
            let added = Fingerprints::take(folder.path()).added_since(&before, folder.path());
            added.into_iter().flat_map(|file| file.details).collect::<Vec<_>>().join(", ")
        };
        let dense = format!("[{}0]", r#"{"":0},"#.repeat(400_000));
        let numbers = format!("{:?}", Vec::from_iter(0..=MAX_FINGERPRINTS));
        for (text, wanted) in [
            (r#"{"cut":"\ud83d","projects":{"/\ud83d":{"history":"\ude00"}}}"#.into(), ""),
            (format!(r#"{{"x":{dense},"projects":{{"/a":{{"env":{{"A":1}}}}}}}}"#), "env.A"),
            (format!(r#"{{"hooks":{{"Stop":{dense}}}}}"#), UNREADABLE),
            (format!(r#"{{"hooks":{{"Stop":{numbers}}}}}"#), UNREADABLE),
        ] {
            assert_eq!(warning(&|| std::fs::write(&path, &text).unwrap()), wanted);
        }
        let file = std::fs::File::create(&path).unwrap();
        for extra in [1, 2] {
            assert_eq!(warning(&|| file.set_len(MAX_FILE + extra).unwrap()), UNREADABLE);
        }
        assert_eq!(warning(&|| {}), "");
    }
}
