//! Gives a project what Claude keeps for `/workspace`, the path that all of a profile's projects
//! once had: conversations, memory, local MCP servers, trust, plugins and earlier prompts.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{CONFIG, MAX_BYTES, history_name, locked, parse};
use crate::claude::import::INSTALLED;
use crate::error::{Context, Result};
use crate::files::Untrusted;
use crate::{json, text};

const POOL: &str = "/workspace";
const PROJECTS: &str = "projects";
const PROMPTS: &str = "history.jsonl";
const MEMORY_INDEX: &str = "MEMORY.md";
/// A longer prompt stays behind.
const MAX_PROMPT_BYTES: u64 = 1 << 20;
/// Claude has an entry for each repository that a session started in.
const MAX_FOLDERS: usize = 1000;
/// Claude's own histories nest five deep.
const MAX_DEPTH: usize = 32;
/// What the user decided for a project. Its other members are Claude's notes about the last run.
const CHOICES: &[&str] = &[
    "mcpServers",
    "allowedTools",
    "disabledMcpServers",
    "enabledMcpjsonServers",
    "disabledMcpjsonServers",
];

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
pub struct Contents {
    pub conversations: usize,
    pub has_memory: bool,
    /// The names of the local MCP servers.
    pub servers: Vec<String>,
    pub has_other_choices: bool,
}

impl Contents {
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

    /// Such as "3 conversations, memory and the local MCP server db".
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
    Ok(folder.read(name, MAX_BYTES)?.and_then(|bytes| parse(&bytes)).unwrap_or_default())
}

/// The project's own path for one in the pool.
fn path_for(heir: &Heir, path: &str) -> Option<String> {
    let below = path.strip_prefix(POOL)?;
    // A project whose own path is below the pool's has entries there that are not pooled.
    let is_pooled = below.is_empty() || (below.starts_with('/') && !heir.workdir.starts_with(POOL));
    is_pooled.then(|| format!("{}{below}", heir.workdir.display()))
}

/// The entries of the pool and of the project in `.claude.json`, whose rest may be large.
#[derive(Default)]
struct Choices {
    text: Vec<u8>,
    /// Each path in the pool, and the project's own for it.
    paths: Vec<(String, String)>,
    config: Value,
}

impl Choices {
    fn read(state: &Untrusted, heir: &Heir) -> Result<Self> {
        let text = state.read(CONFIG, MAX_BYTES)?.unwrap_or_default();
        // No entry has a member with an empty name, so this stores only the paths.
        let Ok(outline) = json::parse_parts(&text, &[&[PROJECTS, json::ANY, ""]]) else {
            return Ok(Self::default());
        };
        let all = outline[PROJECTS].as_object().into_iter().flat_map(Map::keys);
        let pooled = all.filter_map(|path| Some((path.clone(), path_for(heir, path)?)));
        let paths: Vec<_> = pooled.take(MAX_FOLDERS).collect();
        let config = with_parts(&paths, |parts| json::parse_parts(&text, parts))?;
        Ok(Self { text, paths, config })
    }

    fn transfer(mut self, state: &Untrusted, how: Transfer) -> Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        let Some(projects) = self.config[PROJECTS].as_object_mut() else { return Ok(()) };
        for (pooled, own) in &self.paths {
            let entry = match how {
                Transfer::Move => projects.remove(pooled),
                Transfer::Copy => projects.get(pooled).cloned(),
            };
            add_missing(projects.entry(own).or_insert(Value::Null), entry.unwrap_or_default(), 0);
        }
        let text =
            with_parts(&self.paths, |parts| json::replace_parts(&self.text, parts, &self.config))?;
        state.write(CONFIG, text.as_bytes(), 0o600)
    }
}

fn with_parts<T>(paths: &[(String, String)], action: impl FnOnce(&[json::Part]) -> T) -> T {
    let entries = paths.iter().flat_map(|(pooled, own)| [[PROJECTS, pooled], [PROJECTS, own]]);
    let entries: Vec<[&str; 2]> = entries.collect();
    action(&Vec::from_iter(entries.iter().map(|entry| entry.as_slice())))
}

/// A server that both have is kept whole, as the project has it.
fn add_missing(own: &mut Value, pooled: Value, depth: usize) {
    match (own, pooled) {
        (Value::Object(own), Value::Object(pooled)) if depth < 2 => {
            for (name, value) in pooled {
                add_missing(own.entry(name).or_insert(Value::Null), value, depth + 1);
            }
        }
        (Value::Array(own), Value::Array(pooled)) => {
            let known: std::collections::HashSet<_> = own.iter().map(Value::to_string).collect();
            own.extend(pooled.into_iter().filter(|item| !known.contains(&item.to_string())));
        }
        // Claude writes `false` for each question that it has not yet asked.
        (own @ (Value::Null | Value::Bool(false)), pooled) => *own = pooled,
        _ => {}
    }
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
        if let Some(mut prompt) = parse(&line)
            && let Some(own) = prompt.get("project").and_then(|it| path_for(heir, it.as_str()?))
        {
            prompt.insert("project".into(), own.into());
            appended.write_all(format!("{}\n", Value::Object(prompt)).as_bytes())?;
        }
        line.clear();
    }
    Ok(appended.flush()?)
}

fn transfer_history(state: &Untrusted, from: &str, to: &str, how: Transfer) -> Result<()> {
    let Some(projects) = state.folder(PROJECTS) else { return Ok(()) };
    if from != to
        && let Some(source) = projects.folder(from)
    {
        transfer_folder(&source, &projects.create_folder(Path::new(to))?, how, 0)?;
        remove_if_emptied(&projects, from, how);
    }
    Ok(())
}

