//! Serves the streams that a guest opens: one for each connection made inside.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::names::read_query;
use super::names::wire::MAX_UDP_BYTES;
use super::{GatewayState, HttpService};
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
        let _place = self.budget.place_for(&channel).await;
        let guest = Some(stream.link().clone());
        // Each is boxed, or every connection would take the memory of the largest kind.
        match channel {
            Channel::Proxy if self.proxy.is_some() => {
                Box::pin(self.serve_http(HttpService::Proxy, stream, guest)).await;
            }
            Channel::Broker if self.broker.is_some() => {
                Box::pin(self.serve_http(HttpService::Broker, stream, guest)).await;
            }
            Channel::Service(place) => {
                let service = self.services.get(usize::from(place))?.as_ref()?;
                service.serve(stream, &self.notices).await?;
            }
            Channel::Secret(port) => {
                Box::pin(self.secrets.clone()?.serve(stream, port, None)).await?
            }
            Channel::Tcp(to) => Box::pin(self.carry_tcp(to, stream)).await?,
            Channel::Udp(to) => Box::pin(self.carry_udp(to, stream)).await?,
            Channel::Lookup => {
                let query = read_query(&mut stream).await?;
                Box::pin(self.answer_lookup(query, &mut stream, MAX_UDP_BYTES)).await?;
            }
            Channel::HostPorts => Box::pin(self.report_host_ports(stream)).await?,
            Channel::HostPort(port) => Box::pin(self.carry_host_port(port, stream)).await?,
            Channel::Hook => self.hooks.serve(stream).await?,
            Channel::Docker => self.docker.hand_on(stream).await?,
            Channel::Proxy | Channel::Broker | Channel::Publish(_) => {}
        }
        Some(())
    }
}
