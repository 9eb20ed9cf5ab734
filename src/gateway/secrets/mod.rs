//! Ends TLS for the hosts that a secret names, and swaps the secret in for its placeholder.
//!
//! A connection belongs to one origin, which its CONNECT or its TLS name chose. Every request on
//! it goes to that origin, whose certificate is verified, and nowhere else.

pub(super) mod certificates;
mod exchange;
mod graphql;
mod limits;
mod numbered;
mod origin;
mod reply;
mod swap;

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use rustls::server::Acceptor;
use secrecy::SecretString;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;
use tokio_util::sync::CancellationToken;

pub use swap::placeholder;

use super::address::spelt_out;
use super::http::{self, HttpRequest, HttpResponse, Io, Style, UriTarget};
use super::notices::Notices;
use super::proxy::TunnelSlot;
use super::proxy::log::NetLogWriter;
use super::proxy::policy::{Verdict, rule_for};
use super::proxy::reload::LiveRules;
use super::{IDLE_TIMEOUT, MAX_HEADER_BYTES, Policy, Proxy, Renewable, Upstream};
use crate::error::{Error, Result};
use crate::home::projects::Project;
use crate::home::settings::secrets::{Origin, SecretScope};
use crate::home::settings::{HostName, NetworkMode};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);
/// This bounds the requests that wait for the start of their reply, since each may be holding a
/// megabyte.
const MAX_WAITING: usize = 256;

#[derive(Clone)]
pub struct ServedSecrets {
    pub all: Vec<ServedSecret>,
    /// Only its `deny` rules and its log count.
    pub rules: Proxy,
    /// Where the first use of each secret is noted.
    pub project: Option<Project>,
}

#[derive(Clone)]
pub struct ServedSecret {
    pub name: String,
    pub scope: SecretScope,
    pub value: Arc<Renewable<SecretString>>,
}

pub struct SecretsServer {
    secrets: Vec<ServedSecret>,
    origins: HashMap<Origin, (Arc<ServerConfig>, origin::OriginClients)>,
    /// The session's CA, as PEM.
    pub certificate: String,
    rules: Arc<LiveRules>,
    log: Option<NetLogWriter>,
    upstream: Upstream,
    notices: Notices,
    waiting: Arc<Semaphore>,
    repository_names: numbered::RepositoryNames,
    graphql: graphql::GraphQlCalls,
    used: Mutex<BTreeSet<String>>,
    project: Option<Project>,
    blocked: Mutex<BTreeSet<String>>,
}

impl SecretsServer {
    pub(super) fn start(
        ServedSecrets { all, rules, project }: ServedSecrets,
        upstream: &Upstream,
        notices: &Notices,
        ended: &CancellationToken,
    ) -> Result<Arc<Self>> {
        let log = rules.log.map(|path| NetLogWriter::open(path, &rules.project, notices));
        // The proxy, if there is one, says when the rules cannot be read.
        let quiet = Notices::new(Arc::new(drop));
        let rules = LiveRules::start(rules.policy, rules.reload, quiet, ended);
        let authority = certificates::Authority::new()?;
        let mut origins = HashMap::new();
        for origin in all.iter().flat_map(|secret| &secret.scope.hosts) {
            let clients = origin::OriginClients::new(origin, upstream, &rules);
            origins.insert(origin.clone(), (authority.serving(&origin.host)?, clients));
        }
        Ok(Arc::new(Self {
            secrets: all,
            origins,
            certificate: authority.into_certificate(),
            rules,
            log: log.transpose()?,
            upstream: upstream.clone(),
            notices: notices.clone(),
            waiting: Semaphore::new(MAX_WAITING).into(),
            repository_names: Mutex::default(),
            graphql: graphql::GraphQlCalls::new(),
            used: Mutex::default(),
            project,
            blocked: Mutex::default(),
        }))
    }

    fn note_use(&self, name: &str) {
        // The lock is held while it writes, so that no other request goes out before the note.
        let mut used = self.used.lock().unwrap();
        if used.insert(name.into())
            && let Some(project) = &self.project
            && let Err(error) = project.note_use_of_secret(name)
        {
            tracing::warn!("cannot note the use of {name}: {error}");
        }
    }

    pub fn used(&self) -> Vec<String> {
        self.used.lock().unwrap().iter().cloned().collect()
    }

    pub fn blocked_hosts(&self) -> Vec<String> {
        self.blocked.lock().unwrap().iter().cloned().collect()
    }

    /// The ports of the origins for which the guest listens at 127.0.0.1.
    pub(super) fn local_ports(&self) -> impl Iterator<Item = u16> {
        self.origins.keys().filter(|origin| is_local(origin)).map(|origin| origin.port)
    }

    /// Whether this name is a secret's host, and so needs no `allow` rule.
    pub(super) fn serves_name(&self, host: &HostName, policy: &Policy) -> bool {
        self.origins.keys().any(|to| to.host == *host && denial(policy, to, None).is_none())
    }

    pub(super) fn has_origin(&self, UriTarget { host, port, .. }: &UriTarget) -> bool {
        self.origins.contains_key(&Origin { host: host.clone(), port: *port })
    }

    /// Fetches every value, so that the user hears of a failure before the work begins. A fetch
    /// that fails is tried again when its value is needed.
    pub async fn fetch_all(self: Arc<Self>) {
        let values = join_all(self.secrets.iter().map(|secret| secret.value.get())).await;
        for (secret, value) in self.secrets.iter().zip(values) {
            if let Err(error) = value {
                self.report(secret, &error);
            }
        }
    }

    fn report(&self, secret: &ServedSecret, error: &Error) {
        let hints: String = error.hints.iter().map(|hint| format!(" ({hint})")).collect();
        let name = &secret.name;
        self.notices.once(format!("Warning: cannot get the secret {name}: {error}{hints}"));
    }

