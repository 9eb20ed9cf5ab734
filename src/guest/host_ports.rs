//! Listens at each port of the host's loopback that `host.services` or a network rule allows.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;

use super::ports;
use super::uplink::Uplink;
use crate::protocol::guest::{Channel, HostPorts};
use crate::protocol::packet::{self, TRUSTED_LIMIT};

pub struct HostPortListeners {
    uplink: Uplink,
    open: Mutex<BTreeMap<u16, AbortHandle>>,
}

impl HostPortListeners {
    pub fn new(uplink: Uplink) -> Arc<Self> {
        Arc::new(Self { uplink, open: Mutex::default() })
    }

    /// Listens at these now, and from then on at those that the host reports.
    pub fn start(self: &Arc<Self>, first: &HostPorts) {
        self.adjust(first);
        tokio::spawn(self.clone().follow_host());
    }

    /// Whether this port leads to the host, and so is no server to forward.
    pub fn holds(&self, port: u16) -> bool {
        self.open.lock().unwrap().contains_key(&port)
    }

    async fn follow_host(self: Arc<Self>) -> io::Result<()> {
        let (mut stream, _place) = self.uplink.open(&Channel::HostPorts).await?;
        loop {
            self.adjust(&packet::receive(&mut stream, TRUSTED_LIMIT).await?);
        }
    }

    /// A port that a program inside already has stays that program's.
    fn adjust(&self, wanted: &HostPorts) {
        let mut open = self.open.lock().unwrap();
        open.retain(|port, accepting| {
            if !wanted.contains(port) {
                accepting.abort();
            }
            wanted.contains(port)
        });
        for &port in wanted {
            if !open.contains_key(&port)
                && let Ok(listener) = ports::bind((Ipv4Addr::LOCALHOST, port).into())
            {
                let serving = ports::serve(listener, self.uplink.clone(), Channel::HostPort(port));
                open.insert(port, tokio::spawn(serving).abort_handle());
            }
        }
    }
}
