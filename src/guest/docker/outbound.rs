//! Makes the engine's connections and look-ups, as any program in the session would.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use super::names;
use crate::guest::{files, ports};
use crate::protocol::docker::SESSION_ADDRESS;
use crate::protocol::guest::RESOLVER;
use crate::protocol::packet::{receive_datagram, send_datagram};
use crate::protocol::{Stream, datagrams};

/// The host may be asking the user about the name, which takes up to a minute.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(70);
const MAX_RESOLVER_FILE_BYTES: u64 = 16 << 10;

pub async fn carry_tcp(to: SocketAddr, stream: Stream) -> io::Result<()> {
    ports::dial_address(as_session_sees(to), stream).await
}

pub async fn carry_udp(to: SocketAddr, stream: Stream) -> io::Result<()> {
    datagrams::join(stream, datagrams::socket_to(as_session_sees(to)).await?).await
}

pub async fn look_up(mut stream: Stream) -> io::Result<()> {
    let query = receive_datagram(&mut stream).await?;
    if let Some(reply) = names::answer_about_session(&query) {
        return send_datagram(&mut stream, &reply).await;
    }
    let socket = datagrams::socket_to(name_server()).await?;
    socket.send(&query).await?;
    let reply = tokio::time::timeout(LOOKUP_PATIENCE, datagrams::receive(&socket)).await??;
    send_datagram(&mut stream, &reply).await
}

fn as_session_sees(address: SocketAddr) -> SocketAddr {
    if address == RESOLVER {
        name_server()
    } else if address.ip() == SESSION_ADDRESS {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}

/// The session's own, which on an open network is the one that its engine gave it.
fn name_server() -> SocketAddr {
    let text = files::read_start("/etc/resolv.conf".as_ref(), MAX_RESOLVER_FILE_BYTES);
    let named = |line: &str| line.strip_prefix("nameserver")?.trim().parse::<IpAddr>().ok();
    let first = text.unwrap_or_default().lines().find_map(named);
    first.map_or(RESOLVER, |address| (address, RESOLVER.port()).into())
}
