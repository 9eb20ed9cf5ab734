//! Makes a running session follow `host.ports` and `host.services`. The gateway itself follows the
//! network's rules.

use std::time::Duration;

use crate::error::Result;
use crate::files::{self, Stamp};
use crate::gateway::Gateway;
use crate::home::Setup;
use crate::plan::{Grant, Grants};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct LiveSettings {
    pub setup: Setup,
    pub grants: Grants,
}

impl LiveSettings {
    pub async fn apply(&self, gateway: &Gateway) -> Result<()> {
        let Self { setup, grants } = self.clone();
        let now = files::off_thread(move || grants.settings(&setup.reload()?.settings)).await?;
        gateway.change_ports(now.host.ports.0.clone(), now.host.service_ports()).await
    }

    /// For files that are edited by hand. It never ends.
    pub async fn follow(&self, gateway: &Gateway) {
        if !self.grants.has(Grant::Ports) && !self.grants.has(Grant::HostServices) {
            return std::future::pending().await;
        }
        let Setup { overrides, home, profile, .. } = &self.setup;
        let (paths, mut last, mut applied) = (overrides.files(home, profile), None, None);
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            let paths = paths.clone();
            let look = move || Ok(Vec::from_iter(paths.iter().map(|path| Stamp::of(path))));
            let stamps = files::off_thread(look).await.ok();
            // A file counts once it has been still for a look. By then an editor has written all of
            // it, and `config set` has given a new port to the session of its own folder.
            if stamps == last && stamps != applied {
                applied = stamps.clone();
                if let Err(error) = self.apply(gateway).await {
                    gateway.notice(format!("cannot follow host.ports and host.services: {error}"));
                }
            }
            last = stamps;
        }
    }
}
