//! Answers `clause attach`, `shell`, `port`, `ps` and `stop`, at a socket that only the user can open.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::TaskTracker;

use super::foreground;
use super::guest::Guest;
use super::steering::SessionControl;
use super::viewer::Viewer;
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::protocol::client::{ActivityState, ClientRequest, GREETING, Reply, SessionStatus};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::{Incoming, Link, Side, Stream, accept_patiently};

/// For a shell in another terminal to hear how it ended.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Clients {
    shells: TaskTracker,
    /// It is empty once the session has let go of its folder and kept its receipt.
    pub(super) holders: TaskTracker,
    /// Only a supervisor in a process of its own has it.
    pub(super) steering: Arc<OnceLock<Arc<SessionControl>>>,
}

impl Clients {
    /// It never ends.
    pub(super) async fn serve(
        &self,
        listener: Option<UnixListener>,
        guest: &Guest,
        gateway: &Gateway,
    ) {
        let Some(listener) = listener else { return std::future::pending().await };
        let shared = Arc::new((guest.clone(), gateway.clone()));
        loop {
            let (socket, _) = accept_patiently(|| listener.accept()).await;
            let (clients, shared) = (self.clone(), Arc::downgrade(&shared));
            tokio::spawn(async move {
                let (incoming, pump) = greet(socket).await.ok()?;
                let session = || Some((*shared.upgrade()?).clone());
                tokio::join!(pump, clients.serve_link(incoming, session)).0.ok()
            });
        }
    }

    /// Until the link or the session ends.
    pub(super) async fn serve_link(
        self,
        mut incoming: Incoming,
        session: impl Fn() -> Option<(Guest, Gateway)>,
    ) {
        while let Some(stream) = incoming.recv().await
            && let Some((guest, gateway)) = session()
        {
            tokio::spawn(self.clone().answer(stream, guest, gateway));
        }
    }

    pub(super) async fn finish(&self) {
        self.shells.close();
        tokio::time::timeout(LAST_WORDS, self.shells.wait()).await.ok();
    }

    async fn answer(self, mut stream: Stream, guest: Guest, gateway: Gateway) -> Result<()> {
        let request = packet::receive(&mut stream, TRUSTED_LIMIT).await?;
        let steering = self.steering.get().ok_or_else(|| {
            Error::new("that session has no terminal of its own, or is still starting")
        });
        let attachment = steering.as_ref().map(|own| own.attachment()).unwrap_or_default();
        let outcome = match request {
            ClientRequest::Status => {
                let (ports, hosts) = (gateway.forwarded_ports(), gateway.questions().list());
                let asks = hosts.iter().any(|host| host.waiting);
                let state = match steering {
                    _ if asks => ActivityState::Waiting,
                    Ok(own) => own.activity.seen().state(),
                    Err(_) => ActivityState::Unknown,
                };
                let status = SessionStatus { ports, attachment, state, hosts };
                return Ok(packet::send(&mut stream, &status).await?);
            }
            ClientRequest::Stop => {
                guest.stopping.cancel();
                self.holders.close();
                self.holders.wait().await;
                return Ok(());
            }
            ClientRequest::PreferEditor(port) => {
                gateway.prefer_editor(port);
                return Ok(());
            }
            ClientRequest::Run(mut command) => {
                if let Ok(own) = steering
                    && command.argv == ["bash"]
                {
                    command.argv[0] = own.plan.shell().into();
                }
                let (viewer, _running) = (Viewer::new(stream.clone()), self.shells.token());
                viewer.report(foreground::run(&guest, &gateway, command, &viewer).await);
                viewer.close().await;
                stream.closed().await;
                return Ok(());
            }
            ClientRequest::Attach(size) => {
                if let Err(error) = steering.and_then(|own| own.attach(stream.clone(), size)) {
                    let viewer = Viewer::new(stream);
                    viewer.report(Err(error));
                    viewer.close().await;
                }
                return Ok(());
            }
            ClientRequest::Forward(host, container) => gateway.forward(host, container),
            ClientRequest::StopForwarding(host) => gateway.stop_forwarding(host),
            ClientRequest::Diff => async { steering?.diff().await }.await,
            ClientRequest::Decide(number, decision) => {
                async { steering?.decide(&gateway, number, decision).await }.await
            }
        };
        let reply: Reply = outcome.map_err(|error| (error.message, error.hints));
        Ok(packet::send(&mut stream, &reply).await?)
    }
}

/// The supervisor's side of a client's connection. The future moves its bytes.
pub(super) async fn greet(
    mut socket: UnixStream,
) -> std::io::Result<(Incoming, impl Future<Output = std::io::Result<()>>)> {
    socket.write_all(GREETING).await?;
    let (reader, writer) = socket.into_split();
    let (_, incoming, pump) = Link::new(Side::Answerer, reader, writer);
    Ok((incoming, pump))
}

/// The client's side. It fails at once if the supervisor speaks another link.
pub async fn connect(mut socket: UnixStream) -> Result<Link> {
    use tokio::io::AsyncReadExt;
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
    packet::send(&mut stream, request).await.ok();
    let answer = packet::receive(&mut stream, TRUSTED_LIMIT).await;
    answer.map_err(|_| Error::new("the session has ended"))
}
