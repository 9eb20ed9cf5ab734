//! Records a session, for its receipt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{receipts, repository};
use crate::checkpoint::{
    CheckpointScope, Checkpoints, Extras, Presence, Progress, Receipt, Recording,
};
use crate::error::{Context, Result};
use crate::gateway;
use crate::home::storage::CHECKPOINTS;
use crate::home::{Home, Profile, ProfileName, Setup};
use crate::host::Host;
use crate::observer::Observer;
use crate::plan::{Plan, State};
use crate::text;
use crate::workspace::{HostGit, Layout};

pub const RECORDING: &str = "Recording the workspace";

pub struct Recorder {
    profile: Option<Profile>,
    sudo_offset: u64,
    recording: Option<Recording>,
    _presence: Option<Presence>,
}

/// Stored with a checkpoint, so that another process can finish its receipt.
#[derive(Serialize, Deserialize)]
struct Note {
    profile: String,
    sudo_offset: u64,
    started: Timestamp,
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

/// Finishes the receipts of launchers that were killed.
pub fn recover(
    home: &Home,
    root: &Path,
    checkpoints: &Checkpoints,
    observer: &dyn Observer,
) -> Result<()> {
    receipts::show_unseen(home, root, observer);
    let extras = |note: &serde_json::Value| {
        let note = Note::deserialize(note).ok()?;
        let profile = home.profile(&ProfileName::parse(&note.profile).ok()?);
        let mut entries = gateway::log::read(&profile.net_log()).unwrap_or_default();
        entries.retain(|entry| {
            !entry.allowed && entry.time >= note.started && Path::new(&entry.project) == root
        });
        let blocked: std::collections::BTreeSet<_> =
            entries.iter().map(|entry| entry.rule().to_string()).collect();
        Some(Extras {
            blocked_hosts: blocked.into_iter().collect(),
            sudo_packages: installed(&profile, note.sudo_offset),
            profile: Some(note.profile),
        })
    };
    for receipt in checkpoints.recover(|note| extras(note).unwrap_or_default())? {
        observer.recovered(&receipt);
    }
    Ok(())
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
        let profile = (plan.state == State::Profile).then(|| setup.profile.clone());
        let sudo_offset = setup.profile.sudo_log_length();
        let mut recorder = Self { profile, sudo_offset, recording: None, _presence: None };
        let Some(scope) = plan.scope.clone() else { return Ok(recorder) };
        let (host, home, observer) = (setup.host.clone(), setup.home.clone(), observer.clone());
        let (label, wanted) = (plan.label.clone(), plan.checkpoint);
        let note = Note {
            profile: setup.profile.name.to_string(),
            sudo_offset,
            started: Timestamp::now(),
        };
        let record = move || -> Result<Self> {
            let root = scope.root.clone();
            let checkpoints = open(&host, &home, scope).and_then(|checkpoints| {
                recover(&home, &root, &checkpoints, &*observer).map(|()| checkpoints)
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
            let progress = |Progress { files, bytes }| {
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
                serde_json::to_value(note)?,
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

    pub async fn finish(self, blocked_hosts: Vec<String>) -> Result<Receipt> {
        let finish = move || {
            let profile = self.profile.as_ref().map(|profile| profile.name.to_string());
            let sudo_packages = self.profile.map(|profile| installed(&profile, self.sudo_offset));
            let extras =
                Extras { blocked_hosts, sudo_packages: sudo_packages.unwrap_or_default(), profile };
            match self.recording {
                Some(recording) => recording.finish(&extras),
                None => Receipt::of_extras(&extras),
            }
        };
        Ok(tokio::task::spawn_blocking(finish).await.map_err(std::io::Error::from)?)
    }
}
