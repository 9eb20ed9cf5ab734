//! The host's end of a container's connections: an allowlisting proxy, a credential broker and
//! forwards. Nothing that arrives from the other end is trusted.

mod address;
mod broker;
mod clipboard;
mod connector;
mod forwards;
mod headers;
mod http;
pub mod log;
mod policy;
mod proxy;
mod relay;
mod reload;
mod routes;
mod spec;
mod tasks;
mod turnstile;
mod upstream;

#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Semaphore;

pub use broker::Broker;
pub use clipboard::Clipboard;
pub use headers::ExtraHeaders;
pub use policy::Policy;
pub use proxy::Proxy;
pub use reload::Reload;
pub use routes::Api;
pub use spec::{BROKER_PORT, PROXY_PORT, SSH_AGENT_SOCKET, Spec};
pub use turnstile::{Tally, Turnstile};
pub use upstream::Upstream;

use crate::error::Result;
use crate::text;
use tasks::{Scope, Tasks};

/// Package managers open up to 256 at once.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 128 << 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_NOTICES: usize = 200;

/// What one HTTP/1 connection may ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Proxy,
    Broker,
    /// CONNECT and absolute URIs are for the proxy, and the rest for the broker.
    Both,
}

/// Everything that it serves ends when the last clone is dropped.
#[derive(Clone)]
pub struct Gateway {
    shared: Arc<Shared>,
    scope: Arc<Scope>,
}

struct Shared {
    proxy: Option<proxy::Server>,
    broker: Option<broker::Server>,
    ports: Option<forwards::Ports>,
    paste: Option<clipboard::Paste>,
    spec: Spec,
    notices: Notices,
    connections: Semaphore,
}

impl Gateway {
    /// Checks the spec and takes its fixed host ports. `notify` gets lines for the user.
    pub async fn bind(spec: Spec, notify: Arc<dyn Fn(String) + Send + Sync>) -> Result<Self> {
        spec.validate()?;
        let scope = Scope::default();
        let notices = Notices { notify, given: Arc::default() };
        let upstream = &spec.upstream;
        let proxy = |proxy| proxy::Server::start(proxy, upstream, &notices, &scope);
        let broker = |broker| broker::Server::new(broker, upstream, &scope);
        let broker = spec.broker.clone().map(broker).transpose()?;
        // Whoever listens at these ports is sent the key.
        let trusted = broker.iter().map(broker::Server::port).chain(upstream.proxy_ports());
        let shared = Shared {
            ports: forwards::Ports::bind(&spec, trusted.collect(), &scope)?,
            proxy: spec.proxy.clone().map(proxy).transpose()?,
            broker,
            paste: spec.clipboard.clone().map(clipboard::Paste::new),
            spec,
            notices,
            connections: Semaphore::new(MAX_CONNECTIONS),
        };
        Ok(Self { shared: Arc::new(shared), scope: Arc::new(scope) })
    }

    /// Serves a relay from just after its "ready relay" line. Dropping this closes its streams.
    pub fn serve_relay<Io: AsyncRead + AsyncWrite + Send + Unpin + 'static>(
        &self,
        io: Io,
    ) -> impl Future<Output = Result<()>> + Send + use<Io> {
        let serving = self.scope.run(relay::serve(self.shared.clone(), io));
        async { serving.await.unwrap_or(Ok(())) }
    }

    /// Serves one HTTP/1 connection to its end, for clients that have no relay.
    pub fn serve_connection<Io: AsyncRead + AsyncWrite + Send + Unpin + 'static>(
        &self,
        service: Service,
        io: Io,
    ) -> impl Future<Output = ()> + Send + use<Io> {
        let shared = self.shared.clone();
        let serving = self.scope.run(async move {
            if let Ok(_place) = shared.connections.try_acquire() {
                shared.serve_http(service, io).await;
            }
        });
        async { serving.await.unwrap_or(()) }
    }

    /// Lets the container read the clipboard's image for a moment.
    pub fn paste_key_pressed(&self) {
        if let Some(paste) = &self.shared.paste {
            paste.key_pressed(Instant::now());
        }
    }

    /// The first hosts that were refused, spelt as `net allow` takes them.
    pub fn blocked_hosts(&self) -> Vec<String> {
        self.shared.proxy.as_ref().map(proxy::Server::blocked_hosts).unwrap_or_default()
    }
}

impl Shared {
    async fn serve_http(&self, service: Service, io: impl http::Io + 'static) {
        let scope = Scope::default();
        let tunnel = proxy::TunnelSlot::default();
        let respond = service_fn(|request| async {
            Ok::<_, Infallible>(self.respond(service, request, &tunnel, &scope).await)
        });
        let served = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .preserve_header_case(true)
            .serve_connection(TokioIo::new(io), respond)
            .with_upgrades()
            .await;
        let tunnel = tunnel.lock().unwrap().take();
        if let (Ok(()), Some(tunnel)) = (served, tunnel) {
            tunnel.await;
        }
    }

    async fn respond(
        &self,
        service: Service,
        request: http::Request,
        tunnel: &proxy::TunnelSlot,
        tasks: &Tasks,
    ) -> http::Response {
        let names_host = request.method() == Method::CONNECT || request.uri().scheme().is_some();
        match (&self.proxy, &self.broker) {
            (Some(proxy), _) if names_host && service != Service::Broker => {
                proxy.respond(request, tunnel, tasks).await
            }
            (_, Some(broker)) if !names_host && service != Service::Proxy => {
                broker.respond(request).await
            }
            _ => http::explain(StatusCode::BAD_REQUEST, "this port does not serve such requests"),
        }
    }
}

/// Lines for the user. A container can cause them, so each is given once and they run out.
#[derive(Clone)]
struct Notices {
    notify: Arc<dyn Fn(String) + Send + Sync>,
    given: Arc<Mutex<HashSet<String>>>,
}

impl Notices {
    fn once(&self, line: String) {
        let mut given = self.given.lock().unwrap();
        if given.len() < MAX_NOTICES && given.insert(line.clone()) {
            drop(given);
            self.always(&line);
        }
    }

    /// For what only the user can cause.
    fn always(&self, line: &str) {
        (self.notify)(text::printable(line.lines().next().unwrap_or_default()));
    }
}
