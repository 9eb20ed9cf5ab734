//! Answers `clause shell`, `ps` and `stop`, at a socket that only the user can open.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::TaskTracker;

use super::foreground::{self, Screen};
use super::guest::Guest;
use crate::error::{Error, Result};
use crate::gateway::Gateway;
use crate::protocol::client::{ClientRequest, GREETING, SessionStatus};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::{Incoming, Link, Side, Stream, accept_patiently};

/// For a shell in another terminal to hear how it ended.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Clients {
    connections: TaskTracker,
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
            let shared = Arc::downgrade(&shared);
            self.connections.spawn(async move {
                let (mut incoming, pump) = greet(socket).await.ok()?;
                let answer = async {
                    while let Some(stream) = incoming.recv().await {
                        let (guest, gateway) = (*shared.upgrade()?).clone();
                        tokio::spawn(answer(stream, guest, gateway));
                    }
                    Some(())
                };
                tokio::join!(pump, answer).1
            });
        }
    }

    pub(super) async fn finish(&self) {
        self.connections.close();
        tokio::time::timeout(LAST_WORDS, self.connections.wait()).await.ok();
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

async fn answer(mut stream: Stream, guest: Guest, gateway: Gateway) -> Result<()> {
    match packet::receive(&mut stream, TRUSTED_LIMIT).await? {
        ClientRequest::Status => {
            let status = SessionStatus { ports: gateway.forwarded_ports() };
            packet::send(&mut stream, &status).await?;
        }
        ClientRequest::PreferEditor(port) => gateway.prefer_editor(port),
        ClientRequest::Stop => guest.stopping.cancel(),
        ClientRequest::Run(command) => {
            let screen = Screen::new(stream);
            screen.report(foreground::run(&guest, &gateway, command, &screen, None).await);
            screen.close().await;
        }
    }
    Ok(())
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
