//! What process 1 does alike in the session's container and in the engine's.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use crate::protocol::{Incoming, Link, Side};

/// For the last exit codes and answers to leave.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// The task that moves a link's bytes.
pub type Pump = JoinHandle<io::Result<()>>;

pub fn claim() -> io::Result<()> {
    // At its end it kills every process that it can see.
    if !rustix::process::getpid().is_init() {
        return Err(io::Error::other("the guest must be the container's first process"));
    }
    // Or root inside could reach the link and this memory through /proc/1: to claim that it has
    // ended, or to keep stdin open. Only a capability that no session has gets past this.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

pub fn link_to_host() -> io::Result<(Link, Incoming, Pump)> {
    // Docker gives pipes and Podman may give a socket. Either is read and written the same way.
    let [stdin, stdout] = [io::stdin().as_fd(), io::stdout().as_fd()].map(|stream| {
        rustix::io::ioctl_fionbio(stream, true)?;
        stream.try_clone_to_owned()
    });
    let (link, incoming, pump) = Link::new(
        Side::Answerer,
        pipe::Receiver::from_owned_fd_unchecked(stdin?)?,
        pipe::Sender::from_owned_fd_unchecked(stdout?)?,
    );
    Ok((link, incoming, tokio::spawn(pump)))
}

/// Gives the exit code.
pub async fn finish(pump: Pump) -> io::Result<u8> {
    match tokio::time::timeout(LAST_WORDS, pump).await {
        Ok(Ok(Err(broken))) => Err(broken),
        _ => Ok(0),
    }
}
