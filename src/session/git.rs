//! Runs a session's git bridge away from the runtime's threads.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::error::Result;
use crate::files::off_thread;
use crate::git_copy::{GitBridge, GitFlush, RunningBridge};
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::storage::git_sessions;

/// Each is empty if the session has no container, or writes no folder of the user's.
pub struct OpeningGit(Option<JoinHandle<GitBridge>>);
pub struct SessionGit(Option<RunningBridge>);

impl OpeningGit {
    /// The copies can be mounted when it returns, and are filled while the container starts.
    pub async fn begin(setup: &Setup, plan: &Plan, observer: &Arc<dyn Observer>) -> Result<Self> {
        let Some(guard) = plan.container().and_then(|planned| planned.mounts.git.clone()) else {
            return Ok(Self(None));
        };
        let (host, home, observer) = (setup.host.clone(), setup.home.clone(), observer.clone());
        let begin = move || {
            for top in &guard.tops {
                git_sessions::recover(&host, &home, top, &*observer)?;
            }
            GitBridge::begin(guard, Arc::new(move |line| observer.notice(line)))
        };
        let mut bridge = off_thread(begin).await?;
        Ok(Self(Some(tokio::task::spawn_blocking(move || {
            bridge.open();
            bridge
        }))))
    }

    /// Call it after the checkpoint, and before the session's first command.
    pub async fn start(self) -> Result<SessionGit> {
        let Some(opening) = self.0 else { return Ok(SessionGit(None)) };
        let bridge = opening.await.map_err(std::io::Error::from)?;
        off_thread(move || Ok(SessionGit(Some(bridge.start()?)))).await
    }
}

impl SessionGit {
    pub fn flusher(&self) -> Option<GitFlush> {
        self.0.as_ref().map(RunningBridge::flusher)
    }

    /// Call it once nothing of the session runs. It gives what was set aside, for the receipt.
    pub async fn finish(self) -> Result<Vec<(PathBuf, Vec<String>)>> {
        let Some(bridge) = self.0 else { return Ok(Vec::new()) };
        off_thread(move || Ok(bridge.finish())).await
    }
}
