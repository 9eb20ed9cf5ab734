//! Starts the gateway that a plan describes. Only here do its secrets and live rules come in.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;

use super::guest::Guest;
use crate::claude::Credential;
use crate::claude::provider::ApiEndpoint;
use crate::claude_names::{CUSTOM_HEADERS, MANAGED_INSTRUCTIONS};
use crate::engine::Engine;
use crate::error::{Error, OrLog, Result};
use crate::files::NamedPath;
use crate::gateway::proxy::surveyor::PackageSources;
use crate::gateway::secrets::{ServedSecret, ServedSecrets};
use crate::gateway::{
    Api, Broker, BrokerKey, ExtraHeaders, Gateway, GatewaySpec, Policy, Proxy, Reload, Renewable,
    TurnLimit, Upstream,
};
use crate::home::commands::HostCommands;
use crate::home::settings::NetworkMode;
use crate::home::settings::secrets::Secret;
use crate::home::{Setup, domains};
use crate::host::Host;
use crate::image::ImageTools;
use crate::notify::Desktop;
use crate::observer::Quiet;
use crate::plan::{
    self, BrokerPlan, EngineSurvey, GatewayPlan, Plan, ProxyPlan, SecretsPlan, Turns,
};
use crate::protocol::guest::{PORTS_FILE, Preparation, SECRETS_ADDRESS};

/// `placeholder` is what the broker's clients must present. `net gateway` has no `session`.
pub async fn open_gateway(
    plan: &GatewayPlan,
    setup: &Setup,
    credential: &Credential,
    placeholder: &str,
    session: Option<&Plan>,
    notify: impl Fn(String) + Send + Sync + 'static,
) -> Result<Gateway> {
    let writable = session.map(Plan::writable).unwrap_or_default();
    let package_sources = session.and_then(|session| package_sources(session, setup));
    let host = &setup.host;
    let broker = plan.broker.as_ref().map(|plan| broker(plan, host, credential, placeholder));
    let proxy = plan.proxy.as_ref().map(|plan| proxy(plan, setup)).transpose()?;
    let mut desktop = None;
    if let Some(session) = session.filter(|_| setup.settings.session.notify) {
        let name = session.name.as_deref().unwrap_or("clause");
        desktop = Desktop::find(HostCommands::new(host, &writable), name).map(Arc::new);
    }
    let spec = GatewaySpec {
        desktop,
        ports_may_move: plan.ports_may_move,
        proxy: proxy.map(|proxy| Proxy { package_sources, ..proxy }),
        broker: broker.transpose()?,
        secrets: plan.secrets.as_ref().map(|plan| secrets(plan, setup, &writable)).transpose()?,
        services: plan.services.clone(),
        service_ports: plan.service_ports.clone(),
        needed_ports: plan.needed_ports.clone(),
        ports: plan.ports.clone(),
        host: host.clone(),
        writable,
        upstream: Upstream::from_host(host, &plan.certificates),
    };
    Gateway::bind(spec, Arc::new(notify)).await
}

fn broker(
    plan: &BrokerPlan,
    host: &Host,
    credential: &Credential,
    placeholder: &str,
) -> Result<Broker> {
    let (endpoints, key, extra) = match credential {
        Credential::Key { secret, bearer, .. } => {
            let (variable, usual) = plan.api.endpoint();
            let is_claudes = matches!(plan.api, Api::AnthropicKey | Api::AnthropicBearer);
            let custom = if is_claudes { host.var(CUSTOM_HEADERS).map(Into::into) } else { None };
            let endpoints = vec![ApiEndpoint::for_all(host.var(variable).unwrap_or(usual))];
            let extra = ExtraHeaders { bearer: bearer.clone(), custom };
            (endpoints, BrokerKey::Fixed(secret.clone()), extra)
        }
        Credential::Provider(provider) => {
            let source = provider.clone();
            let grants = Renewable::new(move || {
                let source = source.clone();
                async move { source.grant().await }
            });
            let extra = ExtraHeaders { bearer: None, custom: provider.headers.clone() };
            (provider.endpoints.clone(), BrokerKey::Renewed(grants.into()), extra)
        }
        _ => return Err(Error::new("the broker has no API key")),
    };
    Ok(Broker {
        endpoints,
        placeholder: placeholder.into(),
        key,
        api: plan.api,
        extra,
        turn_limit: (plan.turns == Turns::LimitedToOne).then(TurnLimit::default),
    })
}

