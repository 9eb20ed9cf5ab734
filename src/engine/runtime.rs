//! An OCI runtime that the user names, such as gVisor's `runsc`.

use std::path::Path;

use super::{Address, Endpoint, Engine, EngineKind};
use crate::error::{Error, Result};
use crate::text;

impl Engine {
    /// Podman's Docker-compatible API ignores the field, so a service of clause's own gets the
    /// runtime as its default. A container remembers it, and the usual service does the rest.
    pub(super) fn creating_with(&self, runtime: Option<&str>) -> Self {
        let (Some(runtime), Address::Unix(socket), true) =
            (runtime, &self.endpoint.address, self.endpoint.private)
        else {
            return self.clone();
        };
        let name = super::service::file_name(&format!("{socket:?}{runtime}"), "sock");
        let address = Address::Unix(socket.with_file_name(name));
        let endpoint = Endpoint { address, ..(*self.endpoint).clone() }.into();
        Self { endpoint, service_runtime: Some(runtime.into()), ..self.clone() }
    }

    /// Before the container starts.
    pub(super) async fn confirm_runtime(&self, name: &str, wanted: &str) -> Result<()> {
        let kind = self.facts.kind;
        let (described, pointer) = match kind {
            EngineKind::Docker => {
                (self.get_json(&format!("/containers/{name}/json")).await?, "/HostConfig/Runtime")
            }
            EngineKind::Podman => {
                let path = format!("/v4.0.0/libpod/containers/{name}/json");
                (self.get(&path).await?.into_body(), "/OCIRuntime")
            }
        };
        let given = described.pointer(pointer).and_then(|name| name.as_str()).unwrap_or_default();
        if Path::new(given).ends_with(wanted) {
            return Ok(());
        }
        Err(Error::new(format!(
            "container.runtime is '{wanted}', but {kind} gave the container '{}'",
            text::printable(given)
        ))
        .hint("with `podman machine` or CONTAINER_HOST, name it as `runtime` in that service's containers.conf too"))
    }
}
