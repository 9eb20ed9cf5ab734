//! A gateway, a guest's listeners, and servers for them to reach. All of it is on loopback.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::task::JoinHandle;

use crate::error::Result;
use crate::gateway::http::Io;
use crate::gateway::{Gateway, GatewaySpec, HostService, Policy, Proxy, Upstream};
use crate::guest::ports;
use crate::guest::uplink::Uplink;
use crate::home::settings::{NetworkMode, Rule};
use crate::host::Host;
use crate::mock::free_port;
use crate::protocol::guest::{Account, Channel, GuestRequest, ListenAddress};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::tests::linked;
use crate::protocol::{Incoming, Link, Stream};

const DEADLINE: Duration = Duration::from_secs(60);

pub type Lines = Arc<Mutex<Vec<String>>>;

pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, work).await.expect("the deadline passed")
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub fn policy(mode: NetworkMode, allow: &[&str], deny: &[&str]) -> Policy {
    let rules = |texts: &[&str]| texts.iter().map(|text| Rule::parse(text).unwrap()).collect();
    Policy::new(mode, rules(allow), rules(deny))
}

pub fn host(variables: &[(&str, &str)]) -> Host {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Host { variables: variables.collect(), ..Host::default() }
}

/// With a resolver that knows only `*.test`, as 127.0.0.1, and notes what it is asked.
pub fn upstream(variables: &[(&str, &str)], extra_ca_pem: &str) -> (Upstream, Lines) {
    let mut upstream = Upstream::from_host(&host(variables), extra_ca_pem);
    let lookups = Lines::default();
    let asked = lookups.clone();
    upstream.resolver = Arc::new(move |name| {
        asked.lock().unwrap().push(name.to_owned());
        let known = name.ends_with(".test").then(|| vec![Ipv4Addr::LOCALHOST.into()]);
        known.ok_or_else(|| io::Error::other("no such name"))
    });
    (upstream, lookups)
}

pub fn allowing(rules: &[&str]) -> GatewaySpec {
    let proxy = Proxy {
        policy: policy(NetworkMode::Allowlist, rules, &[]),
        log: None,
        project: "/project".into(),
        allow_command: "clause net allow -P work".into(),
        reload: None,
        package_sources: None,
    };
    GatewaySpec { proxy: Some(proxy), upstream: upstream(&[], "").0, ..GatewaySpec::default() }
}

pub fn reaching(port: u16) -> GatewaySpec {
    GatewaySpec { service_ports: [port].into(), ..GatewaySpec::default() }
}

pub fn offering(service: HostService) -> GatewaySpec {
    GatewaySpec { services: vec![service], ..GatewaySpec::default() }
}

pub async fn bind(spec: GatewaySpec) -> Result<(Gateway, Lines)> {
    let notices = Lines::default();
    let noted = notices.clone();
    let notify = Arc::new(move |line| noted.lock().unwrap().push(line));
    Ok((Gateway::bind(spec, notify).await?, notices))
}

pub async fn noticed(notices: &Lines, text: &str) {
    until(async || notices.lock().unwrap().iter().any(|line| line.contains(text))).await;
}