fn proxy(plan: &ProxyPlan, setup: &Setup) -> Result<Proxy> {
    let mut files = setup.overrides.files(&setup.home, &setup.profile);
    files.extend(plan.domains_file.as_ref().map(|file| setup.host.resolve(file)));
    let (planned, original) = (plan.clone(), setup.clone());
    let in_force = Mutex::new(plan.policy.mode);
    let load = move || current_policy(&planned, &original, &mut in_force.lock().unwrap());
    Ok(Proxy {
        policy: if plan.domains_file.is_some() { load()? } else { plan.policy.clone() },
        log: plan.log.clone(),
        project: plan.project.clone(),
        allow_command: plan.allow_command.clone(),
        reload: plan.follows_settings.then(|| Reload { files, load: Arc::new(load) }),
        package_sources: None,
    })
}

/// They are those of the profile's own image, whatever image the session has.
fn package_sources(plan: &Plan, setup: &Setup) -> Option<PackageSources> {
    let EngineSurvey { endpoint, facts, .. } = plan.container()?.engine.clone();
    let (setup, engine) = (setup.clone(), Engine::known(&setup.host, endpoint?, facts));
    let find = async move {
        let tools = ImageTools { setup: &setup, engine: &engine, observer: &Quiet };
        tools.package_sources().await.unwrap_or_else(|cause| {
            tracing::debug!("cannot find the image's package sources: {cause}");
            Vec::new()
        })
    };
    Some(find.boxed().shared())
}

/// `in_force` is the mode that the last call gave.
fn current_policy(plan: &ProxyPlan, setup: &Setup, in_force: &mut NetworkMode) -> Result<Policy> {
    let mut setup = setup.clone();
    if let Some(file) = &plan.domains_file {
        let hosts = domains::read(&setup.host, &NamedPath::new(file))?;
        setup.overrides.flag("network.allow", Some(hosts));
    }
    let setup = setup.reload()?;
    let mut policy = plan::policy(&setup);
    policy.allow.extend(plan.endpoint.clone());
    if !setup.layers.is_written("network.mode") {
        // A file that is empty for a moment, as while an editor saves it, must not lift an allowlist.
        policy.mode = *in_force;
    } else if policy.mode == NetworkMode::Open {
        // A container without a network cannot be given the engine's.
        policy.mode = plan.policy.mode;
    }
    *in_force = policy.mode;
    Ok(policy)
}

fn secrets(plan: &SecretsPlan, setup: &Setup, writable: &[PathBuf]) -> Result<ServedSecrets> {
    let commands = HostCommands::new(&setup.host, writable);
    let serve = |(name, found): (&String, &Secret)| {
        let inputs = Arc::new((found.source.clone(), setup.host.clone(), commands.clone()));
        let value = Renewable::new(move || {
            let inputs = inputs.clone();
            async move {
                let (source, host, commands) = &*inputs;
                source.fetch(host, commands).await
            }
        });
        ServedSecret { name: name.clone(), scope: found.scope.clone(), value: value.into() }
    };
    Ok(ServedSecrets {
        all: setup.settings.secrets.0.iter().map(serve).collect(),
        rules: proxy(&plan.rules, setup)?,
        project: Some(setup.home.project(plan.rules.project.as_ref())),
    })
}

/// With what a plan cannot know: the CA, the addresses of the hosts, and which ports were free.
pub async fn complete_preparation(
    mut wanted: Preparation,
    plan: &Plan,
    gateway: &Gateway,
) -> Preparation {
    if let Some((planned, server)) = plan.gateway.secrets.as_ref().zip(gateway.secrets()) {
        wanted.authority = Some(server.certificate.clone());
        if planned.in_hosts_file {
            let lines = server.hosts_file(SECRETS_ADDRESS.into()).await;
            wanted.appended.push(("/etc/hosts".into(), format!("\n{lines}")));
        }
    }
    if !gateway.forwarded_ports().is_empty() {
        let lines = format!("\n# Forwarded ports\n\n{}", describe_ports(gateway));
        wanted.appended.push((MANAGED_INSTRUCTIONS.into(), lines));
    }
    wanted
}

fn describe_ports(gateway: &Gateway) -> String {
    let line = |(host, container): (u16, u16)| {
        format!("Port {container} here is localhost:{host} for the user.\n")
    };
    gateway.forwarded_ports().into_iter().map(line).collect()
}

/// Keeps the list of forwards inside up to date. It never ends.
pub async fn tell_of_ports(gateway: &Gateway, guest: &Guest) {
    let (mut changes, mut told) = (gateway.watch_ports(), String::new());
    loop {
        let lines = describe_ports(gateway);
        if lines != told {
            guest.write_file(PORTS_FILE.as_ref(), lines.as_bytes()).await.or_log("list the ports");
            told = lines;
        }
        if changes.changed().await.is_err() {
            return std::future::pending().await;
        }
    }
}
