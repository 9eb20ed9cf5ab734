//! Finds what a project's sessions have changed in Claude's set-up, and gives that to the profile
//! once the user has agreed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::names::{self, DOCUMENTS, MARKETPLACES, OFFICIAL_MARKETPLACE, PLUGINS, SETTINGS};
use super::spec::{OpenFolders, ProjectFolder, document, write_document};
use super::{preferences, tree};
use crate::claude::is_among;
use crate::claude::merge::merge;
use crate::claude::state::{MAX_BYTES, locked};
use crate::claude_names::{INSTALLED, STATE_FILE};
use crate::error::{Error, Result};
use crate::files::three_way::FOLDER;
use crate::text;

const SERVERS: &str = "mcpServers";
/// Their members are listed one by one.
const TABLES: &str =
    "enabledPlugins env extraKnownMarketplaces hooks mcpServers permissions plugins";
const MAX_SHOWN_BYTES: usize = 160;

/// What a project has that the profile lacks.
#[derive(Default, PartialEq)]
pub struct SetUpChanges {
    /// For the user. Each is safe for a terminal, and none is left out.
    pub lines: Vec<String>,
    /// Whether the user has seen just these before.
    pub were_offered: bool,
    /// Each with its fingerprint, or with none if the project has removed it.
    files: BTreeMap<PathBuf, Option<String>>,
    /// What each JSON file now holds, less what is not offered.
    documents: BTreeMap<PathBuf, Value>,
    /// When each of the files last changed.
    last_changes: Vec<Option<String>>,
    /// It leaves out the plugins' files, so that an update is no new offer.
    digest: String,
}

impl ProjectFolder {
    pub fn changes(&self) -> Result<SetUpChanges> {
        if self.project.is_none() || !self.path().exists() {
            return Ok(SetUpChanges::default());
        }
        find(&self.open()?)
    }

    pub fn note_offer(&self, changes: &SetUpChanges) -> Result<()> {
        let mut folders = self.open()?;
        folders.taken.offered.clone_from(&changes.digest);
        folders.save()
    }

    /// What the profile had in a file's place is moved below `aside`.
    pub fn keep(&self, changes: &SetUpChanges, aside: &Path) -> Result<()> {
        let folders = self.open()?;
        if (SetUpChanges { were_offered: changes.were_offered, ..find(&folders)? }) != *changes {
            return Err(Error::new("a session has changed the set-up again since it was listed")
                .hint("try again"));
        }
        let OpenFolders { profile, own, taken, .. } = &folders;
        for (path, print) in &changes.files {
            let theirs = tree::print_at(profile, path);
            let is_folder = |print: &Option<String>| print.as_deref() == Some(FOLDER);
            if theirs.is_some() && !(is_folder(&theirs) && is_folder(print)) {
                tree::move_away(profile, path, aside)?;
            }
            if print.is_some() {
                tree::copy(own, profile, path)?;
            }
        }
        for (path, ours) in &changes.documents {
            let before = offered_part(path, taken.documents.get(path));
            locked(profile, || {
                let theirs = document(profile, path);
                if theirs.is_none() && tree::print_at(profile, path).is_some() {
                    tree::move_away(profile, path, aside)?;
                }
                write_document(
                    profile,
                    path,
                    &merge(&theirs.unwrap_or(json!({})), Some(&before), ours),
                )
            })?;
        }
        drop(folders);
        self.refresh(None).map(drop)
    }
}

fn find(folders: &OpenFolders) -> Result<SetUpChanges> {
    let OpenFolders { own, taken, .. } = folders;
    let (mut changes, mut named_by) = (SetUpChanges::default(), String::new());
    let mut has_plugins = false;
    for path in DOCUMENTS.into_iter().chain([STATE_FILE]).map(Path::new) {
        let Some(ours) = document(own, path).map(|whole| offered_part(path, Some(&whole))) else {
            continue;
        };
        let before = offered_part(path, taken.documents.get(path));
        if ours == before {
            continue;
        }
        let lines = describe_document(path, &before, &ours);
        has_plugins |= path.starts_with(PLUGINS) && !lines.is_empty();
        if !lines.is_empty() || path.starts_with(PLUGINS) {
            named_by += &ours.to_string();
            changes.lines.extend(lines);
            changes.documents.insert(path.into(), ours);
        }
    }
    // Claude updates its plugins by itself, and that is no news.
    changes.documents.retain(|path, _| has_plugins || !path.starts_with(PLUGINS));
    named_by +=
        &text::decode(&tree::read(own, "CLAUDE.md".as_ref(), MAX_BYTES).unwrap_or_default());

    let listing = tree::list(own)?;
    let known = BTreeSet::from_iter(taken.files.keys().map(|path| names::top_of(path)));
    let is_offered = |path: &Path| match names::top_of(path) {
        _ if DOCUMENTS.iter().any(|name| path == Path::new(name)) => false,
        PLUGINS => has_plugins,
        "known_hosts" => false,
        // Claude may have other files of its own there, so one counts only if the set-up names it.
        top => {
            names::is_set_up(top)
                || known.contains(top)
                || named_by.contains(&format!(".claude/{top}"))
        }
    };
    for path in listing.keys().chain(taken.files.keys()).filter(|path| is_offered(path)) {
        let (ours, before) = (listing.get(path), taken.files.get(path));
        // An engine leaves such where it mounts something. Further down, an empty file is part of
        // a skill or a plugin.
        let is_blank = |print: &String| {
            print == FOLDER || (tree::is_empty_file(print) && path.iter().count() <= 2)
        };
        let is_mount_point = before.is_none() && ours.is_some_and(is_blank);
        // The host would not follow a link, but another project's Claude would.
        if ours != before && !is_mount_point && !ours.is_some_and(|print| tree::is_link(print)) {
            changes.files.insert(path.clone(), ours.cloned());
        }
    }
    changes.lines.extend(describe_files(&changes.files, folders));

    changes.last_changes = changes.files.keys().map(|path| tree::last_change(own, path)).collect();

    // A session can set a file's time, so the digest has the contents, but for those of plugins.
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{:?}", changes.lines).as_bytes());
    for (path, print) in changes.files.iter().filter(|(path, _)| !path.starts_with(PLUGINS)) {
        let contents = tree::read(own, path, MAX_BYTES).unwrap_or_default();
        hasher
            .update(format!("{path:?} {} {}", print.is_some(), blake3::hash(&contents)).as_bytes());
    }
    for (_, value) in changes.documents.iter().filter(|(path, _)| !path.starts_with(PLUGINS)) {
        hasher.update(value.to_string().as_bytes());
    }
    changes.digest = hasher.finalize().to_string();
    changes.were_offered = changes.digest == taken.offered;
    Ok(changes)
}

