//! What the supervisor and the guest say to each other. Both come from one build of clause.

use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::process::Command;

/// The guest's read-only folder, inside.
pub const FOLDER: &str = "/opt/clause";
pub const PROGRAM: &str = "/opt/clause/guest";
pub const HOME: &str = "/home/claude";
pub const WORKSPACE: &str = "/workspace";
/// Says where the user reaches each forwarded port.
pub const PORTS_FILE: &str = "/tmp/clause-ports";
/// Has the copies of what the user drags onto the terminal.
pub const PASTED_FOLDER: &str = "/tmp/clause-pasted";
/// The git settings that a plan writes for its session.
pub const SESSION_GITCONFIG: &str = "/etc/clause/gitconfig";

/// At the container's loopback address.
pub const PROXY_PORT: u16 = 18731;
pub const BROKER_PORT: u16 = 18732;
pub const EDITOR_PORT: u16 = 18739;
/// Where the names of a secret's hosts lead on an open network.
pub const SECRETS_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 54);
/// The container's own addresses on the network that the guest gives it. RFC 7335 keeps the first
/// for such a use, and the second is private, so that programs prefer IPv4.
pub const OWN_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 2);
pub const OWN_V6: Ipv6Addr = Ipv6Addr::new(0xfdc1, 0xa05e, 0x7c3b, 0, 0, 0, 0, 2);
/// The one neighbour on that network, which also answers look-ups.
pub const PEER_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 1);
#[cfg(target_os = "linux")]
pub const PEER_V6: Ipv6Addr = Ipv6Addr::new(0xfdc1, 0xa05e, 0x7c3b, 0, 0, 0, 0, 1);
pub const RESOLVER: SocketAddr = SocketAddr::new(IpAddr::V4(PEER_V4), 53);

/// Whether a connection to this address stays in the container.
pub fn is_own_address(address: IpAddr) -> bool {
    address.is_loopback() || address.is_unspecified() || address == OWN_V4 || address == OWN_V6
}

pub const BROWSER_SOCKET: &str = "/run/clause-browser.sock";
/// What that socket answers if the link is in the panel.
pub const LINK_OFFERED: &[u8] = b"offered";
pub const CLIPBOARD_SOCKET: &str = "/run/clause-clipboard.sock";
pub const NOTIFY_SOCKET: &str = "/run/clause-notify.sock";
pub const SIGN_SOCKET: &str = "/run/clause-sign.sock";

/// Of a title and a body, as a JSON array.
pub const MAX_NOTIFICATION_BYTES: u64 = 4096;
pub const MAX_SIGNED_BYTES: usize = 1 << 20;
/// The answer to a commit or a tag, as JSON: the signature, or why there is none.
pub type Signed = Result<String, String>;

/// The certificates beside the system's, for Node.
pub const EXTRA_CERTIFICATES: &str = "/etc/clause/ca.crt";
pub const ALL_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
/// The variables by which programs are told of a file with all the roots to trust.
pub const CERTIFICATE_VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];
/// All of them again, in a session with a CA of its own.
pub const JAVA_CERTIFICATES: &str = "/etc/clause/ca.jks";

/// The guest's jobs. Each has a file of its name in the folder's `bin`, which starts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Process 1. Its arguments are a [`Boot`].
    Init,
    /// `xclip`, for Claude's paste key.
    Clipboard,
    /// `$BROWSER`. It fails after it has offered the link, so that its caller shows that too.
    Browser,
    /// `xdg-open`, which offers a link in the panel.
    Open,
    /// ssh's `ProxyCommand`: `PROXY_PORT HOST PORT`.
    Tunnel,
    /// `SOCKET PORT COMMAND...`: serves the socket at a loopback port while the command runs.
    Bridge,
    /// Gives a lasting home the image's files. Its argument is a [`super::home::Seed`].
    Seed,
    /// Gives the user what a session left to others. Its arguments are a [`super::reclaim::Reclaim`].
    Reclaim,
    /// git's `gpg.program` and `gpg.ssh.program`.
    Sign,
    /// Says what an image holds. Its argument is a [`super::survey::SurveyRequest`].
    Survey,
    /// Claude's hook for its turns.
    Hook,
    /// `notify-send`.
    Notify,
    /// Process 1 of the Docker engine's container. Its arguments are a [`super::docker::EngineBoot`].
    Engine,
    /// Gives that process the ids of its user namespace.
    MapIds,
    /// Stands before the engine's own `runc`, and adjusts each container.
    Runc,
    /// Stands before the engine's own `docker-proxy`, and publishes the port in the session too.
    DockerProxy,
}