pub fn program(name: &str) -> Command {
    let path = which::which(name).unwrap_or_else(|_| panic!("this test needs {name} on PATH"));
    let mut command = Command::new(path);
    command.env_clear().kill_on_drop(true).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub struct Rig {
    pub gateway: Gateway,
    pub notices: Lines,
    pub serving: JoinHandle<()>,
    pub ports: HashMap<String, u16>,
    /// Holds the socket `service`, for a service that listens at a path.
    pub folder: TempDir,
}

impl Rig {
    pub async fn start(spec: GatewaySpec) -> Self {
        let (folder, services) = (TempDir::new().unwrap(), spec.services.clone());
        let service_ports = spec.service_ports.clone();
        let (gateway, notices) = bind(spec).await.unwrap();
        let FakeGuest { link, mut incoming, serving } = FakeGuest::start(&gateway);
        let account = Account { uid: rustix::process::geteuid().as_raw(), gid: 0 };
        let uplink = Uplink::new(link);
        let listen = |at, channel| ports::listen(at, channel, account, uplink.clone()).unwrap();
        let mut ports = HashMap::new();
        let mut at_port =
            |name: String| ListenAddress::Port(*ports.entry(name).or_insert(free_port()));
        listen(at_port("proxy".into()), Channel::Proxy);
        listen(at_port("broker".into()), Channel::Broker);
        for port in service_ports {
            listen(at_port(format!("service-{port}")), Channel::HostPort(port));
        }
        if !services.is_empty() {
            listen(ListenAddress::Socket(folder.path().join("service")), Channel::Service(0));
        }
        tokio::spawn(async move {
            while let Some(mut stream) = incoming.recv().await {
                if let Ok(GuestRequest::Dial(port)) =
                    packet::receive(&mut stream, TRUSTED_LIMIT).await
                {
                    tokio::spawn(ports::dial(port, stream));
                }
            }
        });
        Self { gateway, notices, serving, ports, folder }
    }

    pub async fn open(&self, channel: &str) -> TcpStream {
        connect(self.ports[channel]).await
    }

    /// Sends one request, given without its version and blank line, and reads all of the reply.
    pub async fn ask(&self, channel: &str, request: &str, headers: &[&str]) -> String {
        ask(self.open(channel).await, request, headers).await
    }

    /// Returns the head of the proxy's answer to a CONNECT.
    pub async fn tunnel(&self, target: &str) -> (String, TcpStream) {
        let mut socket = self.open("proxy").await;
        socket.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
        (read_until(&mut socket, "\r\n\r\n").await, socket)
    }
}

/// Plays a guest that does as it likes.
pub struct FakeGuest {
    pub link: Link,
    pub incoming: Incoming,
    serving: JoinHandle<()>,
}

impl FakeGuest {
    pub fn start(gateway: &Gateway) -> Self {
        let [(hosts, opened), (link, incoming)] = linked(1 << 16);
        Self { link, incoming, serving: tokio::spawn(gateway.serve_guest(hosts, opened)) }
    }

    pub async fn open(&self, channel: &impl serde::Serialize) -> Stream {
        let mut stream = self.link.open();
        packet::send(&mut stream, channel).await.unwrap();
        stream
    }

    /// The name's last IPv4 address.
    pub async fn look_up(&self, name: &str) -> Option<IpAddr> {
        let mut query = b"\0\x07\x01\0\0\x01\0\0\0\0\0\0".to_vec();
        for label in name.split('.') {
            query.push(label.len() as u8);
            query.extend(label.bytes());
        }
        query.extend([0, 0, 1, 0, 1]);
        let mut stream = self.open(&Channel::Lookup).await;
        packet::send_datagram(&mut stream, &query).await.unwrap();
        let reply = soon(packet::receive_datagram(&mut stream)).await.unwrap();
        (reply[7] > 0).then(|| IpAddr::from(*reply.last_chunk::<4>().unwrap()))
    }

    /// `None` if the host refuses.
    pub async fn connect(&self, address: IpAddr, port: u16) -> Option<Stream> {
        let mut stream = self.open(&Channel::Tcp((address, port).into())).await;
        let is_connected: bool = soon(packet::receive(&mut stream, TRUSTED_LIMIT)).await.unwrap();
        is_connected.then_some(stream)
    }

    pub async fn next_request(&mut self) -> (GuestRequest, Stream) {
        let mut stream = soon(self.incoming.recv()).await.unwrap();
        (packet::receive(&mut stream, TRUSTED_LIMIT).await.unwrap(), stream)
    }
}

pub async fn connect(port: u16) -> TcpStream {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.unwrap()
}

pub async fn ask(mut io: impl Io, request: &str, headers: &[&str]) -> String {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let request = format!("{request} HTTP/1.1\r\n{headers}connection: close\r\n\r\n");
    io.write_all(request.as_bytes()).await.ok();
    String::from_utf8(read_all(&mut io).await).unwrap()
}

pub fn status(reply: &str) -> u16 {
    reply.split(' ').nth(1).and_then(|code| code.parse().ok()).expect(reply)
}

pub async fn read_until(io: &mut (impl AsyncRead + Unpin), end: &str) -> String {
    let mut read = Vec::new();
    while !read.ends_with(end.as_bytes()) {
        let byte = soon(io.read_u8()).await;
        read.push(byte.unwrap_or_else(|_| panic!("ended at {:?}", String::from_utf8_lossy(&read))));
    }
    String::from_utf8(read).unwrap()
}

/// Up to the end or a reset.
pub async fn read_all(io: &mut (impl AsyncRead + Unpin)) -> Vec<u8> {
    let mut read = Vec::new();
    soon(io.read_to_end(&mut read)).await.ok();
    read
}

/// Runs `handle` for each connection, and returns the port.
pub async fn server<F: Future<Output: Send> + Send + 'static>(
    handle: impl Fn(TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            let (socket, _) = listener.accept().await.unwrap();
            tokio::spawn(handle(socket));
        }
    });
    port
}

pub async fn echo(io: impl Io) {
    let (mut reader, mut writer) = tokio::io::split(io);
    tokio::io::copy(&mut reader, &mut writer).await.ok();
}

pub async fn assert_echoes(io: &mut impl Io) {
    io.write_all(b"ping\n").await.unwrap();
    assert_eq!(read_until(io, "\n").await, "ping\n");
}

/// Bytes in which any loss or reordering shows.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    bytes
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
