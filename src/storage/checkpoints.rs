//! Finds a workspace's checkpoints, and finishes the receipts of launchers that were killed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::receipts::{self, ReceiptFile};
use super::{abandoned, git_sessions};
use crate::checkpoint::{
    CheckpointScope, Checkpoints, Receipt, ReceiptExtras, TASK_FILE, disposal,
};
use crate::claude::conversation::Transcripts;
use crate::error::Result;
use crate::files::inode;
use crate::gateway::proxy::log;
use crate::git_copy::GitBounds;
use crate::home::projects::{CHECKPOINTS, JOINED};
use crate::home::sudo_log::SudoLog;
use crate::home::{Home, Profile, ProfileName};
use crate::host::Host;
use crate::observer::Observer;
use crate::workspace::{HostGit, Layout};

/// Stored with a checkpoint, so that another process can finish its receipt.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionNote {
    pub profile: String,
    #[serde(default)]
    pub sudo_log: Option<SudoLog>,
    pub started: Timestamp,
    #[serde(default)]
    pub without_container: bool,
    /// The host's side of each private folder, and its inode.
    #[serde(default)]
    pub private_folders: Vec<(PathBuf, u64)>,
    /// The name of the folder with its conversations.
    pub history: Option<String>,
    /// Those of its first container, so that all repositories made or replaced since count as new.
    pub git: Option<GitBounds>,
    /// `None` unless it showed Claude on a terminal.
    pub launch: Option<LaunchLine>,
}

/// What launches a session the same way again.
#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchLine {
    /// Where it was typed.
    pub folder: String,
    /// Those after `clause`.
    pub words: Vec<String>,
}

impl SessionNote {
    pub fn transcripts(&self, home: &Home) -> Option<Transcripts> {
        let claude_dir = home.profile(&ProfileName::parse(&self.profile).ok()?).claude_dir();
        Some(Transcripts { claude_dir, history: self.history.clone()? })
    }

    /// No checkpoint covers them, and a session can rename the folder above one to put its own there.
    pub fn replaced_folders(&self, root: &Path) -> Vec<String> {
        let is_replaced = |(path, before): &&(PathBuf, u64)| {
            inode(&root.join(path)).is_some_and(|now| now != *before)
        };
        let replaced = self.private_folders.iter().filter(is_replaced);
        replaced.map(|(path, _)| path.display().to_string()).collect()
    }

    /// What its launcher would have added to the receipt, as far as the logs tell.
    fn extras(self, home: &Home, root: &Path) -> Option<ReceiptExtras> {
        let profile = home.profile(&ProfileName::parse(&self.profile).ok()?);
        let mut entries = log::read(&profile.net_log()).unwrap_or_default();
        entries.retain(|entry| {
            !entry.allowed && entry.time >= self.started && Path::new(&entry.project) == root
        });
        let blocked: std::collections::BTreeSet<_> =
            entries.iter().map(|entry| entry.rule().to_string()).collect();
        Some(ReceiptExtras {
            blocked_hosts: blocked.into_iter().collect(),
            // The log does not say why each was refused.
            rules_to_allow: Vec::new(),
            secrets_used: home.project(root).secrets_used_since(self.started),
            replaced_folders: self.replaced_folders(root),
            sudo_packages: installed_packages(&profile, self.sudo_log.as_ref()),
            set_aside: Vec::new(),
            profile: Some(self.profile),
        })
    }
}

pub fn open(host: &Host, home: &Home, scope: CheckpointScope) -> Result<Checkpoints> {
    let root = scope.root.clone();
    let main_checkout = scope.git_dir.as_ref().and_then(|folder| folder.parent());
    let lender = main_checkout.map(|main| store_dir(home, main));
    let mut checkpoints = Checkpoints::open(&store_dir(home, &root), lender, scope)?;
    let is_here = closest_with_checkpoints(home, &host.cwd) == Some(&root);
    let git = HostGit::read(host, &root);
    checkpoints.global_ignore = git.trusted_ignore().into();
    checkpoints.gits_global_ignore = git.ignore;
    checkpoints.commands.workspace = (!is_here).then(|| root.display().to_string());
    Ok(checkpoints)
}

