//! Dialling from the host: its resolver, its own proxy and its CA certificates.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use dns_lookup::{AddrInfoHints, LookupErrorKind, SockType};
use futures_util::future::select_all;
use futures_util::{FutureExt, TryFutureExt};
use http_body_util::Empty;
use hyper::Uri;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustix::net::sockopt;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::sync::{OnceCell, Semaphore, oneshot};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::address::{self, Class};
use super::http::{Io, Style, UriTarget, root_cause};
use crate::error::{Context, Error, Result};
use crate::home::settings::HostName;
use crate::host::Host;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an address has before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
/// A name may have any number of silent addresses, and each attempt holds a descriptor.
const MAX_ATTEMPTS: usize = 3;
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);
const MAX_LOOKUPS: usize = 64;
/// The C library uses no more than these either.
const MAX_NAME_SERVERS: usize = 3;

pub type HostResolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// It has no `Debug`, since a proxy's address may hold a password.
#[derive(Clone)]
pub struct Upstream {
    proxies: Arc<Matcher>,
    /// Each proxy variable that is set, with where it leads if that is understood.
    variables: Vec<(&'static str, Option<UriTarget>)>,
    extra_ca_pem: Arc<str>,
    tls: Arc<OnceCell<ClientConfig>>,
    lookups: Arc<Semaphore>,
    pub(super) resolver: HostResolver,
    pub(super) name_servers: Arc<dyn Fn() -> Vec<SocketAddr> + Send + Sync>,
}

impl Default for Upstream {
    fn default() -> Self {
        Self::from_host(&Host::default(), "")
    }
}

impl Upstream {
    /// Reads no file: the system's certificates are loaded at the first use of TLS.
    pub fn from_host(host: &Host, extra_ca_pem: &str) -> Self {
        let value = |name| host.proxy_var(name).unwrap_or_default();
        let proxies = Matcher::builder().http(value("http_proxy")).https(value("https_proxy"));
        // `Matcher` takes a value that it cannot read for none, which would bypass the proxy.
        let understood = |url: &str| {
            let anywhere = Uri::from_static("http://example.com");
            UriTarget::of(Matcher::builder().all(url).build().intercept(&anywhere)?.uri())
        };
        Self {
            proxies: Arc::new(proxies.no(value("no_proxy")).build()),
            variables: (["http_proxy", "https_proxy"].into_iter())
                .filter_map(|name| Some((name, understood(host.proxy_var(name)?))))
                .collect(),
            extra_ca_pem: extra_ca_pem.into(),
            tls: Arc::default(),
            lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)),
            resolver: Arc::new(ask_system),
            name_servers: Arc::new(system_name_servers),
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Some((name, _)) = self.variables.iter().find(|(_, target)| target.is_none()) {
            return Err(Error::new(format!("{} is not an HTTP proxy's URL", name.to_uppercase()))
                .hint("write it as http://[USER:PASSWORD@]HOST:PORT; SOCKS works only with --network open"));
        }
        extra_roots(&self.extra_ca_pem).map(drop)
    }

    fn proxy_targets(&self) -> impl Iterator<Item = &UriTarget> {
        self.variables.iter().flat_map(|(_, target)| target)
    }

    pub(super) fn proxy_ports(&self) -> impl Iterator<Item = u16> {
        self.proxy_targets().map(|proxy| proxy.port)
    }

    /// The addresses of the host's own proxies that listen at this port.
    pub(super) async fn proxies_at(&self, port: u16) -> Vec<IpAddr> {
        let listening = self.proxy_targets().filter(|proxy| proxy.port == port);
        let mut hosts: Vec<_> = listening.map(|proxy| &proxy.host).collect();
        // Both variables usually name the same proxy.
        hosts.dedup();
        let mut addresses = Vec::new();
        for host in hosts {
            addresses.extend(self.look_up(host).await.unwrap_or_default());
        }
        addresses
    }

    /// Whether this is where one of the host's own proxies listens, without TLS.
    pub(super) fn is_proxy(&self, UriTarget { host, port, .. }: &UriTarget) -> bool {
        self.proxy_targets()
            .any(|at| at.host == *host && at.port == *port && at.style != Style::Https)
    }

