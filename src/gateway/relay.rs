//! The HTTP/2 server that a container's relay talks to: one CONNECT stream for each connection.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http_body_util::Empty;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::Semaphore;

use super::address::LOOPBACK;
use super::forwards::Tickets;
use super::http::{self, Io, Request, root_cause};
use super::spec::Channel;
use super::tasks::{Scope, Tasks};
use super::{MAX_CONNECTIONS, Service, Shared, upstream};
use crate::error::{Context, Result};

/// How far the relay may send ahead of a stream's reader.
const STREAM_WINDOW: u32 = 256 << 10;
/// Above what is served, so that the excess is refused rather than left to queue in the relay.
const MAX_STREAMS: u32 = 2 * MAX_CONNECTIONS as u32;
const MAX_HEADER_BYTES: u32 = 1024;
/// Passing either of hyper's limits on resets ends the session, and a busy one passes its defaults.
const MAX_RESETS: usize = 100_000;

pub(super) async fn serve(shared: Arc<Shared>, io: impl Io) -> Result<()> {
    let scope = Scope::default();
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let relay = Arc::new(Relay { shared, tickets: Tickets::default(), places });
    let tasks = Tasks::clone(&scope);
    let open = service_fn(move |request| {
        let mut response = hyper::Response::new(Empty::<Bytes>::new());
        *response.status_mut() = relay.open(request, &tasks);
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let served = http2::Builder::new(Tasks::clone(&scope))
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        // Room for every stream's window at once, so that a stalled stream holds up no other.
        .initial_connection_window_size(STREAM_WINDOW * MAX_STREAMS)
        .max_frame_size(STREAM_WINDOW)
        .max_header_list_size(MAX_HEADER_BYTES)
        .max_pending_accept_reset_streams(MAX_RESETS)
        .max_local_error_reset_streams(MAX_RESETS)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(io), open)
        .await;
    served.map_err(|error| root_cause(&error)).context("the container's relay failed")
}

struct Relay {
    shared: Arc<Shared>,
    tickets: Tickets,
    places: Arc<Semaphore>,
}

impl Relay {
    fn open(self: &Arc<Self>, request: Request, tasks: &Tasks) -> StatusCode {
        let channel = request.uri().authority().and_then(|name| Channel::parse(name.as_str()));
        let Some(channel) = channel.filter(|_| request.method() == Method::CONNECT) else {
            return StatusCode::BAD_REQUEST;
        };
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            if let Channel::Dial(ticket) = channel {
                self.tickets.redeem(ticket);
            }
            let line = format!("refusing connections: the container has {MAX_CONNECTIONS} open");
            self.shared.notices.once(line);
            return StatusCode::SERVICE_UNAVAILABLE;
        };
        if !self.offers(channel) {
            return StatusCode::FORBIDDEN;
        }
        let relay = self.clone();
        tasks.spawn(async move {
            if let Ok(stream) = hyper::upgrade::on(request).await {
                relay.carry(channel, TokioIo::new(stream)).await;
            }
            drop(place);
        });
        StatusCode::OK
    }

    fn offers(&self, channel: Channel) -> bool {
        let spec = &self.shared.spec;
        match channel {
            Channel::Proxy => spec.proxy.is_some(),
            Channel::Broker => spec.broker.is_some(),
            Channel::Service(port) => spec.services.contains(&port),
            Channel::SshAgent => spec.ssh_agent.is_some(),
            Channel::Clipboard => spec.clipboard.is_some(),
            Channel::Control | Channel::Dial(_) => !spec.ports.is_empty(),
        }
    }

    async fn carry(&self, channel: Channel, mut stream: TokioIo<Upgraded>) -> Option<()> {
        let shared = &self.shared;
        match channel {
            Channel::Proxy => shared.serve_http(Service::Proxy, stream).await,
            Channel::Broker => shared.serve_http(Service::Broker, stream).await,
            Channel::Service(port) => {
                let socket = upstream::dial(&LOOPBACK, port).await;
                http::join(stream, self.reached(&format!("port {port}"), socket)?).await;
            }
            Channel::SshAgent => {
                let socket = UnixStream::connect(shared.spec.ssh_agent.as_ref()?).await;
                http::join(stream, self.reached("the SSH agent", socket)?).await;
            }
            Channel::Clipboard => {
                let image = shared.paste.as_ref()?.image(Instant::now(), &shared.notices).await?;
                for piece in image.chunks(STREAM_WINDOW as usize) {
                    stream.write_all(piece).await.ok()?;
                }
                stream.shutdown().await.ok()?;
            }
            Channel::Control => {
                shared.ports.as_ref()?.control(stream, &self.tickets, &shared.notices).await;
            }
            Channel::Dial(ticket) => http::join(stream, self.tickets.redeem(ticket)?).await,
        }
        Some(())
    }

    fn reached<Socket>(&self, what: &str, socket: io::Result<Socket>) -> Option<Socket> {
        let notices = &self.shared.notices;
        socket
            .map_err(|cause| notices.once(format!("cannot reach {what} on the host: {cause}")))
            .ok()
    }
}
