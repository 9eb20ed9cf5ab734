//! One meeting of a host's git folder and its copy, at which each takes the other's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::{GitFolder, Stamp};
use super::objects::{ALTERNATES, CommittedGitlinks, HashKind, Importer, RecentObjects, Transit};
use super::refs::{FileRefs, RefStore, RefValues, TABLES};
use super::spec::GitBounds;
use crate::error::Result;
use crate::git_config::Setting;

pub const RECORD: &str = "record.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// The launch waits for it, so it does only what git inside needs at once.
    Opening,
    /// The session's commands are about to start. The checkpoint has been taken.
    Starting,
    Running,
    /// No session runs here any more, and what they made has been made harmless.
    Leaving,
}

/// The host's and the copy's.
pub type Stamps = (Option<Stamp>, Option<Stamp>);

/// What both sides held at the last meeting. Without it, any difference is a conflict, which loses
/// nothing. So it is written after the changes that it notes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MeetingRecord {
    /// The copy has been whole, so what it lacks now was deleted inside.
    pub is_filled: bool,
    pub refs: RefValues,
    pub logs: BTreeMap<String, Stamps>,
    pub stash: Vec<String>,
    /// The host's values of each key.
    pub settings: BTreeMap<String, Vec<String>>,
    /// Those that the host has taken from a session.
    pub remotes: BTreeSet<String>,
    /// The `.git` file of each linked worktree.
    pub worktrees: BTreeMap<String, String>,
    /// The detached HEADs that ended sessions left in worktrees that only the copy has.
    pub ended_heads: BTreeMap<String, String>,
    pub modules: BTreeSet<String>,
    /// Those that a running session has added, and so may remove again.
    pub new_modules: BTreeSet<String>,
    /// By the checkout's folder. The entries are in a file beside this record.
    pub indexes: BTreeMap<String, Stamps>,
    /// By the checkout's folder, the paths whose entries are marked in the copy's index alone.
    pub unseen: BTreeMap<String, BTreeSet<PathBuf>>,
    pub checkouts_with_gitlinks: BTreeSet<String>,
    pub committed: BTreeMap<String, CommittedGitlinks>,
    /// Digests of the files of a merge or rebase, and of `info/exclude`.
    pub operations: BTreeMap<String, Stamps>,
    /// Digests of the host's hooks and other files.
    pub extras: BTreeMap<String, String>,
}

pub struct Checkout {
    /// The folder with its HEAD and index: empty, or `worktrees/NAME/`.
    pub folder: String,
    pub root: Option<PathBuf>,
    /// The session has its files. Nothing of another checkout comes back.
    pub is_own: bool,
}

impl Checkout {
    pub fn file(&self, name: &str) -> String {
        format!("{}{name}", self.folder)
    }
}

pub struct Meeting<'a> {
    pub host: &'a GitFolder,
    pub copy: &'a GitFolder,
    pub records: &'a GitFolder,
    pub bounds: &'a GitBounds,
    pub hidden: &'a [PathBuf],
    pub stage: Stage,
    /// No session runs on this copy.
    pub is_idle: bool,
    /// It is a submodule that a running session has added.
    pub may_be_removed: bool,
    pub hash: HashKind,
    /// The host's own.
    pub settings: Vec<Setting>,
    pub host_refs: Box<dyn RefStore + 'a>,
    pub copy_refs: FileRefs<'a>,
    pub record: MeetingRecord,
    /// For the user.
    pub notices: Vec<String>,
    /// A ref was refused or could not be written, so the host may not name all that it was given.
    pub has_failed_ref: bool,
    /// Opening it costs a look at every pack, and most meetings need none.
    pub importer: Option<Importer<'a>>,
    /// The importer has them once it is open.
    pub recent: RecentObjects,
}

impl<'a> Meeting<'a> {
    pub fn importer(&mut self) -> Result<&mut Importer<'a>> {
        let importer = match self.importer.take() {
            Some(importer) => importer,
            None => {
                let is_promisor = |Setting { key, value }: &Setting| {
                    key == "extensions.partialclone"
                        || (key.ends_with(".promisor") && value == "true")
                };
                let is_partial_clone = self.settings.iter().any(is_promisor);
                let mut importer = Importer::open(
                    self.transit(),
                    self.copy,
                    &self.borrowed()?,
                    self.hash,
                    is_partial_clone,
                )?;
                importer.recent = std::mem::take(&mut self.recent);
                importer
            }
        };
        Ok(self.importer.insert(importer))
    }

    pub fn transit(&self) -> Transit<'a> {
        Transit { host: self.host, records: self.records }
    }

    /// Whether the host now names all that it has been given. A launch leaves some logs for later.
    pub fn has_left_nothing(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Leaving)
            && !(self.has_failed_ref || self.host.is_blocked() || self.copy.is_blocked())
    }

    /// The other object folders of the host's that the copy names, and that the session can read
    /// anyway. A submodule that was cloned from the workspace has such.
    fn borrowed(&self) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for line in self.copy.text(ALTERNATES, 1 << 20)?.unwrap_or_default().lines().skip(1) {
            for copy in self.bounds.guard.copies.iter().filter(|copy| copy.hidden.is_empty()) {
                let below = Path::new(line).strip_prefix(&copy.seen_at);
                folders.extend(below.map(|below| copy.host.join(below)));
            }
        }
        Ok(folders)
    }

    pub fn has_reftables(&self) -> bool {
        value_of(&self.settings, "extensions.refstorage") == Some(TABLES)
    }

    pub fn hides(&self, name: &str) -> bool {
        self.hidden.iter().any(|path| path.starts_with(name) || Path::new(name).starts_with(path))
    }

    /// Tells the user of something in the host's folder.
    pub fn tell(&mut self, sentences: &str) {
        self.notices.push(format!("Git in {}: {sentences}", self.host.path.display()));
    }
}

/// The last one, which is the one that counts.
pub fn value_of<'a>(settings: &'a [Setting], key: &str) -> Option<&'a str> {
    settings.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_str())
}

pub fn hash_of(settings: &[Setting]) -> HashKind {
    match value_of(settings, "extensions.objectformat") {
        Some("sha256") => HashKind::Sha256,
        _ => HashKind::Sha1,
    }
}
