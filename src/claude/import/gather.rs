//! Finds each part of the host's set-up. It only reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::documents::{self, HostDocument, PREFERENCES, PROJECTS_SERVERS, keys};
use super::history::Histories;
use super::paths::{Rewrites, spellings};
use super::tree::{FileCopy, open_file, read_file};
use super::{ImportPart, ImportRequest, ImportedProject, transcript};
use crate::claude::exchange;
use crate::claude::links::Links;
use crate::claude::scrub::{LeftOut, Remedy, Scrubber};
use crate::claude_names::{self, STATE_FILE};
use crate::error::Error;
use crate::home::Setup;
use crate::json::{JsonFault, Selection};

pub struct Gatherer<'a> {
    pub setup: &'a Setup,
    pub wanted: &'a ImportRequest,
    pub links: Links,
    /// The host's Claude folder.
    pub folder: PathBuf,
    pub rewrites: Rewrites,
    pub files: BTreeMap<PathBuf, FileCopy>,
    /// The places of the files and folders that were copied whole.
    pub copied: BTreeSet<PathBuf>,
    pub documents: Vec<HostDocument>,
    pub left_out: Vec<LeftOut>,
    pub exposed: BTreeSet<PathBuf>,
    pub walked: usize,
}

impl<'a> Gatherer<'a> {
    pub fn run(setup: &'a Setup, wanted: &'a ImportRequest) -> Self {
        let mut this = Self {
            setup,
            wanted,
            links: Links::new(setup, &wanted.writable),
            folder: claude_names::host_folder(&setup.host),
            rewrites: Rewrites::default(),
            files: BTreeMap::new(),
            copied: BTreeSet::new(),
            documents: Vec::new(),
            left_out: Vec::new(),
            exposed: BTreeSet::new(),
            walked: 0,
        };
        this.moves(&this.folder.clone(), &wanted.claude_dir);
        for (source, target) in &wanted.mounts {
            this.moves(source, target);
        }
        this.plugins();
        this.settings();
        this.folders();
        this.state();
        if let Some(project) = &wanted.project {
            this.history(project);
        }
        for document in &mut this.documents {
            this.rewrites.json(&mut document.value);
        }
        this.named_files();
        if this.folder.join(".credentials.json").exists() {
            this.leave("your login, and those to MCP servers".into(), Remedy::SignIn);
        }
        this
    }

    /// Notes that a folder of the host's has another path inside.
    pub fn moves(&mut self, folder: &Path, inside: &Path) {
        self.rewrites.add_folder(folder, inside, &self.setup.host.home);
    }

    pub fn wants(&self, part: ImportPart) -> bool {
        !self.wanted.skipped.contains(&part)
    }

    /// Whether sessions see the host's own entry of this name in Claude's folder.
    pub fn is_shared(&self, name: &str) -> bool {
        self.setup.settings.host.share.iter().any(|share| share.file_name() == name)
    }

    pub fn leave(&mut self, what: String, remedy: Remedy) {
        let left_out = LeftOut { what, remedy };
        if !self.left_out.contains(&left_out) {
            self.left_out.push(left_out);
        }
    }

    pub fn shown(&self, path: &Path) -> String {
        let mut all = spellings(path, &self.setup.host.home);
        all.swap_remove(usize::from(all.len() > 1))
    }

    /// What a session could have written needs the user's own answer.
    pub fn admits(&mut self, real: &Path) -> bool {
        if !self.links.exposure.is_writable(real) {
            return true;
        }
        let top =
            real.ancestors().take_while(|folder| self.links.exposure.is_writable(folder)).last();
        let top = top.unwrap_or(real);
        match self.wanted.asks_user {
            true => drop(self.exposed.insert(top.into())),
            false => self.leave(format!("all that lies in {}", self.shown(top)), Remedy::Ask),
        }
        self.wanted.asks_user
    }

    /// A missing file is an empty one. `None` if it cannot be used, which is then said.
    pub fn json(&mut self, path: &Path) -> Option<Map<String, Value>> {
        self.json_parts(path, &Selection::whole())
    }

    fn json_parts(&mut self, path: &Path, selection: &Selection) -> Option<Map<String, Value>> {
        if !path.exists() {
            return Some(Map::new());
        }
        let read = self.links.exposure.resolve(path).and_then(|real| {
            let parse = |contents: &[u8]| match selection.parse(contents) {
                Ok(Value::Object(members)) => Ok(members),
                Ok(_) => Err(Error::new("it is not a JSON object")),
                // The parser's own words could quote a secret.
                Err(JsonFault::Invalid(cause)) => Err(Error::new(format!(
                    "it is not a JSON object at line {} (JSON has no comments or trailing commas)",
                    cause.line()
                ))),
                Err(fault) => Err(fault.into()),
            };
            self.admits(&real)
                .then(|| parse(&read_file(&self.setup.host, &real)?.bytes))
                .transpose()
        });
        read.unwrap_or_else(|error| {
            self.leave(format!("{}: {error}", self.shown(path)), Remedy::Mend);
            None
        })
    }

    /// `project` is the one that it belongs to, if any. `names` are those for the list.
    pub fn document(
        &mut self,
        part: ImportPart,
        file: &'static str,
        project: Option<&ImportedProject>,
        names: Vec<String>,
        value: Value,
    ) {
        let scope = project.map(|project| project.repository.display().to_string());
        let id = format!("{} {file} {}", part.label(), scope.unwrap_or_default());
        if self.wants(part) {
            self.documents.push(HostDocument { part, file, id, names, value });
        }
    }

