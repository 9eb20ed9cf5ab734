//! Copies the host Claude's set-up into a profile, without its secrets.
//!
//! ```text
//! profiles/NAME/
//!   imported.json     what was last imported or exported, so that the next can tell whose a change is
//!   replaced/TIME/    what an import or an export replaced
//! ```

mod documents;
mod effort;
mod gather;
mod history;
mod memory;
mod named;
pub mod needs;
mod paths;
mod plugins;
mod references;
mod stored;
mod transcript;
mod tree;
mod walk;
mod write;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::ValueEnum;
use serde_json::Value;
use uuid::Uuid;

pub use self::history::Histories;
pub use self::paths::Rewrites;
pub use self::stored::{LastImport, mark_offered, was_offered};

use self::documents::{HostDocument, StoredJson};
use self::effort::EffortConflict;
use self::gather::Gatherer;
use self::memory::PlannedMemory;
use self::stored::{ClaudeFolder, FileVerdict};
use self::tree::FileCopy;
use super::exchange::{self, ConversationTransfer, FileStamp, Retention};
use super::scrub::{LeftOut, Remedy};
use crate::claude::merge;
use crate::error::Result;
use crate::home::Setup;
use crate::json::Selection;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum ImportPart {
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

impl ImportPart {
    /// As `--skip` takes it.
    pub fn label(self) -> String {
        crate::home::settings::spelling(&self)
    }
}

/// What to import, and where things are in a session.
#[derive(Default)]
pub struct ImportRequest {
    pub skipped: Vec<ImportPart>,
    /// The user will see the list and answer.
    pub asks_user: bool,
    /// Claude's folder inside.
    pub claude_dir: PathBuf,
    /// Each folder of the host's that a session sees, and its path inside.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub writable: Vec<PathBuf>,
    pub project: Option<ImportedProject>,
}

impl ImportRequest {
    /// Whether a mount covers this path inside.
    fn mounts_at(&self, inside: &Path) -> bool {
        self.mounts.iter().any(|(_, target)| inside.starts_with(target))
    }
}

pub struct ImportedProject {
    pub folder: PathBuf,
    pub workdir: PathBuf,
    /// Claude files a project's servers and memory under its main checkout.
    pub repository: PathBuf,
    pub repository_inside: PathBuf,
    /// The name that clause gives its history, if it gives one.
    pub history: Option<String>,
    /// When the oldest of the sessions that now run in its folder began.
    pub running_since: Option<SystemTime>,
}

/// A file to copy, and the profile's as it was when the user was asked.
struct PlannedFile {
    copy: FileCopy,
    found: Option<FileStamp>,
}

/// One of the profile's JSON files, as it was when the user was asked and as it will be.
struct PlannedJson {
    selection: Selection,
    found: Value,
    was_used: bool,
    merged: Value,
}

/// What an import would do. Nothing is written until [`Self::apply`].
#[derive(Default)]
pub struct Import {
    /// The names of what is new or changed.
    pub changes: BTreeMap<ImportPart, BTreeSet<String>>,
    /// The profile's files that are backed up first.
    pub replaced: BTreeSet<PathBuf>,
    /// Each with the host's transcript. The newest comes first.
    pub conversations: Vec<(ConversationTransfer, FileCopy)>,
    /// Other transcripts that went on both inside and on the host. The profile keeps its own.
    pub diverged: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Folders that it reads although a session could have written them.
    pub exposed: BTreeSet<PathBuf>,
    pub projects_servers_change: bool,
    pub effort: Option<EffortConflict>,
    files: BTreeMap<PathBuf, PlannedFile>,
    memory: Vec<PlannedMemory>,
    /// The hashes of files that both sides have alike.
    alike: Vec<(PathBuf, String)>,
    documents: Vec<HostDocument>,
    json_files: BTreeMap<&'static str, PlannedJson>,
    rewrites: Rewrites,
    record: LastImport,
}

impl Import {
    pub fn gather(setup: &Setup, wanted: &ImportRequest) -> Result<Self> {
        Self::plan(Gatherer::run(setup, wanted))
    }

    /// Only the project's conversations and memory.
    pub fn gather_history(setup: &Setup, places: ImportRequest) -> Result<Self> {
        let mut skipped = ImportPart::value_variants().to_vec();
        skipped.retain(|part| ![ImportPart::Conversations, ImportPart::Memory].contains(part));
        let wanted = ImportRequest { skipped, ..places };
        let mut found = Gatherer::run(setup, &wanted);
        // The memory of subagents belongs to the whole profile.
        found.files.retain(|place, _| place.starts_with("projects"));
        Self::plan(found)
    }

    fn plan(mut found: Gatherer) -> Result<Self> {
        let (setup, wanted) = (found.setup, found.wanted);
        let mut import = Self {
            exposed: take(&mut found.exposed),
            documents: take(&mut found.documents),
            rewrites: take(&mut found.rewrites),
            record: LastImport::read(&setup.profile)?,
            ..Self::default()
        };
        let stored = ClaudeFolder::open(&setup.profile);
        import.compare_documents(&stored, wanted)?;
        import.effort = EffortConflict::find(&import.documents, &setup.profile, &import.record)?;
        if import.effort.as_ref().is_some_and(|conflict| conflict.mended.is_some()) {
            import.changes.entry(ImportPart::Settings).or_default().insert(effort::SETTING.into());
        }
        let mut conversations = BTreeMap::new();
        for copy in take(&mut found.files).into_values() {
            if let Some(id) = copy.conversation() {
                conversations.insert(id, copy);
                continue;
            }
            let Self { rewrites, record, .. } = &import;
            if let Some(memory) = PlannedMemory::of(&copy, &setup.host, &stored, rewrites, record) {
                import.plan_memory(memory);
                continue;
            }
            let (shown, stamp) = (found.shown(&copy.from), stored.stamp(&copy.to));
            match stored.compare(&copy, &setup.host, &import.rewrites, &import.record) {
                Ok(FileVerdict::Copy) => import.plan_file(PlannedFile { copy, found: stamp }),
                Ok(FileVerdict::Keep) => {}
                Ok(FileVerdict::Same(hash)) => import.alike.push((copy.to, hash)),
                Ok(FileVerdict::Diverged) => import.diverged.push(copy.name),
                Ok(FileVerdict::HoldsSecret) => found.leave(shown, Remedy::ByHand),
                Err(error) => found.leave(format!("{shown}: {error}"), Remedy::None),
            }
        }
        if let Some(project) = &wanted.project {
            import.plan_conversations(conversations, project, &stored, &mut found)?;
        }
        Ok(Self { left_out: found.left_out, ..import })
    }

    fn plan_conversations(
        &mut self,
        copies: BTreeMap<Uuid, FileCopy>,
        project: &ImportedProject,
        stored: &ClaudeFolder,
        found: &mut Gatherer,
    ) -> Result<()> {
        if copies.is_empty() {
            return Ok(());
        }
        let settings = self.file_after(found.setup, "settings.json".as_ref());
        let place = Histories::of(project, &found.folder).conversations;
        // The host cannot see which one a session has open, but opening one changes its file.
        let is_open = |id, modified| {
            let path = place.join(exchange::file_name(id));
            project.running_since.is_some_and(|start| modified >= start)
                && stored.stamp(&path).as_ref() != self.record.transcripts.get(&path)
        };
        let transfers = exchange::plan_transfers(
            copies.keys().copied(),
            |id| tree::open_file(&found.setup.host, &copies[&id].from),
            stored.folder(&place).as_ref(),
            Retention::of(&settings.unwrap_or_default()),
            is_open,
        )?;
        for (id, error) in transfers.refused {
            found.leave(format!("{}: {error}", found.shown(&copies[&id].from)), Remedy::None);
        }
        for transfer in transfers.planned {
            let copy = copies[&transfer.source].clone();
            self.changes.entry(copy.part).or_default().insert(copy.name.clone());
            self.conversations.push((transfer, copy));
        }
        Ok(())
    }

    fn plan_memory(&mut self, memory: PlannedMemory) {
        if !memory.merged.changes.is_empty() {
            self.list_change(&memory.copy, memory.found);
        }
        self.memory.push(memory);
    }

    fn compare_documents(&mut self, stored: &ClaudeFolder, wanted: &ImportRequest) -> Result<()> {
        let repository = wanted.project.as_ref().map(|project| &*project.repository_inside);
        for HostDocument { part, file, id, names, value } in &self.documents {
            let planned = match self.json_files.entry(file) {
                Entry::Occupied(planned) => planned.into_mut(),
                Entry::Vacant(place) => {
                    let selection = documents::selection(file, repository);
                    let StoredJson { value: found, was_used, .. } =
                        StoredJson::read(stored, file, &selection)?;
                    place.insert(PlannedJson { selection, merged: found.clone(), found, was_used })
                }
            };
            // A file that is as new has lost what the last import brought, and needs no backup.
            let before = if planned.was_used { self.record.documents.get(id) } else { None };
            let merged = merge::merge(&planned.merged, before, value);
            if merged != planned.merged {
                planned.merged = merged;
                self.changes.entry(*part).or_default().extend(names.iter().cloned());
                self.projects_servers_change |=
                    value.get("projects").is_some() && !names.is_empty();
                if planned.was_used {
                    self.replaced.insert(file.into());
                }
            }
        }
        Ok(())
    }

    fn plan_file(&mut self, file: PlannedFile) {
        self.list_change(&file.copy, file.found);
        self.files.insert(file.copy.to.clone(), file);
    }

    fn list_change(&mut self, copy: &FileCopy, found: Option<FileStamp>) {
        if found.is_some() {
            self.replaced.insert(copy.to.clone());
        }
        self.changes.entry(copy.part).or_default().insert(copy.name.clone());
    }

    /// A file below the profile's Claude folder, as it will be.
    pub fn file_after(&self, setup: &Setup, path: &Path) -> Option<Vec<u8>> {
        match (path.to_str().and_then(|name| self.json_files.get(name)), self.files.get(path)) {
            (Some(json), _) => Some(json.merged.to_string().into()),
            (_, Some(file)) => Some(file.copy.read(&setup.host, &self.rewrites).ok()??.bytes),
            _ => needs::read_below(&setup.profile.claude_dir(), path),
        }
    }
}
