//! What is said about a session's own Docker engine, which runs in a second container.
//!
//! The host starts that container, and joins a stream of its guest to one of the session's guest.
//! From then on the two guests have a link of their own, whose streams begin with a
//! [`super::guest::Channel`]. The engine's container has no other way out.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::guest::{Account, MountCheck};

/// In both containers, so that a container which mounts it gets the same engine.
#[cfg(target_os = "linux")]
pub const SOCKET: &str = "/var/run/docker.sock";
/// Where the engine's container has its images and volumes.
pub const STORE: &str = "/var/lib/clause-docker";
/// What the engine's containers call the session, and its address for them.
pub const SESSION_NAME: &str = "host.docker.internal";
#[cfg(target_os = "linux")]
pub const SESSION_ADDRESS: std::net::Ipv4Addr = std::net::Ipv4Addr::new(192, 0, 0, 3);

/// The longest that the host waits for the engine's containers to stop.
pub const STOP_LIMIT: Duration = Duration::from_secs(30);

/// The answer to [`super::guest::Channel::Docker`]: ready, or what `docker` is to print.
pub type DockerAnswer = Result<(), String>;

/// The first message of a stream that the host opens to the engine's guest.
#[derive(Serialize, Deserialize)]
pub enum EngineRequest {
    /// Answered by `Result<(), EngineFailure>`. The stream then leads to the session's guest.
    Start(EngineSetup),
    /// Answered by `()` once no other process is left. Containers get their time to stop.
    End,
    /// They get none, and there is no answer.
    Kill,
}

/// The arguments of the engine's guest.
#[derive(Serialize, Deserialize)]
pub struct EngineBoot {
    /// Root of the engine is this account.
    pub account: Account,
    pub mounts: Vec<MountCheck>,
}

#[derive(Serialize, Deserialize)]
pub struct EngineSetup {
    /// What the session trusts beside the system's roots, as PEM.
    pub certificates: String,
    /// For the daemon, such as those that name a proxy.
    pub variables: Vec<(String, String)>,
    /// A free path in a folder that both containers have, at which the guests can meet directly.
    pub shortcut: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EngineFailure {
    /// The engine lets the container use too few user or group ids.
    TooFewIds,
    /// The kernel or a security module refused a namespace, or a mount in it.
    Namespace(String),
    /// The account has power over the kernel's settings.
    Root,
    Network(String),
    Mount(PathBuf),
    StoreInUse,
    Other(String),
}

/// Whether a mount at this path inside takes the place of the session's own engine.
pub fn is_engines_socket(target: &std::path::Path) -> bool {
    target.ends_with("run/docker.sock")
}
