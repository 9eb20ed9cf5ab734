//! The host's end of a container's connections: its network, a proxy, a credential broker and
//! forwards. Nothing that arrives from the other end is trusted.

mod address;
mod broker;
pub mod caller;
mod channels;
mod connector;
mod docker;
mod flows;
mod forwards;
mod hooks;
mod host_ports;
mod http;
mod inside;
mod link;
mod names;
mod notices;
pub mod offers;
pub mod proxy;
mod renewable;
pub mod secrets;
pub mod services;
mod spec;
mod upstream;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use broker::headers::ExtraHeaders;
pub use broker::routes::Api;
pub use broker::turn_limit::{TurnLimit, TurnTally};
pub use broker::{Broker, BrokerKey};
pub use hooks::HeardFromHooks;
pub use proxy::Proxy;
pub use proxy::gatekeeper::Blocked;
pub use proxy::policy::Policy;
pub use proxy::reload::Reload;
pub use renewable::Renewable;
pub use services::{HostService, UserEvent};
pub use spec::GatewaySpec;
pub use upstream::Upstream;

use crate::error::{OrLog, Result};
use crate::home::settings::PortSpec;
use crate::notify::Desktop;
use crate::protocol::budget::Budget;
use crate::protocol::guest::Channel;
use crate::protocol::{Incoming, Link, accept_patiently};
use broker::BrokerServer;
use caller::Caller;
use docker::DockerRequests;
use forwards::Forwards;
use hooks::Hooks;
use http::{HttpRequest, HttpResponse, Io, Listener};
use names::given::GivenAddresses;
use notices::Notices;
use offers::Offers;
use proxy::gatekeeper::Gatekeeper;
use proxy::questions::Questions;
use proxy::{ProxyClient, ProxyServer};
use secrets::SecretsServer;
use services::ServiceServer;

const MAX_HEADER_BYTES: usize = 128 << 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// What one HTTP/1 connection may ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HttpService {
    Proxy,
    Broker,
    /// CONNECT and absolute URIs are for the proxy, and the rest for the broker.
    Both,
    /// The proxy alone, and the reason why the broker is not for this client.
    ForOtherUser,
}

/// Everything that it serves ends when the last clone is dropped.
#[derive(Clone)]
pub struct Gateway {
    shared: Arc<GatewayState>,
    ended: CancellationToken,
    _ends_with_last: Arc<DropGuard>,
}

struct GatewayState {
    proxy: Option<ProxyServer>,
    broker: Option<BrokerServer>,
    secrets: Option<Arc<SecretsServer>>,
    forwards: Arc<Forwards>,
    /// `host.services`, as it is now.
    listed_services: watch::Sender<BTreeSet<u16>>,
    offers: Offers,
    /// Each has the same place as in the spec, since the guest names a service by its place.
    services: Vec<Option<Box<dyn ServiceServer>>>,
    spec: GatewaySpec,
    notices: Notices,
    hooks: Hooks,
    docker: DockerRequests,
    budget: Budget,
    given: Mutex<GivenAddresses>,
}

impl Gateway {
    /// Checks the spec and takes its fixed host ports. `notify` gets lines for the user.
    pub async fn bind(
        spec: GatewaySpec,
        notify: Arc<dyn Fn(String) + Send + Sync>,
    ) -> Result<Self> {
        spec.validate()?;
        let ended = CancellationToken::new();
        let _ends_with_last = Arc::new(ended.clone().drop_guard());
        let notices = Notices::new(notify);
        let upstream = &spec.upstream;
        let proxy = |proxy| ProxyServer::start(proxy, upstream, &notices, &ended);
        let broker = |broker| BrokerServer::new(broker, upstream, &notices);
        let broker = spec.broker.clone().map(broker).transpose()?;
        let secrets = |secrets| SecretsServer::start(secrets, upstream, &notices, &ended);
        let secrets = spec.secrets.clone().map(secrets).transpose()?;
        // "auto" must not forward these ports, since whoever listens there is sent the key.
        let trusted = broker.iter().flat_map(BrokerServer::ports).chain(upstream.proxy_ports());
        // At these, the guest's own listener would lend the secrets to the host's other users.
        let trusted = trusted.chain(secrets.iter().flat_map(|secrets| secrets.local_ports()));
        let forwards = Arc::new(Forwards::new(trusted.chain(spec.needed_ports.clone()).collect()));
        forwards.set_listed(spec.listed()).await?;
        let offers = Offers::default();
        let start = |it: &HostService| {
            it.start(&spec.host, &spec.writable, &spec.desktop, &offers, &forwards)
        };
        let shared = GatewayState {
            proxy: spec.proxy_with_storage().map(proxy).transpose()?,
            broker,
            secrets,
            services: spec.services.iter().map(start).collect(),
            listed_services: watch::Sender::new(spec.service_ports.clone()),
            forwards,
            offers,
            spec,
            notices,
            hooks: Hooks::default(),
            docker: DockerRequests::default(),
            budget: Budget::default(),
            given: Mutex::default(),
        };
        Ok(Self { shared: Arc::new(shared), ended, _ends_with_last })
    }

