//! Joins a connection from inside to a socket of the host's.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use tokio::net::UnixStream;

use super::ServiceServer;
use crate::error::{Error, Result};
use crate::gateway::address::LOOPBACK;
use crate::gateway::notices::Notices;
use crate::gateway::upstream;
use crate::host::Host;
use crate::protocol::{Stream, join};

pub enum Relay {
    Port(u16),
    SshAgent(PathBuf),
}

pub fn find_ssh_agent(host: &Host) -> Result<PathBuf> {
    host.var("SSH_AUTH_SOCK").map(PathBuf::from).filter(|path| path.exists()).ok_or_else(|| {
        Error::new("host.ssh_agent is on, but SSH_AUTH_SOCK names no agent")
            .hint("start one with `eval $(ssh-agent)`, or turn the setting off")
    })
}

impl ServiceServer for Relay {
    fn serve<'a>(&'a self, stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        let report =
            |what: &str, cause| notices.once(format!("cannot reach {what} on the host: {cause}"));
        Box::pin(async move {
            match self {
                Self::Port(port) => match upstream::dial(&LOOPBACK, *port).await {
                    Ok(socket) => drop(join(stream, socket).await),
                    Err(cause) => report(&format!("port {port}"), cause),
                },
                Self::SshAgent(path) => match UnixStream::connect(path).await {
                    Ok(socket) => drop(join(stream, socket).await),
                    Err(cause) => report("the SSH agent", cause),
                },
            }
            Some(())
        })
    }
}
