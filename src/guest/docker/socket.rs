//! Docker's socket in the session. Its first client has the host start the engine.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit};
use tokio::task::JoinSet;

use super::{meeting, outbound, published};
use crate::guest::ports;
use crate::guest::uplink::Uplink;
use crate::protocol::docker::{DockerAnswer, SOCKET};
use crate::protocol::guest::{Account, Channel};
use crate::protocol::packet::{self, UNTRUSTED_LIMIT};
use crate::protocol::{Incoming, Stream, accept_patiently, join};

/// How long a client that is refused may go on sending, so that it gets to read why.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);

struct DockerSocket {
    host: Uplink,
    /// It is locked while the engine starts.
    engine: Mutex<Option<Uplink>>,
}

/// A socket that the image or a mount has put there stays.
pub fn serve_socket(account: Account, host: Uplink) {
    let Ok(listener) = ports::bind_socket(SOCKET.as_ref(), account) else { return };
    let socket = Arc::new(DockerSocket { host, engine: Mutex::default() });
    tokio::spawn(async move {
        loop {
            let (client, _) = accept_patiently(|| listener.accept()).await;
            tokio::spawn(socket.clone().serve(client));
        }
    });
}

impl DockerSocket {
    async fn serve(self: Arc<Self>, client: UnixStream) {
        match self.reach_daemon().await {
            Ok((stream, _place)) => drop(join(stream, client).await),
            Err(reason) => {
                // The client may have gone.
                tokio::time::timeout(REFUSAL_PATIENCE, refuse(client, &reason)).await.ok();
            }
        }
    }

    async fn reach_daemon(&self) -> io::Result<(Stream, OwnedSemaphorePermit)> {
        ask_for_docker(&self.engine().await?).await
    }

    async fn engine(&self) -> io::Result<Uplink> {
        let mut known = self.engine.lock().await;
        if let Some(engine) = known.as_ref().filter(|engine| engine.is_up()) {
            return Ok(engine.clone());
        }
        let (stream, _place) = ask_for_docker(&self.host).await?;
        let (link, incoming) = meeting::as_session(stream).await.map_err(|_| has_ended())?;
        let engine = Uplink::new(link);
        tokio::spawn(serve_engine(engine.clone(), incoming));
        Ok(known.insert(engine).clone())
    }
}

async fn ask_for_docker(peer: &Uplink) -> io::Result<(Stream, OwnedSemaphorePermit)> {
    let (mut stream, place) = peer.open(&Channel::Docker).await.map_err(|_| has_ended())?;
    let answer: DockerAnswer =
        packet::receive(&mut stream, UNTRUSTED_LIMIT).await.map_err(|_| has_ended())?;
    answer.map_err(io::Error::other)?;
    Ok((stream, place))
}

fn has_ended() -> io::Error {
    io::Error::other("the session's Docker engine has ended. The next command starts it again")
}

/// Its published ports and its connections end with its link.
async fn serve_engine(engine: Uplink, mut incoming: Incoming) {
    let mut streams = JoinSet::new();
    while let Some(mut stream) = incoming.recv().await {
        while streams.try_join_next().is_some() {}
        let engine = engine.clone();
        streams.spawn(async move {
            match packet::receive(&mut stream, UNTRUSTED_LIMIT).await? {
                Channel::Tcp(to) => outbound::carry_tcp(to, stream).await,
                Channel::Udp(to) => outbound::carry_udp(to, stream).await,
                Channel::Lookup => outbound::look_up(stream).await,
                Channel::Publish(port) => published::offer(port, stream, engine).await,
                _ => Ok(()),
            }
        });
    }
}

/// Answers as a daemon would, so that every client shows the reason.
async fn refuse(mut client: UnixStream, reason: &io::Error) -> io::Result<()> {
    // Go's client takes a reply that comes before its request for a fault.
    client.read_u8().await?;
    let body = serde_json::json!({ "message": format!("clause: {reason}") }).to_string();
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.write_all((head + &body).as_bytes()).await?;
    client.shutdown().await?;
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}
