//! A fresh session for each `/prompt`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::log::Entry;
use super::pool::{Pool, Warm};
use super::queue::Place;
use super::{Config, Log};
use crate::claude::Credential;
use crate::claude::flags::Options;
use crate::engine::Mount;
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::home::Setup;
use crate::home::settings::WorkspacePath;
use crate::session::{Observer, Prepared, Request, Session, State, Workspace};

const CONTEXT: &str = "context";

/// Canonical.
pub struct Folders {
    pub workspace: Option<PathBuf>,
    pub context: Option<PathBuf>,
}

pub struct Agents {
    /// From the settings.
    pub options: Options,
    source: Arc<Source>,
    pool: Pool<Seat>,
}

struct Source {
    setup: Setup,
    request: Request,
    /// Without a container, a link stands in for the context's mount.
    linked_context: Option<PathBuf>,
    log: Arc<Log>,
}

/// A session that is closed in good order when it is dropped, and keeps its place until then.
pub struct Seat {
    session: Option<Session>,
    place: Option<Place>,
    log: Arc<Log>,
}

impl Agents {
    pub async fn start(
        config: &Config,
        log: &Arc<Log>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let source = Arc::new(Source::new(config, log.clone()).await?);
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

    pub async fn seat(&self, place: Place, entry: &Entry) -> Result<Seat> {
        let mut seat = match entry.started(self.pool.take()) {
            Some(seat) => seat,
            None => self.source.open(self.source.log.clone()).await?,
        };
        seat.place = Some(place);
        Ok(seat)
    }
}

impl Source {
    async fn new(config: &Config, log: Arc<Log>) -> Result<Self> {
        let (mut setup, Folders { workspace, context }) = (config.setup.clone(), &config.folders);
        // Many containers cannot have one port.
        setup.settings.host.ports.0.clear();
        setup.settings.workspace.path = WorkspacePath::Fixed;
        let shared = workspace.clone().map(|path| Workspace::Folder { path, explicit: true });
        let mut request = Request {
            workspace: shared.unwrap_or(Workspace::Scratch),
            // A login can be refreshed only where it is stored.
            state: match Credential::required(&setup)? {
                Credential::Login => State::Profile,
                _ => State::Throwaway,
            },
            image: config.image.clone(),
            no_container: config.no_container,
            ..Request::new("server")
        };
        let mut linked_context = None;
        match (context.clone(), workspace, config.no_container) {
            (None, ..) => {}
            (context, None, true) => linked_context = context,
            (Some(_), Some(_), true) => {
                return Err(Error::new(
                    "without a container, --context cannot go into --workspace",
                )
                .hint("mount that folder at the workspace's `context` yourself"));
            }
            (Some(source), _, false) => {
                let workdir = Prepared::gather(&setup, request.clone()).await?.plan.workdir;
                request.mounts.push(Mount {
                    source,
                    target: workdir.join(CONTEXT),
                    read_only: true,
                });
                // The engine would make it as root.
                if let Some(folder) = workspace {
                    Untrusted::open(folder)?.create_folder(Path::new(CONTEXT))?;
                }
            }
        }
        Ok(Self { setup, request, linked_context, log })
    }

    async fn open(&self, observer: Arc<dyn Observer>) -> Result<Seat> {
        let session =
            Prepared::gather(&self.setup, self.request.clone()).await?.open(observer).await?;
        if let Some(context) = &self.linked_context {
            fs_err::os::unix::fs::symlink(context, session.plan.workdir.join(CONTEXT))?;
        }
        Ok(Seat { session: Some(session), place: None, log: self.log.clone() })
    }
}

impl Seat {
    pub fn session(&self) -> &Session {
        self.session.as_ref().expect("a seat has its session until it is dropped")
    }

    /// Returns once the checkpoint, if there is one, can be diffed.
    pub async fn leave(mut self) {
        let recorded = self.session().plan.checkpoint;
        if let Some(closing) = self.close().filter(|_| recorded) {
            closing.await.ok();
        }
    }

    fn close(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        let (session, place, log) = (self.session.take()?, self.place.take(), self.log.clone());
        Some(tokio::spawn(async move {
            if let Err(error) = session.close().await {
                log.warn("cannot close a session", json!({ "error": error.message }));
            }
            drop(place);
        }))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.close();
    }
}

impl Warm for Seat {
    fn is_alive(&mut self) -> bool {
        self.session().is_alive()
    }
}
