//! The ports of the host's loopback that a container reaches under the same number: those of
//! `host.services`, and those that a network rule allows.

use std::collections::BTreeSet;
use std::time::Duration;

use super::GatewayState;
use super::address::LOOPBACK;
use super::http::{Style, UriTarget};
use super::proxy::gatekeeper::{Attempt, OpenConnection, until};
use super::upstream;
use crate::protocol::guest::HostPorts;
use crate::protocol::{Stream, join, packet};

const RULES_INTERVAL: Duration = Duration::from_secs(1);

impl GatewayState {
    /// Those that no network rule has a say in.
    pub(super) fn service_ports(&self) -> BTreeSet<u16> {
        &self.spec.needed_ports | &self.listed_services.borrow()
    }

    pub(super) async fn carry_host_port(&self, port: u16, stream: Stream) -> Option<()> {
        if self.service_ports().contains(&port) {
            return self.carry_service(port, stream).await;
        }
        let gatekeeper = self.gatekeeper()?;
        let host = gatekeeper.rules.current().await.host_ports().remove(&port)?;
        let target = UriTarget { host, port, style: Style::Tunnel };
        let attempt = Attempt { target: &target, address: None, guest: None };
        let OpenConnection { io, allowed, .. } = gatekeeper.connect(attempt).await.ok()?;
        until(allowed, join(stream, io)).await;
        Some(())
    }

    /// The connection ends when the settings no longer list its port.
    async fn carry_service(&self, port: u16, stream: Stream) -> Option<()> {
        let socket = match upstream::dial(&LOOPBACK, port).await {
            Ok(socket) => socket,
            Err(cause) => {
                self.notices.once(format!("cannot reach port {port} on the host: {cause}"));
                return None;
            }
        };
        let mut listed = self.listed_services.subscribe();
        let is_needed = self.spec.needed_ports.contains(&port);
        tokio::select! {
            _ = join(stream, socket) => Some(()),
            _ = listed.wait_for(|ports| !is_needed && !ports.contains(&port)) => None,
        }
    }

    pub(super) async fn report_host_ports(&self, mut stream: Stream) -> Option<()> {
        let (mut listed, mut reported) = (self.listed_services.subscribe(), None);
        loop {
            let mut ports: HostPorts = self.service_ports();
            if let Some(gatekeeper) = self.gatekeeper() {
                ports.extend(gatekeeper.rules.current().await.host_ports().into_keys());
            }
            // The guest must not listen at a forwarded port, or the user's server could not start.
            for (_, inside) in self.forwards.list() {
                ports.remove(&inside);
            }
            if reported.as_ref() != Some(&ports) {
                packet::send(&mut stream, &ports).await.ok()?;
                reported = Some(ports);
            }
            tokio::select! {
                () = stream.closed() => return Some(()),
                _ = tokio::time::timeout(RULES_INTERVAL, listed.changed()) => {}
            }
        }
    }
}
