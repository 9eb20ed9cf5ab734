//! Starts and stops `dockerd`.

use std::fs::{self, File};
use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::watch;

use super::state::{self, IMAGE_PATH};
use crate::guest::children::Children;
use crate::protocol::docker::{DockerAnswer, EngineSetup, SESSION_ADDRESS, SOCKET, STORE};
use crate::protocol::guest::{ALL_CERTIFICATES, FOLDER};
use crate::protocol::process::ProcessEvent;

const LOG: &str = "dockerd.log";
const TOLD_LOG_LINES: usize = 3;
const MAX_TOLD_CHARS: usize = 1500;
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Daemon {
    pid: Pid,
    has_ended: watch::Receiver<bool>,
    is_ready: watch::Receiver<bool>,
}

impl Daemon {
    pub fn start(setup: &EngineSetup, children: &Children) -> io::Result<Self> {
        let mut child = children.spawn(command(setup)?)?;
        let ((ended, has_ended), (ready, is_ready)) =
            (watch::channel(false), watch::channel(false));
        let asking = tokio::spawn(async move {
            while ping().await.is_err() {
                tokio::time::sleep(POLL).await;
            }
            ready.send_replace(true);
        });
        tokio::spawn(async move {
            while child.events.recv().await == Some(ProcessEvent::Stopped) {}
            asking.abort();
            ended.send_replace(true);
        });
        Ok(Self { pid: child.pid, has_ended, is_ready })
    }

    /// Waits until it answers, or has ended.
    pub async fn readiness(&self) -> DockerAnswer {
        if self.is_ready.clone().wait_for(|is_ready| *is_ready).await.is_ok() {
            return Ok(());
        }
        let log = fs::read_to_string(state::path(LOG)).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(TOLD_LOG_LINES)..].join("\n");
        let last: String = last.chars().take(MAX_TOLD_CHARS).collect();
        Err(format!("the Docker daemon did not start. Its log ends:\n{last}"))
    }

    pub async fn end(&self) {
        // It fails only if the sender has gone, which is after the end too.
        self.has_ended.clone().wait_for(|has_ended| *has_ended).await.ok();
    }

    /// The daemon gives each container its own time to stop.
    pub async fn stop(&self) {
        if !*self.has_ended.borrow() && kill_process(self.pid, Signal::TERM).is_ok() {
            self.end().await;
        }
    }
}

fn command(setup: &EngineSetup) -> io::Result<Command> {
    let (log, roots) = (File::create(state::path(LOG))?, state::path("roots.crt"));
    fs::write(&roots, fs::read_to_string(ALL_CERTIFICATES)? + &setup.certificates)?;
    let mut command = Command::new(state::images_own("dockerd")?);
    command.args(["--rootless", "--log-level=warn", "--group=0", "--default-cgroupns-mode=host"]);
    command.arg(format!("--host=unix://{SOCKET}"));
    command.arg(format!("--data-root={STORE}/docker"));
    command.arg(format!("--host-gateway-ip={SESSION_ADDRESS}"));
    // The guest's folder comes first, for its `runc` and `docker-proxy`.
    command.env_clear().env("PATH", format!("{FOLDER}/bin:{IMAGE_PATH}"));
    for name in ["HOME", "XDG_RUNTIME_DIR", "TMPDIR"] {
        command.env(name, state::FOLDER);
    }
    command.env("SSL_CERT_FILE", &roots).env("GIT_SSL_CAINFO", &roots);
    command.envs(setup.variables.iter().cloned());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    Ok(command)
}

/// The socket is there long before the daemon answers.
async fn ping() -> io::Result<()> {
    let mut socket = UnixStream::connect(SOCKET).await?;
    socket.write_all(b"GET /_ping HTTP/1.0\r\n\r\n").await?;
    socket.read_u8().await.map(drop)
}
