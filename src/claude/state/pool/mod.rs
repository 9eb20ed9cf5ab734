//! Gives a project what Claude keeps for `/workspace`, the path that all of a profile's projects
//! once had: conversations, memory, local MCP servers, trust, plugins and earlier prompts.

mod choices;
mod history;
#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use self::choices::Choices;
use self::history::transfer_history;
use super::{MAX_BYTES, history_name, locked};
use crate::claude_names::INSTALLED;
use crate::error::Result;
use crate::files::Untrusted;
use crate::{json, text};

pub const POOL: &str = "/workspace";
const PROJECTS: &str = "projects";
const PROMPTS: &str = "history.jsonl";
const MEMORY_INDEX: &str = "MEMORY.md";
/// A longer prompt stays behind.
const MAX_PROMPT_BYTES: u64 = 1 << 20;
/// The lists that the user filled for a project. Most other members of its entry are Claude's notes
/// about the last run.
const CHOICES: &[&str] =
    &["allowedTools", "disabledMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers"];

/// The name below `projects/` of the one history that a profile's projects can share.
pub fn shared_history() -> String {
    history_name(Path::new(POOL))
}

/// A project, as Claude knows it.
pub struct Heir {
    /// Its path inside.
    pub workdir: PathBuf,
    /// The name of its history.
    pub history: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Move,
    /// The pool stays, for the other projects.
    Copy,
}

/// What a project would gain.
#[derive(Debug, Default, PartialEq)]
pub struct PoolContents {
    pub conversations: usize,
    pub has_memory: bool,
    /// The names of the local MCP servers.
    pub servers: Vec<String>,
    pub has_other_choices: bool,
}

