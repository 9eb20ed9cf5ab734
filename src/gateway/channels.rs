//! Serves the streams that a guest opens: one for each connection made inside.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::task::JoinSet;

use super::address::LOOPBACK;
use super::{GatewayState, HttpService, MAX_CONNECTIONS, upstream};
use crate::protocol::guest::Channel;
use crate::protocol::{Incoming, Stream, join, packet};

const MAX_CHANNEL_BYTES: usize = 512;

/// Dropping the future closes them all.
pub(super) async fn serve(shared: Arc<GatewayState>, mut incoming: Incoming) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(_) = connections.join_next() => {}
            stream = incoming.recv() => match stream {
                None => return,
                Some(_) if connections.len() >= MAX_CONNECTIONS => shared.notices.once(format!(
                    "refusing connections: the container has {MAX_CONNECTIONS} open"
                )),
                Some(stream) => drop(connections.spawn(shared.clone().carry(stream))),
            },
        }
    }
}

impl GatewayState {
    /// A channel that the plan lacks is closed unanswered.
    async fn carry(self: Arc<Self>, mut stream: Stream) -> Option<()> {
        let channel = packet::receive(&mut stream, MAX_CHANNEL_BYTES).await.ok()?;
        tracing::trace!(?channel, "a connection from inside");
        match channel {
            Channel::Proxy if self.proxy.is_some() => {
                self.serve_http(HttpService::Proxy, stream).await
            }
            Channel::Broker if self.broker.is_some() => {
                self.serve_http(HttpService::Broker, stream).await;
            }
            Channel::Browser if self.spec.sign_in => self.sign_in.expect(stream).await?,
            Channel::Service(port) if self.spec.services.contains(&port) => {
                let socket = upstream::dial(&LOOPBACK, port).await;
                join(stream, self.reached(&format!("port {port}"), socket)?).await;
            }
            Channel::Secret(port) => self.secrets.clone()?.serve(stream, port, None).await?,
            Channel::Lookup(name) => self.answer_lookup(&name, stream).await?,
            Channel::HostPorts => self.report_host_ports(self.proxy.as_ref()?, stream).await?,
            Channel::SshAgent => {
                let socket = UnixStream::connect(self.spec.ssh_agent.as_ref()?).await;
                join(stream, self.reached("the SSH agent", socket)?).await;
            }
            Channel::Sign => {
                self.spec.signer.as_ref()?.serve(stream, &self.signing, &self.notices).await?;
            }
            Channel::Editor => self.editor.as_ref()?.serve(stream).await?,
            Channel::Clipboard => {
                let image = self.paste.as_ref()?.image(Instant::now(), &self.notices).await?;
                stream.write_all(&image).await.ok()?;
            }
            Channel::Proxy | Channel::Broker | Channel::Browser | Channel::Service(_) => {}
        }
        Some(())
    }

    fn reached<Socket>(&self, what: &str, socket: io::Result<Socket>) -> Option<Socket> {
        let notices = &self.notices;
        socket
            .map_err(|cause| notices.once(format!("cannot reach {what} on the host: {cause}")))
            .ok()
    }
}
