//! The container's end of its connections to the host, and of the host's to it.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener};

use crate::protocol::guest::{Account, Channel, GuestAnswer, GuestFailure, ListenAddress};
use crate::protocol::{Link, Stream, accept_patiently, join, packet};

const BACKLOG: u32 = 1024;
/// The kernel would otherwise let each stalled download's queue grow to megabytes.
const SEND_BUFFER: u32 = 128 << 10;
const WATCH_INTERVAL: Duration = Duration::from_millis(400);
const MAX_REPORTED_PORTS: usize = 512;
/// As /proc spells the addresses that [`dial`] reaches, less their leading zeros: any, 127.0.0.1,
/// that mapped to IPv6, and ::1.
const REACHABLE: [&str; 4] = ["", "100007F", "FFFF00000100007F", "1000000"];

/// Carries each connection to `address` to the host, until the guest ends.
pub fn listen(
    address: ListenAddress,
    channel: Channel,
    account: Account,
    link: Link,
) -> GuestAnswer {
    let start = || -> io::Result<()> {
        match &address {
            ListenAddress::Port(port) => {
                serve(bind(SocketAddrV4::new(Ipv4Addr::LOCALHOST, *port))?, link, channel);
            }
            ListenAddress::At(address) => serve(bind(*address)?, link, channel),
            ListenAddress::Socket(path) => {
                path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                let listener = UnixListener::bind(path)?;
                std::os::unix::fs::chown(path, Some(account.uid), None)?;
                tokio::spawn(async move {
                    loop {
                        let (socket, _) = accept_patiently(|| listener.accept()).await;
                        tokio::spawn(carry(socket, link.open(), channel.clone()));
                    }
                });
            }
        }
        Ok(())
    };
    start().map_err(|cause| GuestFailure::Listen { address, cause: cause.to_string() })
}

fn serve(listener: TcpListener, link: Link, channel: Channel) {
    tokio::spawn(async move {
        loop {
            let (socket, _) = accept_patiently(|| listener.accept()).await;
            socket.set_nodelay(true).ok();
            tokio::spawn(carry(socket, link.open(), channel.clone()));
        }
    });
}

pub fn bind(address: SocketAddrV4) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.set_send_buffer_size(SEND_BUFFER)?;
    socket.bind(address.into())?;
    socket.listen(BACKLOG)
}

async fn carry(socket: impl AsyncRead + AsyncWrite, mut stream: Stream, channel: Channel) {
    if packet::send(&mut stream, &channel).await.is_ok() {
        join(stream, socket).await;
    }
}

pub async fn dial(port: u16, stream: Stream) -> io::Result<()> {
    // A dev server may be bound to either loopback address.
    let addresses = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    let socket = TcpStream::connect(&addresses.map(|ip| SocketAddr::new(ip, port))[..]).await?;
    socket.set_nodelay(true)?;
    join(stream, socket).await;
    Ok(())
}

pub async fn watch_ports(mut stream: Stream, is_hidden: impl Fn(u16) -> bool) -> io::Result<()> {
    let mut reported = Vec::new();
    while tokio::time::timeout(WATCH_INTERVAL, stream.closed()).await.is_err() {
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
        let mut ports = listening(&tables.into_iter().flatten().collect::<String>());
        ports.retain(|port| !is_hidden(*port));
        if ports != reported {
            packet::send(&mut stream, &ports).await?;
            reported = ports;
        }
    }
    Ok(())
}

fn listening(tables: &str) -> Vec<u16> {
    let port = |row: &str| {
        let fields: Vec<_> = row.split_whitespace().collect();
        let [_, local, _, "0A", ..] = fields[..] else { return None };
        let (address, port) = local.split_once(':')?;
        let reachable = REACHABLE.contains(&address.trim_start_matches('0'));
        if reachable { u16::from_str_radix(port, 16).ok() } else { None }
    };
    let ports: BTreeSet<_> = tables.lines().filter_map(port).collect();
    ports.into_iter().take(MAX_REPORTED_PORTS).collect()
}
