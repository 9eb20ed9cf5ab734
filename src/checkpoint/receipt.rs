//! What a session did, as data. All of its text is safe for a terminal.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::changes::Changes;
use super::data::{DataChange, DataSummary, DeletedData};
use super::git::is_jj_folder;
use super::git::refs::{Commit, REMOTES};
use super::host_run::{self, HostRun};
use super::lines::Texts;
use super::paths;
use super::tree::{Change, Gap, is_folder};
use crate::error::Result;
use crate::git_copy::DROPPED;
use crate::suggestion::CommandScope;
use crate::text;

/// How long the search for the smallest line counts may hold up the user's prompt.
const PATIENCE: Duration = Duration::from_millis(500);

/// What only the launcher knows about a session.
#[derive(Clone, Debug, Default)]
pub struct ReceiptExtras {
    pub blocked_hosts: Vec<String>,
    /// What `clause net allow` needs to lift those refusals.
    pub rules_to_allow: Vec<String>,
    pub secrets_used: Vec<String>,
    pub replaced_folders: Vec<String>,
    pub set_aside: Vec<SetAside>,
    pub sudo_packages: Vec<String>,
    /// The profile whose image lacks those packages.
    pub profile: Option<String>,
}

/// A file of a new repository that the host's git would have run or obeyed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SetAside {
    pub path: String,
    /// The settings that were taken out of it. With none, the whole file was moved.
    pub keys: Vec<String>,
}

impl SetAside {
    pub const HEADING: &str = "Set aside, so that your git does not run them:";

    pub fn new(root: &Path, path: &Path, keys: &[String]) -> Self {
        let keys = keys.iter().map(|key| text::printable(key)).collect();
        Self { path: paths::shown(root, path), keys }
    }

    pub fn describe(&self) -> String {
        if self.keys.is_empty() {
            return self.path.clone();
        }
        format!("{} ({})", self.path, text::some_of(&self.keys))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Uncovered {
    pub path: String,
    pub reason: Gap,
}

impl Uncovered {
    pub(super) fn new(root: &Path, path: &Path, reason: Gap) -> Self {
        Self { path: paths::shown(root, path), reason }
    }
}

/// A git folder whose refs, HEAD, index, objects or settings changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RepositoryChange {
    pub path: String,
    pub deleted: bool,
    pub refs: Vec<String>,
    /// Its refs are in reftables, which are not read, so `refs` and its commits are unknown.
    pub reftable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileChange {
    /// Safe for a terminal. A folder's ends in a slash.
    pub path: String,
    pub status: FileStatus,
    pub binary: bool,
    pub lines_added: usize,
    pub lines_removed: usize,
}

impl FileChange {
    pub(super) fn new(changes: &Changes, change: &Change, deadline: Instant) -> Result<Self> {
        let counts = Texts::load(changes.store, change)?.map(|texts| texts.count(deadline));
        let (lines_added, lines_removed) = counts.unwrap_or_default();
        let status = match (change.before, change.after) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        };
        let slash = if change.is_only_folder() { "/" } else { "" };
        let path = paths::shown(&changes.scope.root, &change.path) + slash;
        Ok(Self { path, status, binary: counts.is_none(), lines_added, lines_removed })
    }
}

/// The keys are a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Receipt {
    /// `None` if the session left nothing to show or undo.
    pub checkpoint: Option<u64>,
    /// The launcher was killed, so this also holds whatever happened until it was finished.
    pub interrupted: bool,
    /// Another session ran in the folder meanwhile, so this may also hold that one's changes.
    pub overlapped: bool,
    /// Why the checkpoint is not saved yet.
    pub error: Option<String>,
    /// Where the workspace was moved to during the session.
    pub moved_to: Option<String>,
    /// The workspace was deleted or could not be followed, so what the session wrote is unknown.
    pub folder_lost: bool,
    pub files: Vec<FileChange>,
    pub lines_added: usize,
    pub lines_removed: usize,
    pub commits: Vec<Commit>,
    /// Remote branches, such as `origin/main`.
    pub pushed: Vec<String>,
    pub repositories: Vec<RepositoryChange>,
    pub blocked_hosts: Vec<String>,
    /// What `clause net allow` needs to lift those refusals.
    pub rules_to_allow: Vec<String>,
    /// The names of those that were sent.
    pub secrets_used: Vec<String>,
    pub sudo_packages: Vec<String>,
    /// Ignored or large files that are gone, and that an undo brings back.
    pub data_deleted: Vec<DeletedData>,
    /// Those that an undo reverts only if it is asked to.
    pub data_overwritten: Vec<String>,
    pub not_covered: Vec<Uncovered>,
    pub host_run: Vec<HostRun>,
    /// Private folders in whose place the host now has another folder.
    pub replaced_folders: Vec<String>,
    pub set_aside: Vec<SetAside>,
    #[serde(skip)]
    pub commands: CommandScope,
}

