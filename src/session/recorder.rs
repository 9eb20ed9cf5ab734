//! Records a session, for its receipt.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use uuid::Uuid;

use super::turns::{TurnKeeper, Turns};
use crate::checkpoint::{
    Checkpoints, Presence, Receipt, ReceiptExtras, Recording, ScanProgress, SetAside,
};
use crate::claude::command_line;
use crate::claude::conversation::{NextConversation, Transcripts};
use crate::error::{Context, Result};
use crate::files::inode;
use crate::gateway::Blocked;
use crate::git_copy::GitBounds;
use crate::home::{Home, Profile, Setup};
use crate::observer::Observer;
use crate::plan::{ClaudeState, Cover, MainCommand, Plan, Purpose};
use crate::storage::checkpoints::{self, LaunchLine, SessionNote};
use crate::storage::receipts::{KeptReceipt, ReceiptFile};
use crate::text;

pub const RECORDING: &str = "Recording the workspace";

/// Clones share one record.
#[derive(Clone)]
pub struct Recorder {
    home: Home,
    /// The folder in which the user will look for the receipt.
    workspace: Option<PathBuf>,
    profile: Option<Profile>,
    note: SessionNote,
    pub(super) secrets_used: Vec<String>,
    pub(super) set_aside: Vec<(PathBuf, Vec<String>)>,
    pub(super) turns: Turns,
    _presence: Option<Arc<Presence>>,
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
        history: plan.env.history_name().filter(|_| plan.claude_dir.is_some()).map(Into::into),
        git: plan.container().and_then(|planned| planned.mounts.git.clone()).map(GitBounds::now),
        launch: launch_line(setup, plan),
    }
}

fn claudes_arguments(plan: &Plan) -> Option<&[String]> {
    match &plan.command {
        Some(MainCommand::Claude { args, .. }) => Some(args),
        Some(MainCommand::Shell { .. }) | None => None,
    }
}

fn launch_line(setup: &Setup, plan: &Plan) -> Option<LaunchLine> {
    if plan.purpose != Purpose::Terminal || !command_line::is_conversation(claudes_arguments(plan)?)
    {
        return None;
    }
    Some(LaunchLine { folder: setup.host.cwd.to_str()?.into(), words: plan.again.clone() })
}

/// The record that a rewind has left for this conversation, if there is one.
fn resume(
    checkpoints: &Checkpoints,
    conversation: Option<Uuid>,
    note: &SessionNote,
) -> Result<Option<Recording>> {
    let Some(conversation) = conversation else { return Ok(None) };
    let Some(id) = checkpoints.waiting_for(conversation)? else { return Ok(None) };
    let mut note = serde_json::to_value(note)?;
    let renew = |earlier: &mut serde_json::Value| {
        note["git"] = earlier["git"].take();
        *earlier = note;
    };
    checkpoints.resume(id, renew).map(Some)
}

impl Recorder {
    pub async fn begin(setup: &Setup, plan: &Plan, observer: &Arc<dyn Observer>) -> Result<Self> {
        let profile = (plan.state == ClaudeState::Profile).then(|| setup.profile.clone());
        let root = plan.scope.as_ref().map(|scope| scope.root.clone());
        let note = note_of(setup, plan);
        let keeper = TurnKeeper::new(note.transcripts(&setup.home), observer.clone());
        let recorder = Self {
            home: setup.home.clone(),
            workspace: if plan.purpose.is_users_own() { root } else { None },
            profile,
            note,
            secrets_used: Vec::new(),
            set_aside: Vec::new(),
            turns: Turns::new(keeper),
            _presence: None,
        };
        let Some(scope) = plan.scope.clone() else { return Ok(recorder) };
        let (host, home, observer) = (setup.host.clone(), setup.home.clone(), observer.clone());
        let (label, wanted) = (plan.label.clone(), plan.checkpoint);
        // What a session changes in a project's own folder reaches no other.
        let claude_dir = plan.claude_dir.clone().filter(|_| plan.project_folder.is_none());
        let conversation = claudes_arguments(plan).and_then(command_line::named_conversation);
        let hidden = plan.hidden_covers().iter().map(Cover::host_path).collect();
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
                return Ok(Self { _presence: presence.ok().map(Arc::new), ..recorder });
            }
            let mut checkpoints = checkpoints?;
            checkpoints.hidden = hidden;
            let resumed =
                resume(&checkpoints, conversation, &recorder.note).unwrap_or_else(|error| {
                    observer.notice(&format!("This session gets a checkpoint of its own: {error}"));
                    None
                });
            if let Some(recording) = resumed {
                recorder.turns.lock().recording = Some(recording);
                return Ok(recorder);
            }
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
            for line in recording.not_covered() {
                observer.notice(&line);
            }
            recorder.turns.lock().recording = Some(recording);
            Ok(recorder)
        };
        let recorded = tokio::task::spawn_blocking(record).await.map_err(std::io::Error::from)?;
        recorded
            .context("cannot take the checkpoint")
            .map_err(|error| error.hint("--no-checkpoint goes on without one"))
    }

    /// Where the workspace is now, if it is recorded.
    pub async fn root(&self) -> Option<PathBuf> {
        self.turns.with(|keeper| keeper.recording.as_ref().map(Recording::root)).await.ok()?
    }

    pub fn transcripts(&self) -> Option<Transcripts> {
        self.note.transcripts(&self.home)
    }

    pub fn going_on(&self, conversation: Option<Uuid>) -> NextConversation {
        match self.transcripts() {
            Some(transcripts) => transcripts.going_on(conversation),
            None => NextConversation::New(Uuid::new_v4()),
        }
    }

    pub async fn finish(self, blocked: Blocked) -> Result<KeptReceipt> {
        crate::files::off_thread(move || Ok(self.make_receipt(blocked))).await
    }

    fn make_receipt(self, blocked: Blocked) -> KeptReceipt {
        let Self { home, workspace, profile, note, secrets_used, set_aside, turns, _presence } =
            self;
        let recording = turns.lock().recording.take();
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
