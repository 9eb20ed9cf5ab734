//! Makes the link between the session's guest and the engine's.
//!
//! They meet on a stream that the host has joined, which takes four more hops than a socket. So
//! they move to a socket if they share a folder that can hold one, as an engine on Linux does.

use std::io;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{UnixListener, UnixStream};

use crate::protocol::packet::{self, UNTRUSTED_LIMIT};
use crate::protocol::{Incoming, Link, Side, Stream};

pub async fn as_session(mut stream: Stream) -> io::Result<(Link, Incoming)> {
    let offered: Option<PathBuf> = packet::receive(&mut stream, UNTRUSTED_LIMIT).await?;
    let socket = match offered {
        Some(path) => UnixStream::connect(path).await.ok(),
        None => None,
    };
    packet::send(&mut stream, &socket.is_some()).await?;
    Ok(link_over(Side::Caller, socket, stream))
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub async fn as_engine(
    mut stream: Stream,
    shortcut: Option<&Path>,
) -> io::Result<(Link, Incoming)> {
    let listener = shortcut.and_then(|path| UnixListener::bind(path).ok());
    packet::send(&mut stream, &listener.as_ref().and(shortcut)).await?;
    let has_connected = packet::receive(&mut stream, UNTRUSTED_LIMIT).await;
    // A socket that nobody listens at does no harm.
    shortcut.map(std::fs::remove_file);
    let socket = match listener {
        Some(listener) if has_connected? => Some(listener.accept().await?.0),
        _ => None,
    };
    Ok(link_over(Side::Answerer, socket, stream))
}

fn link_over(side: Side, socket: Option<UnixStream>, stream: Stream) -> (Link, Incoming) {
    let Some(socket) = socket else { return start(side, stream.clone(), stream) };
    let (reader, writer) = socket.into_split();
    start(side, reader, writer)
}

fn start(
    side: Side,
    reader: impl AsyncRead + Unpin + Send + 'static,
    writer: impl AsyncWrite + Unpin + Send + 'static,
) -> (Link, Incoming) {
    let (link, incoming, pump) = Link::new(side, reader, writer);
    tokio::spawn(pump);
    (link, incoming)
}
