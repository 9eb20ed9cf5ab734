//! The `os` tier's one way out: a gateway that leads only to the provider.

use std::path::Path;
use std::sync::Arc;

use tokio::net::{TcpListener, UnixListener};
use tokio::task::JoinSet;

use crate::ask::access::Access;
use crate::error::{Context, Error, Result};
use crate::gateway::{Broker, Gateway, Policy, Proxy, Service, Spec, Upstream};
use crate::home::Setup;
use crate::home::settings::{NetworkMode, Rule};

/// Closes when dropped.
pub struct Doorway {
    gateway: Gateway,
    listeners: JoinSet<()>,
}

impl Doorway {
    /// With no broker, as for a subscription, it is a proxy that allows one host.
    pub async fn open(setup: &Setup, access: &Access, broker: Option<Broker>) -> Result<Self> {
        let proxy = broker.is_none().then(|| proxy_to(&access.base_url)).transpose()?;
        let upstream = Upstream::from_host(&setup.host, &setup.extra_certificates()?);
        let spec = Spec { broker, proxy, upstream, ..Spec::default() };
        Ok(Self { gateway: Gateway::bind(spec, Arc::new(drop)).await?, listeners: JoinSet::new() })
    }

    pub fn listen_at(&mut self, path: &Path) -> Result<()> {
        let listener = UnixListener::bind(path)
            .context(format_args!("cannot listen at {}", path.display()))
            .map_err(|error| error.hint("set TMPDIR to a shorter path"))?;
        let gateway = self.gateway.clone();
        self.listeners.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(gateway.serve_connection(Service::Both, stream));
            }
        });
        Ok(())
    }

    pub async fn listen_on_loopback(&mut self) -> Result<u16> {
        let listener =
            TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
        let (port, gateway) = (listener.local_addr()?.port(), self.gateway.clone());
        self.listeners.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).ok();
                tokio::spawn(gateway.serve_connection(Service::Both, stream));
            }
        });
        Ok(port)
    }
}

fn proxy_to(base_url: &str) -> Result<Proxy> {
    let endpoint = || {
        let uri: hyper::Uri = base_url.parse().ok()?;
        let usual = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        Rule::parse(&format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(usual)))
    };
    let endpoint = endpoint().ok_or_else(|| Error::new("the base URL names no host"))?;
    Ok(Proxy {
        policy: Policy { mode: NetworkMode::Allowlist, allow: vec![endpoint], deny: Vec::new() },
        log: None,
        project: String::new(),
        allow_command: String::new(),
        reload: None,
    })
}
