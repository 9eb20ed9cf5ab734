//! Ports at the host's loopback that lead into the container.
//!
//! Only the relay can open a stream. So each host connection gets a ticket, which goes down the
//! control channel as "TICKET PORT", and the relay answers by opening `dial-TICKET`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::http::Io;
use super::tasks::{Scope, Tasks};
use super::{MAX_CONNECTIONS, Notices, Spec};
use crate::error::{Error, Result};
use crate::home::settings::PortSpec;

pub(super) const MAX_AUTO_PORTS: usize = 64;
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;
/// The relay lists up to 512 ports.
const MAX_LINE_BYTES: usize = 4096;
const BACKLOG: u32 = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A host connection, and the container's port that it is for.
type Arrival = (TcpStream, u16);

pub struct Ports {
    arrived: mpsc::Sender<Arrival>,
    /// Held by the one control channel that is being served.
    arrivals: tokio::sync::Mutex<mpsc::Receiver<Arrival>>,
    auto: bool,
    /// What "auto" leaves alone.
    excluded: BTreeSet<u16>,
}

impl Ports {
    /// "auto" never takes a `trusted` port. `None` if the spec forwards nothing.
    pub fn bind(spec: &Spec, trusted: BTreeSet<u16>, tasks: &Tasks) -> Result<Option<Self>> {
        if spec.ports.is_empty() {
            return Ok(None);
        }
        let (arrived, arrivals) = mpsc::channel(1);
        let mut excluded = trusted;
        excluded.extend(&spec.services);
        let mut listeners = Vec::new();
        for (host, container) in spec.fixed_ports() {
            let listener = listen(host).map_err(|cause| {
                Error::new(cannot_listen(host, &cause))
                    .hint(format!("choose another port on the host, with --port HOST:{container}"))
            })?;
            listeners.push(accept(listener, container, arrived.clone()));
            excluded.extend([host, container]);
        }
        listeners.into_iter().for_each(|accepting| tasks.spawn(accepting));
        let auto = spec.ports.contains(&PortSpec::Auto);
        Ok(Some(Self { arrived, arrivals: arrivals.into(), auto, excluded }))
    }

    /// Serves a control channel. The ports that "auto" opened close with it.
    pub(super) async fn control(&self, io: impl Io, tickets: &Tickets, notices: &Notices) {
        let mut arrivals = self.arrivals.lock().await;
        let (reader, mut writer) = tokio::io::split(io);
        let mut lists = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
        let mut followed = BTreeMap::new();
        let mut ticket = 0;
        loop {
            tokio::select! {
                Some((socket, port)) = arrivals.recv() => {
                    ticket += 1;
                    tickets.issue(ticket, socket);
                    if writer.write_all(format!("{ticket} {port}\n").as_bytes()).await.is_err() {
                        return;
                    }
                }
                list = lists.next() => match list {
                    Some(Ok(list)) if self.auto => self.follow(&list, &mut followed, notices),
                    _ => return,
                },
            }
        }
    }

    /// Makes the open ports match a list of the container's listeners.
    fn follow(&self, list: &str, followed: &mut BTreeMap<u16, Scope>, notices: &Notices) {
        let listening: BTreeSet<u16> = (list.split(' ').filter_map(|port| port.parse().ok()))
            .filter(|port| *port >= FIRST_UNPRIVILEGED_PORT && !self.excluded.contains(port))
            .collect();
        followed.retain(|port, _| listening.contains(port));
        for port in listening {
            if followed.contains_key(&port) {
                continue;
            }
            if followed.len() == MAX_AUTO_PORTS {
                return notices.once(format!("only {MAX_AUTO_PORTS} ports are forwarded at once"));
            }
            let scope = followed.entry(port).or_default();
            notices.once(match listen(port) {
                Ok(listener) => {
                    scope.spawn(accept(listener, port, self.arrived.clone()));
                    format!("forwarding 127.0.0.1:{port} to the container")
                }
                Err(cause) => cannot_listen(port, &cause),
            });
        }
    }
}

/// Host connections that wait for one relay to dial.
#[derive(Default)]
pub struct Tickets(Mutex<BTreeMap<u64, TcpStream>>);

impl Tickets {
    fn issue(&self, ticket: u64, socket: TcpStream) {
        let mut waiting = self.0.lock().unwrap();
        if waiting.len() == MAX_CONNECTIONS {
            waiting.pop_first();
        }
        waiting.insert(ticket, socket);
    }

    pub fn redeem(&self, ticket: u64) -> Option<TcpStream> {
        self.0.lock().unwrap().remove(&ticket)
    }
}

fn listen(port: u16) -> io::Result<TcpListener> {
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

async fn accept(listener: TcpListener, port: u16, arrived: mpsc::Sender<Arrival>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                socket.set_nodelay(true).ok();
                arrived.send((socket, port)).await.ok();
            }
            // Out of file descriptors, most likely.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
}