impl Receipt {
    /// The receipt of a session that ran without a checkpoint.
    pub fn of_extras(extras: &ReceiptExtras) -> Self {
        let mut receipt = Self::default();
        receipt.add_extras(extras);
        receipt
    }

    pub(super) fn new(changes: &Changes) -> Result<Self> {
        let mut receipt = Self::outline(changes)?;
        let (root, deadline) = (&changes.scope.root, Instant::now() + PATIENCE);
        for change in changes.files() {
            match FileChange::new(changes, change, deadline) {
                Ok(file) => receipt.add_file(file),
                // One damaged object must not cost the warnings about other files.
                Err(_) => {
                    receipt.not_covered.push(Uncovered::new(root, &change.path, Gap::Unreadable))
                }
            }
        }
        Ok(receipt)
    }

    /// For a session whose record is damaged, or whose workspace cannot be read.
    pub(super) fn unreadable() -> Self {
        let everything = Uncovered { path: ".".into(), reason: Gap::Unreadable };
        Self {
            not_covered: vec![everything],
            host_run: vec![HostRun::unreadable(".", &[])],
            ..Self::default()
        }
    }

    /// Everything but the files.
    pub(super) fn outline(changes: &Changes) -> Result<Self> {
        let root = &changes.scope.root;
        let changed = || changes.changed_repositories();
        let repositories = changed().map(|repository| RepositoryChange {
            path: paths::shown(root, &repository.path),
            deleted: !is_folder(changes.after.node_at(&repository.path))
                || (!is_jj_folder(&repository.path)
                    && changes.after.find(&repository.path.join("HEAD")).is_none()),
            reftable: is_folder(changes.after.node_at(&repository.path.join("reftable"))),
            refs: repository
                .changed_refs()
                .filter(|name| *name != Path::new(DROPPED))
                .map(|name| paths::shown(root, name))
                .collect(),
        });
        let pushed = changed().flat_map(|repository| &repository.pushed);
        let uncovered = changes.uncovered().into_iter();
        Ok(Self {
            commits: changed().flat_map(|repository| repository.commits.clone()).collect(),
            pushed: pushed.map(|name| paths::shown(Path::new(REMOTES), name)).collect(),
            repositories: repositories.collect(),
            not_covered: uncovered.map(|(path, gap)| Uncovered::new(root, path, gap)).collect(),
            host_run: host_run::find(changes)?,
            ..Self::default()
        })
    }

    pub(super) fn add_file(&mut self, file: FileChange) {
        self.lines_added += file.lines_added;
        self.lines_removed += file.lines_removed;
        self.files.push(file);
    }

    /// The trees see data only as gaps, so this takes the place of what they say about those paths.
    pub(super) fn add_data(&mut self, changes: &[DataChange]) {
        // The paths are relative already.
        let root = Path::new("/");
        let known = HashSet::<_>::from_iter(changes.iter().map(|it| paths::shown(root, &it.path)));
        self.not_covered.retain(|uncovered| !known.contains(&uncovered.path));
        let DataSummary { deleted, overwritten, lost } = DataSummary::new(changes);
        self.not_covered.extend(lost.iter().map(|(path, gap)| Uncovered::new(root, path, *gap)));
        (self.data_deleted, self.data_overwritten) = (deleted, overwritten);
    }

    pub(super) fn add_extras(&mut self, extras: &ReceiptExtras) {
        self.commands.profile.clone_from(&extras.profile);
        let printable = |names: &[String]| names.iter().map(|name| text::printable(name)).collect();
        self.blocked_hosts = printable(&extras.blocked_hosts);
        self.rules_to_allow = printable(&extras.rules_to_allow);
        self.secrets_used = printable(&extras.secrets_used);
        self.replaced_folders = printable(&extras.replaced_folders);
        self.set_aside.clone_from(&extras.set_aside);
        self.sudo_packages = printable(&extras.sudo_packages);
    }

    /// Without what the session changed, but for what the user should check.
    pub fn only_warnings(self) -> Self {
        let Self { error, host_run, set_aside, .. } = self;
        Self { error, host_run, set_aside, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        let commands = self.commands.clone();
        *self == Self { interrupted: self.interrupted, commands, ..Self::default() }
    }
}
