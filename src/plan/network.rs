//! What the gateway carries, and the variables that point a container at it.

use std::sync::Arc;

use hyper::Uri;
use secrecy::ExposeSecret;

use super::{Environment, Inputs};
use crate::claude::credential::{API_KEY, BASE_URL, CUSTOM_HEADERS, OAUTH_TOKEN, OFFICIAL_URL};
use crate::claude::{self, Credential};
use crate::error::{Error, Result};
use crate::gateway::{
    Api, BROKER_PORT, Broker, ExtraHeaders, PROXY_PORT, Policy, Proxy, Reload, SSH_AGENT_SOCKET,
    Spec, Upstream,
};
use crate::home::Setup;
use crate::home::settings::{HostName, HostPattern, NetworkMode, Rule, Rules};
use crate::host::Host;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// The settings' rules, with the hosts that Claude needs.
pub fn policy(setup: &Setup) -> Policy {
    let network = &setup.settings.network;
    let rules =
        |lists: &[Rules]| lists.iter().flat_map(|rules| rules.0.clone()).collect::<Vec<_>>();
    let own = claude::OWN_HOSTS.iter().filter_map(|host| Rule::parse(host));
    Policy {
        mode: network.mode,
        allow: own.chain(rules(&network.allow)).collect(),
        deny: rules(&network.deny),
    }
}

/// For an API key, with the host's endpoint and headers. clause brokers no subscription.
pub fn broker(host: &Host, credential: &Credential, placeholder: &str) -> Option<Broker> {
    let Credential::Key { variable, secret, bearer } = credential else { return None };
    let custom = host.var(CUSTOM_HEADERS).map(Into::into);
    Some(Broker {
        base_url: host.var(BASE_URL).unwrap_or(OFFICIAL_URL).into(),
        placeholder: placeholder.into(),
        secret: secret.clone(),
        api: if *variable == API_KEY { Api::AnthropicKey } else { Api::AnthropicBearer },
        extra: ExtraHeaders { bearer: bearer.clone(), custom },
        turnstile: None,
    })
}

/// Whether the endpoint, headers and models in the host's variables are meant for this session.
pub(super) fn follows_host_api(inputs: &Inputs) -> bool {
    let Inputs { setup, request, survey, .. } = *inputs;
    match survey.credential {
        Credential::Key { .. } | Credential::Token { .. } => true,
        // Signing in, maintenance, or another provider's call.
        Credential::Missing if request.credential.is_some() || request.broker.is_some() => false,
        // An endpoint with a key of its own is one that a bare Claude would never send a login to.
        Credential::Login | Credential::Missing => {
            let keyed = Credential::key_in(&setup.host).and(setup.host.var(BASE_URL)).is_some();
            !keyed && !set_inside(setup, BASE_URL)
        }
    }
}

/// The host's variables that a Claude with a login needs inside, since no broker adds them.
pub(super) fn for_login<'a>(inputs: &Inputs<'a>) -> Vec<(&'static str, &'a str)> {
    let Inputs { setup, request, survey, .. } = *inputs;
    let brokered = request.broker.is_some() || matches!(survey.credential, Credential::Key { .. });
    if brokered || !follows_host_api(inputs) {
        return Vec::new();
    }
    let headers = (!set_inside(setup, CUSTOM_HEADERS)).then_some(CUSTOM_HEADERS);
    let names = [BASE_URL].into_iter().chain(headers);
    names.filter_map(|name| Some((name, setup.host.var(name)?))).collect()
}

fn set_inside(setup: &Setup, variable: &str) -> bool {
    setup.settings.container.env.keys().any(|name| name.0 == variable)
}

