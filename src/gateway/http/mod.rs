//! What the proxy, the broker and the forwards share of HTTP and byte streams.

mod decoded;

use std::fmt;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::{Parts, Upgraded};
use hyper::{StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, UnixListener};

pub use self::decoded::{DecodedBody, accept_readable_only};
use crate::error::Error;
use crate::home::settings::HostName;
use crate::protocol::{self, Stream};
use crate::text;

const COPY_BYTES: usize = 64 << 10;
pub const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub type HttpRequest = hyper::Request<Incoming>;
pub type HttpResponse = hyper::Response<Either<Incoming, Full<Bytes>>>;

/// Returns `None` if the body breaks off or is over `limit`. It fills one buffer, since a list of
/// tiny frames costs far more.
pub async fn collect(mut body: Incoming, limit: usize) -> Option<Bytes> {
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame.ok()?.into_data().unwrap_or_default();
        if whole.len() + data.len() > limit {
            return None;
        }
        whole.extend_from_slice(&data);
    }
    Some(whole.into())
}

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl From<TcpListener> for Listener {
    fn from(listener: TcpListener) -> Self {
        Self::Tcp(listener)
    }
}

impl From<UnixListener> for Listener {
    fn from(listener: UnixListener) -> Self {
        Self::Unix(listener)
    }
}

impl Listener {
    pub(super) async fn accept(&self) -> std::io::Result<Box<dyn Io>> {
        Ok(match self {
            Self::Unix(listener) => Box::new(listener.accept().await?.0),
            Self::Tcp(listener) => {
                let (socket, _) = listener.accept().await?;
                socket.set_nodelay(true)?;
                Box::new(socket)
            }
        })
    }
}

/// Copies both ways until both have ended, passing on the end of each.
pub async fn join(mut left: impl Io, mut right: impl Io) {
    // Either side may hang up at any time, and the other learns of it when both are dropped.
    copy_bidirectional_with_sizes(&mut left, &mut right, COPY_BYTES, COPY_BYTES).await.ok();
}

/// Joins a tunnel's two ends. A guest's goes without buffers, since it can have thousands.
pub async fn join_upgraded(client: Upgraded, mut server: impl Io) {
    match client.downcast::<TokioIo<Stream>>() {
        Ok(Parts { io, read_buf, .. }) => {
            let early = server.write_all(&read_buf).await;
            drop(read_buf);
            if early.is_ok() {
                protocol::join(io.into_inner(), server).await;
            }
        }
        Err(client) => join(TokioIo::new(client), server).await,
    }
}

/// Where a URI leads.
#[derive(Clone, Debug, PartialEq)]
pub struct UriTarget {
    pub host: HostName,
    pub port: u16,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Http,
    Https,
    /// CONNECT's `HOST:PORT`.
    Tunnel,
}

impl UriTarget {
    pub fn of(uri: &Uri) -> Option<Self> {
        let (style, usual_port) = match uri.scheme_str() {
            Some("http") => (Style::Http, Some(80)),
            Some("https") => (Style::Https, Some(443)),
            Some(_) => return None,
            None => (Style::Tunnel, None),
        };
        let host = uri.host()?;
        // `Uri` reads a port that is out of range as no port. A user name fails here too.
        let port = match uri.authority()?.as_str().strip_prefix(host)? {
            "" => usual_port?,
            rest => rest.strip_prefix(':')?.parse().ok().filter(|port| *port != 0)?,
        };
        Some(Self { host: HostName::parse(host)?, port, style })
    }
}

impl fmt::Display for UriTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

pub fn whole(status: StatusCode, body: impl Into<Bytes>) -> HttpResponse {
    let mut response = HttpResponse::new(Either::Right(Full::new(body.into())));
    *response.status_mut() = status;
    response
}

/// The message is the reason phrase too, since clients drop the body of a failed CONNECT.
pub fn explain(status: StatusCode, message: &str) -> HttpResponse {
    let line = format!("clause: {}", text::printable(message));
    let mut response = whole(status, format!("{line}\n"));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    if let Ok(reason) = ReasonPhrase::try_from(line) {
        response.extensions_mut().insert(reason);
    }
    response
}

/// Removes the headers that belong to one connection (RFC 9110, section 7.6.1).
pub fn strip_hop_headers(headers: &mut HeaderMap) {
    let listed: Vec<_> = (headers.get_all(header::CONNECTION).iter())
        .flat_map(|value| value.to_str().unwrap_or_default().split(','))
        .map(|name| name.trim().to_owned())
        .collect();
    let always = [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ];
    for name in listed.iter().map(String::as_str).chain(always) {
        headers.remove(name);
    }
}

/// Takes the innermost source, since that is where hyper's errors say what happened.
pub fn root_cause(error: impl std::error::Error) -> Error {
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    Error::new(cause.to_string())
}