    fn settings(&mut self) {
        let Some(settings) = self.json(&self.folder.join("settings.json")) else { return };
        let part_of = |name: &str| match name {
            "hooks" => ImportPart::Hooks,
            "statusLine" => ImportPart::StatusLine,
            "enabledPlugins" | "extraKnownMarketplaces" | "pluginConfigs" => ImportPart::Plugins,
            _ => ImportPart::Settings,
        };
        for part in
            [ImportPart::Settings, ImportPart::Hooks, ImportPart::StatusLine, ImportPart::Plugins]
        {
            let mut members = settings.clone();
            members.retain(|name, _| part_of(name) == part && self.wants(part));
            Scrubber(&mut self.left_out).settings(&mut members);
            let value = Value::Object(members);
            let names = match part {
                ImportPart::Hooks => keys(&value["hooks"]),
                ImportPart::Plugins => keys(&value["enabledPlugins"]),
                _ => keys(&value),
            };
            self.document(part, "settings.json", None, names, value);
        }
        let file = "keybindings.json";
        if let Some(bindings) = self.json(&self.folder.join(file)) {
            self.document(ImportPart::KeyBindings, file, None, vec![file.into()], bindings.into());
        }
    }

    fn folders(&mut self) {
        for (part, name) in [
            (ImportPart::Instructions, "CLAUDE.md"),
            (ImportPart::Instructions, "rules"),
            (ImportPart::Instructions, "output-styles"),
            (ImportPart::Skills, "skills"),
            (ImportPart::Agents, "agents"),
            (ImportPart::Commands, "commands"),
            (ImportPart::Commands, "workflows"),
            (ImportPart::Hooks, "hooks"),
            (ImportPart::Settings, "themes"),
            (ImportPart::Memory, "agent-memory"),
        ] {
            if self.wants(part) && !self.is_shared(name) {
                self.copy_entries(part, name);
            }
        }
    }

    fn state(&mut self) {
        let repository = self.wanted.project.as_ref().map(|project| &*project.repository);
        let path = claude_names::host_config(&self.setup.host);
        let selection = documents::selection(STATE_FILE, repository);
        let Some(config) = self.json_parts(&path, &selection) else { return };
        let config = Value::Object(config);
        let chosen = picked(&config, &PREFERENCES);
        self.document(ImportPart::Settings, STATE_FILE, None, keys(&chosen), chosen);
        if !self.wants(ImportPart::Mcp) {
            return;
        }
        let mut servers = picked(&config, &["mcpServers"]);
        let names = self.servers(&mut servers);
        self.document(ImportPart::Mcp, STATE_FILE, None, names, servers);
        let Some(project) = &self.wanted.project else { return };
        let entry = &config["projects"][&*project.repository.to_string_lossy()];
        let mut own = picked(entry, &PROJECTS_SERVERS);
        let names = self.servers(&mut own);
        let mut value = json!({});
        if !keys(&own).is_empty() {
            value["projects"] = json!({ project.repository_inside.to_string_lossy(): own });
        }
        self.document(ImportPart::Mcp, STATE_FILE, Some(project), names, value);
    }

    fn servers(&mut self, holder: &mut Value) -> Vec<String> {
        let servers = holder.get_mut("mcpServers").and_then(Value::as_object_mut);
        servers.into_iter().for_each(|servers| {
            servers.retain(|name, server| {
                let scrub = |server| Scrubber(&mut self.left_out).server(name, server);
                server.as_object_mut().map(scrub).is_some()
            })
        });
        keys(&holder["mcpServers"])
    }

    fn history(&mut self, project: &ImportedProject) {
        let histories = Histories::of(project, &self.folder);
        for (folder, inside) in histories.moves(&self.wanted.claude_dir) {
            self.moves(&folder, &inside);
        }
        let (history, history_to) = (histories.host_conversations, histories.conversations);
        let (memory, memory_to) = (histories.host_memory, histories.memory);
        for path in if memory.is_dir() { self.list(&memory) } else { Vec::new() } {
            let name = path.file_name().unwrap_or_default();
            self.copy(ImportPart::Memory, &name.to_string_lossy(), &path, &memory_to.join(name));
        }
        if !history.is_dir() || !self.wants(ImportPart::Conversations) {
            return;
        }
        for path in self.list(&history) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(id) = name.strip_suffix(".jsonl")
                && !self.is_anothers(&path, project)
            {
                self.copy(ImportPart::Conversations, id, &path, &history_to.join(&*name));
                self.copy(ImportPart::Conversations, id, &history.join(id), &history_to.join(id));
            }
        }
    }

    fn is_anothers(&self, transcript: &Path, project: &ImportedProject) -> bool {
        let began_in = || {
            let real = self.links.exposure.resolve(transcript).ok()?;
            transcript::first_folder(open_file(&self.setup.host, &real).ok()?)
        };
        began_in().is_some_and(|folder| exchange::is_namesake(&folder, &project.folder))
    }
}

fn picked(object: &Value, names: &[&str]) -> Value {
    let is_set = |value: &&Value| **value != json!({}) && **value != json!([]);
    let pick = |name: &&str| Some((name.to_string(), object.get(name).filter(is_set)?.clone()));
    Value::Object(names.iter().filter_map(pick).collect())
}
