//! Tells the guest's resolver where to listen. No name is resolved here: that waits for a
//! connection, which the proxy judges.

use std::time::Duration;

use super::GatewayState;
use super::proxy::ProxyServer;
use crate::home::settings::HostName;
use crate::protocol::{Stream, packet};

const RULES_INTERVAL: Duration = Duration::from_secs(1);

impl GatewayState {
    pub(super) async fn answer_lookup(&self, name: &str, mut stream: Stream) -> Option<()> {
        let (proxy, host) = (self.proxy.as_ref()?, HostName::parse(name)?);
        let policy = proxy.policy().await;
        let mut ports = proxy.ports_of(&host).await;
        ports.extend(self.secrets.iter().flat_map(|secrets| secrets.ports_of(&host, &policy)));
        if ports.is_empty() {
            proxy.record_refused_name(&host).await;
        }
        let forwarded = self.forwarded_inside();
        ports.retain(|port| !forwarded.contains(port));
        packet::send(&mut stream, &ports).await.ok()
    }

    pub(super) async fn report_host_ports(
        &self,
        proxy: &ProxyServer,
        mut stream: Stream,
    ) -> Option<()> {
        let mut reported = None;
        while tokio::time::timeout(RULES_INTERVAL, stream.closed()).await.is_err() {
            let mut ports = proxy.policy().await.host_ports();
            let forwarded = self.forwarded_inside();
            ports.retain(|port, _| !forwarded.contains(port));
            let ports = (ports, forwarded);
            if reported.as_ref() != Some(&ports) {
                packet::send(&mut stream, &ports).await.ok()?;
                reported = Some(ports);
            }
        }
        Some(())
    }

    /// The guest must not listen at these, or the user's own server could not start there.
    fn forwarded_inside(&self) -> Vec<u16> {
        self.forwards.list().into_iter().map(|(_, inside)| inside).collect()
    }
}
