//! Runs a [`Plan`]. Every command that needs Claude or a container comes through here.

mod container;
pub mod driver;
pub mod image;
mod lifeline;
pub mod local;
mod observer;
mod prepare;
mod process;
mod recorder;
pub mod registry;
mod signals;
mod staging;
pub mod standby;
mod survey;
pub mod terminal;
pub mod worktree;

use std::path::PathBuf;
use std::sync::Arc;

pub use observer::{Observer, Quiet};
pub use prepare::Prepared;
pub use process::{Command, Process};
pub use recorder::{checkpoints, recover};
pub use signals::Signals;

pub use crate::engine::Output;
pub use crate::plan::{Plan, Request, State, Workspace};

use crate::checkpoint::Receipt;
use crate::claude::{self, credential};
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::home::Profile;
use crate::text;
use container::Container;
use local::Local;
use recorder::Recorder;

/// Dropping it ends everything in it; [`Session::close`] also waits for that, and gives the receipt.
pub struct Session {
    pub plan: Plan,
    place: Place,
    gateway: Gateway,
    recorder: Recorder,
    profile: Profile,
    observer: Arc<dyn Observer>,
}

enum Place {
    Container(Box<Container>),
    Local(Box<Local>),
}

impl Session {
    /// Starts a command with pipes, in the workspace and with the plan's variables.
    pub async fn spawn(&self, command: Command) -> Result<Process> {
        match &self.place {
            Place::Container(container) => container.door.spawn(command).await,
            Place::Local(local) => local.spawn(&self.plan, command),
        }
    }

    /// Runs a command on the caller's own terminal or pipes, and gives its exit code.
    pub async fn attach(&self, command: Command) -> Result<u8> {
        match &self.place {
            Place::Container(container) => {
                let gateway = self.gateway.clone();
                terminal::attach(&container.door, command, move || gateway.paste_key_pressed())
                    .await
            }
            Place::Local(local) => local.attach(&self.plan, command).await,
        }
    }

    /// Sends TERM to a command that has reported its process id, and does not wait.
    pub fn terminate(&self, pid: u32) {
        match (&self.place, tokio::runtime::Handle::try_current()) {
            (Place::Local(local), _) => local.terminate(pid),
            (Place::Container(container), Ok(runtime)) => {
                let door = container.door.clone();
                let kill = Command::new(["sh", "-c", r#"kill "$0""#, &pid.to_string()]);
                runtime.spawn(async move { door.spawn(kill).await?.capture(b"").await });
            }
            (Place::Container(_), Err(_)) => {}
        }
    }

    /// False once its container has ended, as after a restart of the engine.
    pub fn is_alive(&self) -> bool {
        match &self.place {
            Place::Container(container) => container.is_alive(),
            Place::Local(_) => true,
        }
    }

    /// Puts a file where the session's commands can read it, outside the workspace.
    pub async fn put_file(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        if let Place::Local(local) = &self.place {
            return local.put_file(name, contents);
        }
        let path = format!("/tmp/clause-{name}");
        let command = Command::new(["sh", "-c", r#"umask 077 && cat >"$0""#, &path]);
        let captured = self.spawn(command).await?.capture(contents).await?;
        captured.success(&format!("cannot write {path} in the container"))?;
        Ok(path.into())
    }

    /// What a fresh container needs before Claude starts.
    async fn get_ready(&self, stock_image: bool) -> Result<()> {
        if stock_image {
            self.observer.progress("Installing Claude Code in the container, if it lacks it");
            let script = r#"command -v "$0" || npm install --global --cache /tmp/npm-cache --prefer-offline "$1""#;
            let install = Command {
                root: true,
                ..Command::new(["sh", "-c", script, claude::PROGRAM, claude::NPM_PACKAGE])
            };
            let captured = self.spawn(install).await?.capture(b"").await;
            self.observer.done();
            captured?.success("cannot install Claude Code in this image").map_err(|error| {
                error.hint("the image needs npm, and a network that allows its registry")
            })?;
        }
        if let Some(script) = &self.plan.on_create {
            let process = self.spawn(Command::new(["sh", "-c", script])).await?;
            let show = |bytes: &[u8]| {
                self.observer.output(&text::printable_lines(&String::from_utf8_lossy(bytes)))
            };
            let code = process.follow(show).await?;
            if code != 0 {
                return Err(Error::new(format!(
                    "on_create exited with {code}: {}",
                    text::printable(script)
                ))
                .hint("correct the command in --on-create or container.on_create"));
            }
        }
        Ok(())
    }

    /// No clean-up that fails costs the receipt: the session could have made it fail.
    pub async fn close(self) -> Result<Receipt> {
        let warn = |error: Error| self.observer.notice(&format!("Warning: {error}"));
        self.observer.progress("Ending the session");
        let successor = match self.place {
            Place::Container(container) => container.close().await,
            Place::Local(local) => {
                local.close().await.unwrap_or_else(warn);
                None
            }
        };
        self.profile.restore_access().unwrap_or_else(warn);
        self.observer.progress("Looking at what changed");
        let receipt = self.recorder.finish(self.gateway.blocked_hosts()).await;
        self.observer.done();
        credential::remember_login(&self.profile).unwrap_or_else(warn);
        claude::state::remove_link(&self.profile.claude_dir()).unwrap_or_else(warn);
        if let Some(Err(error)) = successor.map(standby::Order::place) {
            self.observer.notice(&format!("No standby container: {error}"));
        }
        receipt
    }
}