impl Role {
    pub const ALL: [Self; 16] = [
        Self::Init,
        Self::Browser,
        Self::Open,
        Self::Clipboard,
        Self::Tunnel,
        Self::Bridge,
        Self::Seed,
        Self::Reclaim,
        Self::Sign,
        Self::Survey,
        Self::Hook,
        Self::Notify,
        Self::Engine,
        Self::MapIds,
        Self::Runc,
        Self::DockerProxy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Init => "init",
            Self::Browser => "browser",
            Self::Open => "xdg-open",
            Self::Clipboard => "xclip",
            Self::Tunnel => "tunnel",
            Self::Bridge => "bridge",
            Self::Seed => "seed",
            Self::Reclaim => "reclaim",
            Self::Sign => "sign",
            Self::Survey => "survey",
            Self::Hook => "hook",
            Self::Notify => "notify-send",
            Self::Engine => "engine",
            Self::MapIds => "map-ids",
            Self::Runc => "runc",
            Self::DockerProxy => "docker-proxy",
        }
    }

    pub fn path(self) -> String {
        format!("{FOLDER}/bin/{}", self.name())
    }
}

/// What the guest does as the container starts, which on standby is before any session has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boot {
    pub account: Account,
    pub user: Option<ImageUser>,
    /// The guest has the capabilities to make a network, and must drop them.
    pub makes_network: bool,
    /// The container ends if no session has claimed it by then.
    pub standby_seconds: Option<u64>,
    pub mounts: Vec<MountCheck>,
    pub spellings: Vec<OtherSpelling>,
}

/// On a disk that ignores case, a path that must lead to the same mount as `target` does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherSpelling {
    pub spelling: PathBuf,
    pub target: PathBuf,
}

/// JSON in pieces, because one argument may hold only 128 KiB.
pub fn as_arguments(value: &impl Serialize) -> Vec<String> {
    let json: Vec<char> = serde_json::to_string(value).unwrap_or_default().chars().collect();
    json.chunks(16 << 10).map(String::from_iter).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

/// One of the image's own accounts, whose place the session's takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImageUser {
    /// `None` for root, who must keep name and uid.
    pub name: Option<String>,
    pub home: PathBuf,
    pub groups: Vec<u32>,
}

/// What to do after a command that sets the container up.
#[derive(Serialize, Deserialize)]
pub struct SetupCleanup {
    /// From [`GuestRequest::MarkTime`].
    pub since: std::time::Duration,
    /// Folders in which what root has changed is given to the user.
    pub give_back: Vec<PathBuf>,
    /// Look for a change anywhere but in these.
    pub search_outside: Option<Vec<PathBuf>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MountCheck {
    pub target: PathBuf,
    pub read_only: bool,
    /// The source's, where host and container share a kernel.
    pub inode: Option<u64>,
    /// A name in the source, where they do not: a virtual machine mounts an unshared folder empty.
    pub holds: Option<String>,
}

/// The first message of a stream that the supervisor opens.
#[derive(Serialize, Deserialize)]
pub enum GuestRequest {
    /// Answered by a [`Readiness`], or a [`GuestFailure`].
    Prepare(Preparation),
    Run(Command),
    /// The contents follow, and an [`GuestAnswer`] comes back. Only the session's user can read it.
    WriteFile(PathBuf),
    /// Answered by whether it was made, since it replaces nothing.
    Link {
        link: PathBuf,
        target: PathBuf,
    },
    /// Answered by the time, as the container's files have it.
    MarkTime,
    /// Answered by whether the search found a change.
    Settle(SetupCleanup),
    /// Joins the stream to a port at the container's loopback.
    Dial(u16),
    /// Answered by the container's own address for this name, if it has one.
    FindOwn(String),
    /// Answered by whether a server inside took the connection, to which the stream is then joined.
    DialOwn(SocketAddr),
    /// Answered by the list of listening ports, each time that it changes.
    WatchPorts,
    /// Answered by the [`ProcessRecord`]s in this folder, each time that they change.
    WatchRecords(PathBuf),
    /// Answered by `()` once no other process is left.
    End,
}

/// A file `PID.json` whose process runs.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct ProcessRecord {
    /// The process's start time, as the kernel gives it.
    pub started: String,
    pub text: String,
}

