//! The allowlisting HTTP proxy.
//!
//! A name is resolved only once it is allowed, so a refused one leaks nothing through DNS. Each
//! address is then judged too, and only those that pass are dialled.

pub mod log;
pub mod policy;
pub mod questions;
pub mod reload;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http_body_util::Either;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::Upstream;
use super::http::{self, HttpRequest, HttpResponse, Style, UriTarget, root_cause};
use super::notices::Notices;
use super::upstream::{DialRoute, UpstreamConnection};
use crate::error::{Error, Result};
use crate::home::settings::{HostName, NetworkMode};
use log::NetLogWriter;
use policy::{Policy, Verdict, rule_for};
use questions::{MissingRule, Questions, WAIT_LIMIT, widened};
use reload::{LiveRules, Reload};

const MAX_BLOCKED: usize = 100;
/// Behind a proxy the host's resolver often knows no outside name, and may be slow to say so.
const OPTIONAL_LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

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
}

/// The copying that takes a connection over once its CONNECT has been answered.
pub type TunnelSlot = Mutex<Option<BoxFuture<'static, ()>>>;

pub struct ProxyServer {
    rules: Arc<LiveRules>,
    upstream: Upstream,
    allow_command: String,
    log: Option<NetLogWriter>,
    blocked: Mutex<Vec<String>>,
    pub questions: Arc<Questions>,
}

enum Failure {
    Refused(Verdict),
    Unreachable(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreachable(error)
    }
}

impl ProxyServer {
    pub fn start(
        proxy: Proxy,
        upstream: &Upstream,
        notices: &Notices,
        ended: &CancellationToken,
    ) -> Result<Self> {
        let log = proxy.log.map(|path| NetLogWriter::open(path, &proxy.project, notices));
        Ok(Self {
            log: log.transpose()?,
            rules: LiveRules::start(proxy.policy, proxy.reload, notices.clone(), ended),
            upstream: upstream.clone(),
            allow_command: proxy.allow_command,
            blocked: Mutex::default(),
            questions: Arc::default(),
        })
    }

    pub fn blocked_hosts(&self) -> Vec<String> {
        self.blocked.lock().unwrap().clone()
    }

    pub async fn policy(&self) -> Arc<Policy> {
        self.rules.current().await
    }

    /// The ports at which the guest is to listen for this name. A name that the user could be asked
    /// about gets ports too, so that a connection can raise the question.
    pub async fn ports_of(&self, host: &HostName) -> BTreeSet<u16> {
        let mut policy = Policy::clone(&*self.policy().await);
        if policy.mode == NetworkMode::Ask && self.questions.is_asking() {
            policy.mode = NetworkMode::Audit;
        }
        policy.ports_of(host).into_iter().chain(self.questions.granted_ports(host)).collect()
    }

    /// A lookup names no port, so it is recorded as a connection for HTTPS.
    pub async fn record_refused_name(&self, host: &HostName) {
        self.note_blocked(rule_for(host, 443));
        if let Some(need) = MissingRule::of(host, 443, &self.policy().await.judge(host, 443)) {
            self.questions.ask(&need, None).await;
        }
        if let Some(log) = &self.log {
            log.record(host, 443, false).await;
        }
    }

    fn note_blocked(&self, rule: String) {
        let mut blocked = self.blocked.lock().unwrap();
        if blocked.len() < MAX_BLOCKED && !blocked.contains(&rule) {
            blocked.push(rule);
        }
    }

