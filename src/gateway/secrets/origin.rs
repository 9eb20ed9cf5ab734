//! The connections to one secret's host.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use hyper_util::client::legacy::Client;
use tokio::io::BufReader;
use tokio::time::timeout;

use super::{HANDSHAKE_TIMEOUT, denial, tunnel_to};
use crate::error::{Error, Result};
use crate::gateway::Upstream;
use crate::gateway::connector::{Connector, PooledConnection, pooling_client};
use crate::gateway::proxy::reload::LiveRules;
use crate::gateway::upstream::DialRoute;
use crate::home::settings::secrets::Origin;

/// This is shorter than most servers wait, so that few requests meet a connection that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// Without a buffer, rustls would read only 4 KiB at a time.
const READ_BYTES: usize = 64 << 10;

pub type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// A client that speaks HTTP/1 gets HTTP/1, which alone can upgrade.
pub struct OriginClients {
    pub http1: Client<Connector, Body>,
    pub either: Client<Connector, Body>,
}

impl OriginClients {
    pub fn new(origin: &Origin, upstream: &Upstream, rules: &Arc<LiveRules>) -> Self {
        let client = |protocols: &'static [&str]| {
            let (origin, upstream, rules) = (origin.clone(), upstream.clone(), rules.clone());
            let connector = Connector::new(move || {
                connect(origin.clone(), upstream.clone(), rules.clone(), protocols)
            });
            pooling_client(IDLE_TIMEOUT).http1_preserve_header_case(true).build(connector)
        };
        Self { http1: client(&["http/1.1"]), either: client(&["h2", "http/1.1"]) }
    }
}

async fn connect(
    origin: Origin,
    upstream: Upstream,
    rules: Arc<LiveRules>,
    protocols: &[&str],
) -> Result<PooledConnection> {
    let target = tunnel_to(&origin);
    let route = match upstream.proxy_for(&target) {
        Some(proxy) => DialRoute::Proxy(proxy),
        None => {
            let policy = rules.current().await;
            let mut addresses = upstream.resolve(&origin.host).await?;
            let verdict = denial(&policy, &origin, addresses.first().copied());
            addresses.retain(|address| denial(&policy, &origin, Some(*address)).is_none());
            if addresses.is_empty()
                && let Some(verdict) = verdict
            {
                return Err(Error::new(verdict.to_string()));
            }
            DialRoute::Direct(addresses)
        }
    };
    let io = BufReader::with_capacity(READ_BYTES, upstream.connect(&target, &route).await?.io);
    let securing = upstream.handshake(Box::new(io), &origin.host, protocols);
    let io = timeout(HANDSHAKE_TIMEOUT, securing).await.map_err(|_| Error::new("timed out"))??;
    let is_http2 = io.get_ref().1.alpn_protocol() == Some(b"h2");
    Ok(PooledConnection::direct(Box::new(io), is_http2))
}