pub type GuestAnswer = Result<(), GuestFailure>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Readiness {
    Ready,
    /// The guest could not make a network, for this reason.
    ProxyOnly(String),
}

/// Each port of the host's loopback that the settings allow.
pub type HostPorts = BTreeSet<u16>;

/// What a session needs in place before its first command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    /// Made if they are missing, and given to the user.
    pub folders: Vec<PathBuf>,
    /// Mounts in memory to give to the user, since some runtimes ignore the mode that they get.
    pub in_memory: Vec<PathBuf>,
    /// Each link and its target. It replaces a file or an empty folder.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub home_links: Option<HomeLinks>,
    /// Each file, and the text to add to its end.
    pub appended: Vec<(PathBuf, String)>,
    pub listeners: Vec<(ListenAddress, Channel)>,
    /// Listen at these, and then at those that the host reports.
    pub host_ports: HostPorts,
    /// The session's CA, as PEM, for every program to trust.
    pub authority: Option<String>,
    pub worktrees: Option<WorktreePlaces>,
    /// Serve Docker's socket. The host decides at each use whether an engine stands behind it.
    pub docker_socket: bool,
}

/// The mounts that have the same `~/` path inside as on the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HomeLinks {
    pub home: PathBuf,
    /// Each path below it, and where the mount is.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// Where the guest finds git's worktrees, to keep them usable on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorktreePlaces {
    /// Git's `worktrees` folder, which need not exist yet.
    pub entries: PathBuf,
    /// The workspace, as the container and the host know it.
    pub inside: PathBuf,
    pub on_host: PathBuf,
    /// Some `.git` files there may name the host's path already.
    pub has_pointers: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ListenAddress {
    Port(u16),
    /// At another loopback address than the usual one.
    At(SocketAddrV4),
    Socket(PathBuf),
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(port) => port.fmt(formatter),
            Self::At(address) => address.fmt(formatter),
            Self::Socket(path) => path.display().fmt(formatter),
        }
    }
}

/// The first message of a stream that the guest opens: what on the host a connection is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    Proxy,
    Broker,
    /// Answered by whether the host has connected, and then joined to that connection.
    Tcp(SocketAddr),
    /// Datagrams go both ways. The host closes it if they are refused.
    Udp(SocketAddr),
    /// One datagram with a DNS query follows, and its reply comes back.
    Lookup,
    /// Answered by the [`HostPorts`], each time that they change.
    HostPorts,
    /// One of those.
    HostPort(u16),
    /// The host service at this place in the plan's list.
    Service(u16),
    /// TLS for a secret's host at this port.
    Secret(u16),
    /// A [`super::hook::HookCall`] follows, as JSON.
    Hook,
    /// Answered by a [`super::docker::DockerAnswer`]. The host then joins it to the engine's guest,
    /// and that guest joins it to the daemon.
    Docker,
    /// From the engine's guest to the session's. Answered by a `DockerAnswer`.
    Publish(PublishedPort),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transport {
    Tcp,
    Udp,
}

/// A container's port, for the session to offer for as long as the stream stays open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishedPort {
    pub transport: Transport,
    /// At the session's loopback.
    pub at: SocketAddr,
    /// On the engine's network.
    pub target: SocketAddr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GuestFailure {
    /// It is missing, writable, or not of the source that the host checked.
    Mount(PathBuf),
    /// It leads past the mount.
    Spelling(OtherSpelling),
    Listen {
        address: ListenAddress,
        cause: String,
    },
    Write {
        path: PathBuf,
        cause: String,
    },
}
