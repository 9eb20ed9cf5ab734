//! Starts a session's Docker engine when a program first asks for it, and ends it with the session.

mod advice;
mod running;

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::guards::GuardWatch;
use super::process::CommandDefaults;
use crate::control::DockerState;
use crate::engine::{Engine, docker_name};
use crate::error::{Context, Error, OrLog, Result};
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::image::{self, ImageTools};
use crate::observer::{Observer, Quiet};
use crate::plan::{ContainerPlan, Inodes, Plan};
use crate::protocol::docker::DockerAnswer;
use crate::protocol::guest::MountCheck;
use crate::protocol::{Stream, packet};
use crate::storage::docker_stores::{self, StoreInUse};
use crate::storage::registry::Registry;
use crate::{files, text};
use running::RunningEngine;

/// All that it takes to start one.
pub struct DockerEngine {
    pub setup: Setup,
    pub plan: Plan,
    /// The session's container as it was started, and what its mounts were checked against.
    pub staged: ContainerPlan,
    pub checks: Vec<MountCheck>,
    /// The host's.
    pub engine: Engine,
    pub gateway: Gateway,
    pub defaults: Arc<CommandDefaults>,
    pub guards: GuardWatch,
    pub observer: Arc<dyn Observer>,
}

/// A task answers the requests, so that no container is left half made.
pub struct ServedDocker {
    task: JoinHandle<()>,
    ends_with_this: DropGuard,
}

impl ServedDocker {
    /// Returns once nothing of the engine runs.
    pub async fn finish(self) {
        drop(self.ends_with_this);
        self.task.await.or_log("end the Docker engine");
    }
}

impl DockerEngine {
    /// `session` is the name of the session's container.
    pub fn serve(self: Arc<Self>, session: &str) -> ServedDocker {
        if self.staged.docker {
            self.gateway.docker().decide(true);
        }
        let (mut requests, ended) = (self.gateway.docker().listen(), CancellationToken::new());
        let (ends_with_this, name) = (ended.clone().drop_guard(), docker_name(session));
        // The session has run no command yet.
        let at_launch = inodes(&self.staged);
        let task = tokio::spawn(async move {
            let mut running: Option<RunningEngine> = None;
            while let Some(Some(mut stream)) = ended.run_until_cancelled(requests.recv()).await {
                // The guest asks again only if it has lost the engine.
                if let Some(earlier) = running.take() {
                    earlier.stop().await;
                }
                let started = self.start(&name, &at_launch, &ended).await;
                running = self.answer(started, &mut stream).await;
            }
            if let Some(running) = running {
                self.observer.progress("Stopping Docker's containers");
                running.stop().await;
            }
        });
        ServedDocker { task, ends_with_this }
    }

    async fn answer(
        &self,
        started: Result<RunningEngine>,
        session: &mut Stream,
    ) -> Option<RunningEngine> {
        let explain = |error: &Error| text::printable_lines(&error.with_hints("\nhint: "));
        let answer: DockerAnswer = started.as_ref().map(drop).map_err(explain);
        packet::send(session, &answer).await.or_log("answer the request for Docker");
        started.ok().inspect(|running| running.join(session.clone()))
    }

    async fn start(
        &self,
        name: &str,
        at_launch: &Result<Inodes>,
        ended: &CancellationToken,
    ) -> Result<RunningEngine> {
        if self.gateway.docker().state() != DockerState::On {
            self.gateway.docker().ask_user();
            return Err(advice::how_to_allow(&self.setup, &self.plan));
        }
        let store = self.claim_store(name)?;
        advice::check(&self.setup, &self.staged)?;
        let at_launch = at_launch.as_ref().map_err(Error::clone)?;
        let tools = ImageTools { setup: &self.setup, engine: &self.engine, observer: &Quiet };
        let image = ended.run_until_cancelled(Box::pin(image::docker::provide(tools))).await;
        let image = image.ok_or_else(|| Error::new("the session is ending"))??;
        Box::pin(RunningEngine::start(self, name, at_launch, &image.id, store))
            .await
            .context("cannot start the session's Docker engine")
    }

    /// `None` for a workspace that does not last.
    fn claim_store(&self, own_name: &str) -> Result<Option<StoreInUse>> {
        let Some(scope) = &self.plan.scope else { return Ok(None) };
        if let Some(store) = docker_stores::claim(&self.setup, &scope.root, &self.engine.endpoint)?
        {
            return Ok(Some(store));
        }
        let mut others = Registry::new(&self.setup.home).running();
        others.retain(|it| {
            it.workspace.as_ref() == Some(&scope.root) && docker_name(&it.name) != own_name
        });
        Err(advice::store_in_use(&Vec::from_iter(others.iter().map(|other| other.called()))))
    }
}

/// Only a path that is missing is left out, since the session can make any folder unreadable.
fn inodes(session: &ContainerPlan) -> Result<Inodes> {
    let mut inodes = Inodes::new();
    for path in session.paths_of_mounts() {
        if let Some(found) = files::if_found(fs_err::symlink_metadata(&path))? {
            inodes.insert(path, found.ino());
        }
    }
    Ok(inodes)
}
