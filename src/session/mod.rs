//! Runs one [`Plan`]. Every command that needs Claude or a container comes through here.

mod claude_folder;
pub mod clients;
pub mod container;
mod docker;
pub mod driver;
pub mod foreground;
mod gateway;
mod git;
mod guards;
pub mod guest;
mod lifecycle;
mod live_settings;
pub mod local;
pub mod notices;
mod open;
mod owners;
mod paused;
mod process;
mod process_group;
mod recorder;
mod setup_output;
pub mod standby;
mod tools;
mod turns;
pub mod viewer;
pub mod worktree;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

pub use gateway::open_gateway;
pub use guards::Losses;
pub use paused::PausedSession;
pub use process::{CommandDefaults, Process};

use crate::claude::Credential;
use crate::claude::conversation::{NextConversation, Transcripts};
use crate::error::{Error, Kind, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Plan, Request};
use crate::prepare::{Provisioned, project};
use crate::protocol::process::{Command, ProcessControl};
use crate::storage::names::SessionName;
use crate::storage::ownership::OwnerRecord;
use crate::storage::receipts::KeptReceipt;
use container::Container;
use local::Local;
use recorder::Recorder;

/// The guest gives a stopped session's processes two seconds, and their last output gets one more.
const AFTER_STOP: Duration = Duration::from_secs(3);

/// The prompt for a Claude whose turn was cut short by the loss of a guard.
pub const AFTER_LOST_GUARD: &str = "The container was restarted, because a file or folder that it \
    guards was replaced on the host. All that was running has ended, and /tmp is empty. \
    Go on with the task.";

/// Dropping it ends everything in it; [`Session::close`] also waits for that, and gives the receipt.
pub struct Session {
    pub plan: Plan,
    /// The one that the plan names.
    pub credential: Credential,
    /// What stands in for a brokered key.
    pub placeholder: String,
    /// The plan's variables and folder, as its commands get them.
    pub defaults: Arc<CommandDefaults>,
    pub gateway: Gateway,
    pub setup: Setup,
    runner: Runner,
    git: git::SessionGit,
    recorder: Recorder,
    owners: Option<OwnerRecord>,
    observer: Arc<dyn Observer>,
    project: Option<project::ProjectInUse>,
    /// What it was opened with.
    origin: Arc<Provisioned>,
    hidden: guards::HiddenFiles,
    name: Option<Arc<SessionName>>,
    /// The task that answers Claude's hooks.
    following: AbortOnDropHandle<Result<()>>,
}

/// How a session reaches the outside. It lasts through all of its containers.
#[derive(Clone)]
struct SessionAccess {
    /// With what the host's managed settings add.
    setup: Setup,
    credential: Credential,
    placeholder: String,
    gateway: Gateway,
    name: Option<Arc<SessionName>>,
}

enum Runner {
    Container(Box<Container>),
    Local(Box<Local>),
}

impl Session {
    /// Starts a command with pipes. Dropping all of the [`Process`] sends it TERM.
    pub async fn spawn(&self, command: Command) -> Result<Process> {
        match &self.runner {
            Runner::Container(container) => container.guest.spawn(command).await,
            Runner::Local(local) => local.spawn(self.defaults.applied_to(command)),
        }
    }

    /// Like [`Self::spawn`] in a container, with a way to send the command a signal.
    pub async fn spawn_signalled(&self, command: Command) -> Result<(Process, impl Fn(u8))> {
        let Runner::Container(container) = &self.runner else {
            return Err(Error::new("only a command in a container takes signals this way"));
        };
        let (guest, stream) = (container.guest.clone(), container.guest.run(command).await?);
        let process = Process::over(stream.clone(), move || guest.exit_without_code());
        Ok((process, move |number| stream.send_control(&ProcessControl::Signal(number))))
    }