fn transfer_folder(from: &Untrusted, to: &Untrusted, how: Transfer, depth: usize) -> Result<()> {
    for name in from.names()? {
        let doing = format!("cannot take over {}", from.path().join(&name).display());
        if how == Transfer::Move && !to.contains(&name) {
            from.dir().rename(&name, to.dir(), &name).context(doing)?;
        } else if let Some(folder) = from.folder(&name).filter(|_| depth < MAX_DEPTH) {
            transfer_folder(&folder, &to.create_folder(Path::new(&name))?, how, depth + 1)?;
            remove_if_emptied(from, &name, how);
        } else if !from.dir().symlink_metadata(&name)?.is_file() {
            continue;
        } else if !to.contains(&name) {
            copy_with_time(from, to, &name).context(doing)?;
        } else if name == MEMORY_INDEX {
            add_missing_lines(from, to, &name)?;
            if how == Transfer::Move {
                from.dir().remove_file(&name).context(doing)?;
            }
        }
    }
    Ok(())
}

fn remove_if_emptied(parent: &Untrusted, name: impl AsRef<Path>, how: Transfer) {
    if how == Transfer::Move {
        // It fails for a folder that keeps a file whose name the project had already.
        parent.dir().remove_dir(name).ok();
    }
}

/// `--continue` takes the conversation that was changed last, so each keeps its time.
fn copy_with_time(from: &Untrusted, to: &Untrusted, name: &OsStr) -> Result<()> {
    const DRAFT: &str = ".clause-pool.tmp";
    let Some(mut source) = from.file(name)? else { return Ok(()) };
    to.write(DRAFT, b"", 0o600)?;
    let mut draft = to.open_to_append(DRAFT)?;
    io::copy(&mut source, &mut draft)?;
    draft.set_modified(source.metadata()?.modified()?)?;
    Ok(to.dir().rename(DRAFT, to.dir(), name)?)
}

fn add_missing_lines(from: &Untrusted, to: &Untrusted, name: &OsStr) -> Result<()> {
    const MAX_INDEX_BYTES: u64 = 4 << 20;
    let read = |folder: &Untrusted| -> Result<String> {
        Ok(text::decode(&folder.read(name, MAX_INDEX_BYTES)?.unwrap_or_default()))
    };
    let (own, pooled) = (read(to)?, read(from)?);
    let known: std::collections::HashSet<_> = own.lines().collect();
    let added = pooled.lines().filter(|line| !known.contains(line));
    let merged: String = own.lines().chain(added).flat_map(|line| [line, "\n"]).collect();
    to.write(name, merged.as_bytes(), 0o600)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_project_keeps_its_own_and_gains_the_rest_whether_copied_or_moved() {
        for how in [Transfer::Copy, Transfer::Move] {
            let folder = tempfile::tempdir().unwrap();
            let path = |name: &str| folder.path().join(name);
            let write = |name: &str, text: &str| {
                std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
                std::fs::write(path(name), text).unwrap();
            };
            let read = |name: &str| std::fs::read_to_string(path(name)).unwrap();
            let pooled = json!({ "mcpServers": { "a": { "command": "old", "args": ["x"] }, "b": {} },
                "disabledMcpServers": ["c"], "hasTrustDialogAccepted": true });
            let own = json!({ "mcpServers": { "a": { "command": "own" } },
                "disabledMcpServers": [], "hasTrustDialogAccepted": false });
            let projects = json!({ "/workspace": pooled, "/workspace/sub": {}, "/workspaces": {}, "/app": own });
            write(CONFIG, &json!({ "projects": projects }).to_string());
            write(
                INSTALLED,
                r#"{"plugins":{"p":[{"projectPath":"/workspace"},{"scope":"user"}]}}"#,
            );
            write("projects/-workspace/1.jsonl", "pooled");
            write("projects/-workspace/2.jsonl", "pooled");
            write("projects/-workspace/memory/MEMORY.md", "both\npooled\n");
            write("projects/app/2.jsonl", "own");
            write("projects/app/memory/MEMORY.md", "own\nboth");
            let conversation = std::fs::File::open(path("projects/-workspace/1.jsonl")).unwrap();
            conversation.set_modified(std::time::UNIX_EPOCH).unwrap();
            std::os::unix::fs::symlink(path(CONFIG), path("projects/-workspace/link")).unwrap();

            let heir = Heir { workdir: "/app".into(), history: "app".into() };
            assert_eq!(
                Contents::read(folder.path(), &heir).unwrap().describe(),
                "2 conversations, memory, local MCP servers (a, b), choices of tools and plugins"
            );
            transfer(folder.path(), &heir, how).unwrap();
            let config: Value = serde_json::from_str(&read(CONFIG)).unwrap();
            let merged = json!({ "mcpServers": { "a": { "command": "own" }, "b": {} },
                "disabledMcpServers": ["c"], "hasTrustDialogAccepted": true });
            assert_eq!(config["projects"]["/app"], merged);
            let has = |key: &str| config["projects"].get(key).is_some();
            assert!(has("/app/sub") && has("/workspaces") && !has("/apps"));
            assert!(read(INSTALLED).contains("/app"));
            let kept = [has("/workspace"), path("projects/-workspace/1.jsonl").exists()];
            assert_eq!(kept, [how == Transfer::Copy; 2]);
            let own = ["1.jsonl", "2.jsonl", "memory/MEMORY.md"]
                .map(|name| read(&format!("projects/app/{name}")));
            assert_eq!(own, ["pooled", "own", "own\nboth\npooled\n"]);
            let time = path("projects/app/1.jsonl").metadata().unwrap().modified().unwrap();
            assert_eq!(time, std::time::UNIX_EPOCH);
            assert!(!path("projects/app/link").symlink_metadata().is_ok_and(|it| it.is_file()));
        }
    }
}
