//! Chooses what the gateway carries, and the variables that point a container at it.

use std::collections::BTreeSet;

use hyper::Uri;

use super::{
    BrokerPlan, Environment, GatewayPlan, Grant, Inputs, Isolation, ProxyPlan, Purpose, Value,
};
use crate::claude::Credential;
use crate::claude::provider::streaming;
use crate::claude::switches::Cloud;
use crate::claude_names::{self, BASE_URL, CUSTOM_HEADERS, OAUTH_TOKEN, OFFICIAL_URL};
use crate::error::{Error, Result};
use crate::gateway::{Api, HostService};
use crate::home::Setup;
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule};
use crate::host::Host;
use crate::protocol::guest::{BROKER_PORT, OWN_V4, PROXY_PORT};

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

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
    let mut host_ports = BTreeSet::new();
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
            if let Some(kind) = subscription {
                env.set(claude_names::SUBSCRIPTION_TYPE, kind);
            }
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
        host_ports.insert(port);
    }

    if settings.network.mode == NetworkMode::Open {
        // Without a container, the commands have the host's own variables already.
        let proxies = if contained { host_proxies(host).collect() } else { Vec::new() };
        for (name, spelling) in proxies {
            let (proxy, port) = authority(host.var(&spelling).unwrap_or_default(), name)?;
            if is_loopback(&proxy) {
                host_ports.insert(port);
            }
            put_in_both_cases(env, name, Value::HostVariable(spelling));
        }
        put_in_both_cases(env, "no_proxy", Value::Text(no_proxy(host)));
    } else {
        if settings.network.mode != NetworkMode::Audit {
            for name in claude_names::QUIET_NETWORK {
                env.set(name, 1);
            }
        }
        // A sealed call with a broker needs nothing else.
        if !(request.purpose.is_sealed() && plan.broker.is_some()) {
            let endpoint = endpoint
                .map(|(name, port)| Rule { host: HostPattern::Exact(name), port: Some(port) });
            plan.proxy = Some(proxy(inputs, endpoint));
            point_at_proxy(setup, env);
        }
    }
    if contained {
        plan.ports = settings.host.ports.0.clone();
        (plan.service_ports, plan.needed_ports) = (settings.host.service_ports(), host_ports);
        if inputs.grants.has(Grant::Browser) {
            plan.services.push(HostService::Browser);
        }
        plan.services.extend(survey.services.iter().cloned());
    }
    Ok(plan)
}

/// Under `audit`, a proxy in `container.env` stays, and is reached like any other host.
fn point_at_proxy(setup: &Setup, env: &mut Environment) {
    let users_own = |name: &str| {
        let mut set = setup.settings.container.env.iter();
        let found = set.find(|(key, _)| key.0.eq_ignore_ascii_case(name));
        if setup.settings.network.mode == NetworkMode::Audit {
            found.map(|(_, value)| value)
        } else {
            None
        }
    };
    for name in ["http_proxy", "https_proxy"] {
        if users_own(name).is_none() {
            put_in_both_cases(env, name, Value::Text(format!("http://127.0.0.1:{PROXY_PORT}")));
        }
    }
    let more = users_own("no_proxy").map(|hosts| format!(",{hosts}")).unwrap_or_default();
    put_in_both_cases(env, "no_proxy", Value::Text(format!("{LOOPBACK},0.0.0.0,{OWN_V4}{more}")));
}

/// The gateway leads only to the provider. With neither a broker nor a sandbox, the CLI dials the
/// provider itself.
fn sealed_on_host(
    inputs: &Inputs,
    broker: Option<BrokerPlan>,
    mut plan: GatewayPlan,
    env: &mut Environment,
) -> Result<GatewayPlan> {
    let host = &inputs.setup.host;
    if broker.is_some() {
        return Ok(GatewayPlan { broker, ..plan });
    }
    // No broker adds them.
    if host.var(CUSTOM_HEADERS).is_some() {
        env.pass(CUSTOM_HEADERS);
    }
    if inputs.request.isolation == Isolation::None {
        for (name, spelling) in host_proxies(host) {
            env.put(name, Value::HostVariable(spelling));
            env.set("no_proxy", no_proxy(host));
        }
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
