//! The engine's socket, for what bollard cannot do: it guesses a stream's framing from the first
//! byte, always waits for a reply, and fails a whole reply on one unknown value.

use std::io;
use std::pin::Pin;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::{FutureExt, Stream};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, HOST, UPGRADE};
use hyper::http::request::Builder;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::either::Either;

use super::{Address, Engine, service, versioned};
use crate::error::{Context, Result};
use crate::protocol::packet::Output;

const READ_BUFFER: usize = 256 * 1024;

/// The main process's streams. Dropping both is the end of its input.
pub struct Attached {
    pub input: Box<dyn AsyncWrite + Send + Unpin>,
    pub output: Pin<Box<dyn Stream<Item = io::Result<Output>> + Send>>,
}

impl Engine {
    /// A connection that can be written at once.
    pub(super) async fn dial(&self) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>> {
        let endpoint = &self.endpoint;
        let unreachable = |cause: io::Error| {
            endpoint.unreachable(&cause, cause.kind() == io::ErrorKind::PermissionDenied)
        };
        Ok(match &endpoint.address {
            Address::Unix(path) => Either::Left(match UnixStream::connect(path).await {
                Err(_) if endpoint.private => {
                    let runtime = self.service_runtime.as_deref();
                    service::start(&self.host, &endpoint.program, path, runtime).await?
                }
                other => other.map_err(unreachable)?,
            }),
            Address::Tcp(address) => {
                let stream = TcpStream::connect(address).await.map_err(unreachable)?;
                stream.set_nodelay(true)?;
                Either::Right(stream)
            }
        })
    }

    /// The reply, and the future that must run for the request to leave and the reply to come.
    async fn begin(
        &self,
        request: Builder,
    ) -> Result<(
        impl Future<Output = hyper::Result<Response<Incoming>>> + use<>,
        impl Future<Output = hyper::Result<()>> + Send + use<>,
    )> {
        let request = request.header(HOST, "engine").body(Empty::<Bytes>::new());
        let handshake = http1::handshake(TokioIo::new(self.dial().await?));
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        Ok((sender.send_request(request.map_err(io::Error::other)?), connection.with_upgrades()))
    }

    /// Sends a request and does not wait for its reply.
    pub(super) async fn post_unattended(&self, path: &str) -> Result<()> {
        let (_reply, connection) =
            self.begin(Request::post(versioned(self.facts.api, path))).await?;
        // One step writes it, since the connection is new.
        connection.now_or_never();
        Ok(())
    }

    pub(super) async fn request(
        &self,
        doing: &str,
        request: Builder,
    ) -> Result<Response<Incoming>> {
        let (reply, connection) = self.begin(request).await?;
        tokio::spawn(connection);
        let reply = reply.await.map_err(|cause| self.refusal(doing, &cause.to_string()))?;
        let status = reply.status();
        if status.is_success() || status.is_informational() {
            return Ok(reply);
        }
        let said = reply.collect().await.unwrap_or_default().to_bytes();
        let parsed: Value = serde_json::from_slice(&said).unwrap_or_default();
        Err(self.refusal(doing, parsed["message"].as_str().unwrap_or(&status.to_string())))
    }

    pub(super) async fn get_json(&self, path: &str) -> Result<Value> {
        Ok(self.get(&versioned(self.facts.api, path)).await?.into_body())
    }

    /// `path` is sent as it is, with or without a version.
    pub(super) async fn get(&self, path: &str) -> Result<Response<Value>> {
        let (head, body) = self.request("describe itself", Request::get(path)).await?.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        Ok(Response::from_parts(head, serde_json::from_slice(&body).context("the engine's reply")?))
    }

    pub async fn attach(&self, name: &str) -> Result<Attached> {
        let doing = "attach to the container";
        let query = "stream=1&stdin=1&stdout=1&stderr=1&detachKeys=";
        let request =
            Request::post(versioned(self.facts.api, &format!("/containers/{name}/attach?{query}")));
        let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "tcp");
        let upgraded = hyper::upgrade::on(self.request(doing, request).await?).await;
        let upgraded = upgraded.map_err(|cause| self.refusal(doing, &cause.to_string()))?;
        let (reader, input) = tokio::io::split(TokioIo::new(upgraded));
        let output = Box::pin(FramedRead::with_capacity(reader, Frames::default(), READ_BUFFER));
        Ok(Attached { input: Box::new(input), output })
    }
}

/// Each frame has a stream's number and a length.
#[derive(Default)]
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
        let (mut frames, mut buffer) = (Frames::default(), BytesMut::new());
        let decode = |byte: &u8| {
            buffer.extend([byte]);
            frames.decode(&mut buffer).unwrap()
        };
        let decoded: Vec<_> = wire.iter().filter_map(decode).collect();
        assert_eq!(decoded, [Output::Stdout("\x02".into()), Output::Stderr("e".into())]);
    }
}