pub(super) fn plan(inputs: &Inputs) -> Result<(Spec, Environment)> {
    let Inputs { setup, request, survey, .. } = *inputs;
    let (host, settings) = (&setup.host, &setup.settings);
    let contained = !request.no_container;
    let mut env = Environment::default();
    let mut spec =
        Spec { upstream: Upstream::from_host(host, &survey.certificates), ..Spec::default() };
    if contained {
        spec.services = settings.host.services.iter().map(|port| port.get()).collect();
        spec.ports = settings.host.ports.0.clone();
        spec.clipboard = survey.clipboard.clone();
        spec.ssh_agent = survey.ssh_agent.clone();
        spec.ssh_agent.as_ref().inspect(|_| env.set("SSH_AUTH_SOCK", SSH_AGENT_SOCKET));
    }

    match &survey.credential {
        _ if request.broker.is_some() => spec.broker = request.broker.clone(),
        key @ Credential::Key { variable, .. } => {
            spec.broker = broker(host, key, &survey.placeholder);
            env.set(variable, &survey.placeholder);
            env.set(BASE_URL, format!("http://127.0.0.1:{BROKER_PORT}"));
        }
        Credential::Token { secret, subscription, .. } => {
            env.set_secret(OAUTH_TOKEN, secret.expose_secret());
            subscription.as_ref().inspect(|kind| env.set("CLAUDE_CODE_SUBSCRIPTION_TYPE", kind));
        }
        Credential::Login | Credential::Missing => {}
    }
    let mut endpoint = None;
    for (name, value) in for_login(inputs) {
        env.set_secret(name, value);
        if name == BASE_URL {
            endpoint = Some(authority(value, name)?);
        }
    }
    if contained && let Some((_, port)) = endpoint.take_if(|(name, _)| is_loopback(name)) {
        spec.services.push(port);
    }

    if settings.network.mode == NetworkMode::Open {
        for name in ["http_proxy", "https_proxy"].into_iter().filter(|_| contained) {
            if let Some(url) = host.proxy_var(name) {
                set_in_both_cases(&mut env, name, url, true);
                let (proxy, port) = authority(url, name)?;
                spec.services.extend(is_loopback(&proxy).then_some(port));
            }
        }
        let own = host.proxy_var("no_proxy").map(|list| format!(",{list}")).unwrap_or_default();
        set_in_both_cases(&mut env, "no_proxy", &format!("{LOOPBACK}{own}"), false);
    } else {
        claude::QUIET_NETWORK.iter().for_each(|name| env.set(name, 1));
        // A sealed call with a broker needs nothing else.
        if !(request.sealed && spec.broker.is_some()) {
            let endpoint = endpoint
                .map(|(name, port)| Rule { host: HostPattern::Exact(name), port: Some(port) });
            spec.proxy = Some(proxy(inputs, endpoint));
            for name in ["http_proxy", "https_proxy"] {
                set_in_both_cases(&mut env, name, &format!("http://127.0.0.1:{PROXY_PORT}"), false);
            }
            set_in_both_cases(&mut env, "no_proxy", LOOPBACK, false);
        }
    }
    spec.services.sort_unstable();
    spec.services.dedup();
    Ok((spec, env))
}

fn proxy(inputs: &Inputs, endpoint: Option<Rule>) -> Proxy {
    let setup = inputs.setup.clone();
    let mode = setup.settings.network.mode;
    let rules = move |setup: &Setup| {
        let mut policy = policy(setup);
        policy.allow.extend(endpoint.clone());
        // A container without a network cannot be given the engine's.
        if policy.mode == NetworkMode::Open {
            policy.mode = mode;
        }
        policy
    };
    let root = inputs.survey.layout.as_ref().map(|layout| layout.root.display().to_string());
    let lasting = !inputs.request.sealed;
    Proxy {
        policy: rules(&setup),
        log: lasting.then(|| setup.profile.net_log()),
        project: root.unwrap_or_default(),
        allow_command: setup.command("net allow"),
        reload: lasting.then(|| Reload {
            files: vec![setup.home.config_file(), setup.profile.settings_file()],
            load: Arc::new(move || Ok(rules(&setup.reload()?))),
        }),
    }
}

pub(super) fn needs_relay_for(spec: &Spec) -> Option<&'static str> {
    let features = [
        (spec.proxy.is_some(), "the network allowlist"),
        (spec.broker.is_some(), "keeping an API key on the host"),
        (!spec.services.is_empty(), "reaching the host's loopback"),
        (!spec.ports.is_empty(), "host.ports"),
        (spec.ssh_agent.is_some(), "host.ssh_agent"),
    ];
    features.into_iter().find_map(|(used, name)| used.then_some(name))
}

fn set_in_both_cases(env: &mut Environment, name: &str, value: &str, secret: bool) {
    for name in [name.to_owned(), name.to_uppercase()] {
        if secret { env.set_secret(&name, value) } else { env.set(&name, value) }
    }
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
