//! `--no-container`: commands run as children of this process.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt};
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::Child;
use tokio::task::JoinSet;
use tokio_util::io::ReaderStream;

use super::{Command, Output, Process};
use crate::claude::credential::BASE_URL;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::gateway::{Gateway, Service};
use crate::plan::{Plan, Request};

/// Claude ends the commands that it started, which have groups of their own, when it gets TERM.
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 2; kill -KILL 0";
const GRACE: Duration = Duration::from_secs(2);

/// A process group that ends when this value is dropped, even if its owner gets SIGKILL.
pub struct Group {
    /// Its leader, which waits for the end of its input.
    _watchdog: Child,
    id: Pid,
    members: std::sync::Mutex<Vec<Pid>>,
}

impl Group {
    pub fn new() -> Result<Self> {
        let watchdog = tokio::process::Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run /bin/sh")?;
        let id = pid(&watchdog).ok_or_else(|| Error::new("/bin/sh ended at once"))?;
        Ok(Self { _watchdog: watchdog, id, members: Default::default() })
    }

    pub fn spawn(&self, command: &mut tokio::process::Command) -> io::Result<Process> {
        command.process_group(self.id.as_raw_nonzero().get());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Ok(mut members) = self.members.lock() {
            members.extend(pid(&child));
        }
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let output = futures_util::stream::select(
            ReaderStream::new(stdout).map_ok(Output::Stdout),
            ReaderStream::new(stderr).map_ok(Output::Stderr),
        );
        // Reaped at once, whether or not anyone asks for the code.
        let waiter = tokio::spawn(async move { child.wait().await });
        let exit = async move { Ok(exit_code(waiter.await.map_err(io::Error::from)??)) };
        Ok(Process { stdin: Box::new(stdin), output: output.boxed(), exit: Box::pin(exit) })
    }

    /// Whether anything but the watchdog still runs in it. Always false without `/proc`.
    pub fn has_members(&self) -> bool {
        let leader = self.id.to_string();
        let is_member = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            // After the program's name come its state, its parent and its group.
            let mut fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
            fields.next() != Some("Z")
                && fields.nth(1) == Some(&leader)
                && entry.file_name() != *leader
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().any(is_member)
    }

    pub fn kill(&self) {
        kill_process_group(self.id, Signal::KILL).ok();
    }

    /// Asks first.
    pub async fn end(self) {
        kill_process_group(self.id, Signal::TERM).ok();
        let members = self.members.lock().map(|members| members.clone()).unwrap_or_default();
        let in_group = |member: &Pid| rustix::process::getpgid(Some(*member)) == Ok(self.id);
        let started = Instant::now();
        while members.iter().any(in_group) && started.elapsed() < GRACE {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        self.kill();
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}

pub(super) struct Local {
    group: Group,
    scratch: TempDir,
    _broker: JoinSet<()>,
}

impl Local {
    /// Completes the plan with what only now exists: the scratch folders and the broker's port.
    pub async fn open(request: &Request, plan: &mut Plan, gateway: &Gateway) -> Result<Self> {
        // Keeps the real key, in this process's memory and /proc entry, from its own children.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
            .map_err(io::Error::from)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("clause-").permissions(private).tempdir()?;
        if plan.workspace.is_none() {
            plan.workdir = scratch.path().join("workspace");
            files::create_private_dir(&plan.workdir)?;
        }
        if !request.uses_profile_state() {
            plan.env.set("CLAUDE_CONFIG_DIR", scratch.path().join("state").display());
        }
        let mut broker = JoinSet::new();
        if plan.gateway.broker.is_some() {
            let listener =
                TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
            plan.env.set(BASE_URL, format!("http://{}", listener.local_addr()?));
            let gateway = gateway.clone();
            broker.spawn(async move {
                let mut connections = JoinSet::new();
                while let Ok((stream, _)) = listener.accept().await {
                    stream.set_nodelay(true).ok();
                    connections.spawn(gateway.serve_connection(Service::Broker, stream));
                    while connections.try_join_next().is_some() {}
                }
            });
        }
        Ok(Self { group: Group::new()?, scratch, _broker: broker })
    }

    fn command(plan: &Plan, command: &Command) -> tokio::process::Command {
        let mut child = tokio::process::Command::new(&command.argv[0]);
        child.args(&command.argv[1..]).env_clear().envs(&plan.env.values).envs(&command.env);
        child.current_dir(command.workdir.as_ref().unwrap_or(&plan.workdir));
        child
    }

    pub fn spawn(&self, plan: &Plan, command: Command) -> Result<Process> {
        self.group
            .spawn(&mut Self::command(plan, &command))
            .map_err(|cause| cannot_run(&command, cause))
    }

    /// It stays in this process's group, which has the terminal.
    pub async fn attach(&self, plan: &Plan, command: Command) -> Result<u8> {
        let child = Self::command(plan, &command).kill_on_drop(true).spawn();
        Ok(exit_code(child.map_err(|cause| cannot_run(&command, cause))?.wait().await?))
    }

    pub fn terminate(&self, pid: u32) {
        let pid = pid.try_into().ok().and_then(Pid::from_raw);
        if let Some(pid) =
            pid.filter(|pid| rustix::process::getpgid(Some(*pid)) == Ok(self.group.id))
        {
            rustix::process::kill_process(pid, Signal::TERM).ok();
        }
    }

    pub fn put_file(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.scratch.path().join(format!("file-{name}"));
        fs_err::write(&path, contents)?;
        Ok(path)
    }

    pub async fn close(self) -> Result<()> {
        self.group.end().await;
        self.scratch.close().context("cannot remove the scratch folder")
    }
}

fn cannot_run(command: &Command, cause: io::Error) -> Error {
    Error::new(format!("cannot run {}: {cause}", command.argv[0]))
        .hint("--no-container needs it installed here, and on PATH")
}
