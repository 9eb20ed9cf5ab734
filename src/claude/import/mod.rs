//! Copies the host Claude's set-up into a profile, without its secrets.
//!
//! ```text
//! profiles/NAME/
//!   imported.json     what the last import brought, so that the next can tell whose a change is
//!   replaced/TIME/    what an import replaced
//! ```

mod gather;
mod merge;
mod paths;
mod plugins;
pub(super) mod scrub;
pub(super) mod secrets;
mod tree;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::gather::Gatherer;
use self::paths::Rewrites;
pub use self::plugins::INSTALLED;
use self::tree::FileCopy;
use self::write::{ClaudeFolder, LastImport};
pub use self::write::{mark_offered, was_offered};
use crate::error::Result;
use crate::home::Setup;
use crate::home::profile::DEFAULT_CLAUDE_SETTINGS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Part {
    Settings,
    Instructions,
    Skills,
    Agents,
    Commands,
    Hooks,
    StatusLine,
    KeyBindings,
    Plugins,
    Mcp,
    Conversations,
    Memory,
}

impl Part {
    /// As `--skip` takes it.
    pub fn label(self) -> String {
        crate::home::settings::spelling(&self)
    }
}

/// What to import, and where things are in a session.
pub struct Wanted {
    pub skipped: Vec<Part>,
    /// The user will see the list and answer.
    pub asks_user: bool,
    /// Claude's folder inside.
    pub claude_dir: PathBuf,
    /// Each folder of the host's that a session sees, and its path inside.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub writable: Vec<PathBuf>,
    pub project: Option<Project>,
}

pub struct Project {
    pub folder: PathBuf,
    pub workdir: PathBuf,
    /// Claude files a project's servers and memory under its main checkout.
    pub repository: PathBuf,
    pub repository_inside: PathBuf,
    /// The name that clause gives its history, if it gives one.
    pub history: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct LeftOut {
    pub what: String,
    pub remedy: Remedy,
}

/// How the user gets what was left out.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    None,
    /// A secret that a session takes from this variable.
    Variable(String),
    /// Such a secret for one host, in `Authorization` or the header of this name.
    Header {
        variable: String,
        host: String,
        name: Option<String>,
    },
    /// A secret that no variable can stand in for.
    ByHand,
    SignIn,
    /// clause takes it from the host's settings itself.
    ReadAtLaunch,
    HostOnly,
    /// Claude's own sandbox, which the container replaces.
    Container,
    /// A session could have written it.
    Ask,
    Mend,
    Plugin,
}

/// Some members of one of Claude's JSON files.
struct Document {
    part: Part,
    file: &'static str,
    /// The same in each import.
    id: String,
    names: Vec<String>,
    value: Value,
}

/// What an import would do. Nothing is written until [`Self::apply`].
pub struct Import {
    /// The names of what is new or changed.
    pub changes: BTreeMap<Part, BTreeSet<String>>,
    /// The profile's files that are backed up first.
    pub replaced: BTreeSet<PathBuf>,
    /// Conversations that went on both inside and on the host. The profile keeps its own.
    pub diverged: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Folders that it reads although a session could have written them.
    pub exposed: BTreeSet<PathBuf>,
    pub projects_servers_change: bool,
    files: BTreeMap<PathBuf, FileCopy>,
    documents: Vec<Document>,
    /// The JSON files as they will be.
    merged: BTreeMap<&'static str, Value>,
    rewrites: Rewrites,
    record: LastImport,
}

impl Import {
    pub fn gather(setup: &Setup, wanted: &Wanted) -> Result<Self> {
        let mut found = Gatherer::run(setup, wanted);
        let mut import = Self {
            changes: BTreeMap::new(),
            replaced: BTreeSet::new(),
            diverged: Vec::new(),
            left_out: Vec::new(),
            exposed: std::mem::take(&mut found.exposed),
            projects_servers_change: false,
            files: BTreeMap::new(),
            documents: std::mem::take(&mut found.documents),
            merged: BTreeMap::new(),
            rewrites: found.rewrites.clone(),
            record: LastImport::read(&setup.profile)?,
        };
        let stored = ClaudeFolder::open(&setup.profile);
        import.compare_documents(&stored)?;
        for copy in std::mem::take(&mut found.files).into_values() {
            let shown = found.shown(copy.source());
            match copy.read(&setup.host, &import.rewrites) {
                Ok(Some(contents)) => import.compare_file(copy, &contents, &stored),
                Ok(None) => found.leave(shown, Remedy::ByHand),
                Err(error) => found.leave(format!("{shown}: {error}"), Remedy::None),
            }
        }
        Ok(Self { left_out: found.left_out, ..import })
    }

    fn compare_documents(&mut self, stored: &ClaudeFolder) -> Result<()> {
        for Document { part, file, id, names, value } in &self.documents {
            let fresh: serde_json::Value = match *file {
                "settings.json" => serde_json::from_str(DEFAULT_CLAUDE_SETTINGS)?,
                _ => json!({}),
            };
            let first = stored.json(file);
            // A new profile's own files need no backup.
            let exists = stored.has(Path::new(file)) && first.as_ref() != Some(&fresh);
            let first = first.unwrap_or(fresh);
            let current = self.merged.entry(file).or_insert(first);
            let merged =
                merge::merge(current, self.record.documents.get(id).filter(|_| exists), value);
            if merged != *current {
                *current = merged;
                self.changes.entry(*part).or_default().extend(names.iter().cloned());
                self.projects_servers_change |=
                    value.get("projects").is_some() && !names.is_empty();
                self.replaced.extend(exists.then(|| file.into()));
            }
        }
        Ok(())
    }

    fn compare_file(&mut self, copy: FileCopy, contents: &tree::Contents, stored: &ClaudeFolder) {
        let (key, hash) = (copy.to.to_string_lossy().into_owned(), write::hash(contents));
        let unchanged_on_host = self.record.files.get(&key) == Some(&hash);
        // Claude removes old conversations by itself, so those come again.
        if unchanged_on_host && (copy.part != Part::Conversations || stored.has(&copy.to)) {
            return;
        }
        if stored.has(&copy.to) {
            let current = stored.bytes(&copy.to);
            // A conversation only grows.
            let grown = current.as_ref().filter(|_| copy.is_transcript());
            if grown.is_some_and(|own| own.starts_with(&contents.bytes)) {
                return;
            }
            if current.as_ref() == Some(&contents.bytes) {
                self.record.files.insert(key, hash);
                return;
            }
            // Its last line may have been half written then.
            let whole_lines = |own: &[u8]| memchr::memrchr(b'\n', own).map_or(0, |at| at + 1);
            if grown.is_some_and(|own| !contents.bytes.starts_with(&own[..whole_lines(own)])) {
                return self.diverged.push(copy.name);
            }
            self.replaced.insert(copy.to.clone());
        }
        self.changes.entry(copy.part).or_default().insert(copy.name.clone());
        self.files.insert(copy.to.clone(), copy);
    }

    /// A file below the profile's Claude folder, as it will be.
    pub fn file_after(&self, setup: &Setup, path: &Path) -> Option<Vec<u8>> {
        match (path.to_str().and_then(|name| self.merged.get(name)), self.files.get(path)) {
            (Some(value), _) => Some(value.to_string().into()),
            (_, Some(copy)) => Some(copy.read(&setup.host, &self.rewrites).ok()??.bytes),
            _ => ClaudeFolder::open(&setup.profile).bytes(path),
        }
    }
}