    /// Without a container, runs a command on this process's own terminal or pipes.
    pub async fn run_here(&self, command: Command) -> Result<u8> {
        match &self.runner {
            Runner::Local(_) => local::run_here(self.defaults.applied_to(command)).await,
            Runner::Container(_) => Err(Error::new("a container's terminal needs a supervisor")),
        }
    }

    /// What it was opened for.
    pub fn request(&self) -> &Request {
        &self.origin.request
    }

    /// `None` on the host.
    pub fn container(&self) -> Option<&Container> {
        match &self.runner {
            Runner::Container(container) => Some(container),
            Runner::Local(_) => None,
        }
    }

    /// `None` in a container.
    pub fn local(&self) -> Option<&Local> {
        match &self.runner {
            Runner::Container(_) => None,
            Runner::Local(local) => Some(local),
        }
    }

    /// False once its container has ended, as after a restart of the engine.
    pub fn is_alive(&self) -> bool {
        self.container().is_none_or(Container::is_alive)
    }

    /// Gives up `work` soon after `clause stop` or the loss of a guard. It could wait for ever on
    /// an output that nobody reads, and the session holds its folder until it is closed.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Runner::Container(container) = &self.runner else { return work.await };
        let stopped = async {
            let guest = &container.guest;
            tokio::select! { () = guest.stopping.cancelled() => {}, () = guest.guards.lost() => {} }
            tokio::time::sleep(AFTER_STOP).await;
            Error::new("the session was stopped").kind(Kind::Signal(libc::SIGTERM as u8))
        };
        let outcome = tokio::select! { outcome = work => outcome, error = stopped => Err(error) };
        // Some work takes the container's end for its own.
        container.guest.guards.loss().map_or(outcome, Err)
    }

    /// What happened, if its container was ended because the host replaced a guarded path.
    pub fn lost_guard(&self) -> Option<String> {
        self.container()?.guest.guards.story()
    }

    pub fn was_stopped(&self) -> bool {
        self.container().is_some_and(|container| container.guest.stopping.is_cancelled())
    }

    pub fn notice(&self, line: &str) {
        self.observer.notice(line);
    }

    pub fn transcripts(&self) -> Option<Transcripts> {
        self.recorder.transcripts()
    }

    /// This conversation as it stands, or a new one if Claude has not saved it.
    pub fn going_on(&self, conversation: Option<Uuid>) -> NextConversation {
        self.recorder.going_on(conversation)
    }

    /// `clause stop` does not report success until this is dropped.
    pub fn delay_stop(&self) -> Option<TaskTrackerToken> {
        self.container()?.holds_folder.clone()
    }

    /// Puts a file where the session's commands can read it, outside the workspace.
    pub async fn put_file(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = match &self.runner {
            Runner::Container(_) => format!("/tmp/clause-{name}").into(),
            Runner::Local(local) => local.scratch().join(format!("file-{name}")),
        };
        self.write_file(&path, contents).await.map(|()| path)
    }

    /// At a path as the session sees it, with any folders that are missing.
    pub async fn write_file(&self, path: &std::path::Path, contents: &[u8]) -> Result<()> {
        match &self.runner {
            Runner::Container(container) => container.guest.write_file(path, contents).await,
            Runner::Local(_) => {
                path.parent().map_or(Ok(()), files::create_private_dir)?;
                Ok(fs_err::write(path, contents)?)
            }
        }
    }

    /// For a command of clause's own in the session, whose changes are not the user's.
    pub async fn as_own_work<T>(&self, work: impl Future<Output = T>) -> T {
        self.recorder.turns.as_sessions_work(work).await
    }

    /// Returns once nothing in it runs.
    pub async fn close(self) -> Result<KeptReceipt> {
        self.pause().await.close().await
    }

    /// Like [`Self::close`], but it also waits until the engine has removed the container.
    pub async fn close_and_remove(self) -> Result<KeptReceipt> {
        let removal = self.container().map(Container::removal);
        let receipt = self.close().await;
        if let Some(removal) = removal {
            removal.await;
        }
        receipt
    }
}
