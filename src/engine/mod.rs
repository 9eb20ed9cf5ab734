//! Docker and Podman. Only this module knows how they differ.

mod build;
mod container;
mod discovery;
mod facts;
mod image;
mod nesting;
mod output;
mod podman_config;
mod retry;
mod runtime;
pub mod seccomp;
mod service;
mod socket;
mod support;

use std::sync::Arc;

pub use build::{BuildSpec, BuildStep, follow_build};
pub use container::{ContainerSpec, Labelling, Mount, OwnNetwork, ResourceLimits, new_name};
pub use discovery::{Address, Endpoint, EngineKind};
pub use facts::Facts;
pub use image::EngineImage;
pub use nesting::{APPARMOR_PROFILES, Nesting, Volume, docker_name};
pub use socket::Attached;

use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::suggestion::Suggestion;
use crate::{files, text};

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
            if engine.facts.rootless {
                engine.facts.limits_processes =
                    podman_config::limits_processes(host, "/sys/fs/cgroup".as_ref());
            }
        }
        Ok(engine)
    }

    /// One that was found, and asked about itself, when the plan was made.
    pub fn known(host: &Host, endpoint: Endpoint, facts: Facts) -> Self {
        Self { endpoint: endpoint.into(), facts, host: host.clone().into(), service_runtime: None }
    }

    fn refusal(&self, doing: &str, message: &str) -> Error {
        let kind = self.facts.kind;
        let error = Error::new(format!("{kind} cannot {doing}: {}", text::printable(message)));
        if message.contains("no space left") {
            return error.hint(format!("free some disk space, perhaps with `{kind} system prune`"));
        }
        error.suggest("{} checks the engine and the image", Suggestion::in_same_scope("doctor"))
    }
}

fn versioned((major, minor): support::Version, path: &str) -> String {
    format!("/v{major}.{minor}{path}")
}
