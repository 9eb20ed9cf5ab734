//! Ports at the host's loopback that lead into the container.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Mutex;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::notices::Notices;
use crate::error::{Error, OrLog, Result};
use crate::protocol::budget::MAX_CONNECTIONS;
use crate::protocol::guest::{BROKER_PORT, EDITOR_PORT, GuestRequest, PROXY_PORT};
use crate::protocol::{Link, accept_patiently, join, packet};

pub(super) const MAX_AUTO_PORTS: usize = 64;
pub(super) const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
/// The guest lists up to 512 ports.
const MAX_LIST_BYTES: usize = 4096;
/// How far above a busy port a free one is looked for.
const MAX_MOVE: u16 = 100;
const BACKLOG: u32 = 1024;

/// A host connection, and the container's port that it is for.
type HostConnection = (TcpStream, u16);

pub struct Forwards {
    /// The key is the host's port.
    open: Mutex<BTreeMap<u16, Forward>>,
    arrived: mpsc::Sender<HostConnection>,
    arrivals: tokio::sync::Mutex<mpsc::Receiver<HostConnection>>,
    auto: bool,
    /// The ports that "auto" never forwards, and that none moves to.
    excluded: BTreeSet<u16>,
    pub(super) changes: watch::Sender<()>,
}

struct Forward {
    container: u16,
    automatic: bool,
    _accepting: AbortOnDropHandle<()>,
}

impl Forwards {
    /// A `trusted` port is taken only if `fixed` names it.
    pub fn bind(
        fixed: BTreeSet<(u16, u16)>,
        may_move: bool,
        auto: bool,
        mut trusted: BTreeSet<u16>,
    ) -> Result<Self> {
        let (arrived, arrivals) = mpsc::channel(1);
        trusted.extend([PROXY_PORT, BROKER_PORT, EDITOR_PORT]);
        trusted.extend(fixed.iter().flat_map(|(host, container)| [host, container]));
        let (open, changes, arrivals) = (Mutex::default(), Default::default(), arrivals.into());
        let forwards = Self { open, arrived, arrivals, auto, excluded: trusted, changes };
        for (host, container) in fixed {
            let added = match may_move {
                true => forwards.add_near(host, container, false, &BTreeSet::new()).map(drop),
                false => forwards.add(host, container, false),
            };
            added.map_err(|cause| {
                Error::new(cannot_listen(host, &cause))
                    .hint(format!("choose another port on the host, with --port HOST:{container}"))
            })?;
        }
        Ok(forwards)
    }

    /// Each port of the host's, and the container's that it leads to.
    pub fn list(&self) -> Vec<(u16, u16)> {
        self.open.lock().unwrap().iter().map(|(host, forward)| (*host, forward.container)).collect()
    }

    /// Adds a forward while the session runs. If "auto" has already made it, it becomes permanent.
    pub fn add_fixed(&self, host: u16, container: u16) -> Result<()> {
        if let Some(open) = self.open.lock().unwrap().get_mut(&host)
            && open.container == container
        {
            open.automatic = false;
            return Ok(());
        }
        self.add(host, container, false).map_err(|cause| {
            Error::new(cannot_listen(host, &cause))
                .hint(format!("choose another port on the host, as HOST:{container}"))
        })
    }

    pub fn remove(&self, host: u16) -> Result<()> {
        self.open.lock().unwrap().remove(&host).ok_or_else(|| {
            Error::new(format!("the host's port {host} is not forwarded"))
                .hint("`clause port` lists those that are")
        })?;
        self.changes.send_replace(());
        Ok(())
    }

    pub fn remove_all(&self) {
        self.open.lock().unwrap().clear();
    }

    /// Takes the `wanted` port, or the next free one that is not `reserved`, and returns its number.
    fn add_near(
        &self,
        wanted: u16,
        container: u16,
        automatic: bool,
        reserved: &BTreeSet<u16>,
    ) -> io::Result<u16> {
        let busy = match self.add(wanted, container, automatic) {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => cause,
            outcome => return outcome.map(|()| wanted),
        };
        for host in (wanted..=wanted.saturating_add(MAX_MOVE)).skip(1) {
            let is_spoken_for = self.excluded.contains(&host) || reserved.contains(&host);
            if !is_spoken_for && self.add(host, container, automatic).is_ok() {
                return Ok(host);
            }
        }
        Err(busy)
    }