    /// The host's proxy for this target. Loopback has none: it would mean the proxy's machine.
    pub(super) fn proxy_for(&self, target: &UriTarget) -> Option<Box<Intercept>> {
        if address::spelt_out(&target.host).iter().any(|to| Class::of(*to) == Class::Loopback) {
            return None;
        }
        let scheme = if target.style == Style::Http { "http" } else { "https" };
        self.proxies.intercept(&format!("{scheme}://{target}").parse().ok()?).map(Box::new)
    }

    /// The list is never empty: a name with no address is an error.
    pub(super) async fn resolve(&self, host: &HostName) -> Result<Vec<IpAddr>> {
        let addresses = self.look_up(host).await?;
        if addresses.is_empty() { Err(Error::new("it has no address")) } else { Ok(addresses) }
    }

    /// The error is `NotFound` for a name that does not exist.
    pub(super) async fn look_up(&self, host: &HostName) -> io::Result<Vec<IpAddr>> {
        if let known @ [_, ..] = address::spelt_out(host) {
            return Ok(known.to_vec());
        }
        // A lookup cannot be cancelled, and on the runtime's own threads would delay the exit.
        let place = self.lookups.clone().acquire_owned().await;
        let (resolver, name) = (self.resolver.clone(), host.to_string());
        let (answer, answered) = oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            // If the caller has left, nobody needs the answer.
            answer.send(resolver(&name)).ok();
            drop(place);
        })?;
        answered.await.map_err(io::Error::other)?
    }

    pub(super) async fn connect(
        &self,
        target: &UriTarget,
        route: &DialRoute,
    ) -> Result<UpstreamConnection> {
        let connecting = async {
            let mut link = match route {
                DialRoute::Direct(addresses) => {
                    let socket = dial(addresses, target.port).await?;
                    let address = socket.peer_addr().ok().map(|peer| peer.ip());
                    UpstreamConnection { io: Box::new(socket), address }
                }
                DialRoute::Proxy(proxy) => (self.connect_through(proxy, target).await)
                    .context(format_args!("through the proxy {}", proxy.uri()))?,
            };
            link.io = self.secure(link.io, target).await?;
            Ok(link)
        };
        timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| Error::new("timed out"))?
    }

    async fn connect_through(
        &self,
        proxy: &Intercept,
        target: &UriTarget,
    ) -> Result<UpstreamConnection> {
        let at = UriTarget::of(proxy.uri()).ok_or_else(|| Error::new("it is no HTTP proxy"))?;
        let socket = dial(&self.resolve(&at.host).await?, at.port).await?;
        let mut io = self.secure(Box::new(socket), &at).await?;
        if target.style != Style::Http {
            io = tunnel(io, target, proxy.basic_auth()).await?;
        }
        Ok(UpstreamConnection { io, address: None })
    }

    /// Adds TLS if the target asks for it.
    async fn secure(&self, io: Box<dyn Io>, target: &UriTarget) -> Result<Box<dyn Io>> {
        if target.style != Style::Https {
            return Ok(io);
        }
        Ok(Box::new(self.handshake(io, &target.host, &[]).await?))
    }

    /// Verifies the host's certificate, and offers it these protocols.
    pub(super) async fn handshake(
        &self,
        io: Box<dyn Io>,
        host: &HostName,
        protocols: &[&str],
    ) -> Result<TlsStream<Box<dyn Io>>> {
        let load = || async {
            let pem = self.extra_ca_pem.clone();
            let loading = tokio::task::spawn_blocking(move || tls_config(&pem));
            loading.await.map_err(root_cause)?
        };
        let name = match host {
            HostName::Name(name) => ServerName::try_from(name.clone()),
            HostName::Address(address) => Ok(ServerName::from(*address)),
        };
        let name = name.map_err(root_cause)?;
        let mut config = self.tls.get_or_try_init(load).await?.clone();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
        Ok(TlsConnector::from(Arc::new(config)).connect(name, io).await?)
    }
}

pub enum DialRoute {
    Direct(Vec<IpAddr>),
    Proxy(Box<Intercept>),
}

pub struct UpstreamConnection {
    pub io: Box<dyn Io>,
    /// The server's address, which is unknown behind a proxy.
    pub address: Option<IpAddr>,
}

