//! Asks the host's name servers for a record that the system's resolver cannot give, such as SRV.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use super::wire::{self, DnsAnswer, DnsQuery};
use crate::protocol::datagrams;
use crate::protocol::packet::{receive_datagram, send_datagram};

const SERVER_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn ask(servers: &[SocketAddr], query: &DnsQuery) -> DnsAnswer {
    for server in servers {
        if let Ok(Ok(reply)) = timeout(SERVER_TIMEOUT, ask_one(*server, query)).await
            && !wire::is_failure(&reply)
        {
            return DnsAnswer::Relayed(reply);
        }
    }
    DnsAnswer::Failure
}

async fn ask_one(server: SocketAddr, query: &DnsQuery) -> io::Result<Vec<u8>> {
    // The last bits of such an id are random.
    let id = uuid::Uuid::new_v4().as_u128() as u16;
    let (socket, onward) = (datagrams::socket_to(server).await?, query.onward(id));
    socket.send(&onward).await?;
    let mut reply = Vec::with_capacity(4096);
    while !query.is_answered_by(id, &reply) {
        reply.clear();
        socket.recv_buf(&mut reply).await?;
    }
    if wire::is_truncated(&reply) {
        let mut socket = TcpStream::connect(server).await?;
        send_datagram(&mut socket, &onward).await?;
        reply = receive_datagram(&mut socket).await?;
    }
    if query.is_answered_by(id, &reply) {
        Ok(reply)
    } else {
        Err(io::ErrorKind::InvalidData.into())
    }
}