impl PoolContents {
    pub fn read(claude_dir: &Path, heir: &Heir) -> Result<Self> {
        let state = Untrusted::open(claude_dir)?;
        let mut contents = Self::default();
        let history = state.below(&Path::new(PROJECTS).join(shared_history()));
        if let Some(history) = history
            && heir.history != shared_history()
        {
            let is_conversation = |name: &OsStr| name.as_encoded_bytes().ends_with(b".jsonl");
            contents.conversations =
                history.names()?.iter().filter(|name| is_conversation(name)).count();
            contents.has_memory =
                history.folder("memory").is_some_and(|it| it.contains(MEMORY_INDEX));
        }
        let config = Choices::read(&state, heir)?.config;
        for (path, entry) in config["projects"].as_object().into_iter().flatten() {
            if path_for(heir, path).is_none() {
                continue;
            }
            let servers = entry["mcpServers"].as_object().into_iter().flat_map(Map::keys);
            contents.servers.extend(servers.cloned());
            let is_made = |name: &&str| entry[name].as_array().is_some_and(|it| !it.is_empty());
            contents.has_other_choices |= CHOICES.iter().any(is_made);
        }
        if let Some((folder, name)) = plugin_list(&state) {
            let mut list = read_json(&folder, name)?;
            contents.has_other_choices |= transfer_plugins(&mut list, heir, Transfer::Copy);
        }
        Ok(contents)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Such as "3 conversations, memory, local MCP servers (db)".
    pub fn describe(&self) -> String {
        let mut parts = Vec::new();
        if self.conversations > 0 {
            parts.push(text::count(self.conversations, "conversation"));
        }
        if self.has_memory {
            parts.push("memory".into());
        }
        if !self.servers.is_empty() {
            let names = self.servers.iter().map(|name| text::shortened(name, 60));
            parts.push(format!("local MCP servers ({})", text::some_of(names)));
        }
        if self.has_other_choices {
            parts.push("choices of tools and plugins".into());
        }
        text::printable(&parts.join(", "))
    }
}

/// Whether another project has had conversations of its own with this profile.
pub fn has_other_projects(claude_dir: &Path, heir: &Heir) -> Result<bool> {
    let Some(projects) = Untrusted::open(claude_dir)?.folder(PROJECTS) else { return Ok(false) };
    let no_others = [&shared_history(), &heir.history, &history_name(&heir.workdir), "scratch"];
    Ok(projects.names()?.iter().any(|name| no_others.iter().all(|known| name != *known)))
}

/// What the project has already stays as it is, so this can be repeated after a failure.
pub fn transfer(claude_dir: &Path, heir: &Heir, how: Transfer) -> Result<()> {
    let state = Untrusted::open(claude_dir)?;
    transfer_history(&state, &shared_history(), &heir.history, how)?;
    locked(&state, || Choices::read(&state, heir)?.transfer(&state, how))?;
    if let Some((folder, name)) = plugin_list(&state) {
        let mut list = read_json(&folder, name)?;
        if transfer_plugins(&mut list, heir, how) {
            folder.write(name, &serde_json::to_vec_pretty(&list)?, 0o600)?;
        }
    }
    repeat_prompts(&state, heir)
}

/// Formats 1 and 2 kept a project that had its host path out of the shared history.
pub fn join_shared_history(claude_dir: &Path, workdir: &Path) -> Result<()> {
    let state = Untrusted::open(claude_dir)?;
    transfer_history(&state, &history_name(workdir), &shared_history(), Transfer::Move)
}

/// A file that is missing or damaged has nothing to give.
fn read_json(folder: &Untrusted, name: impl AsRef<Path>) -> Result<Map<String, Value>> {
    Ok(folder
        .read(name, MAX_BYTES)?
        .and_then(|bytes| json::parse_as(&bytes).ok())
        .unwrap_or_default())
}

/// The project's own path for one in the pool.
fn path_for(heir: &Heir, path: &str) -> Option<String> {
    let below = path.strip_prefix(POOL)?;
    // A project whose own path is below the pool's has entries there that are not pooled.
    let is_pooled = below.is_empty() || (below.starts_with('/') && !heir.workdir.starts_with(POOL));
    is_pooled.then(|| format!("{}{below}", heir.workdir.display()))
}

fn plugin_list(state: &Untrusted) -> Option<(Untrusted, &'static OsStr)> {
    let path = Path::new(INSTALLED);
    Some((state.below(path.parent()?)?, path.file_name()?))
}

/// Those that were installed for one project. Gives whether there are any.
fn transfer_plugins(list: &mut Map<String, Value>, heir: &Heir, how: Transfer) -> bool {
    let plugins = list.get_mut("plugins").and_then(Value::as_object_mut);
    let mut has_changed = false;
    for installs in plugins.into_iter().flat_map(Map::values_mut).filter_map(Value::as_array_mut) {
        let own_path = |install: &Value| path_for(heir, install["projectPath"].as_str()?);
        let present: std::collections::HashSet<_> =
            installs.iter().filter_map(|install| install["projectPath"].as_str()).collect();
        let mut added = Vec::new();
        for install in installs.iter() {
            if let Some(own) = own_path(install).filter(|own| !present.contains(own.as_str())) {
                let mut install = install.clone();
                install["projectPath"] = own.into();
                added.push(install);
            }
        }
        has_changed |= !added.is_empty();
        if how == Transfer::Move {
            installs.retain(|install| own_path(install).is_none());
        }
        installs.extend(added);
    }
    has_changed
}

/// For the up arrow. They are appended, since a running Claude may be appending too.
fn repeat_prompts(state: &Untrusted, heir: &Heir) -> Result<()> {
    let Some(mut file) = state.file(PROMPTS)? else { return Ok(()) };
    let length = file.metadata()?.len();
    file.seek(io::SeekFrom::Start(length.saturating_sub(MAX_BYTES)))?;
    let mut lines = BufReader::new(file.take(length.min(MAX_BYTES)));
    let mut appended = BufWriter::new(state.open_to_append(PROMPTS)?);
    let mut line = Vec::new();
    while lines.by_ref().take(MAX_PROMPT_BYTES).read_until(b'\n', &mut line)? > 0 {
        if let Ok(mut prompt) = json::parse_as::<Map<_, _>>(&line)
            && let Some(own) = prompt.get("project").and_then(|it| path_for(heir, it.as_str()?))
        {
            prompt.insert("project".into(), own.into());
            appended.write_all(format!("{}\n", Value::Object(prompt)).as_bytes())?;
        }
        line.clear();
    }
    Ok(appended.flush()?)
}
