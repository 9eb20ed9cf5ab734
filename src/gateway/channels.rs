//! Serves the streams that a guest opens: one for each connection made inside.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{GatewayState, HttpService, MAX_CONNECTIONS};
use crate::protocol::guest::Channel;
use crate::protocol::{Incoming, Stream, packet};

const MAX_CHANNEL_BYTES: usize = 512;

/// Dropping the future closes every stream.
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
            Channel::Service(place) => {
                let service = self.services.get(usize::from(place))?.as_ref()?;
                service.serve(stream, &self.notices).await?;
            }
            Channel::Secret(port) => self.secrets.clone()?.serve(stream, port, None).await?,
            Channel::Lookup(name) => self.answer_lookup(&name, stream).await?,
            Channel::HostPorts => self.report_host_ports(self.proxy.as_ref()?, stream).await?,
            Channel::Proxy | Channel::Broker => {}
        }
        Some(())
    }
}