pub fn of_checkout(host: &Host, layout: &Layout) -> Result<Checkpoints> {
    let home = Home::locate(host);
    home.project(&layout.root).remember(&layout.root)?;
    open(host, &home, scope_of(&home, layout)?)
}

fn scope_of(home: &Home, layout: &Layout) -> Result<CheckpointScope> {
    Ok(CheckpointScope {
        root: layout.root.clone(),
        git_dir: layout.outside_git_dir().map(Path::to_owned),
        skip: vec![fs_err::canonicalize(home.root())?],
    })
}

/// It is there if the workspace is a task's.
pub fn task_file(home: &Home, root: &Path) -> PathBuf {
    store_dir(home, root).join(TASK_FILE)
}

fn store_dir(home: &Home, root: &Path) -> PathBuf {
    home.project_dir(root).join(CHECKPOINTS)
}

fn closest_with_checkpoints<'a>(home: &Home, folder: &'a Path) -> Option<&'a Path> {
    let with_store = || folder.ancestors().filter(|root| store_dir(home, root).exists());
    let is_left = |root: &Path| home.project(root).has_mark(JOINED);
    with_store().find(|root| !is_left(root)).or_else(|| with_store().next())
}

/// The checkpoints of the closest workspace that holds `folder` and has any.
pub fn closest(host: &Host, home: &Home, folder: &Path) -> Result<Option<(PathBuf, Checkpoints)>> {
    let Some(root) = closest_with_checkpoints(home, folder) else { return Ok(None) };
    let scope = scope_of(home, &Layout::read(root)?)?;
    Ok(Some((root.into(), open(host, home, scope)?)))
}

/// Finishes the receipts of launchers that were killed, and shows all that nobody has seen.
pub fn recover(
    host: &Host,
    home: &Home,
    root: &Path,
    checkpoints: &Checkpoints,
    observer: &dyn Observer,
) -> Result<()> {
    // Its commits belong in its receipt.
    git_sessions::recover(host, home, root, observer)?;
    receipts::show_unseen(home, root, observer);
    let wait_for_end = |note: &serde_json::Value| {
        let note = SessionNote::deserialize(note).ok();
        if note.as_ref().is_some_and(|note| note.without_container) {
            abandoned::wait_for_watchdog();
        }
        abandoned::wait_for_containers(host, home, root)?;
        Ok(note.and_then(|note| note.extras(home, root)).unwrap_or_default())
    };
    let (mut file, mut kept) = (ReceiptFile::new(home, root).without_heading(), String::new());
    let keep = |receipt: &Receipt| {
        kept += &receipt.render(false);
        file.write(&kept);
    };
    let made = checkpoints.recover(wait_for_end, keep)?;
    let text: String = made.iter().map(|receipt| receipt.render(false)).collect();
    if !text.is_empty() && observer.show_receipt(text.trim_end()) {
        file.remove();
    }
    Ok(())
}

/// Like [`recover`], for a workspace that may be gone. It is quick if no launcher was killed.
pub fn show_receipts(host: &Host, home: &Home, root: &Path, observer: &dyn Observer) -> Result<()> {
    if !disposal::has_abandoned_record(&store_dir(home, root)) {
        git_sessions::recover(host, home, root, observer)?;
        receipts::show_unseen(home, root, observer);
        return Ok(());
    }
    // Each record has the rest of its scope.
    let scope = CheckpointScope { root: root.into(), ..CheckpointScope::default() };
    recover(host, home, root, &open(host, home, scope)?, observer)
}

/// Call it once the session has ended, since it moves the log into the profile's.
pub fn installed_packages(profile: &Profile, log: Option<&SudoLog>) -> Vec<String> {
    log.into_iter().flat_map(|log| log.hand_over(profile)).map(|package| package.spec).collect()
}
