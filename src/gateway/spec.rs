//! What a running gateway carries.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::forwards::Listed;
use super::secrets::ServedSecrets;
use super::services::HostService;
use super::{Broker, Proxy, Upstream};
use crate::error::{Error, Result};
use crate::home::settings::PortSpec;
use crate::host::Host;
use crate::notify::Desktop;
use crate::protocol::guest::{BROKER_PORT, ListenAddress, PROXY_PORT};

#[derive(Clone, Default)]
pub struct GatewaySpec {
    pub proxy: Option<Proxy>,
    pub broker: Option<Broker>,
    pub secrets: Option<ServedSecrets>,
    pub services: Vec<HostService>,
    /// Ports at the host's loopback, from `host.services`.
    pub service_ports: BTreeSet<u16>,
    /// Those of the user's proxy or API, which stay whatever the settings come to say.
    pub needed_ports: BTreeSet<u16>,
    pub ports: Vec<PortSpec>,
    /// A fixed port that is busy moves to the next free one.
    pub ports_may_move: bool,
    pub desktop: Option<Arc<Desktop>>,
    pub host: Host,
    /// What the session mounts to write, which takes no part in any command of the host's.
    pub writable: Vec<PathBuf>,
    pub upstream: Upstream,
}

impl GatewaySpec {
    /// Distinct pairs of a host port and a container port.
    fn fixed_ports(&self) -> BTreeSet<(u16, u16)> {
        let pair = |port: &PortSpec| match *port {
            PortSpec::Fixed { host, container } => Some((host, container)),
            PortSpec::Auto => None,
        };
        self.ports.iter().filter_map(pair).collect()
    }

    pub(super) fn listed(&self) -> Listed {
        Listed {
            fixed: self.fixed_ports(),
            may_move: self.ports_may_move,
            auto: self.ports.contains(&PortSpec::Auto),
            services: self.service_ports.clone(),
        }
    }

    /// The same with other ports, if those are valid.
    pub(super) fn with_ports(&self, ports: Vec<PortSpec>, services: BTreeSet<u16>) -> Result<Self> {
        let changed = Self { ports, service_ports: services, ..self.clone() };
        changed.validate().map(|()| changed)
    }

    /// The proxy, with rules that also allow the hosts where a secret's host stores its downloads.
    /// They are added again after each reload.
    pub(super) fn proxy_with_storage(&self) -> Option<Proxy> {
        let mut proxy = self.proxy.clone()?;
        let secrets = self.secrets.iter().flat_map(|secrets| &secrets.all);
        let storage: Vec<_> = secrets.flat_map(|secret| secret.scope.storage()).collect();
        proxy.policy.allow.extend(storage.clone());
        if let Some(reload) = &mut proxy.reload {
            let load = reload.load.clone();
            reload.load = Arc::new(move || {
                let mut policy = load()?;
                policy.allow.extend(storage.clone());
                Ok(policy)
            });
        }
        Some(proxy)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let (fixed, host_ports) = (self.fixed_ports(), &self.service_ports | &self.needed_ports);
        let mut reserved = vec![0, PROXY_PORT, BROKER_PORT];
        for service in &self.services {
            if let ListenAddress::Port(port) = service.describe().listener {
                reserved.push(port);
            }
        }
        let mut inside = host_ports.iter().chain(fixed.iter().map(|(_, container)| container));
        if let Some(port) = inside.find(|port| reserved.contains(port)) {
            return Err(Error::new(format!("port {port} is reserved in the container"))
                .hint("choose another in host.services or host.ports"));
        }
        let mut forwarded = fixed.iter().flat_map(|(host, container)| [host, container]);
        if let Some(port) = forwarded.find(|port| host_ports.contains(port)) {
            return Err(Error::new(format!("port {port} is in both host.ports and host.services"))
                .hint("keep it in host.ports if the server is in the container, else remove it"));
        }
        if self.proxy.is_some() || self.broker.is_some() || self.secrets.is_some() {
            self.upstream.validate()?;
        }
        Ok(())
    }
}
