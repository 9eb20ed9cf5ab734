//! Offers a container's published port at the session's loopback.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::mpsc;

use crate::guest::ports;
use crate::guest::uplink::Uplink;
use crate::protocol::datagrams::MAX_DATAGRAM_BYTES;
use crate::protocol::docker::DockerAnswer;
use crate::protocol::guest::{Channel, PublishedPort, Transport};
use crate::protocol::packet::{self, UNTRUSTED_LIMIT, receive_datagram, send_datagram};
use crate::protocol::{Stream, accept_patiently, join};

/// Of one UDP port. Past it the oldest is forgotten, and gets a new flow if it sends again.
const MAX_SENDERS: usize = 64;
const MAX_WAITING_DATAGRAMS: usize = 64;

enum Listener {
    Tcp(TcpListener),
    Udp(UdpSocket),
}

/// Until the engine closes the stream.
pub async fn offer(port: PublishedPort, mut stream: Stream, engine: Uplink) -> io::Result<()> {
    let PublishedPort { transport, at, target } = port;
    let bound = match transport {
        Transport::Tcp => ports::bind(at).map(Listener::Tcp),
        Transport::Udp => UdpSocket::bind(at).await.map(Listener::Udp),
    };
    let answer: DockerAnswer = match &bound {
        Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => {
            Err(format!("listen on {at} in the session: address already in use"))
        }
        Err(cause) if at.is_ipv4() => Err(format!("listen on {at} in the session: {cause}")),
        // Docker publishes each port for IPv6 too, which the session may lack.
        _ => Ok(()),
    };
    packet::send(&mut stream, &answer).await?;
    let serving = async {
        match bound? {
            Listener::Tcp(listener) => serve_tcp(listener, target, engine).await,
            Listener::Udp(socket) => serve_udp(socket.into(), target, engine).await,
        }
    };
    tokio::select! { ended = serving => ended, () = stream.closed() => Ok(()) }
}

async fn serve_tcp(listener: TcpListener, target: SocketAddr, engine: Uplink) -> io::Result<()> {
    loop {
        let (client, _) = accept_patiently(|| listener.accept()).await;
        let (stream, place) = engine.open(&Channel::Tcp(target)).await?;
        tokio::spawn(async move {
            // A failure closes the connection, as it does under Docker's own proxy.
            carry(client, stream).await.ok();
            drop(place);
        });
    }
}

async fn carry(client: TcpStream, mut stream: Stream) -> io::Result<()> {
    client.set_nodelay(true)?;
    if packet::receive(&mut stream, UNTRUSTED_LIMIT).await? {
        join(stream, client).await;
    }
    Ok(())
}

async fn serve_udp(socket: Arc<UdpSocket>, target: SocketAddr, engine: Uplink) -> io::Result<()> {
    let mut senders: VecDeque<(SocketAddr, mpsc::Sender<Vec<u8>>)> = VecDeque::new();
    let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
    loop {
        let (length, from) = socket.recv_from(&mut buffer).await?;
        senders.retain(|(_, queue)| !queue.is_closed());
        if senders.iter().all(|(known, _)| *known != from) {
            let (queue, waiting) = mpsc::channel(MAX_WAITING_DATAGRAMS);
            tokio::spawn(carry_flow(socket.clone(), from, waiting, target, engine.clone()));
            senders.truncate(MAX_SENDERS - 1);
            senders.push_front((from, queue));
        }
        if let Some((_, queue)) = senders.iter().find(|(known, _)| *known == from) {
            // With a full queue it is lost, as on any network.
            queue.try_send(buffer[..length].to_vec()).ok();
        }
    }
}

async fn carry_flow(
    socket: Arc<UdpSocket>,
    sender: SocketAddr,
    mut waiting: mpsc::Receiver<Vec<u8>>,
    target: SocketAddr,
    engine: Uplink,
) -> io::Result<()> {
    let (mut outgoing, _place) = engine.open(&Channel::Udp(target)).await?;
    let mut incoming = outgoing.clone();
    let sending = async {
        while let Some(datagram) = waiting.recv().await {
            send_datagram(&mut outgoing, &datagram).await?;
        }
        Ok(())
    };
    let receiving = async {
        loop {
            socket.send_to(&receive_datagram(&mut incoming).await?, sender).await?;
        }
    };
    tokio::select! { ended = sending => ended, ended = receiving => ended }
}
