//! Lets a program that ignores the proxy variables reach an allowed name.
//!
//! Each name gets a loopback address of its own, with a listener at each port that the host says
//! is allowed. A connection to one becomes a CONNECT to the proxy, which judges it like any other.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::dns::{Found, Query};
use super::network;
use crate::protocol::guest::{Channel, HostPorts};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::{Link, accept_patiently, join};

const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 64, 0, 1);
/// Past this, the name that was looked up longest ago loses its listeners.
const MAX_NAMES: usize = 256;
const MAX_QUERIES: usize = 64;

pub struct Resolver {
    link: Link,
    /// The latest is last.
    names: Mutex<(VecDeque<KnownName>, u32)>,
    host_ports: Mutex<BTreeMap<u16, PortListener>>,
}

struct KnownName {
    name: String,
    address: Ipv4Addr,
    listeners: BTreeMap<u16, PortListener>,
}

/// Dropping it frees the port. Open connections go on.
struct PortListener(AbortHandle);

impl Drop for PortListener {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Resolver {
    pub fn new(link: Link) -> Arc<Self> {
        Arc::new(Self { link, names: Mutex::default(), host_ports: Mutex::default() })
    }

    pub fn start(self: &Arc<Self>, host_ports: HostPorts) -> io::Result<()> {
        self.listen_for_host(host_ports);
        tokio::spawn(self.clone().follow_host_ports());
        let socket = std::net::UdpSocket::bind((OWN_ADDRESS, 53))?;
        socket.set_nonblocking(true)?;
        tokio::spawn(self.clone().serve(Arc::new(UdpSocket::from_std(socket)?)));
        // An image may have a link here, to a file of a service that does not run.
        let file = std::path::Path::new("/etc/resolv.conf");
        file.is_symlink().then(|| std::fs::remove_file(file)).transpose()?;
        std::fs::write(file, format!("nameserver {OWN_ADDRESS}\n"))
    }

    /// Whether this port at 127.0.0.1 leads to the host, and so is no server to forward.
    pub fn holds(&self, port: u16) -> bool {
        self.host_ports.lock().unwrap().contains_key(&port)
    }

    async fn serve(self: Arc<Self>, socket: Arc<UdpSocket>) {
        let (mut packet, room) = ([0; 512], Arc::new(Semaphore::new(MAX_QUERIES)));
        while let Ok(permit) = room.clone().acquire_owned().await {
            let Ok((length, asker)) = socket.recv_from(&mut packet).await else { continue };
            let Some(query) = Query::parse(&packet[..length]) else { continue };
            let (resolver, socket) = (self.clone(), socket.clone());
            tokio::spawn(async move {
                let found = resolver.find(&query).await;
                socket.send_to(&query.reply(found), asker).await.ok();
                drop(permit);
            });
        }
    }

    async fn find(&self, Query { name, wants_address, .. }: &Query) -> Found {
        let own = rustix::system::uname();
        if !wants_address {
            Found::NoRecord
        } else if name.rsplit('.').next() == Some("localhost")
            || own.nodename().to_bytes().eq_ignore_ascii_case(name.as_bytes())
        {
            Found::Address(Ipv4Addr::LOCALHOST)
        } else {
            let mut stream = self.link.open();
            // If the host has gone, no answer comes, and the name is not found.
            packet::send(&mut stream, &Channel::Lookup(name.clone())).await.ok();
            let ports = packet::receive(&mut stream, TRUSTED_LIMIT).await.unwrap_or_default();
            self.listen_for_name(name, ports).map_or(Found::NoName, Found::Address)
        }
    }

    /// `None` if no port leads anywhere.
    fn listen_for_name(&self, name: &str, ports: Vec<u16>) -> Option<Ipv4Addr> {
        let (names, given) = &mut *self.names.lock().unwrap();
        let known = names.iter().position(|known| known.name == name);
        let mut entry = known.and_then(|index| names.remove(index)).unwrap_or_else(|| {
            // No address is given twice in a row, since a program may remember one.
            *given = (*given + 1) % (1 << 22);
            let address = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + *given);
            KnownName { name: name.into(), address, listeners: BTreeMap::new() }
        });
        let wanted = ports.into_iter().map(|port| (port, name.to_owned())).collect();
        self.adjust(&mut entry.listeners, entry.address, wanted);
        if entry.listeners.is_empty() {
            return None;
        }
        let address = entry.address;
        names.push_back(entry);
        names.drain(..names.len().saturating_sub(MAX_NAMES));
        Some(address)
    }

    async fn follow_host_ports(self: Arc<Self>) -> io::Result<()> {
        let mut stream = self.link.open();
        packet::send(&mut stream, &Channel::HostPorts).await?;
        loop {
            let (wanted, forwarded): (_, Vec<u16>) =
                packet::receive(&mut stream, TRUSTED_LIMIT).await?;
            self.listen_for_host(wanted);
            for name in &mut self.names.lock().unwrap().0 {
                name.listeners.retain(|port, _| !forwarded.contains(port));
            }
        }
    }

    fn listen_for_host(&self, wanted: HostPorts) {
        self.adjust(&mut self.host_ports.lock().unwrap(), Ipv4Addr::LOCALHOST, wanted);
    }

    /// A port that a program inside already has stays that program's.
    fn adjust(&self, open: &mut BTreeMap<u16, PortListener>, address: Ipv4Addr, wanted: HostPorts) {
        open.retain(|port, _| wanted.contains_key(port));
        for (port, name) in wanted {
            if !open.contains_key(&port)
                && let Ok(listener) = network::bind(SocketAddrV4::new(address, port))
            {
                let (link, target) = (self.link.clone(), format!("{name}:{port}"));
                let task = tokio::spawn(async move {
                    loop {
                        let (socket, _) = accept_patiently(|| listener.accept()).await;
                        tokio::spawn(tunnel(socket, link.clone(), target.clone()));
                    }
                });
                open.insert(port, PortListener(task.abort_handle()));
            }
        }
    }
}

async fn tunnel(socket: TcpStream, link: Link, target: String) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut stream, mut head) = (link.open(), Vec::new());
    packet::send(&mut stream, &Channel::Proxy).await?;
    stream.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes()).await?;
    // Byte by byte, since the server's first words may follow at once.
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await?);
    }
    if head.starts_with(b"HTTP/1.1 200") {
        join(stream, socket).await;
    }
    Ok(())
}
