//! Lets hyper-util's pooling client use connections that the gateway dials.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::client::legacy::{Builder, Client};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

use super::Upstream;
use super::http::{Io, Style, UriTarget};
use super::upstream::DialRoute;
use crate::error::{Error, Result};

const MAX_IDLE_CONNECTIONS: usize = 16;

type Dialling = BoxFuture<'static, Result<PooledConnection>>;

pub fn pooling_client(idle_timeout: Duration) -> Builder {
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(idle_timeout);
    builder.pool_max_idle_per_host(MAX_IDLE_CONNECTIONS);
    builder
}

/// Dials one target, whatever URI a request names.
#[derive(Clone)]
pub struct Connector(Arc<dyn Fn() -> Dialling + Send + Sync>);

impl Connector {
    pub fn new<F>(dial: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<PooledConnection>> + Send + 'static,
    {
        Self(Arc::new(move || Box::pin(dial())))
    }

    /// Takes any address of the target, so the target must be one that the host chose.
    pub fn to(upstream: Upstream, target: UriTarget) -> Self {
        Self::new(move || connect(upstream.clone(), target.clone()))
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = PooledConnection;
    type Error = Error;
    type Future = Dialling;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Dialling {
        (self.0)()
    }
}

async fn connect(upstream: Upstream, target: UriTarget) -> Result<PooledConnection> {
    let route = match upstream.proxy_for(&target) {
        Some(proxy) => DialRoute::Proxy(proxy),
        None => DialRoute::Direct(upstream.resolve(&target.host).await?),
    };
    Ok(PooledConnection {
        io: TokioIo::new(upstream.connect(&target, &route).await?.io),
        ends_at_proxy: matches!(route, DialRoute::Proxy(_)) && target.style == Style::Http,
        is_http2: false,
    })
}

pub struct PooledConnection {
    io: TokioIo<Box<dyn Io>>,
    ends_at_proxy: bool,
    is_http2: bool,
}

impl PooledConnection {
    /// Wraps a connection that ends at the server itself, even if it runs through a proxy's tunnel.
    pub fn direct(io: Box<dyn Io>, is_http2: bool) -> Self {
        Self { io: TokioIo::new(io), ends_at_proxy: false, is_http2 }
    }
}

impl Connection for PooledConnection {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.ends_at_proxy);
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl Read for PooledConnection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for PooledConnection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
