//! Starts the gateway that a plan describes. Only here do its secrets and live rules come in.

use std::path::PathBuf;
use std::sync::Arc;

use super::secrets;
use crate::claude::Credential;
use crate::claude::credential::{API_KEY, AUTH_TOKEN, BASE_URL, CUSTOM_HEADERS, CredentialSource};
use crate::claude::provider::{ApiEndpoint, HostSettings};
use crate::error::{Error, Result};
use crate::files::NamedPath;
use crate::gateway::{
    Api, Broker, BrokerKey, Clipboard, ExtraHeaders, Gateway, GatewaySpec, Policy, Proxy, Reload,
    Renewable, Signer, TurnLimit, Upstream,
};
use crate::home::commands::HostCommands;
use crate::home::settings::NetworkMode;
use crate::home::{Setup, domains};
use crate::host::Host;
use crate::plan::{self, BrokerPlan, GatewayPlan, ProxyPlan, Purpose, SignerPlan, Turns};
use crate::workspace::HostGit;

/// The setup in which a session is planned and opened: the variables that choose the API in the
/// host's Claude settings lie over the shell's. `writable` is what the session mounts to write.
pub fn follow_host_settings(
    setup: &Setup,
    purpose: Purpose,
    credential: &CredentialSource,
    writable: &[PathBuf],
) -> Result<(Setup, Option<HostSettings>)> {
    let mut setup = setup.clone();
    let settings = match purpose {
        Purpose::Sealed { api: Some(Api::OpenAi | Api::Gemini), .. } => return Ok((setup, None)),
        Purpose::Maintenance(_) => HostSettings::managed_only(&setup, writable)?,
        _ => credential.settings(&setup, writable)?,
    };
    settings.lay_over(&mut setup.host);
    let has_key =
        matches!(credential, CredentialSource::KeyVariables(_) | CredentialSource::Provider(_));
    // An endpoint with a key beside it is kept from a login, but a managed one holds for all.
    if !has_key && settings.managed.sets(BASE_URL) {
        setup.host.variables.retain(|name, _| name != API_KEY && name != AUTH_TOKEN);
    }
    Ok((setup, Some(settings)))
}

/// `placeholder` is what the broker's clients must present.
pub async fn open_gateway(
    plan: &GatewayPlan,
    setup: &Setup,
    credential: &Credential,
    placeholder: &str,
    notify: impl Fn(String) + Send + Sync + 'static,
) -> Result<Gateway> {
    let host = &setup.host;
    let broker = plan.broker.as_ref().map(|plan| broker(plan, host, credential, placeholder));
    let spec = GatewaySpec {
        proxy: plan.proxy.as_ref().map(|plan| proxy(plan, setup)).transpose()?,
        broker: broker.transpose()?,
        secrets: plan.secrets.as_ref().map(|plan| secrets::for_gateway(plan, setup)).transpose()?,
        services: plan.services.clone(),
        sign_in: plan.sign_in,
        ports: plan.ports.clone(),
        ssh_agent: plan.ssh_agent.clone(),
        signer: plan.signer.as_ref().map(|plan| signer(plan, setup)),
        clipboard: plan.clipboard.then(|| Clipboard::detect(host)).flatten(),
        editor: plan.editor.clone(),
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
            let custom = host.var(CUSTOM_HEADERS).filter(|_| is_claudes).map(Into::into);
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

fn signer(plan: &SignerPlan, setup: &Setup) -> Signer {
    let git = HostGit::read(&setup.host, &setup.home, &plan.workspace);
    let mut setup = setup.clone();
    // What is typed on that terminal goes to the container, so no passphrase may be asked for there.
    setup.host.variables.remove("GPG_TTY");
    Signer {
        signing: plan.signing.clone(),
        default_key_command: git.default_key_command(),
        commands: HostCommands::new(&setup, &plan.writable),
    }
}

pub(super) fn proxy(plan: &ProxyPlan, setup: &Setup) -> Result<Proxy> {
    let mut files = vec![setup.home.config_file(), setup.profile.settings_file()];
    files.extend(plan.domains_file.as_ref().map(|file| setup.host.resolve(file)));
    let (planned, original) = (plan.clone(), setup.clone());
    let load = move || current_policy(&planned, &original);
    Ok(Proxy {
        policy: if plan.domains_file.is_some() { load()? } else { plan.policy.clone() },
        log: plan.log.clone(),
        project: plan.project.clone(),
        allow_command: plan.allow_command.clone(),
        reload: plan.follows_settings.then(|| Reload { files, load: Arc::new(load) }),
    })
}

fn current_policy(plan: &ProxyPlan, setup: &Setup) -> Result<Policy> {
    let mut setup = setup.clone();
    if let Some(file) = &plan.domains_file {
        let hosts = domains::read(&setup.host, &NamedPath::new(file))?;
        setup.overrides.flag("network.allow", Some(hosts));
    }
    let mut policy = plan::policy(&setup.reload()?);
    policy.allow.extend(plan.endpoint.clone());
    // A container without a network cannot be given the engine's.
    if policy.mode == NetworkMode::Open {
        policy.mode = plan.policy.mode;
    }
    Ok(policy)
}
