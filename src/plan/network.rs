//! What the gateway carries, and the variables that point a container at it.

use std::path::PathBuf;

use hyper::Uri;
use serde::{Deserialize, Serialize};

use super::{Environment, Inputs, Isolation, Purpose, SecretsPlan, SignerPlan, Turns, Value};
use crate::claude::Credential;
use crate::claude::provider::streaming;
use crate::claude::switches::Cloud;
use crate::claude_names::{self, API_KEY, BASE_URL, CUSTOM_HEADERS, OAUTH_TOKEN, OFFICIAL_URL};
use crate::error::{Error, Result};
use crate::gateway::{Api, EditorSpec, Policy};
use crate::home::Setup;
use crate::home::settings::{HostName, HostPattern, NetworkMode, PortSpec, Rule, Rules};
use crate::host::Host;
use crate::protocol::guest::{BROKER_PORT, PROXY_PORT, Role, SSH_AGENT_SOCKET};

pub const PLACEHOLDER: &str = "clause-placeholder-not-a-real-key";
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GatewayPlan {
    pub proxy: Option<ProxyPlan>,
    pub broker: Option<BrokerPlan>,
    pub secrets: Option<SecretsPlan>,
    /// Ports at the host's loopback that the container reaches under the same number.
    pub services: Vec<u16>,
    /// The answer of a sign-in page is brought inside.
    pub sign_in: bool,
    pub ports: Vec<PortSpec>,
    /// The socket of the host's agent.
    pub ssh_agent: Option<PathBuf>,
    pub signer: Option<SignerPlan>,
    pub clipboard: bool,
    pub editor: Option<EditorSpec>,
    /// To trust beside the system's, as PEM.
    pub certificates: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProxyPlan {
    /// As it starts.
    pub policy: Policy,
    pub follows_settings: bool,
    /// The API's own host, which stays allowed when the settings change.
    pub endpoint: Option<Rule>,
    /// More hosts to allow, which it follows too.
    pub domains_file: Option<PathBuf>,
    pub log: Option<PathBuf>,
    /// Written in each log entry.
    pub project: String,
    pub allow_command: String,
}

/// Its key is the plan's credential, and its endpoint is in the host's variables.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BrokerPlan {
    pub api: Api,
    pub turns: Turns,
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
    Policy {
        mode: network.mode,
        allow: own.chain(rules(&network.allow)).collect(),
        deny: rules(&network.deny),
    }
}

/// Whether the endpoint, headers and models in the host's variables are meant for this session.
pub(super) fn follows_host_api(inputs: &Inputs) -> bool {
    let Inputs { setup, request, survey, .. } = *inputs;
    match survey.credential {
        Credential::Key { .. } | Credential::Provider(_) | Credential::Token { .. } => true,
        // Signing in, or maintenance.
        Credential::Missing if request.credential.is_some() => false,
        // An endpoint with a key of its own is one that a bare Claude would never send a login to.
        Credential::Login | Credential::Missing => {
            let keyed = Credential::key_in(&setup.host).and(setup.host.var(BASE_URL)).is_some();
            !keyed && !set_inside(setup, BASE_URL)
        }
    }
}

/// The host's variables that a Claude with a login needs inside, since no broker adds them.
pub(super) fn for_login<'a>(inputs: &Inputs<'a>) -> Vec<(&'static str, &'a str)> {
    let Inputs { setup, survey, .. } = *inputs;
    if survey.credential.is_brokered() || !follows_host_api(inputs) {
        return Vec::new();
    }
    let headers = (!set_inside(setup, CUSTOM_HEADERS)).then_some(CUSTOM_HEADERS);
    let names = [BASE_URL].into_iter().chain(headers);
    names.filter_map(|name| Some((name, setup.host.var(name)?))).collect()
}

pub(super) fn broker_url() -> String {
    format!("http://127.0.0.1:{BROKER_PORT}")
}