    fn add(&self, host: u16, container: u16, automatic: bool) -> io::Result<()> {
        let (listener, arrived) = (listen(host)?, self.arrived.clone());
        let _accepting = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                let (socket, _) = accept_patiently(|| listener.accept()).await;
                socket.set_nodelay(true).or_log("turn off a forwarded connection's delay");
                // This fails only once the forwards are dropped, which ends this task too.
                arrived.send((socket, container)).await.ok();
            }
        }));
        self.open.lock().unwrap().insert(host, Forward { container, automatic, _accepting });
        self.changes.send_replace(());
        Ok(())
    }

    /// Carries the host's connections to a guest, until the future is dropped.
    pub(super) async fn serve(&self, link: &Link, notices: &Notices) {
        let carry = async {
            let (mut arrivals, mut connections) = (self.arrivals.lock().await, JoinSet::new());
            loop {
                tokio::select! {
                    Some(_) = connections.join_next() => {}
                    Some((socket, port)) = arrivals.recv(), if connections.len() < MAX_CONNECTIONS => {
                        let mut stream = link.open();
                        connections.spawn(async move {
                            if packet::send(&mut stream, &GuestRequest::Dial(port)).await.is_ok() {
                                join(stream, socket).await;
                            }
                        });
                    }
                }
            }
        };
        if self.auto {
            tokio::join!(carry, self.follow_guest(link, notices));
        } else {
            carry.await;
        }
    }

    async fn follow_guest(&self, link: &Link, notices: &Notices) -> Option<()> {
        let mut stream = link.open();
        packet::send(&mut stream, &GuestRequest::WatchPorts).await.ok()?;
        while let Ok(listening) = packet::receive(&mut stream, MAX_LIST_BYTES).await {
            self.follow(listening, notices);
            // The pause bounds the host's work, however fast a guest sends its lists.
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        self.follow(BTreeSet::new(), notices);
        Some(())
    }

    /// Makes the open ports match a list of the container's listeners.
    fn follow(&self, mut listening: BTreeSet<u16>, notices: &Notices) {
        listening.retain(|port| *port >= FIRST_UNPRIVILEGED_PORT && !self.excluded.contains(port));
        let mut open = self.open.lock().unwrap();
        let before = open.len();
        open.retain(|_, forward| !forward.automatic || listening.contains(&forward.container));
        if open.len() != before {
            self.changes.send_replace(());
        }
        for forward in open.values() {
            listening.remove(&forward.container);
        }
        let automatic = open.values().filter(|forward| forward.automatic).count();
        drop(open);
        for (count, port) in (automatic..).zip(listening.clone()) {
            if count == MAX_AUTO_PORTS {
                return notices.once(format!("only {MAX_AUTO_PORTS} ports are forwarded at once"));
            }
            notices.once(match self.add_near(port, port, true, &listening) {
                Ok(host) if host == port => format!("forwarding 127.0.0.1:{port} to the container"),
                Ok(host) => format!("forwarding 127.0.0.1:{host} to the container's port {port}"),
                Err(cause) => cannot_listen(port, &cause),
            });
        }
    }
}

pub(super) fn listen(port: u16) -> io::Result<TcpListener> {
    let bind = |address: IpAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind((address, port).into()).map(|()| socket)
    };
    // Listening would often succeed beside a server at one of these, and take its `localhost`.
    let others: [IpAddr; 3] =
        [Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into(), Ipv6Addr::LOCALHOST.into()];
    let mut failures = others.into_iter().filter_map(|address| bind(address).err());
    match failures.find(|failure| failure.kind() == io::ErrorKind::AddrInUse) {
        Some(busy) => Err(busy),
        None => bind(Ipv4Addr::LOCALHOST.into())?.listen(BACKLOG),
    }
}

fn cannot_listen(port: u16, cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::AddrInUse => format!("cannot forward port {port}: it is in use on the host"),
        _ => format!("cannot forward port {port}: {cause}"),
    }
}
