//! Requests to the engine's API. clause makes about ten kinds, and reads few fields of each reply.

use std::io;
use std::pin::Pin;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::{FutureExt, Stream};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, CONTENT_TYPE, HOST, UPGRADE};
use hyper::http::request::Builder;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::either::Either;

use super::{Address, Engine, retry, service, versioned};
use crate::error::{Kind, Result};
use crate::protocol::packet::Output;
use crate::text;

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
        body: Bytes,
    ) -> Result<(
        impl Future<Output = hyper::Result<Response<Incoming>>> + use<>,
        impl Future<Output = hyper::Result<()>> + Send + use<>,
    )> {
        let request = request.header(HOST, "engine").body(Full::new(body));
        let handshake = http1::handshake(TokioIo::new(self.dial().await?));
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        Ok((sender.send_request(request.map_err(io::Error::other)?), connection.with_upgrades()))
    }

    /// Sends a request and does not wait for its reply.
    pub(super) async fn post_unattended(&self, path: &str) -> Result<()> {
        let (_reply, connection) =
            self.begin(Request::post(versioned(self.facts.api, path)), Bytes::new()).await?;
        // One step writes it, since the connection is new.
        connection.now_or_never();
        Ok(())
    }

    async fn send(&self, doing: &str, request: Builder, body: Bytes) -> Result<Response<Incoming>> {
        let (reply, connection) = self.begin(request, body).await?;
        tokio::spawn(connection);
        reply.await.map_err(|cause| self.refusal(doing, &cause.to_string()))
    }

    /// `path` is sent as it is. The reply may have any status.
    async fn exchange(
        &self,
        doing: &str,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Response<Value>> {
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let reads_images = path.contains("/images/") || path.contains("/containers/create");
        let mut tries = 1;
        loop {
            let request = Request::builder()
                .method(&method)
                .uri(path)
                .header(CONTENT_TYPE, "application/json");
            let reply = read_json(self.send(doing, request, body.clone()).await?).await?;
            let said = reply.body()["message"].as_str().unwrap_or_default();
            let may_pass =
                reads_images && reply.status().is_server_error() && retry::met_a_removal(said);
            if !may_pass || tries == retry::MAX_TRIES {
                return Ok(reply);
            }
            tracing::debug!("asking again: {said}");
            tries += 1;
        }
    }

    fn accepted(&self, doing: &str, reply: Response<Value>) -> Result<Response<Value>> {
        let status = reply.status();
        // An engine answers 304 where it had nothing to do.
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(reply);
        }
        let error =
            self.refusal(doing, reply.body()["message"].as_str().unwrap_or(&status.to_string()));
        Err(if status == StatusCode::CONFLICT { error.kind(Kind::InUse) } else { error })
    }

    pub(super) async fn post(&self, doing: &str, path: &str, body: &Value) -> Result<()> {
        let reply =
            self.exchange(doing, Method::POST, &versioned(self.facts.api, path), body).await?;
        self.accepted(doing, reply).map(drop)
    }

    /// `None` if the engine has no such container or image.
    pub(super) async fn if_found(
        &self,
        doing: &str,
        method: Method,
        path: &str,
    ) -> Result<Option<Value>> {
        let path = versioned(self.facts.api, path);
        let reply = self.exchange(doing, method, &path, &Value::Null).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(self.accepted(doing, reply)?.into_body()))
    }

    pub(super) async fn get_json(&self, path: &str) -> Result<Value> {
        Ok(self.get(&versioned(self.facts.api, path)).await?.into_body())
    }

    /// `path` is sent as it is, with or without a version.
    pub(super) async fn get(&self, path: &str) -> Result<Response<Value>> {
        let doing = "describe itself";
        let reply =
            self.accepted(doing, self.exchange(doing, Method::GET, path, &Value::Null).await?)?;
        if reply.body().is_null() {
            return Err(self.refusal(doing, "its reply is no JSON"));
        }
        Ok(reply)
    }

    pub async fn attach(&self, name: &str) -> Result<Attached> {
        let doing = "attach to the container";
        let query = "stream=1&stdin=1&stdout=1&stderr=1&detachKeys=";
        let request =
            Request::post(versioned(self.facts.api, &format!("/containers/{name}/attach?{query}")));
        let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "tcp");
        let reply = self.send(doing, request, Bytes::new()).await?;
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
            self.accepted(doing, read_json(reply).await?)?;
            return Err(self.refusal(doing, "it gave no stream"));
        }
        let upgraded = hyper::upgrade::on(reply).await;
        let upgraded = upgraded.map_err(|cause| self.refusal(doing, &cause.to_string()))?;
        let (reader, input) = tokio::io::split(TokioIo::new(upgraded));
        let output = Box::pin(FramedRead::with_capacity(reader, Frames::default(), READ_BUFFER));
        Ok(Attached { input: Box::new(input), output })
    }
}

async fn read_json(reply: Response<Incoming>) -> Result<Response<Value>> {
    let (head, body) = reply.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let value = match serde_json::from_slice(&body) {
        Ok(value) => value,
        // A proxy in front of the socket refuses in plain text.
        Err(_) if !head.status.is_success() && !body.is_empty() => {
            json!({ "message": text::tail(&body, 1024) })
        }
        Err(_) => Value::Null,
    };
    Ok(Response::from_parts(head, value))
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