    /// Lines for an open network's `/etc/hosts`, which lead each name to the guest's `listener`.
    /// Its real addresses follow, so that clients still find its other ports, such as ssh's.
    pub async fn hosts_file(&self, listener: IpAddr) -> String {
        let lines = async |origin: &Origin| {
            let Origin { host, .. } = origin;
            let mut addresses = vec![listener];
            if self.upstream.proxy_for(&tunnel_to(origin)).is_none()
                && let Ok(Ok(real)) = timeout(LOOKUP_TIMEOUT, self.upstream.resolve(host)).await
            {
                // An IPv6 address would be tried before the listener.
                addresses.extend(real.iter().filter(|real| real.is_ipv4() && !real.is_loopback()));
            }
            addresses.iter().map(|address| format!("{address}\t{host}\n")).collect::<String>()
        };
        let named = self.origins.keys().filter(|to| spelt_out(&to.host).is_empty());
        join_all(named.map(lines)).await.concat()
    }

    /// The origin, if this is a CONNECT to one of them.
    pub(super) fn claims(&self, request: &HttpRequest) -> Option<Origin> {
        let UriTarget { host, port, style } = UriTarget::of(request.uri())?;
        let is_tunnel = request.method() == Method::CONNECT && style == Style::Tunnel;
        let origin = Origin { host, port };
        (is_tunnel && self.origins.contains_key(&origin)).then_some(origin)
    }

    pub(super) async fn connect(
        self: &Arc<Self>,
        request: HttpRequest,
        origin: Origin,
        tunnel: &TunnelSlot,
    ) -> HttpResponse {
        if let Some(refusal) = self.refusal(&origin).await {
            return refusal;
        }
        let server = self.clone();
        *tunnel.lock().unwrap() = Some(Box::pin(async move {
            if let Ok(client) = hyper::upgrade::on(request).await {
                server.serve(TokioIo::new(client), origin.port, Some(origin.host)).await;
            }
        }));
        http::whole(StatusCode::OK, "")
    }

    /// Serves one TLS connection. With no `host` from a CONNECT, the client's greeting names it.
    pub(super) async fn serve(
        self: Arc<Self>,
        io: impl Io + 'static,
        port: u16,
        host: Option<HostName>,
    ) -> Option<()> {
        let handshake = async {
            let greeted = LazyConfigAcceptor::new(Acceptor::default(), io).await.ok()?;
            let named = greeted.client_hello().server_name().and_then(HostName::parse);
            let host = match (host, named) {
                (Some(host), Some(named)) if host != named => return None,
                (Some(host), _) | (None, Some(host)) => host,
                // A TLS greeting never names an address, and the guest listens only at this one.
                (None, None) => HostName::Address(Ipv4Addr::LOCALHOST.into()),
            };
            let origin = Origin { host, port };
            let config = self.origins.get(&origin)?.0.clone();
            Some((origin, greeted.into_stream(config).await.ok()?))
        };
        let (origin, io) = timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()??;

        let upgraded = Arc::new(TunnelSlot::default());
        let (server, to, slot) = (self.clone(), origin.clone(), upgraded.clone());
        let respond = service_fn(move |request| {
            let (server, to, slot) = (server.clone(), to.clone(), slot.clone());
            async move { Ok::<_, Infallible>(server.respond(&to, request, &slot).await) }
        });
        let mut builder = auto::Builder::new(TokioExecutor::new());
        (builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT))
            .max_buf_size(MAX_HEADER_BYTES)
            .preserve_header_case(true);
        builder.http2().max_header_list_size(MAX_HEADER_BYTES as u32);
        let serving = async {
            builder.serve_connection_with_upgrades(TokioIo::new(io), respond).await.ok()?;
            let copying = upgraded.lock().unwrap().take()?;
            copying.await;
            Some(())
        };
        let is_allowed = |policy: &Policy| denial(policy, &origin, None).is_none();
        // A connection that is denied from the start stays open, so that its requests are told why.
        let was_allowed = is_allowed(&*self.rules.current().await);
        tokio::select! {
            served = serving => served,
            () = self.rules.clone().hold_while(is_allowed), if was_allowed => None,
        }
    }

    /// Logs the attempt, and answers it if a `deny` rule covers the origin.
    async fn refusal(&self, origin: &Origin) -> Option<HttpResponse> {
        let verdict = denial(&*self.rules.current().await, origin, None);
        if let Some(log) = &self.log {
            log.record(&origin.host, Some(origin.port), verdict.is_none()).await;
        }
        let verdict = verdict?;
        self.blocked.lock().unwrap().insert(rule_for(&origin.host, origin.port));
        let remedy = "to allow it, on the host remove that rule from network.deny";
        let message = format!("{origin} is blocked ({verdict}); {remedy}");
        Some(http::explain(StatusCode::FORBIDDEN, &message))
    }
}

/// Whether a client inside takes it for 127.0.0.1, and asks neither a proxy nor a resolver.
pub fn is_local(origin: &Origin) -> bool {
    spelt_out(&origin.host).contains(&Ipv4Addr::LOCALHOST.into())
}

/// The user named this host and its certificate is verified, so any address of it will do.
fn denial(policy: &Policy, origin: &Origin, address: Option<IpAddr>) -> Option<Verdict> {
    let allow = vec![origin.rule()];
    let policy = Policy { mode: NetworkMode::Allowlist, allow, ..policy.clone() };
    let verdict = policy.judge_known(&origin.host, origin.port, address);
    matches!(verdict, Verdict::Denied(_)).then_some(verdict)
}

fn tunnel_to(origin: &Origin) -> UriTarget {
    UriTarget { host: origin.host.clone(), port: origin.port, style: Style::Tunnel }
}
