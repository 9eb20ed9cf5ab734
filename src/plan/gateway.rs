//! What a session's gateway carries, as a plan holds it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Turns;
use crate::claude::Credential;
use crate::claude::switches::Cloud;
use crate::claude_names::{self, API_KEY};
use crate::gateway::{Api, HostService, Policy};
use crate::home::Setup;
use crate::home::settings::secrets::SecretScope;
use crate::home::settings::{PortSpec, Rule, Rules};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GatewayPlan {
    pub proxy: Option<ProxyPlan>,
    pub broker: Option<BrokerPlan>,
    pub secrets: Option<SecretsPlan>,
    pub services: Vec<HostService>,
    /// Ports at the host's loopback, from `host.services`.
    pub service_ports: BTreeSet<u16>,
    /// Those of the user's proxy or API.
    pub needed_ports: BTreeSet<u16>,
    pub ports: Vec<PortSpec>,
    /// A checkout and its tasks list the same ports, so each takes the next free ones.
    pub ports_may_move: bool,
    /// These are trusted beside the system's, and are PEM.
    pub certificates: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProxyPlan {
    /// These are the rules at the launch.
    pub policy: Policy,
    pub follows_settings: bool,
    /// The API's own host, which stays allowed when the settings change.
    pub endpoint: Option<Rule>,
    /// More hosts to allow, which it follows too.
    pub domains_file: Option<PathBuf>,
    pub log: Option<PathBuf>,
    /// Each log entry names it.
    pub project: String,
    pub allow_command: String,
}

/// Its key is the plan's credential, and its endpoint is in the host's variables.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BrokerPlan {
    pub api: Api,
    pub turns: Turns,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretsPlan {
    pub all: Vec<SecretPlan>,
    /// A secret's hosts need no `allow` rule, so only the `deny` rules and the log of this are used.
    pub rules: ProxyPlan,
    /// The network is open, so `/etc/hosts` leads their hosts to it.
    pub in_hosts_file: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretPlan {
    pub name: String,
    /// It is only a description, since a command may hold a secret. The settings have the real one.
    pub source: String,
    pub scope: SecretScope,
}

impl GatewayPlan {
    /// Those that the container reaches under the same number, whatever the network's rules say.
    pub fn host_ports(&self) -> BTreeSet<u16> {
        &self.service_ports | &self.needed_ports
    }
}

impl BrokerPlan {
    /// Only for an API key: clause brokers no subscription.
    pub fn for_claude(credential: &Credential) -> Option<Self> {
        let api = match credential {
            Credential::Key { variable, .. } if *variable == API_KEY => Api::AnthropicKey,
            Credential::Key { .. } => Api::AnthropicBearer,
            Credential::Provider(provider) => match provider.cloud {
                None => Api::AnthropicKey,
                Some(Cloud::Bedrock) => Api::Bedrock,
                Some(Cloud::Vertex) => Api::Vertex,
                Some(Cloud::Foundry) => Api::Foundry,
            },
            _ => return None,
        };
        Some(Self { api, turns: Turns::Reported })
    }
}

impl ProxyPlan {
    /// One that follows the settings, and logs for the profile.
    pub fn lasting(setup: &Setup) -> Self {
        Self {
            policy: policy(setup),
            follows_settings: true,
            endpoint: None,
            domains_file: None,
            log: Some(setup.profile.net_log()),
            project: String::new(),
            allow_command: setup.command("net allow").to_string(),
        }
    }
}

/// The settings' rules, with the hosts that Claude needs.
pub fn policy(setup: &Setup) -> Policy {
    let network = &setup.settings.network;
    let rules =
        |lists: &[Rules]| lists.iter().flat_map(|rules| rules.0.clone()).collect::<Vec<_>>();
    let own = claude_names::OWN_HOSTS.iter().filter_map(|host| Rule::parse(host));
    Policy::new(network.mode, own.chain(rules(&network.allow)).collect(), rules(&network.deny))
}
