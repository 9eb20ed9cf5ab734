//! Joins a stream of datagrams to a UDP socket.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::io::Interest;
use tokio::net::UdpSocket;

use super::link::stream::Stream;
use super::packet::{receive_datagram, send_datagram};

pub const MAX_DATAGRAM_BYTES: usize = 1 << 16;

/// The socket exchanges datagrams with this one address, and hears from no other.
pub async fn socket_to(address: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(address).await?;
    Ok(socket)
}

/// It ends when the stream does, or the other end refuses.
pub async fn join(stream: Stream, socket: UdpSocket) -> io::Result<()> {
    tokio::try_join!(send_all(stream.clone(), &socket), receive_all(&socket, stream)).map(drop)
}

async fn send_all(mut stream: Stream, socket: &UdpSocket) -> io::Result<()> {
    loop {
        match socket.send(&receive_datagram(&mut stream).await?).await {
            Err(refusal) if refusal.kind() == io::ErrorKind::ConnectionRefused => {
                return Err(refusal);
            }
            // Any other failure loses only this datagram.
            _ => {}
        }
    }
}

async fn receive_all(socket: &UdpSocket, mut stream: Stream) -> io::Result<()> {
    loop {
        send_datagram(&mut stream, &receive(socket).await?).await?;
    }
}

/// It waits with no buffer, so that an idle flow costs little.
pub async fn receive(socket: &UdpSocket) -> io::Result<Vec<u8>> {
    loop {
        if socket.ready(Interest::READABLE | Interest::ERROR).await?.is_error() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let mut datagram = Vec::with_capacity(MAX_DATAGRAM_BYTES);
        match socket.try_recv_buf(&mut datagram) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
            received => return received.map(|_| datagram),
        }
    }
}
