//! Has the session offer each port that a container publishes.
//!
//! The daemon starts one `docker-proxy` for each, and waits for its word. So with this one before
//! it, the port is there when `docker run` returns, and a port that the session uses is an error.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};

use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::OwnedSemaphorePermit;

use super::state;
use crate::guest::ports::{self, WATCH_INTERVAL};
use crate::guest::uplink::Uplink;
use crate::protocol::docker::DockerAnswer;
use crate::protocol::guest::{Channel, PublishedPort, Role, Transport};
use crate::protocol::packet::{self, UNTRUSTED_LIMIT};
use crate::protocol::{Stream, accept_patiently};

const REQUESTS: &str = "ports.sock";
/// The daemon reads a status from this descriptor of the proxy's.
const STATUS_FILE: &str = "/proc/self/fd/3";

/// The session offers the port until this is dropped.
type Offer = (Stream, OwnedSemaphorePermit);
/// The ports at which a proxy listens, each with the address that the session has for it.
type Proxied = Arc<Mutex<Vec<PublishedPort>>>;

/// Process 1's side.
pub fn start(session: Uplink) -> io::Result<()> {
    let (listener, proxied) = (UnixListener::bind(state::path(REQUESTS))?, Proxied::default());
    tokio::spawn(follow_host_network(session.clone(), proxied.clone()));
    tokio::spawn(async move {
        loop {
            let (proxy, _) = accept_patiently(|| listener.accept()).await;
            tokio::spawn(serve_proxy(proxy, session.clone(), proxied.clone()));
        }
    });
    Ok(())
}

async fn serve_proxy(mut proxy: UnixStream, session: Uplink, proxied: Proxied) -> io::Result<()> {
    let port: PublishedPort = packet::receive(&mut proxy, UNTRUSTED_LIMIT).await?;
    let offer = ask(&session, port).await;
    let answer: DockerAnswer = offer.as_ref().map(drop).map_err(ToString::to_string);
    packet::send(&mut proxy, &answer).await?;
    let _offer = offer?;
    proxied.lock().unwrap().push(port);
    // Nothing more comes. The read ends with the proxy.
    proxy.read_u8().await.ok();
    proxied.lock().unwrap().retain(|other| *other != port);
    Ok(())
}

async fn ask(session: &Uplink, port: PublishedPort) -> io::Result<Offer> {
    let (mut stream, place) = session.open(&Channel::Publish(port)).await?;
    let answer: DockerAnswer = packet::receive(&mut stream, UNTRUSTED_LIMIT).await?;
    answer.map(|()| (stream, place)).map_err(io::Error::other)
}

/// A container with `--network host` publishes nothing, and simply listens here.
async fn follow_host_network(session: Uplink, proxied: Proxied) {
    let mut offers: HashMap<u16, Offer> = HashMap::new();
    loop {
        tokio::time::sleep(WATCH_INTERVAL).await;
        let mut listening = HashSet::<u16>::from_iter(ports::listening());
        for port in proxied.lock().unwrap().iter() {
            listening.remove(&port.at.port());
        }
        offers.retain(|port, _| listening.remove(port));
        for port in listening {
            let at = (Ipv4Addr::LOCALHOST, port).into();
            let published = PublishedPort { transport: Transport::Tcp, at, target: at };
            // While a program in the session has the port, it stays that program's.
            offers.extend(ask(&session, published).await.map(|offer| (port, offer)));
        }
    }
}

/// The helper's side. It becomes the daemon's own proxy, which keeps the connection open.
pub async fn docker_proxy(args: &[String]) -> io::Result<u8> {
    let mut _connection = None;
    if let Some(port) = requested_port(args) {
        let mut socket = UnixStream::connect(state::path(REQUESTS)).await?;
        packet::send(&mut socket, &port).await?;
        if let Err(reason) = packet::receive::<DockerAnswer>(&mut socket, UNTRUSTED_LIMIT).await? {
            std::fs::write(STATUS_FILE, format!("1\n{reason}"))?;
            return Ok(1);
        }
        rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::empty())?;
        _connection = Some(socket);
    }
    Err(std::process::Command::new(state::images_own(Role::DockerProxy.name())?).args(args).exec())
}

/// `None` for SCTP, which the session does not get.
fn requested_port(args: &[String]) -> Option<PublishedPort> {
    let value = |name: &str| args.iter().skip_while(|word| *word != name).nth(1);
    let transport = match value("-proto")?.as_str() {
        "tcp" => Transport::Tcp,
        "udp" => Transport::Udp,
        _ => return None,
    };
    // Never every address, since on an open network the session has neighbours.
    let loopback: IpAddr = match value("-host-ip")?.parse().ok()? {
        IpAddr::V4(address) if address.is_loopback() => address.into(),
        IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
    };
    let container: IpAddr = value("-container-ip")?.parse().ok()?;
    Some(PublishedPort {
        transport,
        at: (loopback, value("-host-port")?.parse().ok()?).into(),
        target: (container, value("-container-port")?.parse().ok()?).into(),
    })
}
