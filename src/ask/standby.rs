//! Claude Code, started in its sandbox ahead of one call.

use std::sync::Arc;

use tokio::io::AsyncWriteExt;

use super::adapter::{CliJob, settings_question};
use super::builder::AskConfig;
use super::catalog::ModelMaker;
use super::deadline::Deadline;
use super::error::Result;
use super::sandbox::{Sealed, SealedSession};
use super::{Adapter, ErrorKind, Prompt, sandbox};

/// Dropping it closes the sandbox in good order. The default has not started, and its call does.
#[derive(Default)]
pub(crate) struct Standby {
    waiting: Option<Sealed>,
    /// Once its call has begun.
    used: Option<SealedSession>,
    kept: Option<Box<dyn Send>>,
}

impl Standby {
    /// A sandbox whose process has died is closed first.
    pub(super) async fn start(mut self, config: &AskConfig) -> Result<Self> {
        if config.adapter != Adapter::Claude {
            return Err(ErrorKind::Config.error("only Claude Code can be started ahead of a call"));
        }
        if let Some(dead) = self.waiting.take() {
            dead.session.close().await;
        }
        let (provider, prompt) = (ModelMaker::Anthropic, &Prompt::default());
        let job = CliJob { adapter: Adapter::Claude, model: "", provider, prompt };
        let sealed = sandbox::start(config, &job, &mut Deadline::start(config.timeout)).await?;
        let stdin = &mut self.waiting.insert(sealed).process.stdin;
        // If it has ended already, its output says why.
        stdin.write_all(settings_question().as_bytes()).await.ok();
        Ok(self)
    }

    /// Keeps `permit` until nothing runs in the sandbox, however the call ends.
    pub fn keeping(mut self, permit: impl Send + 'static) -> Self {
        self.kept = Some(Box::new(permit));
        self
    }

    /// False once its process has ended, as after a restart of the engine.
    pub fn is_alive(&mut self) -> bool {
        self.waiting.as_mut().is_some_and(Sealed::is_alive)
    }

    pub(super) async fn revived(mut self, config: Arc<AskConfig>) -> Result<Self> {
        if self.is_alive() {
            return Ok(self);
        }
        // A task, because a start that is dropped half way leaves nothing to close.
        let starting = tokio::spawn(async move { self.start(&config).await });
        starting.await.map_err(|cause| ErrorKind::Cli.wrap(std::io::Error::from(cause)))?
    }

    pub(super) fn take(&mut self) -> Option<Sealed> {
        self.waiting.take()
    }

    pub(super) fn close_later(&mut self, sandbox: SealedSession) -> &mut SealedSession {
        self.used.insert(sandbox)
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        let sandbox = self.used.take().or(self.waiting.take().map(|sealed| sealed.session));
        if let (Some(sandbox), Ok(runtime)) = (sandbox, tokio::runtime::Handle::try_current()) {
            let kept = self.kept.take();
            runtime.spawn(async move {
                sandbox.close_and_remove().await;
                drop(kept);
            });
        }
    }
}
