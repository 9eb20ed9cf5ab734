//! Docker and Podman. Only this module knows how they differ, and only it names bollard.

mod build;
mod container;
mod discovery;
mod exec;
mod facts;
mod image;
mod service;
mod socket;

use std::path::PathBuf;
use std::sync::Arc;

use bollard::Docker;
pub use build::{Build, Step};
pub use container::{ContainerSpec, Labelling, Limits, Mount};
pub use discovery::{Address, Endpoint, EngineKind};
pub use exec::{Exec, ExecSpec};
pub use facts::Facts;
pub use image::Image;
pub use socket::{Attached, Input, Output, OutputStream};

use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::text;

/// Podman's first use of an image under `keep-id` can take minutes.
const PATIENCE_SECONDS: u64 = 24 * 3600;

#[derive(Clone)]
pub struct Engine {
    pub endpoint: Arc<Endpoint>,
    pub facts: Facts,
    host: Arc<Host>,
}

impl Engine {
    pub async fn connect(host: &Host, home: &Home) -> Result<Self> {
        Self::connect_to(host, Endpoint::find(host, home)?).await
    }

    pub async fn connect_to(host: &Host, endpoint: Endpoint) -> Result<Self> {
        let facts = Facts::assumed(host, endpoint.kind);
        let mut engine = Self { endpoint: endpoint.into(), facts, host: host.clone().into() };
        // Podman's /info is slow, and says nothing new about a service that runs as this user.
        if !engine.endpoint.private {
            engine.facts = engine.ask_facts().await?;
        }
        Ok(engine)
    }

    /// A client for one request.
    async fn api(&self) -> Result<Docker> {
        if self.endpoint.private {
            self.dial().await?;
        }
        let version = bollard::API_DEFAULT_VERSION;
        let client = match &self.endpoint.address {
            Address::Unix(path) => {
                Docker::connect_with_unix(&path.to_string_lossy(), PATIENCE_SECONDS, version)
            }
            Address::Tcp(address) => Docker::connect_with_http(address, PATIENCE_SECONDS, version),
        };
        client.map_err(|cause| self.endpoint.unreachable(&cause, false))
    }

    /// The socket, which no container may see.
    pub fn socket_path(&self) -> Option<PathBuf> {
        match &self.endpoint.address {
            Address::Unix(path) => path.canonicalize().ok(),
            Address::Tcp(_) => None,
        }
    }

    fn refusal(&self, doing: &str, message: &str) -> Error {
        let kind = self.facts.kind;
        let error = Error::new(format!("{kind} cannot {doing}: {}", text::printable(message)));
        if message.contains("no space left") {
            return error.hint(format!("free some disk space, perhaps with `{kind} system prune`"));
        }
        error.hint("`clause doctor` checks the engine and the image")
    }

    fn failure(&self, doing: &str, cause: bollard::errors::Error) -> Error {
        match cause {
            bollard::errors::Error::DockerResponseServerError { message, .. } => {
                self.refusal(doing, &message)
            }
            bollard::errors::Error::HyperLegacyError { .. } => {
                self.endpoint.unreachable(&cause, false)
            }
            other => self.refusal(doing, &other.to_string()),
        }
    }

    /// Turns "no such thing" into `None`.
    fn if_found<T>(
        &self,
        doing: &str,
        outcome: Result<T, bollard::errors::Error>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(bollard::errors::Error::DockerResponseServerError { status_code: 404, .. }) => {
                Ok(None)
            }
            other => other.map(Some).map_err(|cause| self.failure(doing, cause)),
        }
    }
}
