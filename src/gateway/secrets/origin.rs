//! The connections to one secret's host.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::Uri;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::io::BufReader;
use tokio::time::timeout;

use super::{HANDSHAKE_TIMEOUT, denial, tunnel_to};
use crate::error::{Error, Result};
use crate::gateway::Upstream;
use crate::gateway::connector::PooledConnection;
use crate::gateway::proxy::reload::LiveRules;
use crate::gateway::upstream::DialRoute;
use crate::home::settings::secrets::Origin;

const MAX_IDLE_CONNECTIONS: usize = 16;
/// Shorter than most servers wait, so that few requests meet a connection that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// rustls would read 4 KiB at a time.
const READ_BYTES: usize = 64 << 10;

pub type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// A client that speaks HTTP/1 gets HTTP/1, which alone can upgrade.
pub struct OriginClients {
    pub http1: Client<OriginConnector, Body>,
    pub either: Client<OriginConnector, Body>,
}

impl OriginClients {
    pub fn new(origin: &Origin, upstream: &Upstream, rules: &Arc<LiveRules>) -> Self {
        let client = |protocols| {
            let (origin, upstream, rules) = (origin.clone(), upstream.clone(), rules.clone());
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
                .http1_preserve_header_case(true)
                .build(OriginConnector { origin, upstream, rules, protocols })
        };
        Self { http1: client(&["http/1.1"]), either: client(&["h2", "http/1.1"]) }
    }
}

#[derive(Clone)]
pub struct OriginConnector {
    origin: Origin,
    upstream: Upstream,
    rules: Arc<LiveRules>,
    protocols: &'static [&'static str],
}

impl OriginConnector {
    async fn connect(self) -> Result<PooledConnection> {
        let Self { origin, upstream, rules, protocols } = self;
        let target = tunnel_to(&origin);
        let route = match upstream.proxy_for(&target) {
            Some(proxy) => DialRoute::Proxy(proxy),
            None => {
                let policy = rules.current().await;
                let mut addresses = upstream.resolve(&origin.host).await?;
                let verdict = denial(&policy, &origin, addresses.first().copied());
                addresses.retain(|address| denial(&policy, &origin, Some(*address)).is_none());
                if let Some(verdict) = verdict.filter(|_| addresses.is_empty()) {
                    return Err(Error::new(verdict.to_string()));
                }
                DialRoute::Direct(addresses)
            }
        };
        let io = BufReader::with_capacity(READ_BYTES, upstream.connect(&target, &route).await?.io);
        let securing = upstream.handshake(Box::new(io), &origin.host, protocols);
        let io =
            timeout(HANDSHAKE_TIMEOUT, securing).await.map_err(|_| Error::new("timed out"))??;
        let is_http2 = io.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(PooledConnection::direct(Box::new(io), is_http2))
    }
}

impl tower_service::Service<Uri> for OriginConnector {
    type Response = PooledConnection;
    type Error = Error;
    type Future = BoxFuture<'static, Result<PooledConnection>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        Box::pin(self.clone().connect())
    }
}
