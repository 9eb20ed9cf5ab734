//! Says, once, that Podman was chosen although DOCKER_HOST is set.

use crate::engine::EngineKind;
use crate::error::OrLog;
use crate::files;
use crate::prepare::Prepared;

pub fn notice(Prepared { setup, engine, .. }: &Prepared) -> Option<String> {
    let (host, home) = (&setup.host, &setup.home);
    let marker = home.runtime_file().with_extension("mentioned");
    let is_unexpected = engine.as_ref()?.endpoint.kind == EngineKind::Podman
        && host.var("DOCKER_HOST").is_some()
        && !home.runtime_file().exists()
        && !marker.exists()
        && host.which("docker").is_some();
    is_unexpected.then(|| {
        home.create()
            .and_then(|()| files::write(&marker, ""))
            .or_log("note that the engine was mentioned");
        "DOCKER_HOST is set, but clause prefers Podman where both are installed. \
         `clause --runtime-set docker` changes that."
            .into()
    })
}
