//! The boundary in words, for the user and for Claude.

use super::{GatewayPlan, Inputs, SecretsPlan, Workspace, network};
use crate::claude_names::CONNECTORS;
use crate::home::settings::{History, NetworkMode, PortSpec};
use crate::protocol::guest::PORTS_FILE;
use crate::text;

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
    let mut variables = setup.settings.container.env.iter();
    let has_connectors = variables.any(|(name, value)| name.0 == CONNECTORS && value != "false");
    let has_shared_history = setup.settings.workspace.history == History::Shared;
    let mut parts = vec![
        ("joins", list(joined)),
        ("mounts", list(mounts)),
        ("git folder", list(git_dir.map(|folder| folder.display()))),
        ("variables", list(passed.filter(|name| setup.host.variables.contains_key(*name)))),
        ("uses", list(for_login)),
        ("shares", list(survey.shared.iter().map(|(name, _)| name))),
        ("history", if has_shared_history { "of all projects" } else { "" }.into()),
        ("connectors", if has_connectors { "on" } else { "" }.into()),
        ("secrets", gateway.secrets.as_ref().map(SecretsPlan::describe).unwrap_or_default()),
        ("ports", ports(gateway)),
        ("runs", if inputs.has_docker() { "its own Docker" } else { "" }.into()),
        ("host services", list(gateway.host_ports())),
    ];
    parts.extend(gateway.services.iter().filter_map(|it| it.describe().on_launch_line));
    let used = parts.into_iter().filter(|(_, value)| !value.is_empty());
    used.map(|(name, value)| format!("{name} {value}")).collect()
}

fn about_tools(inputs: &Inputs) -> String {
    let (sudo, add) =
        ("`sudo apt-get update && sudo apt-get install`", inputs.setup.command("add PACKAGE"));
    match inputs.lasting_home() {
        None => format!("- Install a missing tool with {sudo}. The user keeps it with `{add}`."),
        Some(_) => format!(
            "- Install a missing tool into the home folder, where it lasts: `uv tool install`, \
             `npm install -g`, `mise use -g`. `mise install` gets the versions that the project's \
             files name. What {sudo} adds ends with the session; the user keeps it with `{add}`."
        ),
    }
}

fn about_versions(Inputs { survey, .. }: &Inputs) -> Option<String> {
    if survey.tools.is_empty() {
        return None;
    }
    let mut line = format!(
        "- The project's files ask for {}. The container may have other versions or none, so check \
         before you use one.",
        list(&survey.tools)
    );
    if survey.is_profiles_image {
        let commands = survey.tools.iter().map(|tool| format!("`{}`", tool.install_command()));
        line += &format!(" To get what is lacking: {}.", list(commands));
    }
    Some(line)
}

fn about_outside(Inputs { setup, request, survey, .. }: &Inputs) -> Vec<String> {
    let mut lines = Vec::new();
    if !request.purpose.is_users_own() {
        return lines;
    }
    let added = list(survey.mounts.iter().map(|(mount, _)| mount.target.display()));
    if !added.is_empty() {
        lines.push(text::printable(&format!("- The user has also mounted {added}.")));
    }
    let panel_key = setup.settings.session.panel_key.0.map(|key| key.to_ascii_uppercase());
    let mut how = "by launching with `--add-dir FOLDER`".to_owned();
    if let Some(key) = panel_key.filter(|_| request.purpose == super::Purpose::Terminal) {
        how = format!(
            "by pressing Ctrl-{key} and then `a`, or {how}. A file that they drag onto the terminal \
             is at its path once they agree under Ctrl-{key}"
        );
        lines.push(format!(
            "- `xdg-open URL` offers the user a link under Ctrl-{key}, also one to a server here."
        ));
    }
    lines.push(format!("- The user's other files are not here. They add a folder {how}."));
    lines
}

