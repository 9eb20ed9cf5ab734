//! Docker and Podman. Only this module knows how they differ, and only it names bollard.

mod build;
mod container;
mod discovery;
mod facts;
mod image;
mod output;
mod podman_config;
mod retry;
mod runtime;
mod service;
mod socket;
mod support;

use std::sync::Arc;

use bollard::Docker;
pub use build::{BuildSpec, BuildStep, follow_build};
pub use container::{ContainerSpec, Labelling, Mount, ResourceLimits, new_name};
pub use discovery::{Address, Endpoint, EngineKind};
pub use facts::Facts;
pub use image::EngineImage;
pub use socket::Attached;

use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::{files, text};

/// Podman's first use of an image under `keep-id` can take minutes.
const PATIENCE_SECONDS: u64 = 24 * 3600;

#[derive(Clone)]
pub struct Engine {
    pub endpoint: Arc<Endpoint>,
    pub facts: Facts,
    host: Arc<Host>,
    /// The OCI runtime that a private service is started with.
    service_runtime: Option<String>,
}

impl Engine {
    pub async fn connect(host: &Host, home: &Home) -> Result<Self> {
        let found = (host.clone(), home.clone());
        let endpoint = files::off_thread(move || Endpoint::find(&found.0, &found.1)).await?;
        Self::connect_to(host, endpoint).await
    }

    pub async fn connect_to(host: &Host, endpoint: Endpoint) -> Result<Self> {
        let facts = Facts::assumed(host, endpoint.kind);
        let mut engine = Self::known(host, endpoint, facts);
        // Podman's /info is slow, and says nothing new about a service that runs as this user.
        if !engine.endpoint.private {
            engine.facts = engine.ask_facts().await?;
        }
        if engine.facts.kind == EngineKind::Podman && engine.facts.shares_kernel {
            engine.facts.default_network = podman_config::default_network(host);
        }
        Ok(engine)
    }

    /// One that was found, and asked about itself, when the plan was made.
    pub fn known(host: &Host, endpoint: Endpoint, facts: Facts) -> Self {
        Self { endpoint: endpoint.into(), facts, host: host.clone().into(), service_runtime: None }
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
        let client = client.map_err(|cause| self.endpoint.unreachable(&cause, false))?;
        // bollard takes a version, and then leaves it out of the path.
        let api = self.facts.api;
        Ok(client.with_request_modifier(move |mut request| {
            let mut parts = request.uri().clone().into_parts();
            parts.path_and_query =
                parts.path_and_query.and_then(|path| versioned(api, path.as_str()).parse().ok());
            if let Ok(uri) = hyper::Uri::from_parts(parts) {
                *request.uri_mut() = uri;
            }
            request
        }))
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

fn versioned((major, minor): support::Version, path: &str) -> String {
    format!("/v{major}.{minor}{path}")
}
