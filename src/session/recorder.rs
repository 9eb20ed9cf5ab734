//! Records a session, for its receipt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::receipts::{self, KeptReceipt, ReceiptFile};
use super::{abandoned, process_group, repository};
use crate::checkpoint::{
    CheckpointScope, Checkpoints, Presence, Receipt, ReceiptExtras, Recording, ScanProgress,
    disposal,
};
use crate::error::{Context, Result};
use crate::files::inode;
use crate::gateway;
use crate::home::storage::CHECKPOINTS;
use crate::home::{Home, Profile, ProfileName, Setup};
use crate::host::Host;
use crate::observer::Observer;
use crate::plan::{ClaudeState, Plan};
use crate::text;
use crate::workspace::{HostGit, Layout};

pub const RECORDING: &str = "Recording the workspace";

pub struct Recorder {
    home: Home,
    /// The folder in which the user will look for the receipt.
    workspace: Option<PathBuf>,
    profile: Option<Profile>,
    note: SessionNote,
    pub(super) secrets_used: Vec<String>,
    recording: Option<Recording>,
    _presence: Option<Presence>,
}

/// Stored with a checkpoint, so that another process can finish its receipt.
#[derive(Serialize, Deserialize)]
struct SessionNote {
    profile: String,
    sudo_offset: u64,
    started: Timestamp,
    #[serde(default)]
    without_container: bool,
    /// The host's side of each private folder, and its inode.
    #[serde(default)]
    private_folders: Vec<(PathBuf, u64)>,
}

impl SessionNote {
    fn new(setup: &Setup, plan: &Plan) -> Self {
        let mut private_folders = Vec::new();
        if let (Some(planned), Some(scope)) = (&plan.container, &plan.scope) {
            for folder in planned.mounts.private.iter().filter(|it| it.path.to_str().is_some()) {
                if let Some(inode) = inode(&scope.root.join(&folder.path)) {
                    private_folders.push((folder.path.clone(), inode));
                }
            }
        }
        Self {
            profile: setup.profile.name.to_string(),
            sudo_offset: setup.profile.sudo_log_length(),
            started: Timestamp::now(),
            without_container: plan.container.is_none(),
            private_folders,
        }
    }

    /// No checkpoint covers them, and a session can rename the folder above one to put its own there.
    fn replaced_folders(&self, root: &Path) -> Vec<String> {
        let is_replaced = |(path, before): &&(PathBuf, u64)| {
            inode(&root.join(path)).is_some_and(|now| now != *before)
        };
        let replaced = self.private_folders.iter().filter(is_replaced);
        replaced.map(|(path, _)| path.display().to_string()).collect()
    }

    /// What its launcher would have added to the receipt, as far as the logs tell.
    fn extras(self, home: &Home, root: &Path) -> Option<ReceiptExtras> {
        let profile = home.profile(&ProfileName::parse(&self.profile).ok()?);
        let mut entries = gateway::log::read(&profile.net_log()).unwrap_or_default();
        entries.retain(|entry| {
            !entry.allowed && entry.time >= self.started && Path::new(&entry.project) == root
        });
        let blocked: std::collections::BTreeSet<_> =
            entries.iter().map(|entry| entry.rule().to_string()).collect();
        Some(ReceiptExtras {
            blocked_hosts: blocked.into_iter().collect(),
            secrets_used: home.project(root).secrets_used_since(self.started),
            replaced_folders: self.replaced_folders(root),
            sudo_packages: installed(&profile, self.sudo_offset),
            profile: Some(self.profile),
        })
    }
}

fn open(host: &Host, home: &Home, scope: CheckpointScope) -> Result<Checkpoints> {
    let root = scope.root.clone();
    let mut checkpoints = Checkpoints::open(&store_dir(home, &root), scope)?;
    let is_here = closest_with_checkpoints(home, &host.cwd) == Some(&root);
    checkpoints.global_ignore = HostGit::read(host, home, &root).ignore;
    checkpoints.commands.workspace = (!is_here).then_some(root);
    Ok(checkpoints)
}

fn store_dir(home: &Home, root: &Path) -> PathBuf {
    home.project_dir(root).join(CHECKPOINTS)
}

fn closest_with_checkpoints<'a>(home: &Home, folder: &'a Path) -> Option<&'a Path> {
    let with_store = || folder.ancestors().filter(|root| store_dir(home, root).exists());
    let is_left = |root: &Path| home.project(root).has_mark(repository::JOINED);
    with_store().find(|root| !is_left(root)).or_else(|| with_store().next())
}

