//! Says, once, that Podman was chosen although DOCKER_HOST is set.

use crate::engine::EngineKind;
use crate::error::OrLog;
use crate::files;
use crate::observer::Observer;
use crate::prepare::Prepared;
use crate::prepare::once::GivenOnce;

pub fn mention(Prepared { setup, engine, plan, .. }: &Prepared, observer: &dyn Observer) {
    let Some(engine) = engine else { return };
    let (host, home) = (&setup.host, &setup.home);
    let marker = home.runtime_file().with_extension("mentioned");
    let is_unexpected = engine.endpoint.kind == EngineKind::Podman
        && host.var("DOCKER_HOST").is_some()
        && !home.runtime_file().exists()
        && !marker.exists()
        && host.which("docker").is_some();
    if is_unexpected {
        home.create()
            .and_then(|()| files::write(&marker, ""))
            .or_log("note that the engine was mentioned");
        let line = "DOCKER_HOST is set, but clause prefers Podman where both are installed. \
                    `clause --runtime-set docker` changes that.";
        GivenOnce { setup, plan, observer }.keep(line);
        observer.notice(line);
    }
}
