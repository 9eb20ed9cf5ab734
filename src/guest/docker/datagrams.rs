//! Joins a stream of datagrams to a UDP socket.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::io::Interest;
use tokio::net::UdpSocket;

use crate::protocol::Stream;
use crate::protocol::packet::{receive_datagram, send_datagram};

pub const MAX_DATAGRAM_BYTES: usize = u16::MAX as usize;

/// It ends when either side refuses or closes.
pub async fn dial(to: SocketAddr, stream: Stream) -> io::Result<()> {
    let (socket, mut outgoing, mut incoming) = (socket_to(to).await?, stream.clone(), stream);
    let sending = async {
        loop {
            socket.send(&receive_datagram(&mut outgoing).await?).await?;
        }
    };
    let receiving = async {
        loop {
            send_datagram(&mut incoming, &receive(&socket).await?).await?;
        }
    };
    tokio::select! { ended = sending => ended, ended = receiving => ended }
}

pub async fn socket_to(address: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(address).await?;
    Ok(socket)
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
