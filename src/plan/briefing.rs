//! The boundary in words, for the user and for Claude.

use super::{GatewayPlan, Inputs, Workspace, network};
use crate::home::settings::{NetworkMode, PortSpec};

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn ports(gateway: &GatewayPlan) -> String {
    list(gateway.ports.iter().map(|port| match port {
        PortSpec::Auto => "auto".into(),
        PortSpec::Fixed { host, container } => PortSpec::spell_fixed(&(*host, *container)),
    }))
}

pub(super) fn widened(inputs: &Inputs, gateway: &GatewayPlan) -> Vec<String> {
    let Inputs { setup, request, survey, .. } = *inputs;
    if !request.is_contained() {
        return Vec::new();
    }
    let mounts = survey.mounts.iter().map(|(mount, _)| {
        format!("{}{}", mount.source.display(), if mount.read_only { " (ro)" } else { "" })
    });
    let git_dir = survey.layout.as_ref().and_then(|layout| layout.outside_git_dir());
    let passed = setup.settings.container.pass_env.iter().map(|name| &name.0);
    let for_login = network::for_login(inputs).into_iter();
    let for_login = for_login.map(|(name, _)| format!("{name} (readable inside)"));
    let joined = inputs.network_name().filter(|name| name != "none");
    let parts = [
        ("joins", list(joined)),
        ("mounts", list(mounts)),
        ("git folder", list(git_dir.map(|folder| folder.display()))),
        ("variables", list(passed.filter(|name| setup.host.variables.contains_key(*name)))),
        ("uses", list(for_login)),
        ("shares", list(survey.shared.iter().map(|(name, _)| name))),
        ("ports", ports(gateway)),
        ("host services", list(&gateway.services)),
        ("ssh", list(gateway.ssh_agent.as_ref().map(|_| "agent"))),
        ("editor", list(survey.editor.as_ref().and_then(|editor| editor.name.as_ref()))),
        ("clipboard", list(gateway.clipboard.then_some("images"))),
    ];
    let used = parts.into_iter().filter(|(_, value)| !value.is_empty());
    used.map(|(name, value)| format!("{name} {value}")).collect()
}

/// Goes where Claude looks for an organisation's instructions.
pub(super) fn for_claude(inputs: &Inputs, gateway: &GatewayPlan) -> String {
    let Inputs { setup, request, workdir, .. } = *inputs;
    let settings = &setup.settings;
    let mut lasting = Vec::new();
    lasting.extend(
        (!matches!(request.workspace, Workspace::Scratch)).then(|| workdir.display().to_string()),
    );
    lasting.extend(request.uses_profile_state().then(|| "~/.claude".into()));
    let mut lines = vec![
        "\n# Where you run\n".into(),
        "You are in a disposable Linux container, started by `clause`. Only the user can run \
         `clause` commands, on the host."
            .into(),
        match lasting.as_slice() {
            [] => "- Nothing here outlasts the session.".into(),
            _ => format!("- Only {} outlast the session.", lasting.join(" and ")),
        },
        super::other_image::about_tools(inputs).unwrap_or_else(|| {
            "- Install tools with sudo as you need them. The user keeps them with `clause -S --apply`."
                .into()
        }),
    ];
    let allowed = list(settings.network.allow.iter().flat_map(|rules| &rules.0));
    lines.push(match settings.network.mode {
        NetworkMode::Open => "- The network is open.".into(),
        NetworkMode::Audit => {
            "- Public hosts are reached through the proxy variables, and logged.".into()
        }
        NetworkMode::Ask if request.purpose == super::Purpose::Terminal => format!(
            "- The network is an allowlist, through the proxy variables or by name: {}. A connection to another host waits up \
             to a minute for the user to allow it, and otherwise gets a 403. Do not work around a refusal.",
            if allowed.is_empty() { "no hosts but your own API" } else { &allowed },
        ),
        NetworkMode::Allowlist | NetworkMode::Ask => format!(
            "- The network is an allowlist, through the proxy variables or by name: {}. Others get a 403. Do not work around a \
             refusal: ask the user to run `{} HOST`, which applies at once.",
            if allowed.is_empty() { "no hosts but your own API" } else { &allowed },
            setup.command("net allow"),
        ),
    });
    lines.push(match ports(gateway).as_str() {
        "" => "- The user can reach a server here after running `clause port PORT`.".into(),
        ports => format!("- The user reaches these ports at the host's localhost: {ports}."),
    });
    let optional = [
        ("These ports on localhost lead to the host", list(&gateway.services)),
        ("These look empty on purpose; never commit that", list(&settings.workspace.hide)),
    ];
    let used = optional.into_iter().filter(|(_, value)| !value.is_empty());
    lines.extend(used.map(|(text, value)| format!("- {text}: {value}.")));
    lines.join("\n") + "\n"
}