/// Claude takes the broker for a gateway, and would stop streaming what it writes.
fn keep_streaming(env: &mut Environment, cloud: Option<Cloud>, url: &str) {
    if streaming::is_usual(cloud, url) && !env.0.contains_key(claude_names::FINE_STREAMING) {
        env.set(claude_names::FINE_STREAMING, 1);
    }
}

fn set_inside(setup: &Setup, variable: &str) -> bool {
    setup.settings.container.env.keys().any(|name| name.0 == variable)
}

pub(super) fn plan(inputs: &Inputs, env: &mut Environment) -> Result<GatewayPlan> {
    let Inputs { setup, request, survey, .. } = *inputs;
    let (host, settings, contained) = (&setup.host, &setup.settings, request.is_contained());
    let mut plan = GatewayPlan { certificates: survey.certificates.clone(), ..Default::default() };
    if let (Purpose::Sealed { api, turns }, false) = (request.purpose, contained) {
        return sealed_on_host(inputs, api.map(|api| BrokerPlan { api, turns }), plan, env);
    }
    if contained {
        plan.services = settings.host.services.iter().map(|port| port.get()).collect();
        plan.ports = settings.host.ports.0.clone();
        // "auto" forwards its port anyway.
        plan.sign_in =
            request.purpose == Purpose::Terminal && !plan.ports.contains(&PortSpec::Auto);
        if plan.sign_in && !env.0.contains_key("BROWSER") {
            env.set("BROWSER", Role::Browser.path());
        }
        plan.clipboard = survey.has_clipboard;
        plan.ssh_agent = survey.ssh_agent.clone();
        plan.ssh_agent.as_ref().inspect(|_| env.set("SSH_AUTH_SOCK", SSH_AGENT_SOCKET));
    }

    match (&survey.credential, request.purpose) {
        // Each agent takes the placeholder in its own way.
        (_, Purpose::Sealed { api: Some(api), turns }) => {
            plan.broker = Some(BrokerPlan { api, turns })
        }
        (key @ Credential::Key { variable, .. }, _) => {
            plan.broker = BrokerPlan::for_claude(key);
            env.put(variable, Value::Placeholder(()));
            env.set(BASE_URL, broker_url());
            keep_streaming(env, None, host.var(BASE_URL).unwrap_or(OFFICIAL_URL));
        }
        (credential @ Credential::Provider(provider), _) => {
            plan.broker = BrokerPlan::for_claude(credential);
            for (name, value) in &provider.variables {
                env.set(name, value);
            }
            if let Some(endpoint) = provider.endpoints.last() {
                keep_streaming(env, provider.cloud, &endpoint.url);
            }
            let (base_url, key) = provider.broker_variables();
            env.put(key, Value::Placeholder(()));
            env.set(base_url, broker_url());
        }
        (Credential::Token { subscription, .. }, _) => {
            env.put(OAUTH_TOKEN, Value::Token(()));
            subscription.as_ref().inspect(|kind| env.set(claude_names::SUBSCRIPTION_TYPE, kind));
        }
        (Credential::Login | Credential::Missing, _) => {}
    }
    let mut endpoint = None;
    for (name, value) in for_login(inputs) {
        env.pass(name);
        if name == BASE_URL {
            endpoint = Some(authority(value, name)?);
        }
    }
    if contained && let Some((_, port)) = endpoint.take_if(|(name, _)| is_loopback(name)) {
        plan.services.push(port);
    }

    if settings.network.mode == NetworkMode::Open {
        for (name, spelling) in host_proxies(host).filter(|_| contained) {
            let (proxy, port) = authority(host.var(&spelling).unwrap_or_default(), name)?;
            plan.services.extend(is_loopback(&proxy).then_some(port));
            put_in_both_cases(env, name, Value::HostVariable(spelling));
        }
        put_in_both_cases(env, "no_proxy", Value::Text(no_proxy(host)));
    } else {
        claude_names::QUIET_NETWORK.iter().for_each(|name| env.set(name, 1));
        // A sealed call with a broker needs nothing else.
        if !(request.purpose.is_sealed() && plan.broker.is_some()) {
            let endpoint = endpoint
                .map(|(name, port)| Rule { host: HostPattern::Exact(name), port: Some(port) });
            plan.proxy = Some(proxy(inputs, endpoint));
            for name in ["http_proxy", "https_proxy"] {
                put_in_both_cases(env, name, Value::Text(format!("http://127.0.0.1:{PROXY_PORT}")));
            }
            put_in_both_cases(env, "no_proxy", Value::Text(LOOPBACK.into()));
        }
    }
    plan.services.sort_unstable();
    plan.services.dedup();
    Ok(plan)
}