/// The checkpoints of the closest workspace that holds `folder` and has any.
pub fn checkpoints(
    host: &Host,
    home: &Home,
    folder: &Path,
) -> Result<Option<(PathBuf, Checkpoints)>> {
    let Some(root) = closest_with_checkpoints(home, folder) else { return Ok(None) };
    let git_dir = Layout::read(root)?.outside_git_dir().map(Path::to_owned);
    let scope = CheckpointScope {
        root: root.into(),
        git_dir,
        skip: vec![fs_err::canonicalize(home.root())?],
    };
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
    receipts::show_unseen(home, root, observer);
    let wait_for_end = |note: &serde_json::Value| {
        let note = SessionNote::deserialize(note).ok();
        if note.as_ref().is_some_and(|note| note.without_container) {
            process_group::wait_for_watchdog();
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
        receipts::show_unseen(home, root, observer);
        return Ok(());
    }
    // Each record has the rest of its scope.
    let scope = CheckpointScope { root: root.into(), ..CheckpointScope::default() };
    recover(host, home, root, &open(host, home, scope)?, observer)
}

fn installed(profile: &Profile, offset: u64) -> Vec<String> {
    profile
        .sudo_packages(offset)
        .unwrap_or_default()
        .into_iter()
        .map(|package| package.spec)
        .collect()
}

impl Recorder {
    pub async fn begin(setup: &Setup, plan: &Plan, observer: &Arc<dyn Observer>) -> Result<Self> {
        let profile = (plan.state == ClaudeState::Profile).then(|| setup.profile.clone());
        let root = plan.scope.as_ref().map(|scope| scope.root.clone());
        let mut recorder = Self {
            home: setup.home.clone(),
            workspace: if plan.purpose.is_users_own() { root } else { None },
            profile,
            note: SessionNote::new(setup, plan),
            secrets_used: Vec::new(),
            recording: None,
            _presence: None,
        };
        let Some(scope) = plan.scope.clone() else { return Ok(recorder) };
        let (host, home, observer) = (setup.host.clone(), setup.home.clone(), observer.clone());
        let (label, wanted) = (plan.label.clone(), plan.checkpoint);
        let record = move || -> Result<Self> {
            let root = scope.root.clone();
            let checkpoints = open(&host, &home, scope).and_then(|checkpoints| {
                recover(&host, &home, &root, &checkpoints, &*observer).map(|()| checkpoints)
            });
            if !wanted {
                // This is the way past a full disk or a broken store, so neither may stop it.
                let presence = checkpoints.and_then(|checkpoints| checkpoints.occupy());
                let presence = presence.inspect_err(|error| {
                    observer
                        .notice(&format!("Warning: `undo` will not know of this session: {error}"))
                });
                return Ok(Self { _presence: presence.ok(), ..recorder });
            }
            let checkpoints = checkpoints?;
            let progress = |ScanProgress { files, bytes }| {
                if files % 64 == 1 {
                    observer.progress(&format!(
                        "{RECORDING}: {}, {} MB",
                        text::count(files as usize, "file"),
                        bytes >> 20
                    ));
                }
            };
            let claude_dir = recorder.profile.as_ref().map(Profile::claude_dir);
            let recording = checkpoints.begin(
                &label,
                claude_dir.as_deref(),
                serde_json::to_value(&recorder.note)?,
                &progress,
            );
            let recording = recording?;
            recording.not_covered().inspect(|line| observer.notice(line));
            recorder.recording = Some(recording);
            Ok(recorder)
        };
        let recorded = tokio::task::spawn_blocking(record).await.map_err(std::io::Error::from)?;
        recorded
            .context("cannot take the checkpoint")
            .map_err(|error| error.hint("--no-checkpoint goes on without one"))
    }

    pub async fn finish(self, blocked_hosts: Vec<String>) -> Result<KeptReceipt> {
        crate::files::off_thread(move || Ok(self.make_receipt(blocked_hosts))).await
    }

    fn make_receipt(self, blocked_hosts: Vec<String>) -> KeptReceipt {
        let Self { home, workspace, profile, note, secrets_used, recording, _presence } = self;
        let root = recording.as_ref().map(Recording::root).or(workspace.clone());
        let mut extras = ReceiptExtras { blocked_hosts, secrets_used, ..ReceiptExtras::default() };
        if let Some(profile) = profile {
            extras.sudo_packages = installed(&profile, note.sudo_offset);
            extras.profile = Some(profile.name.to_string());
        }
        let mut file = None;
        if let Some(root) = root {
            extras.replaced_folders = note.replaced_folders(&root);
            // If it has moved, the host must know the new path as one that a container wrote.
            if let Err(error) = home.project(&root).remember(&root) {
                tracing::warn!("{error}");
            }
            if workspace.is_some() {
                file = Some(ReceiptFile::new(&home, &root));
            }
        }
        let mut keep = |receipt: &Receipt| {
            if let Some(file) = &mut file {
                file.write(&receipt.render(false));
            }
        };
        let receipt = match recording {
            Some(recording) => recording.finish(&extras, keep),
            None => {
                let receipt = Receipt::of_extras(&extras);
                keep(&receipt);
                receipt
            }
        };
        KeptReceipt { receipt, file }
    }
}