/// Goes where Claude looks for an organisation's instructions.
pub(super) fn for_claude(inputs: &Inputs, gateway: &GatewayPlan) -> String {
    let Inputs { setup, request, workdir, .. } = *inputs;
    let settings = &setup.settings;
    let mut lasting = Vec::new();
    if !matches!(request.workspace, Workspace::Scratch) {
        lasting.push(workdir.display().to_string());
    }
    if inputs.lasting_home().is_some() {
        lasting.push("the home folder, with its caches and installs,".into());
    } else if request.uses_profile_state() {
        lasting.push("~/.claude".into());
    }
    let mut lines = vec![
        "\n# Where you run\n".into(),
        "You are in a disposable Linux container, started by `clause`. Only the user can run \
         `clause` commands, on the host."
            .into(),
        match lasting.as_slice() {
            [] => "- Nothing here outlasts the session.".into(),
            _ => format!("- Only {} outlast the session.", lasting.join(" and ")),
        },
        super::other_image::about_tools(inputs).unwrap_or_else(|| about_tools(inputs)),
    ];
    lines.extend(about_versions(inputs));
    lines.extend(about_outside(inputs));
    let allowed = list(settings.network.allow.iter().flat_map(|rules| &rules.0));
    lines.push(match settings.network.mode {
        NetworkMode::Open => "- The network is open.".into(),
        NetworkMode::Audit => format!(
            "- Every public host can be reached over TCP and UDP, and is logged; ping does not work. The user's \
             machine and private addresses are closed until they allow one: when asked, or with `{} HOST:PORT`. \
             Do not work around a refusal.",
            setup.command("net allow"),
        ),
        NetworkMode::Ask if request.purpose == super::Purpose::Terminal => format!(
            "- The network is an allowlist: {}. A connection to another host waits up to a minute for the user \
             to allow it, and is otherwise refused. Do not work around a refusal.",
            if allowed.is_empty() { "no hosts but your own API" } else { &allowed },
        ),
        NetworkMode::Allowlist | NetworkMode::Ask => format!(
            "- The network is an allowlist: {}. Other hosts get a 403 or are not found. Do not work around a \
             refusal: ask the user to run `{} HOST`, which applies at once.",
            if allowed.is_empty() { "no hosts but your own API" } else { &allowed },
            setup.command("net allow"),
        ),
    });
    lines.extend(super::docker::for_claude(inputs));
    lines.extend(gateway.secrets.iter().flat_map(SecretsPlan::for_claude));
    lines.push(match ports(gateway).as_str() {
        "" => "- The user can reach a server here after running `clause port PORT`.".into(),
        ports => format!(
            "- These ports are forwarded to the user's machine: {ports}. One that is busy there gets \
             another number, so read {PORTS_FILE} before you give the user a link."
        ),
    });
    let lacks_git = "- The workspace is a subfolder of a git repository that is not mounted. Do not run \
                     `git init`: the user gets git by launching with `--repository`.";
    if inputs.survey.lacks_git {
        lines.push(lacks_git.into());
    }
    if inputs.survey.is_task {
        lines.push(
            "- This is a git worktree for one task. The user's own checkout is not here, and they bring \
             your changes into it, committed or not. Uncommitted changes that you find at the start are \
             theirs. Ignored folders such as node_modules may be missing: install them, which uses the \
             caches in the home folder. Other tasks share that folder and the git repository."
                .into(),
        );
    }
    let repositories = &inputs.survey.repositories;
    if repositories.folders.len() + repositories.pointers.len() > 1 {
        lines.push(
            "- Only the user can move or remove a submodule, worktree or nested clone that was here \
             at the start. If `git mv` fails with \"cross-device link\", use `mv` and `git add`."
                .into(),
        );
    }
    let named = settings.workspace.private.below(&inputs.survey.subfolder);
    let private = named.iter().chain(&inputs.survey.builds.folders).map(|path| path.display());
    if inputs.survey.signing.is_some() {
        lines.push(
        "- The host signs each commit and tag, so give `git tag` a message. Checking a signature \
         may not work here. If signing fails, tell the user, and do not turn it off."
            .into());
    }
    let optional = [
        (
            "These folders are the container's own, and the user's machine has others. They last, \
             but start empty, so install into them if need be. They can be emptied but not removed",
            text::printable(&text::some_of(private)),
        ),
        ("These ports on localhost lead to the host", list(gateway.host_ports())),
        ("These look empty on purpose; never commit that", list(&settings.workspace.hide)),
        (
            "In the added folders, these look empty on purpose; never commit that",
            text::printable(&text::some_of(
                inputs.survey.hidden_in_added.iter().map(|it| it.path.display()),
            )),
        ),
    ];
    let used = optional.into_iter().filter(|(_, value)| !value.is_empty());
    lines.extend(used.map(|(text, value)| format!("- {text}: {value}.")));
    lines.join("\n") + "\n"
}