/// The gateway leads only to the provider. With no sandbox, the CLI dials the provider itself.
fn sealed_on_host(
    inputs: &Inputs,
    broker: Option<BrokerPlan>,
    mut plan: GatewayPlan,
    env: &mut Environment,
) -> Result<GatewayPlan> {
    let host = &inputs.setup.host;
    if inputs.request.isolation == Isolation::None || broker.is_none() {
        // No broker adds them.
        if host.var(CUSTOM_HEADERS).is_some() {
            env.pass(CUSTOM_HEADERS);
        }
    }
    if inputs.request.isolation == Isolation::None {
        for (name, spelling) in host_proxies(host) {
            env.put(name, Value::HostVariable(spelling));
            env.set("no_proxy", no_proxy(host));
        }
    } else if broker.is_some() {
        plan.broker = broker;
    } else {
        let (variable, usual) = Api::AnthropicBearer.endpoint();
        let (name, port) = authority(host.var(variable).unwrap_or(usual), variable)?;
        let mut proxy = proxy(inputs, None);
        proxy.policy.allow = vec![Rule { host: HostPattern::Exact(name), port: Some(port) }];
        plan.proxy = Some(proxy);
    }
    Ok(plan)
}

/// Each proxy variable that is set, and how the host spells its name.
fn host_proxies(host: &Host) -> impl Iterator<Item = (&'static str, String)> {
    let names = ["http_proxy", "https_proxy"].into_iter();
    names.filter(|name| host.proxy_var(name).is_some()).map(|name| {
        (name, if host.var(name).is_some() { name.into() } else { name.to_uppercase() })
    })
}

/// To a proxy, loopback would mean its own machine.
fn no_proxy(host: &Host) -> String {
    host.proxy_var("no_proxy").map_or(LOOPBACK.into(), |own| format!("{LOOPBACK},{own}"))
}

pub(super) fn proxy(inputs: &Inputs, endpoint: Option<Rule>) -> ProxyPlan {
    let mut proxy = ProxyPlan::lasting(inputs.setup);
    proxy.policy.allow.extend(endpoint.clone());
    let root = inputs.survey.layout.as_ref().map(|layout| layout.root.display().to_string());
    if inputs.request.purpose.is_sealed() {
        (proxy.follows_settings, proxy.log) = (false, None);
    }
    ProxyPlan { endpoint, project: root.unwrap_or_default(), ..proxy }
}

pub(super) fn put_in_both_cases(env: &mut Environment, name: &str, value: Value) {
    env.put(&name.to_uppercase(), value.clone());
    env.put(name, value);
}

/// The URL is left out of the error: it may hold a password.
fn authority(url: &str, variable: &str) -> Result<(HostName, u16)> {
    let parse = || {
        let uri: Uri = url.trim().parse().ok()?;
        let usual = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        Some((HostName::parse(uri.host()?)?, uri.port_u16().unwrap_or(usual)))
    };
    parse().ok_or_else(|| {
        Error::new(format!("{variable} is not a URL"))
            .hint("write it as http://HOST:PORT, or unset it")
    })
}

fn is_loopback(host: &HostName) -> bool {
    match host {
        HostName::Name(name) => name == "localhost",
        HostName::Address(address) => address.is_loopback(),
    }
}
