//! Joins a connection from inside to the host's SSH agent.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use tokio::net::UnixStream;

use super::ServiceServer;
use crate::error::{Error, Result};
use crate::gateway::notices::Notices;
use crate::host::Host;
use crate::protocol::{Stream, join};

/// It holds the path of the agent's socket.
pub struct SshAgent(pub PathBuf);

pub fn find(host: &Host) -> Result<PathBuf> {
    host.var("SSH_AUTH_SOCK").map(PathBuf::from).filter(|path| path.exists()).ok_or_else(|| {
        Error::new("host.ssh_agent is on, but SSH_AUTH_SOCK names no agent")
            .hint("start one with `eval $(ssh-agent)`, or turn the setting off")
    })
}

impl ServiceServer for SshAgent {
    fn serve<'a>(&'a self, stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(async move {
            match UnixStream::connect(&self.0).await {
                Ok(socket) => drop(join(stream, socket).await),
                Err(cause) => {
                    notices.once(format!("cannot reach the SSH agent on the host: {cause}"));
                }
            }
            Some(())
        })
    }
}
