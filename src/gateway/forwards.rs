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
    /// No forward takes one of these, unless the settings name it.
    trusted: BTreeSet<u16>,
    listed: watch::Sender<Listed>,
    pub(super) changes: watch::Sender<()>,
}

/// What the settings say of ports.
#[derive(Clone, Default, PartialEq)]
pub struct Listed {
    /// Each is a port of the host's and one of the container's.
    pub fixed: BTreeSet<(u16, u16)>,
    /// A fixed port that is busy moves to the next free one.
    pub may_move: bool,
    pub auto: bool,
    /// These lead the other way, to the host.
    pub services: BTreeSet<u16>,
}

struct Forward {
    container: u16,
    origin: Origin,
    _accepting: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Auto,
    /// The settings list it with this port of the host's, which may have been busy.
    Listed(u16),
    /// The user asked for it during the session.
    Asked,
}

impl Forwards {
    pub fn new(mut trusted: BTreeSet<u16>) -> Self {
        let (arrived, arrivals) = mpsc::channel(1);
        trusted.extend([PROXY_PORT, BROKER_PORT, EDITOR_PORT]);
        let (open, listed, changes) = Default::default();
        Self { open, arrived, arrivals: arrivals.into(), trusted, listed, changes }
    }

    /// Opens and closes what has changed in the settings. A port that cannot be taken costs no other.
    pub async fn set_listed(&self, wanted: Listed) -> Result<()> {
        let earlier = self.listed.borrow().clone();
        if earlier == wanted {
            return Ok(());
        }
        self.listed.send_replace(wanted.clone());
        self.close_unless(|forward| match forward.origin {
            Origin::Auto => wanted.auto && !self.is_excluded(forward.container),
            Origin::Listed(host) => wanted.fixed.contains(&(host, forward.container)),
            Origin::Asked => true,
        });
        // The task of a closed forward lets go of its port only when it next runs.
        tokio::task::yield_now().await;
        let mut outcome = Ok(());
        for &(host, container) in wanted.fixed.difference(&earlier.fixed) {
            let origin = Origin::Listed(host);
            let added = if wanted.may_move {
                self.add_near(host, container, origin, &BTreeSet::new()).map(drop)
            } else {
                self.add(host, container, origin)
            };
            if let Err(cause) = added {
                // The next change tries it again.
                self.listed.send_if_modified(|now| now.fixed.remove(&(host, container)));
                outcome = Err(Error::new(cannot_listen(host, &cause)).hint(format!(
                    "choose another port on the host, with --port HOST:{container}"
                )));
            }
        }
        outcome
    }

    pub fn is_auto(&self) -> bool {
        self.listed.borrow().auto
    }

    /// Whether "auto" leaves this port alone, and no forward moves to it.
    fn is_excluded(&self, port: u16) -> bool {
        let listed = self.listed.borrow();
        self.trusted.contains(&port)
            || listed.services.contains(&port)
            || listed.fixed.iter().any(|(host, container)| [*host, *container].contains(&port))
    }

    fn close_unless(&self, stays: impl Fn(&Forward) -> bool) {
        let mut open = self.open.lock().unwrap();
        let before = open.len();
        open.retain(|_, forward| stays(forward));
        if open.len() != before {
            self.changes.send_replace(());
        }
    }

    /// The host's port that leads to this one of the container's. One is opened if there is none.
    pub fn reach(&self, container: u16) -> Result<u16> {
        if let Some((host, _)) = self.list().into_iter().find(|(_, inside)| *inside == container) {
            return Ok(host);
        }
        if self.is_excluded(container) {
            return Err(Error::new(format!("port {container} cannot be forwarded by itself")));
        }
        let wanted = container.max(FIRST_UNPRIVILEGED_PORT);
        let added = self.add_near(wanted, container, Origin::Asked, &BTreeSet::new());
        added.map_err(|cause| Error::new(cannot_listen(wanted, &cause)))
    }

    /// Each port of the host's, and the container's that it leads to.
    pub fn list(&self) -> Vec<(u16, u16)> {
        self.open.lock().unwrap().iter().map(|(host, forward)| (*host, forward.container)).collect()
    }

    /// Adds a forward while the session runs. If "auto" has already made it, it becomes permanent.
    pub fn add_fixed(&self, host: u16, container: u16) -> Result<()> {
        self.add(host, container, Origin::Asked).map_err(|cause| {
            Error::new(cannot_listen(host, &cause)).hint(format!(
                "put a free port of this machine's before it, as in 8080:{container}"
            ))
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
        origin: Origin,
        reserved: &BTreeSet<u16>,
    ) -> io::Result<u16> {
        let busy = match self.add(wanted, container, origin) {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => cause,
            outcome => return outcome.map(|()| wanted),
        };
        for host in (wanted..=wanted.saturating_add(MAX_MOVE)).skip(1) {
            let is_spoken_for = self.is_excluded(host) || reserved.contains(&host);
            if !is_spoken_for && self.add(host, container, origin).is_ok() {
                return Ok(host);
            }
        }
        Err(busy)
    }

    fn add(&self, host: u16, container: u16, origin: Origin) -> io::Result<()> {
        if let Some(open) = self.open.lock().unwrap().get_mut(&host)
            && open.container == container
        {
            open.origin = origin;
            return Ok(());
        }
        let (listener, arrived) = (listen(host)?, self.arrived.clone());
        let _accepting = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                let (socket, _) = accept_patiently(|| listener.accept()).await;
                socket.set_nodelay(true).or_log("turn off a forwarded connection's delay");
                // This fails only once the forwards are dropped, which ends this task too.
                arrived.send((socket, container)).await.ok();
            }
        }));
        self.open.lock().unwrap().insert(host, Forward { container, origin, _accepting });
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
        let follow = async {
            let mut listed = self.listed.subscribe();
            loop {
                // A guest that is asked anew starts with its whole list.
                if listed.borrow_and_update().auto {
                    tokio::select! {
                        _ = self.follow_guest(link, notices) => {}
                        _ = listed.changed() => continue,
                    }
                }
                // This cannot fail, since `self` holds the sender.
                listed.changed().await.ok();
            }
        };
        tokio::join!(carry, follow);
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
        listening.retain(|port| *port >= FIRST_UNPRIVILEGED_PORT && !self.is_excluded(*port));
        self.close_unless(|it| it.origin != Origin::Auto || listening.contains(&it.container));
        let open = self.open.lock().unwrap();
        for forward in open.values() {
            listening.remove(&forward.container);
        }
        let automatic = open.values().filter(|forward| forward.origin == Origin::Auto).count();
        drop(open);
        for (count, port) in (automatic..).zip(listening.clone()) {
            if count == MAX_AUTO_PORTS {
                return notices.once(format!("only {MAX_AUTO_PORTS} ports are forwarded at once"));
            }
            notices.once(match self.add_near(port, port, Origin::Auto, &listening) {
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
