//! What a gateway is to carry, and the channels that a relay reaches it by.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Broker, Clipboard, Proxy, Upstream};
use crate::error::{Error, Result};
use crate::home::settings::PortSpec;

/// At the container's loopback address.
pub const PROXY_PORT: u16 = 18731;
pub const BROKER_PORT: u16 = 18732;
pub const SSH_AGENT_SOCKET: &str = "/run/clause-ssh-agent.sock";
/// The kit's `xclip` has this path too.
pub const CLIPBOARD_SOCKET: &str = "/run/clause-clipboard.sock";

#[derive(Clone, Default)]
pub struct Spec {
    pub proxy: Option<Proxy>,
    pub broker: Option<Broker>,
    /// Ports at the host's loopback that the container reaches under the same number.
    pub services: Vec<u16>,
    pub ports: Vec<PortSpec>,
    /// The socket of the host's agent.
    pub ssh_agent: Option<PathBuf>,
    pub clipboard: Option<Clipboard>,
    pub upstream: Upstream,
}

impl Spec {
    /// The argument of `relay.js`, or `None` if there is nothing to carry. It holds no secret.
    pub fn relay_config(&self) -> Option<String> {
        let at_port =
            |channel: Channel, port| json!({ "channel": channel.to_string(), "port": port });
        let at_path =
            |channel: Channel, path| json!({ "channel": channel.to_string(), "path": path });
        let own = [
            self.proxy.as_ref().map(|_| at_port(Channel::Proxy, PROXY_PORT)),
            self.broker.as_ref().map(|_| at_port(Channel::Broker, BROKER_PORT)),
            self.ssh_agent.as_ref().map(|_| at_path(Channel::SshAgent, SSH_AGENT_SOCKET)),
            self.clipboard.as_ref().map(|_| at_path(Channel::Clipboard, CLIPBOARD_SOCKET)),
        ];
        let services = BTreeSet::from_iter(&self.services).into_iter();
        let services = services.map(|&port| at_port(Channel::Service(port), port));
        let listen: Vec<Value> = own.into_iter().flatten().chain(services).collect();
        let (control, watch) = (!self.ports.is_empty(), self.ports.contains(&PortSpec::Auto));
        (control || !listen.is_empty())
            .then(|| json!({ "listen": listen, "control": control, "watch": watch }).to_string())
    }

    /// Distinct pairs of a host port and a container port.
    pub(super) fn fixed_ports(&self) -> BTreeSet<(u16, u16)> {
        let pair = |port: &PortSpec| match *port {
            PortSpec::Fixed { host, container } => Some((host, container)),
            PortSpec::Auto => None,
        };
        self.ports.iter().filter_map(pair).collect()
    }

    pub(super) fn validate(&self) -> Result<()> {
        let fixed = self.fixed_ports();
        let mut inside = self.services.iter().chain(fixed.iter().map(|(_, container)| container));
        if let Some(port) = inside.find(|port| [0, PROXY_PORT, BROKER_PORT].contains(port)) {
            return Err(Error::new(format!("port {port} is reserved in the container"))
                .hint("choose another in host.services or host.ports"));
        }
        let mut forwarded = fixed.iter().flat_map(|(host, container)| [host, container]);
        if let Some(port) = forwarded.find(|port| self.services.contains(port)) {
            return Err(Error::new(format!("port {port} is in both host.ports and host.services"))
                .hint("keep it in host.ports if the server is in the container, else remove it"));
        }
        if self.proxy.is_some() || self.broker.is_some() {
            self.upstream.validate()?;
        }
        Ok(())
    }
}

/// The authority of a relay's CONNECT stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Proxy,
    Broker,
    Service(u16),
    SshAgent,
    Clipboard,
    /// Carries tickets to the relay, and lists of listening ports from it.
    Control,
    /// The container's side of the host connection that has this ticket.
    Dial(u64),
}

impl Channel {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once('-') {
            Some(("service", port)) => port.parse().ok().map(Self::Service),
            Some(("dial", ticket)) => ticket.parse().ok().map(Self::Dial),
            _ => [Self::Proxy, Self::Broker, Self::SshAgent, Self::Clipboard, Self::Control]
                .into_iter()
                .find(|channel| channel.to_string() == text),
        }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proxy => formatter.write_str("proxy"),
            Self::Broker => formatter.write_str("broker"),
            Self::Service(port) => write!(formatter, "service-{port}"),
            Self::SshAgent => formatter.write_str("ssh-agent"),
            Self::Clipboard => formatter.write_str("clipboard"),
            Self::Control => formatter.write_str("control"),
            Self::Dial(ticket) => write!(formatter, "dial-{ticket}"),
        }
    }
}
