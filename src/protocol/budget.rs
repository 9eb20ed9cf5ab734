//! How many streams of each kind a guest may have open. More wait for a place.
//!
//! The guest keeps to these so that the link never has to refuse a stream, and the host enforces them.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::guest::Channel;

pub const MAX_CONNECTIONS: usize = 4096;
pub const MAX_UDP_FLOWS: usize = 512;
pub const MAX_LOOKUPS: usize = 256;
/// These have places of their own, so that Claude reaches its API however busy the session is.
const MAX_API_CONNECTIONS: usize = 512;

pub struct Budget {
    connections: Arc<Semaphore>,
    udp_flows: Arc<Semaphore>,
    lookups: Arc<Semaphore>,
    api_connections: Arc<Semaphore>,
}

impl Default for Budget {
    fn default() -> Self {
        let places = |count| Arc::new(Semaphore::new(count));
        Self {
            connections: places(MAX_CONNECTIONS),
            udp_flows: places(MAX_UDP_FLOWS),
            lookups: places(MAX_LOOKUPS),
            api_connections: places(MAX_API_CONNECTIONS),
        }
    }
}

impl Budget {
    /// The place is free again when it is dropped.
    pub async fn place_for(&self, channel: &Channel) -> OwnedSemaphorePermit {
        let places = match channel {
            Channel::Udp(_) => &self.udp_flows,
            Channel::Lookup => &self.lookups,
            Channel::Broker | Channel::HostPorts | Channel::Hook => &self.api_connections,
            Channel::Proxy
            | Channel::Tcp(_)
            | Channel::HostPort(_)
            | Channel::Service(_)
            | Channel::Secret(_)
            | Channel::Docker
            | Channel::Publish(_) => &self.connections,
        };
        places.clone().acquire_owned().await.expect("nothing closes these semaphores")
    }
}
