//! The rules on where a session may connect, and the HTTP proxy, which alone can explain a refusal.

pub mod gatekeeper;
pub mod log;
pub mod policy;
pub mod questions;
pub mod reload;
pub mod surveyor;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use http_body_util::Either;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use tokio_util::sync::CancellationToken;

use super::http::{self, HttpRequest, HttpResponse, Style, UriTarget, root_cause};
use super::notices::Notices;
use super::upstream::DialRoute;
use super::{Upstream, inside};
use crate::error::{Error, Result};
use crate::protocol::Link;
use gatekeeper::{Attempt, Failure, Gatekeeper, OpenConnection, until};
use log::NetLogWriter;
use policy::{Policy, Verdict};
use questions::MissingRule;
use reload::{LiveRules, Reload};
use surveyor::{PackageSources, Surveyor};

#[derive(Clone)]
pub struct Proxy {
    pub policy: Policy,
    pub log: Option<PathBuf>,
    /// The project that each log entry names.
    pub project: String,
    /// The command that a refusal suggests, such as `clause net allow -P work`. The host is
    /// appended to it.
    pub allow_command: String,
    pub reload: Option<Reload>,
    pub package_sources: Option<PackageSources>,
}

/// The copying that takes a connection over once its CONNECT has been answered.
pub type TunnelSlot = Mutex<Option<BoxFuture<'static, ()>>>;

/// One connection to the proxy's port.
#[derive(Default)]
pub struct ProxyClient {
    pub tunnel: TunnelSlot,
    /// Cancelled when the connection ends.
    pub ended: CancellationToken,
    /// The container that it came from, if clause started that.
    pub guest: Option<Link>,
}

pub struct ProxyServer {
    pub gatekeeper: Gatekeeper,
    allow_command: String,
}

impl ProxyServer {
    pub fn start(
        proxy: Proxy,
        upstream: &Upstream,
        notices: &Notices,
        ended: &CancellationToken,
    ) -> Result<Self> {
        let log = proxy.log.map(|path| NetLogWriter::open(path, &proxy.project, notices));
        let gatekeeper = Gatekeeper {
            log: log.transpose()?,
            rules: LiveRules::start(proxy.policy, proxy.reload, notices.clone(), ended),
            upstream: upstream.clone(),
            questions: Arc::default(),
            surveyor: Surveyor::new(proxy.package_sources),
            blocked: Mutex::default(),
        };
        Ok(Self { gatekeeper, allow_command: proxy.allow_command })
    }

    pub async fn respond(&self, request: HttpRequest, client: &ProxyClient) -> HttpResponse {
        let connect = request.method() == Method::CONNECT;
        let target =
            UriTarget::of(request.uri()).filter(|to| (to.style == Style::Tunnel) == connect);
        let Some(target) = target else {
            let message = "expected CONNECT HOST:PORT, or an http URL with no user name";
            return http::explain(StatusCode::BAD_REQUEST, message);
        };
        match self.carry(request, &target, client).await {
            Ok(response) => response,
            Err(Failure::Refused(verdict)) => self.refuse(&target, &verdict),
            Err(Failure::Unreachable(error)) => {
                http::explain(StatusCode::BAD_GATEWAY, &format!("cannot reach {target}: {error}"))
            }
        }
    }

    async fn carry(
        &self,
        request: HttpRequest,
        target: &UriTarget,
        client: &ProxyClient,
    ) -> Result<HttpResponse, Failure> {
        let OpenConnection { io, route, allowed } = self.connect(target, client).await?;
        if target.style == Style::Tunnel {
            let copying = async {
                if let Ok(upgraded) = hyper::upgrade::on(request).await {
                    http::join_upgraded(upgraded, io).await;
                }
            };
            *client.tunnel.lock().unwrap() = Some(Box::pin(until(allowed, copying)));
            return Ok(http::whole(StatusCode::OK, ""));
        }

        let (mut sender, connection) = (http1::Builder::new().preserve_header_case(true))
            .max_buf_size(super::MAX_HEADER_BYTES)
            .handshake(TokioIo::new(io))
            .await
            .map_err(root_cause)?;
        tokio::spawn(client.ended.clone().run_until_cancelled_owned(until(allowed, connection)));
        let request = onward(request, target, &route)?;
        let mut response = sender.send_request(request).await.map_err(root_cause)?;
        http::strip_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }

    async fn connect(
        &self,
        target: &UriTarget,
        client: &ProxyClient,
    ) -> Result<OpenConnection, Failure> {
        // For an https URL the proxy itself would have to speak TLS, which it does only outwards.
        let guest = if target.style == Style::Https { None } else { client.guest.as_ref() };
        if let Some(guest) = guest
            && let Some(address) = inside::own_address(guest, &target.host).await
        {
            let stream = inside::dial(guest, (address, target.port).into()).await;
            let stream =
                stream.ok_or_else(|| Error::new("nothing in the container listens there"))?;
            return Ok(OpenConnection::inside(Box::new(stream)));
        }
        self.gatekeeper.connect(Attempt { target, address: None, guest }).await
    }

    fn refuse(&self, target: &UriTarget, verdict: &Verdict) -> HttpResponse {
        let remedy = match (MissingRule::of(&target.host, target.port, verdict), verdict) {
            (Some(MissingRule { rule, .. }), _) => {
                let rule = shell_words::quote(&rule);
                format!("; to allow it, on the host run: {} {rule}", self.allow_command)
            }
            (None, Verdict::Denied(_)) => {
                "; to allow it, on the host remove that rule from network.deny".into()
            }
            // Claude would pass a command on, and this one would give it a cloud's credentials.
            (None, _) => String::new(),
        };
        let message = format!("{target} is blocked ({verdict}){remedy}");
        http::explain(StatusCode::FORBIDDEN, &message)
    }
}

/// The request as the next hop is to get it.
fn onward(mut request: HttpRequest, target: &UriTarget, route: &DialRoute) -> Result<HttpRequest> {
    // The client's own Host header could name another site at the same address.
    let authority = request.uri().authority().map_or("", |authority| authority.as_str());
    let host = HeaderValue::from_str(authority).map_err(root_cause)?;
    http::strip_hop_headers(request.headers_mut());
    request.headers_mut().insert(HOST, host);
    *request.version_mut() = Version::HTTP_11;
    match route {
        DialRoute::Proxy(proxy) if target.style == Style::Http => {
            if let Some(credentials) = proxy.basic_auth() {
                request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
            }
        }
        _ => {
            let path = request.uri().path_and_query().cloned();
            *request.uri_mut() = path.map_or_else(Uri::default, Uri::from);
        }
    }
    Ok(request)
}
