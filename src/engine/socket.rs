//! The engine's socket, for what bollard cannot do: it guesses a stream's framing from the first
//! byte, cannot close one direction, and fails a whole reply on one unknown value.

use std::io;
use std::pin::Pin;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::Stream;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::codec::{Decoder, FramedRead};

use super::{Address, Engine, service};
use crate::error::{Context, Result};

const READ_BUFFER: usize = 256 * 1024;

#[derive(Debug, PartialEq)]
pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

pub type OutputStream = Pin<Box<dyn Stream<Item = io::Result<Output>> + Send>>;
/// Dropping it is the end of input.
pub type Input = Box<dyn AsyncWrite + Send + Unpin>;
type Reader = BufReader<Box<dyn AsyncRead + Send + Unpin>>;

pub struct Attached {
    pub input: Input,
    pub output: OutputStream,
}

impl Engine {
    pub(super) async fn dial(&self) -> Result<(Reader, Input)> {
        fn boxed(
            (read, write): (
                impl AsyncRead + Send + Unpin + 'static,
                impl AsyncWrite + Send + Unpin + 'static,
            ),
        ) -> (Reader, Input) {
            (BufReader::new(Box::new(read)), Box::new(write))
        }
        let endpoint = &self.endpoint;
        let connected = match &endpoint.address {
            Address::Unix(path) => match UnixStream::connect(path).await {
                Err(_) if endpoint.private => {
                    Ok(service::start(&self.host, &endpoint.program, path).await?)
                }
                other => other,
            }
            .map(|stream| boxed(stream.into_split())),
            Address::Tcp(address) => (TcpStream::connect(address).await)
                .and_then(|stream| stream.set_nodelay(true).map(|()| boxed(stream.into_split()))),
        };
        connected.map_err(|cause| {
            endpoint.unreachable(&cause, cause.kind() == io::ErrorKind::PermissionDenied)
        })
    }

    /// Sends a request and does not wait for its reply.
    pub(super) async fn send(&self, head: &str, body: &str) -> Result<(Reader, Input)> {
        let (reader, mut input) = self.dial().await?;
        let request = format!(
            "{head}\r\nHost: engine\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        input.write_all(request.as_bytes()).await.context("cannot write to the engine")?;
        Ok((reader, input))
    }

    /// Leaves the reader just after the reply's headers.
    async fn request(&self, doing: &str, head: &str, body: &str) -> Result<(Reader, Input)> {
        let (mut reader, input) = self.send(head, body).await?;
        let mut reply = String::new();
        while reader.read_line(&mut reply).await.context("cannot read from the engine")? > 2 {}
        if matches!(reply.split(' ').nth(1), Some("101" | "200")) {
            return Ok((reader, input));
        }
        drop(input);
        let mut said = String::new();
        reader.take(4096).read_to_string(&mut said).await.ok();
        let parsed: Value = serde_json::from_str(&said).unwrap_or_default();
        let message = parsed["message"].as_str().or(said.lines().next()).or(reply.lines().next());
        Err(self.refusal(doing, message.unwrap_or("it closed the connection")))
    }

    pub(super) async fn get_json(&self, path: &str) -> Result<Value> {
        // HTTP/1.0, so that the body is simply the rest of the stream.
        let head = format!("GET {path} HTTP/1.0");
        let (mut reader, _input) = self.request("describe itself", &head, "").await?;
        let mut body = Vec::new();
        reader.read_to_end(&mut body).await?;
        serde_json::from_slice(&body).context("the engine's reply")
    }

    pub(super) async fn hijack(&self, path: &str, body: &str, tty: bool) -> Result<Attached> {
        let head = format!("POST {path} HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: tcp");
        let (reader, input) = self.request("attach to the container", &head, body).await?;
        let frames = Frames { stderr: false, remaining: if tty { usize::MAX } else { 0 } };
        let output = Box::pin(FramedRead::with_capacity(reader, frames, READ_BUFFER));
        Ok(Attached { input, output })
    }
}

/// Each frame has a stream's number and a length. A terminal's output is one endless frame.
struct Frames {
    stderr: bool,
    remaining: usize,
}

impl Decoder for Frames {
    type Item = Output;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Output>> {
        while self.remaining == 0 && buffer.len() >= 8 {
            self.stderr = buffer.get_u32_le() >= 2;
            self.remaining = buffer.get_u32() as usize;
        }
        let length = self.remaining.min(buffer.len());
        if length == 0 {
            buffer.reserve(READ_BUFFER / 4);
            return Ok(None);
        }
        self.remaining -= length;
        let bytes = buffer.split_to(length).freeze();
        Ok(Some(if self.stderr { Output::Stderr(bytes) } else { Output::Stdout(bytes) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_may_arrive_a_byte_at_a_time() {
        let wire = b"\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\x01\x02\x02\0\0\0\0\0\0\x01e";
        let (mut frames, mut buffer) = (Frames { stderr: false, remaining: 0 }, BytesMut::new());
        let decode = |byte: &u8| {
            buffer.extend([byte]);
            frames.decode(&mut buffer).unwrap()
        };
        let decoded: Vec<_> = wire.iter().filter_map(decode).collect();
        assert_eq!(decoded, [Output::Stdout("\x02".into()), Output::Stderr("e".into())]);
    }
}