/// Preferences go back by themselves, and most of `.claude.json` is Claude's own notes.
fn offered_part(path: &Path, whole: Option<&Value>) -> Value {
    let mut members = whole.and_then(Value::as_object).cloned().unwrap_or_default();
    if path == Path::new(STATE_FILE) {
        members.retain(|key, servers| key == SERVERS && *servers != json!({}));
    } else if path == Path::new(SETTINGS) {
        members.retain(|key, value| !preferences::is_preference(key, value));
    }
    members.into()
}

fn describe_document(path: &Path, before: &Value, ours: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |name: String, before: &Value, ours: &Value| {
        let verb = match (before, ours) {
            _ if before == ours => return,
            (Value::Null, _) => "adds",
            (_, Value::Null) => "removes",
            _ if path.starts_with(PLUGINS) => return,
            _ => "changes",
        };
        let (mut runs, mut ran) = (BTreeSet::new(), BTreeSet::new());
        commands_in(ours, &mut runs);
        commands_in(before, &mut ran);
        let new = runs.difference(&ran).map(|command| text::shortened(command, MAX_SHOWN_BYTES));
        let detail =
            if runs.is_subset(&ran) { String::new() } else { format!(": {}", text::some_of(new)) };
        lines.push(text::printable(&format!(
            "{} {verb} {}{detail}",
            path.display(),
            text::shortened(&name, MAX_SHOWN_BYTES)
        )));
    };
    for key in keys_of(before, ours) {
        let is_table = |side: &Value| side[key].is_object() || side[key].is_null();
        if is_among(TABLES, key) && is_table(before) && is_table(ours) {
            for name in keys_of(&before[key], &ours[key]) {
                add(format!("{key}.{name}"), &before[key][name], &ours[key][name]);
            }
        } else if path != Path::new(INSTALLED) && !is_official(path, key, &ours[key]) {
            add(key.into(), &before[key], &ours[key]);
        }
    }
    lines
}

fn is_official(path: &Path, key: &str, entry: &Value) -> bool {
    let source =
        json!({ "source": "github", "repo": format!("anthropics/{OFFICIAL_MARKETPLACE}") });
    path == Path::new(MARKETPLACES) && key == OFFICIAL_MARKETPLACE && entry["source"] == source
}

fn keys_of<'a>(one: &'a Value, other: &'a Value) -> BTreeSet<&'a str> {
    [one, other]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|all| all.keys().map(String::as_str))
        .collect()
}

/// Other values, such as a variable's or a header's, may be secret.
fn commands_in(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| commands_in(item, found)),
        Value::Object(members) => {
            if let Some(start) =
                ["command", "url", "repo"].iter().find_map(|key| value[key].as_str())
            {
                let arguments =
                    value["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
                found.insert(Vec::from_iter([start].into_iter().chain(arguments)).join(" "));
            }
            members.values().for_each(|member| commands_in(member, found));
        }
        _ => {}
    }
}

/// One line for each skill, agent, hook and the like.
fn describe_files(files: &BTreeMap<PathBuf, Option<String>>, folders: &OpenFolders) -> Vec<String> {
    let parts =
        BTreeSet::from_iter(files.keys().map(|path| PathBuf::from_iter(path.iter().take(2))));
    let describe = |part: PathBuf| {
        let verb =
            match (folders.taken.files.contains_key(&part), tree::print_at(&folders.own, &part)) {
                (false, _) => "is new",
                (true, None) => "is removed",
                (true, Some(_)) => "is changed",
            };
        text::printable(&format!("{} {verb}", part.display()))
    };
    parts.into_iter().map(describe).collect()
}
