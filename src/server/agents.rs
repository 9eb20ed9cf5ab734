//! A fresh session for each `/prompt`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::log::RequestLog;
use super::login::{self, LoginKeeper};
use super::pool::{Pool, Warm};
use super::queue::{ContainerPermit, RunSlot};
use super::{ServerConfig, ServerLog};
use crate::claude::Credential;
use crate::claude::flags::Options;
use crate::engine::Mount;
use crate::error::{Error, OrLog, Result};
use crate::files::Untrusted;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Isolation, Request, Workspace};
use crate::prepare::Prepared;
use crate::session::Session;

const CONTEXT: &str = "context";

/// Canonical.
pub struct Folders {
    pub workspace: Option<PathBuf>,
    pub context: Option<PathBuf>,
}

pub struct Agents {
    /// From the settings.
    pub options: Options,
    source: Arc<SessionStarter>,
    pool: Pool<AgentSession>,
}

struct SessionStarter {
    setup: Setup,
    request: Request,
    /// Without a container, a link stands in for the context's mount.
    linked_context: Option<PathBuf>,
    /// It is there if sessions get a login's access token, which they cannot refresh.
    login: Option<LoginKeeper>,
    log: Arc<ServerLog>,
}

/// A session that is closed in good order when it is dropped, and keeps its slot until then.
pub struct AgentSession {
    session: Option<Session>,
    permit: Option<ContainerPermit>,
    token_expiry: Option<Timestamp>,
    log: Arc<ServerLog>,
}

impl Agents {
    pub async fn start(
        config: &ServerConfig,
        log: &Arc<ServerLog>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let source = Arc::new(SessionStarter::new(config, log.clone()).await?);
        let first = source.open(observer).await?;
        let settings = &source.setup.settings;
        // Both would describe the folder as it was before the request.
        let reads_folder = settings.workspace.checkpoint || !settings.workspace.hide.is_empty();
        let size = if config.folders.workspace.is_some() && reads_folder { 0 } else { config.warm };
        let starter = source.clone();
        let start = move || {
            let source = starter.clone();
            async move { source.open(source.log.clone()).await }
        };
        let pool = Pool::keep(size, first, start, log.clone());
        Ok(Self { options: Options::from_settings(&settings.claude), source, pool })
    }

    pub async fn session(&self, slot: RunSlot, entry: &RequestLog) -> Result<AgentSession> {
        let permit = slot.container().await;
        let assign = |mut session: AgentSession| {
            session.permit = Some(permit);
            session
        };
        if let Some(warm) = entry.started(self.pool.take()) {
            return Ok(assign(warm));
        }
        // A task, because a start that is dropped half way leaves nothing to close.
        let source = self.source.clone();
        let opening =
            tokio::spawn(async move { source.open(source.log.clone()).await.map(assign) });
        opening.await.map_err(std::io::Error::from)?
    }
}

impl SessionStarter {
    async fn new(config: &ServerConfig, log: Arc<ServerLog>) -> Result<Self> {
        let (setup, Folders { workspace, context }) = (config.setup.clone(), &config.folders);
        let shared = workspace.clone().map(|path| Workspace::Folder { path, explicit: true });
        let mut request = Request {
            workspace: shared.unwrap_or(Workspace::Scratch),
            image: config.image.clone(),
            isolation: Isolation::of_flag(config.no_container),
            ..Request::for_server(&config.granted)
        };
        let mut linked_context = None;
        match (context.clone(), workspace, config.no_container) {
            (None, ..) => {}
            (context, None, true) => linked_context = context,
            (Some(_), Some(_), true) => {
                let error = Error::new("without a container, --context cannot go into --workspace");
                return Err(error.hint("mount that folder at the workspace's `context` yourself"));
            }
            (Some(source), _, false) => {
                // The place does not depend on the credential, which may have yet to be refreshed.
                let trial = Request { credential: Some(Credential::Missing), ..request.clone() };
                let workdir = Prepared::gather(&setup, trial).await?.plan.workdir;
                let target = workdir.join(CONTEXT);
                request.mounts.push(Mount { source, target, read_only: true });
                // The engine would make it as root.
                if let Some(folder) = workspace {
                    Untrusted::open(folder)?.create_folder(Path::new(CONTEXT))?;
                }
            }
        }
        let mut login = None;
        if matches!(Credential::required(&setup)?, Credential::Login)
            && !request.uses_profile_state()
        {
            login = Some(LoginKeeper::new(setup.clone(), &request, log.clone()));
        }
        Ok(Self { setup, request, linked_context, login, log })
    }

    async fn open(&self, observer: Arc<dyn Observer>) -> Result<AgentSession> {
        let token_expiry = match &self.login {
            Some(login) => login.refresh_if_due(observer.clone()).await,
            None => None,
        };
        let prepared = Prepared::gather(&self.setup, self.request.clone()).await?;
        let session = Session::start(prepared, observer).await?;
        let link = session.defaults.workdir.join(CONTEXT);
        if let Some(context) = &self.linked_context
            && let Err(cause) = fs_err::os::unix::fs::symlink(context, link)
        {
            return session.close().await.and(Err(cause.into()));
        }
        Ok(AgentSession {
            session: Some(session),
            permit: None,
            token_expiry,
            log: self.log.clone(),
        })
    }
}

impl AgentSession {
    pub fn session(&self) -> &Session {
        self.session.as_ref().expect("it is there until this is dropped")
    }

    /// Returns once the checkpoint, if there is one, can be diffed.
    pub async fn finish(mut self) {
        let recorded = self.session().plan.checkpoint;
        if let Some(closing) = self.close()
            && recorded
        {
            closing.await.or_log("wait for the session to close");
        }
    }

    fn close(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        let (session, permit, log) = (self.session.take()?, self.permit.take(), self.log.clone());
        Some(tokio::spawn(async move {
            if let Err(error) = session.close_and_remove().await {
                log.warn("cannot close a session", json!({ "error": error.message }));
            }
            drop(permit);
        }))
    }
}

impl Drop for AgentSession {
    fn drop(&mut self) {
        self.close();
    }
}

impl Warm for AgentSession {
    fn is_alive(&mut self) -> bool {
        self.session().is_alive() && !self.token_expiry.is_some_and(login::is_due)
    }
}