/// The system's resolver also knows the hosts file, and the names of a VPN.
fn ask_system(name: &str) -> io::Result<Vec<IpAddr>> {
    let hints = AddrInfoHints { socktype: SockType::Stream.into(), ..AddrInfoHints::default() };
    match dns_lookup::getaddrinfo(Some(name), None, Some(hints)) {
        Ok(found) => Ok(found.flatten().map(|found| found.sockaddr.ip()).collect()),
        Err(cause) => match cause.kind() {
            LookupErrorKind::NoData => Ok(Vec::new()),
            LookupErrorKind::NoName => Err(io::Error::new(io::ErrorKind::NotFound, "no such name")),
            _ => Err(cause.into()),
        },
    }
}

/// They are read anew each time, since the host may have joined another network.
fn system_name_servers() -> Vec<SocketAddr> {
    let text = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    let server = |line: &str| {
        let address = line.strip_prefix("nameserver")?.split_whitespace().next()?;
        Some((address.parse::<IpAddr>().ok()?, 53).into())
    };
    text.lines().filter_map(server).take(MAX_NAME_SERVERS).collect()
}

/// Connects to whichever of these addresses answers first.
pub async fn dial(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let mut untried = addresses.iter();
    let mut attempts = Vec::new();
    let mut first_failure = None;
    loop {
        if let Some(address) = untried.next() {
            if attempts.len() == MAX_ATTEMPTS {
                drop(attempts.remove(0));
            }
            attempts.push(Box::pin(TcpStream::connect((*address, port))));
        }
        if attempts.is_empty() {
            return Err(first_failure.unwrap_or(io::ErrorKind::NotFound.into()));
        }
        match timeout(HEAD_START, select_all(&mut attempts)).await {
            Ok((Ok(socket), ..)) => return tune(&socket).map(|()| socket),
            Ok((Err(failure), index, _)) => {
                first_failure = first_failure.or(Some(failure));
                drop(attempts.remove(index));
            }
            Err(_still_waiting) => {}
        }
    }
}

/// A program's own keepalives end in its container, so the host sends them. They keep a router from
/// forgetting an idle connection, and end one that a sleep or a change of network has broken.
fn tune(socket: &TcpStream) -> io::Result<()> {
    sockopt::set_socket_keepalive(socket, true)?;
    sockopt::set_tcp_keepidle(socket, KEEPALIVE_INTERVAL)?;
    sockopt::set_tcp_keepintvl(socket, KEEPALIVE_INTERVAL)?;
    socket.set_nodelay(true)
}

/// Asks a proxy for a tunnel. hyper-util's connector loses bytes that the server sends first.
async fn tunnel(
    io: Box<dyn Io>,
    target: &UriTarget,
    credentials: Option<&HeaderValue>,
) -> Result<Box<dyn Io>> {
    let mut request = hyper::Request::connect(target.to_string()).header(HOST, target.to_string());
    if let Some(credentials) = credentials {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(root_cause)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(io)).await.map_err(root_cause)?;
    let asking = async move {
        let response = sender.send_request(request).await.map_err(root_cause)?;
        if !response.status().is_success() {
            return Err(Error::new(format!("it answered {}", response.status())));
        }
        hyper::upgrade::on(response).await.map_err(root_cause)
    };
    let driving = connection.with_upgrades().map_err(root_cause).boxed();
    let (upgraded, ()) = tokio::try_join!(asking, driving)?;
    Ok(Box::new(TokioIo::new(upgraded)))
}

fn extra_roots(pem: &str) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    roots.add_parsable_certificates(certificates.unwrap_or_default());
    if roots.is_empty() && !pem.trim().is_empty() {
        return Err(Error::new("cannot read the extra CA certificates")
            .hint("build.ca_certs and NODE_EXTRA_CA_CERTS must name files in PEM format"));
    }
    Ok(roots)
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far less to build")]
pub(super) fn cryptography() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn tls_config(extra_ca_pem: &str) -> Result<ClientConfig> {
    let mut roots = extra_roots(extra_ca_pem)?;
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Ok(ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .map_err(root_cause)?
        .with_root_certificates(roots)
        .with_no_client_auth())
}
