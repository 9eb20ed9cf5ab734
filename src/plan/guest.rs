//! What the guest puts in place, so that any image works unchanged.

use std::path::Path;

use super::{GatewayPlan, Inputs, briefing, secrets};
use crate::claude_names::{self, CLAUDE_DIR};
use crate::gateway::services::ServiceDescription;
use crate::home::settings::PortSpec;
use crate::protocol::guest::{
    ALL_CERTIFICATES, BROKER_PORT, Channel, EXTRA_CERTIFICATES, HostPorts, ListenAddress,
    PROXY_PORT, Preparation, Role, WORKSPACE,
};

/// Not the image's own home and working folders, which may hold settings.
pub const SEALED_HOME: &str = "/tmp/sealed/home";
pub const SEALED_WORK: &str = "/tmp/sealed/work";

pub(super) const SUDOERS_FILE: &str = "/etc/sudoers.d/clause";
/// sudo drops the environment, and with it apt's way out.
const SUDOERS: &str = "Defaults env_keep += \"http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY \
                       NO_PROXY NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE PIP_CERT\"\n";

pub(super) fn preparation(inputs: &Inputs, gateway: &GatewayPlan) -> Preparation {
    let Inputs { request, survey, workdir, .. } = *inputs;
    let mut wanted = Preparation { host_ports: host_ports(gateway), ..Preparation::default() };
    if gateway.proxy.is_some() {
        wanted.listeners.push((ListenAddress::Port(PROXY_PORT), Channel::Proxy));
    }
    if gateway.broker.is_some() {
        wanted.listeners.push((ListenAddress::Port(BROKER_PORT), Channel::Broker));
    }
    for (place, service) in (0..).zip(&gateway.services) {
        let ServiceDescription { listener, stand_ins, .. } = service.describe();
        wanted.listeners.push((listener, Channel::Service(place)));
        for (program, role) in stand_ins {
            wanted.links.push((program.into(), role.path().into()));
        }
    }
    if survey.layout.is_none() {
        wanted.folders.push(workdir.into());
    }
    let mut append = |path: &str, text: &str| wanted.appended.push((path.into(), text.into()));
    if !gateway.certificates.is_empty() {
        append(EXTRA_CERTIFICATES, &gateway.certificates);
        append(ALL_CERTIFICATES, &gateway.certificates);
    }
    if request.purpose.is_sealed() {
        wanted.folders.push(SEALED_HOME.into());
        return wanted;
    }
    append(claude_names::MANAGED_INSTRUCTIONS, &briefing::for_claude(inputs, gateway));
    append(SUDOERS_FILE, SUDOERS);
    // So that a failed install can be told apart. Another image's sudo may be too old for it.
    if survey.adaptation.is_none() {
        append(SUDOERS_FILE, "Defaults log_exit_status\n");
    }
    let is_closed = inputs.makes_network();
    if is_closed || inputs.setup.settings.host.ssh_agent {
        append("/etc/ssh/ssh_config", &ssh_config(is_closed));
    }
    wanted.docker_socket = inputs.may_have_docker();
    super::hooks::prepare(inputs, &mut wanted);
    super::git::prepare(inputs, &mut wanted);
    secrets::prepare(inputs, gateway, &mut wanted);
    if workdir != Path::new(WORKSPACE) {
        wanted.links.push((WORKSPACE.into(), workdir.into()));
    }
    wanted
}

fn host_ports(gateway: &GatewayPlan) -> HostPorts {
    let mut ports = gateway.host_ports();
    if let Some(proxy) = &gateway.proxy {
        ports.extend(proxy.policy.host_ports().into_keys());
    }
    for spec in &gateway.ports {
        if let PortSpec::Fixed { container, .. } = spec {
            ports.remove(container);
        }
    }
    ports
}

fn ssh_config(through_proxy: bool) -> String {
    let mut config = format!(
        "\nHost *\n    UserKnownHostsFile {CLAUDE_DIR}/known_hosts ~/.ssh/known_hosts\n    \
         StrictHostKeyChecking accept-new\n"
    );
    if through_proxy {
        let tunnel = Role::Tunnel.path();
        config += &format!(
            "Host * !localhost !127.0.0.1\n    ProxyCommand {tunnel} {PROXY_PORT} %h %p\n"
        );
    }
    config
}
