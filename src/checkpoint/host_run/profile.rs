//! What a profile's `.claude/` makes Claude run, in this project and in the profile's others.
//!
//! Only hashes are kept: these files hold credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HostRun, Reason};
use crate::checkpoint::limits::MIB;
use crate::checkpoint::tree::Id;
use crate::files::Untrusted;
use crate::text;

/// `.claude.json` grows with use.
const MAX_FILE: u64 = 64 * MIB;
const MAX_HOOK_DEPTH: usize = 8;
const STATE_FILE: &str = ".claude.json";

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
        let names = folder.names().inspect_err(|_| self.add(path, "cannot be read", b""));
        names.into_iter().flatten().filter_map(|name| name.into_string().ok()).collect()
    }

    /// A link is followed inside the container, so one that appears or turns is reported.
    fn read(&mut self, folder: &Untrusted, name: &str, file: &str) -> Option<Vec<u8>> {
        let outcome = folder.read(name, MAX_FILE);
        if outcome.is_err() {
            let target = folder.dir().read_link_contents(name).unwrap_or_default();
            self.add(file, "cannot be read", target.as_os_str().as_encoded_bytes());
        }
        outcome.ok()?
    }

    fn add_settings(&mut self, folder: &Untrusted, file: &str) {
        let Some(contents) = self.read(folder, file, file) else { return };
        let contents = text::decode(&contents);
        let settings: Value = match serde_json::from_str(&contents) {
            Ok(settings) => settings,
            Err(_) if contents.trim().is_empty() => return,
            Err(_) => return self.add(file, "cannot be read", contents.as_bytes()),
        };
        let projects =
            settings["projects"].as_object().into_iter().flatten().map(|(_, project)| project);
        for section in projects.chain([&settings]) {
            for table in TABLES {
                for (name, value) in section[table].as_object().into_iter().flatten() {
                    self.add_values(file, &format!("{table}.{name}"), value);
                }
            }
            COMMANDS.iter().for_each(|key| self.add_values(file, key, &section[key]));
        }
    }

    /// Members of a list count singly and keys are sorted, so removing or reordering is silent.
    fn add_values(&mut self, file: &str, key: &str, value: &Value) {
        for member in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            if !matches!(member, Value::Null | Value::Bool(false)) {
                let mut member = member.clone();
                member.sort_all_objects();
                self.add(file, key, member.to_string().as_bytes());
            }
        }
    }

    fn add_scripts(&mut self, parent: &Untrusted, name: &str, path: &Path) {
        let file = path.to_string_lossy();
        if let Some(folder) = parent.folder(name).filter(|_| path.iter().count() <= MAX_HOOK_DEPTH)
        {
            self.names_in(&folder, &file)
                .iter()
                .for_each(|name| self.add_scripts(&folder, name, &path.join(name)));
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
            (!keys.is_empty()).then(|| HostRun {
                path: text::printable(&claude_dir.join(file).to_string_lossy()),
                reason: Reason::Profile,
                details: keys
                    .into_iter()
                    .filter(|key| !key.is_empty())
                    .map(|key| text::printable(key))
                    .collect(),
            })
        });
        files.collect()
    }
}