    pub async fn respond(
        &self,
        request: HttpRequest,
        tunnel: &TunnelSlot,
        ended: &CancellationToken,
    ) -> HttpResponse {
        let connect = request.method() == Method::CONNECT;
        let target =
            UriTarget::of(request.uri()).filter(|to| (to.style == Style::Tunnel) == connect);
        let Some(target) = target else {
            let message = "expected CONNECT HOST:PORT, or an http URL with no user name";
            return http::explain(StatusCode::BAD_REQUEST, message);
        };
        match self.carry(request, &target, tunnel, ended).await {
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
        tunnel: &TunnelSlot,
        ended: &CancellationToken,
    ) -> Result<HttpResponse, Failure> {
        let (route, grants) = self.admit(target).await?;
        let UpstreamConnection { io, address } = self.upstream.connect(target, &route).await?;
        let (host, port) = (target.host.clone(), target.port);
        let allowed = self.rules.clone().hold_while(move |policy| {
            widened(policy, &grants).judge_known(&host, port, address).allowed()
        });
        if target.style == Style::Tunnel {
            let copying = async {
                if let Ok(client) = hyper::upgrade::on(request).await {
                    http::join(TokioIo::new(client), io).await;
                }
            };
            *tunnel.lock().unwrap() = Some(Box::pin(until(allowed, copying)));
            return Ok(http::whole(StatusCode::OK, ""));
        }

        let (mut sender, connection) = (http1::Builder::new().preserve_header_case(true))
            .handshake(TokioIo::new(io))
            .await
            .map_err(root_cause)?;
        tokio::spawn(ended.clone().run_until_cancelled_owned(until(allowed, connection)));
        let request = onward(request, target, &route)?;
        let mut response = sender.send_request(request).await.map_err(root_cause)?;
        http::strip_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }

    /// The route, and what the user has granted this connection beyond the rules.
    async fn admit(&self, target: &UriTarget) -> Result<(DialRoute, Vec<MissingRule>), Failure> {
        let (host, port, deadline) = (&target.host, target.port, Instant::now() + WAIT_LIMIT);
        let mut grants = self.questions.granted(host, port);
        loop {
            let policy = self.rules.current().await;
            // A client must not be able to hide a lookup by hanging up during it.
            let hang_up = OnHangUp::new(|| {
                if let Some(log) = &self.log {
                    drop(log.record(host, port, true));
                }
            });
            let route = self.route(&widened(&policy, &grants), target).await;
            hang_up.dismiss();
            if let Some(log) = &self.log {
                log.record(host, port, !matches!(route, Err(Failure::Refused(_)))).await;
            }
            let Err(Failure::Refused(verdict)) = route else {
                self.questions.forget(host, port);
                return Ok((route?, grants));
            };
            let Some(need) = MissingRule::of(host, port, &verdict) else {
                return Err(Failure::Refused(verdict));
            };
            // The user may have answered while the log was written.
            let lately =
                self.questions.granted(host, port).contains(&need) && !grants.contains(&need);
            let deadline = (policy.mode == NetworkMode::Ask).then_some(deadline);
            let answer = async { lately || self.questions.ask(&need, deadline).await };
            let unchanged = |now: &Policy| {
                widened(now, &grants).judge_known(host, port, need.address) == verdict
            };
            // The host goes on the receipt if its client gives up before the user answers.
            let hang_up = OnHangUp::new(|| self.note_blocked(rule_for(host, port)));
            let allowed = tokio::select! {
                biased;
                allowed = answer => Some(allowed),
                () = self.rules.clone().hold_while(unchanged) => None,
            };
            hang_up.dismiss();
            match allowed {
                Some(true) => grants.push(need),
                Some(false) => return Err(Failure::Refused(verdict)),
                // The rules have changed, so it is judged again.
                None => {}
            }
        }
    }

    async fn route(&self, policy: &Policy, target: &UriTarget) -> Result<DialRoute, Failure> {
        let check = |address| match policy.judge_known(&target.host, target.port, address) {
            verdict if verdict.allowed() => Ok(()),
            verdict => Err(Failure::Refused(verdict)),
        };
        check(None)?;
        let lookup = self.upstream.resolve(&target.host);
        if let Some(proxy) = self.upstream.proxy_for(target) {
            // The proxy picks the address, so all that are known here must pass.
            if let Ok(Ok(addresses)) = timeout(OPTIONAL_LOOKUP_TIMEOUT, lookup).await {
                addresses.into_iter().try_for_each(|address| check(Some(address)))?;
            }
            return Ok(DialRoute::Proxy(proxy));
        }
        let (passed, refused): (Vec<_>, Vec<_>) =
            lookup.await?.into_iter().partition(|address| check(Some(*address)).is_ok());
        if passed.is_empty() {
            check(refused.first().copied())?;
        }
        Ok(DialRoute::Direct(passed))
    }

    fn refuse(&self, target: &UriTarget, verdict: &Verdict) -> HttpResponse {
        self.note_blocked(rule_for(&target.host, target.port));
        let remedy = match verdict.remedy(&target.host, target.port) {
            Some(rule) => format!("run: {} {}", self.allow_command, shell_words::quote(&rule)),
            None => "remove that rule from network.deny".to_owned(),
        };
        let message = format!("{target} is blocked ({verdict}); to allow it, on the host {remedy}");
        http::explain(StatusCode::FORBIDDEN, &message)
    }
}

/// Runs its action if it is dropped before it is dismissed, as it is when a client hangs up.
struct OnHangUp<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> OnHangUp<F> {
    fn new(action: F) -> Self {
        Self(Some(action))
    }

    fn dismiss(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for OnHangUp<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

async fn until(end: impl Future, work: impl Future) {
    tokio::select! {
        biased;
        _ = end => {}
        _ = work => {}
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
