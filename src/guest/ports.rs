//! The container's own ports: those at which the guest listens for the host, and those that the
//! host dials.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener};

use super::uplink::Uplink;
use crate::protocol::guest::{
    Account, Channel, GuestAnswer, GuestFailure, ListenAddress, OWN_V4, SECRETS_ADDRESS,
    is_own_address,
};
use crate::protocol::{Stream, accept_patiently, join, packet};

const BACKLOG: u32 = 4096;
/// The kernel would otherwise let each stalled transfer's queue grow to megabytes.
const BUFFER: u32 = 128 << 10;
pub const WATCH_INTERVAL: Duration = Duration::from_millis(400);
const MAX_REPORTED_PORTS: usize = 512;
/// As /proc spells the addresses that [`dial`] reaches, less their leading zeros: any, 127.0.0.1,
/// that mapped to IPv6, and ::1.
const REACHABLE: [&str; 4] = ["", "100007F", "FFFF00000100007F", "1000000"];

/// Carries each connection to `address` to the host, until the guest ends.
pub fn listen(
    address: ListenAddress,
    channel: Channel,
    account: Account,
    uplink: Uplink,
) -> GuestAnswer {
    let start = || -> io::Result<()> {
        let at = match &address {
            ListenAddress::Port(port) => (Ipv4Addr::LOCALHOST, *port).into(),
            ListenAddress::At(address) => (*address).into(),
            ListenAddress::Socket(path) => {
                let listener = bind_socket(path, account)?;
                tokio::spawn(async move {
                    loop {
                        let (socket, _) = accept_patiently(|| listener.accept()).await;
                        carry(socket, &uplink, &channel).await;
                    }
                });
                return Ok(());
            }
        };
        tokio::spawn(serve(bind(at)?, uplink, channel));
        Ok(())
    };
    start().map_err(|cause| GuestFailure::Listen { address, cause: cause.to_string() })
}

pub async fn serve(listener: TcpListener, uplink: Uplink, channel: Channel) {
    loop {
        let (socket, _) = accept_patiently(|| listener.accept()).await;
        socket.set_nodelay(true).ok();
        carry(socket, &uplink, &channel).await;
    }
}

pub fn bind_socket(path: &Path, owner: Account) -> io::Result<UnixListener> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let listener = UnixListener::bind(path)?;
    std::os::unix::fs::chown(path, Some(owner.uid), None)?;
    Ok(listener)
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_send_buffer_size(BUFFER)?;
    socket.set_recv_buffer_size(BUFFER)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Returns once the connection has a place. Until then, later ones wait in the kernel's queue.
async fn carry(
    socket: impl AsyncRead + AsyncWrite + Send + 'static,
    uplink: &Uplink,
    channel: &Channel,
) {
    if let Ok((stream, place)) = uplink.open(channel).await {
        tokio::spawn(async move {
            join(stream, socket).await;
            drop(place);
        });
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

/// Answers whether a server took the connection, and joins the stream to it.
pub async fn dial_address(address: SocketAddr, mut stream: Stream) -> io::Result<()> {
    let mut socket = TcpStream::connect(address).await;
    if socket.is_err() && address.ip() == Ipv4Addr::LOCALHOST {
        socket = TcpStream::connect((Ipv6Addr::LOCALHOST, address.port())).await;
    }
    packet::send(&mut stream, &socket.is_ok()).await?;
    let socket = socket?;
    socket.set_nodelay(true)?;
    join(stream, socket).await;
    Ok(())
}

/// The address of a name that means this container.
pub fn find_own(name: &str) -> Option<IpAddr> {
    let hosts = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    for line in hosts.lines() {
        let mut words = line.split('#').next()?.split_whitespace();
        if let Some(Ok(address)) = words.next().map(str::parse)
            && words.any(|word| word.eq_ignore_ascii_case(name))
        {
            return (is_own_address(address) && address != SECRETS_ADDRESS).then_some(address);
        }
    }
    let system = rustix::system::uname();
    system.nodename().to_bytes().eq_ignore_ascii_case(name.as_bytes()).then_some(OWN_V4.into())
}

pub async fn watch_ports(mut stream: Stream, is_hidden: impl Fn(u16) -> bool) -> io::Result<()> {
    let mut reported = Vec::new();
    while tokio::time::timeout(WATCH_INTERVAL, stream.closed()).await.is_err() {
        let mut ports = listening();
        ports.retain(|port| !is_hidden(*port));
        if ports != reported {
            packet::send(&mut stream, &ports).await?;
            reported = ports;
        }
    }
    Ok(())
}

/// The ports at which [`dial`] would reach a server.
pub fn listening() -> Vec<u16> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let tables: String = tables.into_iter().flatten().collect();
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
