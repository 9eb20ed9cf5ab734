//! Runs one [`Plan`]. Every command that needs Claude or a container comes through here.

mod claude_folder;
pub mod clients;
pub mod container;
pub mod driver;
pub mod foreground;
mod gateway;
mod git;
mod guards;
pub mod guest;
mod lifecycle;
pub mod local;
mod open;
mod owners;
mod process;
mod process_group;
mod recorder;
mod setup_output;
pub mod standby;
pub mod viewer;
pub mod worktree;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::task_tracker::TaskTrackerToken;

pub use gateway::open_gateway;
pub use process::{CommandDefaults, Process};

use crate::claude::Credential;
use crate::diagnostics::timed;
use crate::error::{Error, Kind, Result};
use crate::files;
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::prepare::project;
use crate::protocol::process::{Command, ProcessControl};
use crate::storage::ownership::OwnerRecord;
use crate::storage::receipts::KeptReceipt;
use container::Container;
use local::Local;
use recorder::Recorder;

/// The guest gives a stopped session's processes two seconds, and their last output gets one more.
const AFTER_STOP: Duration = Duration::from_secs(3);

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

    /// Whether it was stopped because the host replaced a path that a mount guarded.
    pub fn has_lost_guard(&self) -> bool {
        self.container().is_some_and(|container| container.guest.guards.loss().is_some())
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

    /// Returns once nothing in it runs. No clean-up that fails costs the receipt: the session could
    /// have made it fail.
    pub async fn close(mut self) -> Result<KeptReceipt> {
        let _stop_waits = self.delay_stop();
        let Self { setup, observer, .. } = self;
        let host = setup.host.clone();
        let warn = |error: Error| observer.notice(&format!("Warning: {error}"));
        observer.progress("Ending the session");
        let successor = match self.runner {
            Runner::Container(container) => container.close().await,
            Runner::Local(local) => {
                local.close().await.unwrap_or_else(warn);
                None
            }
        };
        let (plan, teller) = (self.plan, observer.clone());
        let hand_back =
            files::off_thread(move || claude_folder::hand_back(&setup, &plan, &*teller));
        hand_back.await.unwrap_or_else(warn);
        observer.progress("Looking at what changed");
        if let Some(owners) = self.owners {
            timed("reclaim the files", owners.reclaim(&host, self.recorder.root(), &*observer))
                .await;
        }
        match timed("bring git's work over", self.git.finish()).await {
            Ok(set_aside) => self.recorder.set_aside = set_aside,
            Err(error) => warn(error),
        }
        if let Some(secrets) = self.gateway.secrets() {
            self.recorder.secrets_used = secrets.used();
        }
        let receipt = timed("make the receipt", self.recorder.finish(self.gateway.blocked())).await;
        observer.done();
        drop(self.project);
        if let Some(Err(error)) = successor.map(standby::StandbyRequest::hand_to_helper) {
            observer.notice(&format!("No standby container: {error}"));
        }
        receipt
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
