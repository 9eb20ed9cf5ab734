//! Podman has no API socket unless something starts one. This one ends when it is idle.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::net::UnixStream;

use crate::error::{Context, Error, Result};
use crate::files::{self, Lock};
use crate::home::Home;
use crate::host::Host;
use crate::text;

const IDLE_SECONDS: &str = "30";
const START_LIMIT: Duration = Duration::from_secs(120);
const CREATE_LOCK_LIMIT: Duration = Duration::from_secs(30);

/// Podman copies its proxy variables into every container, so the service gets only these.
pub(super) fn is_for_podman(name: &str) -> bool {
    matches!(name, "PATH" | "HOME" | "USER" | "TMPDIR" | "DBUS_SESSION_BUS_ADDRESS")
        || ["XDG_", "CONTAINERS_", "STORAGE_", "PODMAN_"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// One socket for each Podman and storage that a user might select.
pub fn socket_path(host: &Host, home: &Home, program: &Path) -> PathBuf {
    let selects_storage = |name: &str| {
        matches!(name, "HOME" | "XDG_DATA_HOME" | "XDG_CONFIG_HOME")
            || name.starts_with("CONTAINERS_")
    };
    let selection: Vec<_> =
        host.variables.iter().filter(|(name, _)| selects_storage(name)).collect();
    file_for(host, home, &format!("{program:?}{selection:?}{}", host.uid), "sock")
}

/// To be held while the service of this name creates a container with `keep-id`. Its look-up of
/// the user's ids is not safe between threads: two at once can be refused, get a wrong map, or
/// crash the service. That is rare, so a launch goes on without the lock if the disk is full or
/// its holder is suspended.
pub async fn lock_for_creating(host: &Host, service: &str) -> Option<Lock> {
    let path = file_for(host, &Home::locate(host), service, "create.lock");
    let lock = files::off_thread(move || {
        files::create_private_dir(path.parent().unwrap_or(&path))?;
        Lock::acquire(&path)
    });
    tokio::time::timeout(CREATE_LOCK_LIMIT, lock).await.ok()?.ok()
}

fn file_for(host: &Host, home: &Home, service: &str, extension: &str) -> PathBuf {
    // A socket's path must be short, which a home folder need not be.
    let runtime = host.var("XDG_RUNTIME_DIR").map(Path::new).filter(|folder| folder.is_dir());
    let folder = runtime.map_or_else(|| home.run_dir(), |folder| folder.join("clause"));
    folder.join(file_name(service, extension))
}

/// `service` is whatever tells one service from another.
pub fn file_name(service: &str, extension: &str) -> String {
    format!("podman-{}.{extension}", &blake3::hash(service.as_bytes()).to_hex()[..12])
}

pub async fn start(
    host: &Host,
    program: &Path,
    socket: &Path,
    runtime: Option<&str>,
) -> Result<UnixStream> {
    files::create_private_dir(socket.parent().unwrap_or(socket))?;
    let _lock = Lock::wait_for(socket.with_extension("lock")).await?;
    if let Ok(stream) = UnixStream::connect(socket).await {
        return Ok(stream);
    }
    files::if_found(fs_err::remove_file(socket))?;
    let log = socket.with_extension("log");
    let mut command = std::process::Command::new(program);
    command.args(runtime.map(|runtime| format!("--runtime={runtime}")));
    (command.args(["system", "service", "--time", IDLE_SECONDS]))
        .arg(format!("unix://{}", socket.display()))
        .env_clear()
        .envs(host.variables.iter().filter(|(name, _)| is_for_podman(name)))
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(fs_err::File::create(&log)?.into_parts().0);
    let mut service =
        tokio::process::Command::from(command).spawn().context("cannot run podman")?;
    let started = Instant::now();
    while service.try_wait()?.is_none() && started.elapsed() < START_LIMIT {
        if let Ok(stream) = UnixStream::connect(socket).await {
            return Ok(stream);
        }
        tokio::time::sleep(Duration::from_millis(3)).await;
    }
    let said = text::tail(&files::read(&log)?.unwrap_or_default(), 1024);
    Err(Error::new(format!("podman's service did not start: {said}"))
        .hint("check that `podman info` works, or choose Docker: `clause --runtime-set docker`"))
}
