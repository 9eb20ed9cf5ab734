//! Records a session, for its receipt.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use crate::checkpoint::{Presence, Receipt, ReceiptExtras, Recording, ScanProgress, SetAside};
use crate::error::{Context, Result};
use crate::files::inode;
use crate::gateway::Blocked;
use crate::home::{Home, Profile, Setup};
use crate::observer::Observer;
use crate::plan::{ClaudeState, Plan};
use crate::storage::checkpoints::{self, SessionNote};
use crate::storage::receipts::{KeptReceipt, ReceiptFile};
use crate::text;

pub const RECORDING: &str = "Recording the workspace";

pub struct Recorder {
    home: Home,
    /// The folder in which the user will look for the receipt.
    workspace: Option<PathBuf>,
    profile: Option<Profile>,
    note: SessionNote,
    pub(super) secrets_used: Vec<String>,
    pub(super) set_aside: Vec<(PathBuf, Vec<String>)>,
    recording: Option<Recording>,
    _presence: Option<Presence>,
}

fn note_of(setup: &Setup, plan: &Plan) -> SessionNote {
    let mut private_folders = Vec::new();
    if let (Some(planned), Some(scope)) = (plan.container(), &plan.scope) {
        for folder in planned.mounts.private.iter().filter(|it| it.path.to_str().is_some()) {
            if let Some(inode) = inode(&scope.root.join(&folder.path)) {
                private_folders.push((folder.path.clone(), inode));
            }
        }
    }
    SessionNote {
        profile: setup.profile.name.to_string(),
        sudo_log: plan.sudo_log.clone(),
        started: Timestamp::now(),
        without_container: plan.container().is_none(),
        private_folders,
    }
}

impl Recorder {
    pub async fn begin(setup: &Setup, plan: &Plan, observer: &Arc<dyn Observer>) -> Result<Self> {
        let profile = (plan.state == ClaudeState::Profile).then(|| setup.profile.clone());
        let root = plan.scope.as_ref().map(|scope| scope.root.clone());
        let mut recorder = Self {
            home: setup.home.clone(),
            workspace: if plan.purpose.is_users_own() { root } else { None },
            profile,
            note: note_of(setup, plan),
            secrets_used: Vec::new(),
            set_aside: Vec::new(),
            recording: None,
            _presence: None,
        };
        let Some(scope) = plan.scope.clone() else { return Ok(recorder) };
        let (host, home, observer) = (setup.host.clone(), setup.home.clone(), observer.clone());
        let (label, wanted) = (plan.label.clone(), plan.checkpoint);
        // What a session changes in a project's own folder reaches no other.
        let claude_dir = plan.claude_dir.clone().filter(|_| plan.project_folder.is_none());
        let record = move || -> Result<Self> {
            let root = scope.root.clone();
            let checkpoints = checkpoints::open(&host, &home, scope).and_then(|checkpoints| {
                checkpoints::recover(&host, &home, &root, &checkpoints, &*observer)
                    .map(|()| checkpoints)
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
            let recording = checkpoints.begin(
                &label,
                claude_dir.as_deref(),
                serde_json::to_value(&recorder.note)?,
                &progress,
            );
            let recording = recording?;
            if let Some(line) = recording.not_covered() {
                observer.notice(&line);
            }
            recorder.recording = Some(recording);
            Ok(recorder)
        };
        let recorded = tokio::task::spawn_blocking(record).await.map_err(std::io::Error::from)?;
        recorded
            .context("cannot take the checkpoint")
            .map_err(|error| error.hint("--no-checkpoint goes on without one"))
    }

    /// Where the workspace is now, if it is recorded.
    pub fn root(&self) -> Option<PathBuf> {
        self.recording.as_ref().map(Recording::root)
    }

    pub async fn finish(self, blocked: Blocked) -> Result<KeptReceipt> {
        crate::files::off_thread(move || Ok(self.make_receipt(blocked))).await
    }

    fn make_receipt(self, blocked: Blocked) -> KeptReceipt {
        let Self { home, workspace, profile, note, secrets_used, set_aside, recording, _presence } =
            self;
        let root = recording.as_ref().map(Recording::root).or(workspace.clone());
        let mut extras = ReceiptExtras {
            blocked_hosts: blocked.hosts,
            rules_to_allow: blocked.remedies,
            secrets_used,
            set_aside: Vec::from_iter(set_aside.iter().map(|(path, keys)| {
                SetAside::new(root.as_deref().unwrap_or("".as_ref()), path, keys)
            })),
            ..ReceiptExtras::default()
        };
        if let Some(profile) = profile {
            extras.sudo_packages =
                checkpoints::installed_packages(&profile, note.sudo_log.as_ref());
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
