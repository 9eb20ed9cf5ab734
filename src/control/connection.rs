//! The two ends of the socket between a client and a session.

use std::io;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, unfold};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::{ClientRequest, GREETING, Reply, SessionStatus};
use crate::error::{Error, Result};
use crate::protocol::packet::{self, Packet, TRUSTED_LIMIT};
use crate::protocol::{Incoming, Link, Side, Stream};

/// The supervisor's side of a client's connection. The future moves its bytes.
pub async fn greet(
    mut socket: UnixStream,
) -> std::io::Result<(Incoming, impl Future<Output = std::io::Result<()>>)> {
    socket.write_all(GREETING).await?;
    let (reader, writer) = socket.into_split();
    let (_, incoming, pump) = Link::new(Side::Answerer, reader, writer);
    Ok((incoming, pump))
}

/// The client's side. It fails at once if the supervisor speaks another link.
pub async fn connect(mut socket: UnixStream) -> Result<Link> {
    let mut greeting = [0; GREETING.len()];
    socket.read_exact(&mut greeting).await.map_err(|_| Error::new("the session has ended"))?;
    if greeting != *GREETING {
        return Err(Error::new("the session belongs to a newer clause").hint("use that one"));
    }
    let (reader, writer) = socket.into_split();
    let (link, _, pump) = Link::new(Side::Caller, reader, writer);
    tokio::spawn(pump);
    Ok(link)
}

pub async fn status(link: &Link) -> Result<SessionStatus> {
    exchange(link, &ClientRequest::Status).await
}

/// For a request that is answered by a [`Reply`].
pub async fn request(link: &Link, request: &ClientRequest) -> Result<String> {
    let reply: Reply = exchange(link, request).await?;
    reply.map_err(|(message, hints)| Error { hints, ..Error::new(message) })
}

async fn exchange<T: DeserializeOwned>(link: &Link, request: &ClientRequest) -> Result<T> {
    let mut stream = link.open();
    let ended = |_| Error::new("the session has ended");
    packet::send(&mut stream, request).await.map_err(ended)?;
    packet::receive(&mut stream, TRUSTED_LIMIT).await.map_err(ended)
}

/// A stream's packets. Giving up a wait for the next loses nothing.
pub fn packets<T: DeserializeOwned + Send + 'static>(
    stream: Stream,
    limit: usize,
) -> BoxStream<'static, io::Result<Packet<T>>> {
    let next = move |mut stream: Stream| async move {
        Some((Packet::read(&mut stream, limit).await.transpose()?, stream))
    };
    unfold(stream, next).fuse().boxed()
}
