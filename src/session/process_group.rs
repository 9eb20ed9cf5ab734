//! The processes of a session without a container.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;
use tokio_util::io::ReaderStream;
use tokio_util::sync::CancellationToken;

use super::Process;
use crate::error::{Context, Error, OrLog, Result};
use crate::protocol::packet::Output;
use crate::storage::abandoned::WATCHDOG_GRACE;

/// Claude ends the commands that it started, which have groups of their own, when it gets TERM.
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 2; kill -KILL 0";

/// A process group that ends when this value is dropped, even if its owner gets SIGKILL.
pub struct ProcessGroup {
    /// Its leader, which waits for the end of its input.
    _watchdog: Child,
    id: Pid,
    members: std::sync::Mutex<Vec<Pid>>,
    ending: GroupShutdown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GroupShutdown {
    AskFirst,
    Kill,
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.ending == GroupShutdown::Kill {
            self.kill();
        }
    }
}

impl ProcessGroup {
    pub fn new(ending: GroupShutdown) -> Result<Self> {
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
        Ok(Self { _watchdog: watchdog, id, members: Default::default(), ending })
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
        let abandoned = CancellationToken::new();
        let guard = abandoned.clone().drop_guard();
        // Reaped at once, whether or not anyone asks for the code.
        let waiter = tokio::spawn(async move {
            if abandoned.run_until_cancelled(child.wait()).await.is_none() {
                pid(&child).map(|pid| rustix::process::kill_process(pid, Signal::TERM));
            }
            child.wait().await
        });
        let exit = async move {
            let _guard = guard;
            Ok(exit_code(waiter.await.map_err(io::Error::from)??))
        };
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

    fn kill(&self) {
        kill_process_group(self.id, Signal::KILL).or_log("kill the group");
    }

    pub async fn end(self) {
        if self.ending == GroupShutdown::Kill {
            return;
        }
        kill_process_group(self.id, Signal::TERM).or_log("end the group");
        let members = self.members.lock().map(|members| members.clone()).unwrap_or_default();
        let in_group = |member: &Pid| rustix::process::getpgid(Some(*member)) == Ok(self.id);
        let started = Instant::now();
        while members.iter().any(in_group) && started.elapsed() < WATCHDOG_GRACE {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        self.kill();
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}