    /// Serves a guest until its link goes down. Dropping this closes its connections.
    pub fn serve_guest(
        &self,
        link: Link,
        incoming: Incoming,
    ) -> impl Future<Output = ()> + Send + use<> {
        let (shared, ended) = (self.shared.clone(), self.ended.clone());
        async move {
            tokio::select! {
                () = channels::serve(shared.clone(), incoming) => {}
                () = shared.forwards.serve(&link, &shared.notices) => {}
                () = ended.cancelled() => {}
            }
        }
    }

    /// Serves clients that have no guest, for as long as the gateway lasts.
    pub fn serve_listener(&self, service: HttpService, listener: impl Into<Listener>) {
        let (shared, ended, listener) = (self.shared.clone(), self.ended.clone(), listener.into());
        tokio::spawn(ended.run_until_cancelled_owned(async move {
            let mut connections = tokio::task::JoinSet::new();
            loop {
                let io = accept_patiently(|| listener.accept()).await;
                while connections.try_join_next().is_some() {}
                let (place, shared) =
                    (shared.budget.place_for(&Channel::Proxy).await, shared.clone());
                connections.spawn(async move {
                    shared.serve_http(service, io, None).await;
                    drop(place);
                });
            }
        }));
    }

    /// Like [`Self::serve_listener`] on loopback, but another user's client gets only the proxy.
    pub fn serve_own_user(&self, listener: TcpListener) {
        let (shared, ended) = (self.shared.clone(), self.ended.clone());
        tokio::spawn(ended.run_until_cancelled_owned(async move {
            let mut connections = tokio::task::JoinSet::new();
            loop {
                let (socket, _) = accept_patiently(|| listener.accept()).await;
                while connections.try_join_next().is_some() {}
                let (place, shared) =
                    (shared.budget.place_for(&Channel::Proxy).await, shared.clone());
                connections.spawn(async move {
                    socket.set_nodelay(true).or_log("turn off Nagle's algorithm");
                    let service = match Caller::of(&socket).await {
                        Caller::OwnUser => HttpService::Both,
                        Caller::Anyone => HttpService::ForOtherUser,
                    };
                    shared.serve_http(service, socket, None).await;
                    drop(place);
                });
            }
        }));
    }

    /// Each port of the host's, and the container's that it leads to.
    pub fn forwarded_ports(&self) -> Vec<(u16, u16)> {
        self.shared.forwards.list()
    }

    /// It changes with [`Self::forwarded_ports`].
    pub fn watch_ports(&self) -> watch::Receiver<()> {
        self.shared.forwards.changes.subscribe()
    }

    /// Fails, and says why, if the broker's key has to be fetched and cannot be.
    pub async fn fetch_key(&self) -> Result<()> {
        match self.shared.spec.broker.as_ref().map(|broker| &broker.key) {
            Some(BrokerKey::Renewed(grant)) => grant.get().await.map(drop),
            _ => Ok(()),
        }
    }

    /// Adds a forward while the session runs, and returns a line for the user.
    pub fn forward(&self, host: u16, container: u16) -> Result<String> {
        let listed = self.shared.listed_services.borrow().clone();
        self.shared.spec.with_ports(vec![PortSpec::Fixed { host, container }], listed)?;
        self.shared.forwards.add_fixed(host, container)?;
        Ok(format!("Forwarding 127.0.0.1:{host} to the container's port {container}."))
    }

    /// Follows a change to `host.ports` or `host.services`.
    pub async fn change_ports(
        &self,
        ports: Vec<PortSpec>,
        mut services: BTreeSet<u16>,
    ) -> Result<()> {
        // A secret's own listener leads to these.
        for port in self.secrets().into_iter().flat_map(|secrets| secrets.local_ports()) {
            services.remove(&port);
        }
        // A port that the settings have just closed must not stay open for another's mistake.
        self.shared.listed_services.send_modify(|now| now.retain(|port| services.contains(port)));
        let spec = self.shared.spec.with_ports(ports, services.clone())?;
        let outcome = self.shared.forwards.set_listed(spec.listed()).await;
        self.shared.listed_services.send_replace(services);
        outcome
    }

