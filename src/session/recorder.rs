//! Records a session, for its receipt.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::receipts;
use crate::checkpoint::{
    CheckpointScope, Checkpoints, Extras, Presence, Progress, Receipt, Recording,
};
use crate::error::{Context, Result};
use crate::gateway;
use crate::home::{Home, Profile, ProfileName, Setup};
use crate::observer::Observer;
use crate::plan::{Plan, State};
use crate::text;
use crate::workspace::Layout;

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

fn open(home: &Home, scope: CheckpointScope) -> Result<Checkpoints> {
    Checkpoints::open(&home.project_dir(&scope.root).join("checkpoints"), scope)
}

/// The checkpoints of the closest workspace that holds `folder` and has any.
pub fn checkpoints(
    home: &Home,
    folder: &Path,
) -> Result<Option<(std::path::PathBuf, Checkpoints)>> {
    let Some(root) =
        folder.ancestors().find(|root| home.project_dir(root).join("checkpoints").exists())
    else {
        return Ok(None);
    };
    let git_dir = Layout::read(root)?.outside_git_dir().map(Path::to_owned);
    let scope = CheckpointScope {
        root: root.into(),
        git_dir,
        skip: vec![fs_err::canonicalize(home.root())?],
    };
    Ok(Some((root.into(), open(home, scope)?)))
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
        let (home, observer) = (setup.home.clone(), observer.clone());
        let (label, wanted) = (plan.label.clone(), plan.checkpoint);
        let note = Note {
            profile: setup.profile.name.to_string(),
            sudo_offset,
            started: Timestamp::now(),
        };
        let record = move || -> Result<Self> {
            let root = scope.root.clone();
            let checkpoints = open(&home, scope)?;
            recover(&home, &root, &checkpoints, &*observer)?;
            if !wanted {
                return Ok(Self { _presence: Some(checkpoints.occupy()?), ..recorder });
            }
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
            let sudo_packages = self.profile.map(|profile| installed(&profile, self.sudo_offset));
            let extras = Extras { blocked_hosts, sudo_packages: sudo_packages.unwrap_or_default() };
            self.recording.map_or_else(
                || Ok(Receipt::of_extras(&extras)),
                |recording| recording.finish(&extras),
            )
        };
        let finished = tokio::task::spawn_blocking(finish).await.map_err(std::io::Error::from)?;
        finished
            .context("cannot finish the checkpoint")
            .map_err(|error| error.hint("`clause diff` tries again"))
    }
}
