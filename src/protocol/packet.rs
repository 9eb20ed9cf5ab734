//! What travels on a stream: a request first, and then raw bytes or more packets.
//!
//! A packet is a tag, a length and that many bytes: a message in JSON, or a command's output.

use std::io;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::invalid;

/// For all that the guest sends.
pub const UNTRUSTED_LIMIT: usize = 64 << 10;
/// For what the host sends: a command has all of its arguments and variables in one message.
pub const TRUSTED_LIMIT: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Output {
    pub fn bytes(&self) -> &Bytes {
        let (Self::Stdout(bytes) | Self::Stderr(bytes)) = self;
        bytes
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Packet<T> {
    Message(T),
    Output(Output),
}

impl<T: Serialize> Packet<T> {
    pub async fn write(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let (tag, body) = match self {
            Self::Message(message) => (b'M', serde_json::to_vec(message)?.into()),
            Self::Output(Output::Stdout(bytes)) => (b'O', bytes.clone()),
            Self::Output(Output::Stderr(bytes)) => (b'E', bytes.clone()),
        };
        to.write_all(&[&[tag][..], &(body.len() as u32).to_be_bytes(), &body].concat()).await
    }
}

impl<T: DeserializeOwned> Packet<T> {
    /// `None` at the end of the stream. It reads nothing past the packet.
    pub async fn read(
        from: &mut (impl AsyncRead + Unpin),
        limit: usize,
    ) -> io::Result<Option<Self>> {
        let mut tag = [0];
        if from.read(&mut tag).await? == 0 {
            return Ok(None);
        }
        let length = from.read_u32().await? as usize;
        if length > limit {
            return Err(invalid(format!("a packet of {length} bytes")));
        }
        let mut body = vec![0; length];
        from.read_exact(&mut body).await?;
        Ok(Some(match &tag {
            b"M" => Self::Message(serde_json::from_slice(&body)?),
            b"O" => Self::Output(Output::Stdout(body.into())),
            b"E" => Self::Output(Output::Stderr(body.into())),
            _ => return Err(invalid("a packet of an unknown kind")),
        }))
    }
}

pub async fn send(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    Packet::Message(message).write(to).await
}

/// The next packet, which must be a message.
pub async fn receive<T: DeserializeOwned>(
    from: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> io::Result<T> {
    match Packet::read(from, limit).await? {
        Some(Packet::Message(message)) => Ok(message),
        Some(Packet::Output(_)) => Err(invalid("output where a message was due")),
        None => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// A datagram travels as two bytes of length and then itself, as DNS does over TCP.
pub async fn send_datagram(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    let length = u16::try_from(bytes.len()).map_err(invalid)?;
    to.write_all(&[&length.to_be_bytes(), bytes].concat()).await
}

pub async fn receive_datagram(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; from.read_u16().await?.into()];
    from.read_exact(&mut bytes).await?;
    Ok(bytes)
}