    /// Whether this port of the container's loopback is really the host's.
    pub fn leads_to_host(&self, port: u16) -> bool {
        let is_allowed = |keeper: &Gatekeeper| keeper.rules.last().host_ports().contains_key(&port);
        self.forwarded_ports().iter().all(|(_, inside)| *inside != port)
            && (self.shared.service_ports().contains(&port)
                || self.shared.gatekeeper().is_some_and(is_allowed))
    }

    /// The host's port at which the user finds what the container has at this one.
    pub fn reach(&self, port: u16) -> Result<u16> {
        if self.leads_to_host(port) { Ok(port) } else { self.shared.forwards.reach(port) }
    }

    /// Tells the user, unless they have had this line already.
    pub fn notice(&self, line: String) {
        self.shared.notices.once(line);
    }

    pub fn offers(&self) -> &Offers {
        &self.shared.offers
    }

    /// Returns a line for the user. Connections that are already open stay open.
    pub fn stop_forwarding(&self, host: u16) -> Result<String> {
        self.shared.forwards.remove(host)?;
        Ok(format!("No longer forwarding 127.0.0.1:{host}."))
    }

    /// For a session that has ended, whose process may go on for a while to tell the user so.
    pub fn free_ports(&self) {
        self.shared.forwards.remove_all();
    }

    /// The hosts that the user can be asked about. Without a proxy the list is empty.
    pub fn questions(&self) -> Arc<Questions> {
        self.shared.gatekeeper().map(|keeper| keeper.questions.clone()).unwrap_or_default()
    }

    pub fn hooks(&self) -> &Hooks {
        &self.shared.hooks
    }

    pub fn docker(&self) -> &DockerRequests {
        &self.shared.docker
    }

    /// `None` if the host has none, or the session is not to reach it.
    pub fn desktop(&self) -> Option<Arc<Desktop>> {
        self.shared.spec.desktop.clone()
    }

    pub fn turn_limit(&self) -> Option<TurnLimit> {
        self.shared.spec.broker.as_ref()?.turn_limit.clone()
    }

    pub fn tell_services(&self, event: UserEvent) {
        for service in self.shared.services.iter().flatten() {
            service.hear(event);
        }
    }

    /// The first hosts that were refused.
    pub fn blocked(&self) -> Blocked {
        let refused = self.shared.gatekeeper().map(|keeper| keeper.blocked.lock().unwrap().clone());
        let mut all = refused.unwrap_or_default();
        let mut denied = self.secrets().map(|secrets| secrets.blocked_hosts()).unwrap_or_default();
        denied.retain(|host| !all.hosts.contains(host));
        all.hosts.extend(denied);
        all
    }

    pub fn secrets(&self) -> Option<&Arc<SecretsServer>> {
        self.shared.secrets.as_ref()
    }
}

impl GatewayState {
    fn gatekeeper(&self) -> Option<&Gatekeeper> {
        self.proxy.as_ref().map(|proxy| &proxy.gatekeeper)
    }

    async fn serve_http(&self, service: HttpService, io: impl Io + 'static, guest: Option<Link>) {
        let client = ProxyClient { guest, ..ProxyClient::default() };
        let _ends_with_this = client.ended.clone().drop_guard();
        let respond = service_fn(|request| async {
            Ok::<_, Infallible>(self.respond(service, request, &client).await)
        });
        let served = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .preserve_header_case(true)
            .serve_connection(TokioIo::new(io), respond)
            .with_upgrades()
            .await;
        let tunnel = client.tunnel.lock().unwrap().take();
        if let (Ok(()), Some(tunnel)) = (served, tunnel) {
            tunnel.await;
        }
    }

    async fn respond(
        &self,
        service: HttpService,
        request: HttpRequest,
        client: &ProxyClient,
    ) -> HttpResponse {
        if service == HttpService::Proxy
            && let Some(secrets) = &self.secrets
            && let Some(origin) = secrets.claims(&request)
        {
            return secrets.connect(request, origin, &client.tunnel).await;
        }
        let names_host = request.method() == Method::CONNECT || request.uri().scheme().is_some();
        match (&self.proxy, &self.broker) {
            (Some(proxy), _) if names_host && service != HttpService::Broker => {
                proxy.respond(request, client).await
            }
            _ if service == HttpService::ForOtherUser => http::explain(
                StatusCode::FORBIDDEN,
                "the broker serves only the user who started it, unless CLAUSE_GATEWAY_KEY is set",
            ),
            (_, Some(broker)) if !names_host && service != HttpService::Proxy => {
                broker.respond(request).await
            }
            _ => http::explain(StatusCode::BAD_REQUEST, "this port does not serve such requests"),
        }
    }
}
