//! Starts processes, reaps them and every orphan, and ends them all.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, setrlimit, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::protocol::process::ProcessEvent;

/// Claude gets this long to save its conversation.
const GRACE: Duration = Duration::from_secs(2);

pub struct Children {
    watched: Mutex<HashMap<Pid, mpsc::UnboundedSender<ProcessEvent>>>,
    /// As the engine set it. The guest raises its own.
    open_files: Rlimit,
}

pub struct Child {
    pub pid: Pid,
    pub events: mpsc::UnboundedReceiver<ProcessEvent>,
}

impl Children {
    pub fn start() -> io::Result<Arc<Self>> {
        let open_files = getrlimit(Resource::Nofile);
        // With the lower limit, the guest carries fewer connections at once.
        setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files }).ok();
        let children = Arc::new(Self { watched: Mutex::default(), open_files });
        let (mut changes, reaper) = (signal(SignalKind::child())?, children.clone());
        tokio::spawn(async move {
            while changes.recv().await.is_some() {
                reaper.reap();
            }
        });
        Ok(children)
    }

    /// There is one thread, so the child cannot be reaped before it is watched.
    #[allow(unsafe_code)]
    pub fn spawn(&self, mut command: std::process::Command) -> io::Result<Child> {
        let limit = self.open_files;
        // SAFETY: between the fork and the exec, this makes one system call and allocates nothing.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
        let pid = Pid::from_child(&command.spawn()?);
        let (sender, events) = mpsc::unbounded_channel();
        self.watched.lock().unwrap().insert(pid, sender);
        Ok(Child { pid, events })
    }

    /// Whether its id is still its own.
    pub fn is_running(&self, pid: Pid) -> bool {
        self.watched.lock().unwrap().contains_key(&pid)
    }

    fn reap(&self) {
        let mut watched = self.watched.lock().unwrap();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            let code = status.exit_status().or(status.terminating_signal().map(|sent| 128 + sent));
            let event = code.map_or(ProcessEvent::Stopped, |code| ProcessEvent::Exited(code as u8));
            watched.get(&pid).map(|watcher| watcher.send(event));
            if code.is_some() {
                watched.remove(&pid);
            }
        }
    }

    pub async fn end_all(&self) {
        // An interactive shell ignores TERM, and a stopped process hears nothing.
        let asked = [Signal::TERM, Signal::HUP, Signal::CONT];
        for signals in [&asked[..], &[Signal::KILL]] {
            let started = Instant::now();
            for signal in signals {
                signal_all(signal.as_raw());
            }
            while signal_all(0) && started.elapsed() < GRACE {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
    }
}

/// Whether there was any process to signal.
#[allow(unsafe_code)]
fn signal_all(signal: i32) -> bool {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(-1, signal) == 0 }
}
