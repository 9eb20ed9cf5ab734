//! Which secrets a session gets, how connections to their hosts come to the gateway, and what
//! sets git, npm and the rest up to use the placeholders.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddrV4;

use super::gateway::SecretPlan;
use super::network::{self, put_in_both_cases};
use super::{Environment, GatewayPlan, Inputs, SecretsPlan, Value};
use crate::error::{Error, Result};
use crate::gateway::secrets::{is_local, placeholder};
use crate::home::settings::secrets::{Origin, Secret};
use crate::home::settings::{HostName, NetworkMode};
use crate::protocol::guest::{
    Channel, JAVA_CERTIFICATES, ListenAddress, PROXY_PORT, Preparation, SECRETS_ADDRESS,
};

const NPMRC: &str = "/etc/clause/npmrc";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

pub(super) fn add(inputs: &Inputs, gateway: &mut GatewayPlan, env: &mut Environment) -> Result<()> {
    let Inputs { setup, request, .. } = *inputs;
    if setup.settings.secrets.0.is_empty() || !request.is_contained() {
        return Ok(());
    }
    let (secrets, settings) = (&setup.settings.secrets.0, &setup.settings.network);
    if settings.is_shared() {
        let set_in = setup.layers.source("network.name");
        return Err(Error::new(format!(
            "on the network of network.name ({set_in}), others could use the secrets"
        ))
        .hint("unset it, or use a profile that has no secret"));
    }
    let is_open = settings.mode == NetworkMode::Open;
    let mut rules = network::proxy(inputs, None);
    if is_open {
        rules.log = None;
    }
    let planned = |(name, secret): (&String, &Secret)| SecretPlan {
        name: name.clone(),
        source: secret.source.describe(),
        scope: secret.scope.clone(),
    };
    let plan =
        SecretsPlan { all: secrets.iter().map(planned).collect(), rules, in_hosts_file: is_open };

    // A client looks in `/etc/hosts` neither for an address nor for a name that it gives a proxy.
    let is_address =
        |origin: &Origin| matches!(origin.host, HostName::Address(_)) && !is_local(origin);
    if is_open && (env.0.contains_key("https_proxy") || plan.origins().any(is_address)) {
        gateway.proxy = Some(plan.rules.clone());
        put_in_both_cases(
            env,
            "https_proxy",
            Value::Text(format!("http://127.0.0.1:{PROXY_PORT}")),
        );
    }
    // The secret's listener leads there instead.
    for to in plan.origins().filter(|to| is_local(to)) {
        gateway.service_ports.remove(&to.port);
        gateway.needed_ports.remove(&to.port);
    }
    gateway.secrets = Some(plan);

    trust_the_session(env);
    for (name, secret) in secrets {
        env.set(name, placeholder(name));
        set_git_up(name, secret, env);
    }
    name_own_servers(secrets, env);
    if !npmrc(secrets).is_empty() {
        env.set("NPM_CONFIG_GLOBALCONFIG", NPMRC);
    }
    Ok(())
}

pub(super) fn prepare(inputs: &Inputs, gateway: &GatewayPlan, wanted: &mut Preparation) {
    let Some(plan) = &gateway.secrets else { return };
    let ports = |local| -> BTreeSet<_> {
        plan.origins().filter(|to| is_local(to) == local).map(|to| to.port).collect()
    };
    for port in ports(true) {
        wanted.listeners.push((ListenAddress::Port(port), Channel::Secret(port)));
    }
    if plan.in_hosts_file {
        for port in ports(false) {
            let address = ListenAddress::At(SocketAddrV4::new(SECRETS_ADDRESS, port));
            wanted.listeners.push((address, Channel::Secret(port)));
        }
    }
    let npmrc = npmrc(&inputs.setup.settings.secrets.0);
    if !npmrc.is_empty() {
        wanted.appended.push((NPMRC.into(), npmrc));
    }
}

fn trust_the_session(env: &mut Environment) {
    env.name_certificates();
    let option = format!("-Djavax.net.ssl.trustStore={JAVA_CERTIFICATES}");
    match env.0.entry(JAVA_OPTIONS.into()).or_insert(Value::Text(String::new())) {
        Value::Text(options) => *options = format!("{options} {option}").trim_start().into(),
        _the_users_own => {}
    }
}

fn set_git_up(name: &str, secret: &Secret, env: &mut Environment) {
    let Some(user) = &secret.git_user else { return };
    let lines = [format!("username={user}"), format!("password={}", placeholder(name))];
    let helper =
        format!("!f() {{ test \"$1\" != get || printf '%s\\n' {}; }}; f", shell_words::join(lines));
    for origin in git_hosts(secret) {
        // An empty one sets aside those that came before.
        for helper in ["", &helper] {
            env.add_git_setting(&format!("credential.https://{origin}.helper"), helper);
        }
        let with_port = |port| format!("ssh://git@{}{port}/", origin.host);
        for ssh in [format!("git@{}:", origin.host), with_port(""), with_port(":22")] {
            env.add_git_setting(&format!("url.https://{origin}/.insteadOf"), &ssh);
        }
    }
}

fn git_hosts(secret: &Secret) -> impl Iterator<Item = &Origin> {
    secret.scope.hosts.iter().filter(|origin| !origin.to_string().starts_with("api."))
}

/// gh and glab take a token for their makers' own server, unless they are told of another.
fn name_own_servers(secrets: &BTreeMap<String, Secret>, env: &mut Environment) {
    let github = secrets.get("GH_TOKEN").or(secrets.get("GH_ENTERPRISE_TOKEN"));
    for (variable, secret) in [("GH_HOST", github), ("GITLAB_HOST", secrets.get("GITLAB_TOKEN"))] {
        if let Some(origin) = secret.and_then(|secret| git_hosts(secret).next()) {
            env.0.entry(variable.into()).or_insert(Value::Text(origin.to_string()));
        }
    }
}

fn npmrc(secrets: &BTreeMap<String, Secret>) -> String {
    let mut text = String::new();
    for (name, secret) in secrets {
        let Some(registry) = &secret.npm else { continue };
        if registry.is_chosen {
            let scope =
                registry.scope.as_ref().map(|scope| format!("{scope}:")).unwrap_or_default();
            text += &format!("{scope}registry={}\n", registry.url);
        }
        text += &format!("{}={}\n", registry.token_key(), placeholder(name));
    }
    text
}

impl SecretsPlan {
    fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.all.iter().flat_map(|secret| &secret.scope.hosts)
    }

    /// For the launch line.
    pub(super) fn describe(&self) -> String {
        let one = |SecretPlan { name, scope, .. }: &SecretPlan| {
            format!("{name} (opens TLS to {})", scope.describe_hosts())
        };
        self.all.iter().map(one).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn for_claude(&self) -> impl Iterator<Item = String> {
        self.all.iter().map(|SecretPlan { name, scope, .. }| {
            let (hosts, headers) = (scope.describe_hosts(), scope.headers.join(" or "));
            let mut line = format!(
                "- ${name} holds a placeholder. Use it as the real token: the host swaps that in, in \
                 the {headers} header of HTTPS requests to {hosts}."
            );
            if scope.is_limited() {
                line += &format!(" Its limits: {}.", scope.describe_limits());
                if scope.limits.any() {
                    line += " It can open, edit and comment on pull requests and issues, but not merge or \
                        approve. On GitHub, use gh's commands or the REST API, since GraphQL takes only \
                        what gh itself asks.";
                }
                line += " Do not work around a refusal: tell the user.";
            }
            line
        })
    }
}
