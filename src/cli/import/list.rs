//! An import in words.

use super::needs;
use crate::claude::exchange::Arrival;
use crate::claude::import::{Import, ImportPart, ImportRequest};
use crate::claude::scrub::Remedy;
use crate::cli::ui;
use crate::home::Setup;
use crate::prepare::Prepared;
use crate::protocol::guest::WORKSPACE;
use crate::{claude_names, text};

const MAX_NAMES: usize = 8;

pub async fn render(import: &Import, prepared: &Prepared, wanted: &ImportRequest) -> String {
    let setup = &prepared.setup;
    let from = ui::short_path(&setup.host, &claude_names::host_folder(&setup.host));
    let mut lines = vec![if import.changes.is_empty() {
        format!("Profile '{}' has all that can come from {from}.", setup.profile.name)
    } else {
        format!("From {from} into profile '{}':", setup.profile.name)
    }];
    let row = |(part, names): (&ImportPart, &std::collections::BTreeSet<String>)| {
        let listed = match (part, names.len()) {
            (_, 0) => "as on the host".into(),
            (ImportPart::Conversations, count) => format!("{count} in this folder"),
            _ => some_of(names.iter().cloned()),
        };
        vec![format!("  {}", part.label()), listed]
    };
    lines.push(ui::table(import.changes.iter().map(row)));
    lines.extend(remarks(import, setup, wanted));

    let mut remedies: Vec<(String, Vec<&str>)> = Vec::new();
    for left_out in &import.left_out {
        let remedy = remedy(&left_out.remedy, setup);
        match remedies.iter_mut().find(|(known, _)| *known == remedy) {
            Some((_, things)) => things.push(&left_out.what),
            None => remedies.push((remedy, vec![&left_out.what])),
        }
    }
    // Last, so that no other's remedy seems to be theirs.
    remedies.sort_by_key(|(remedy, _)| remedy.is_empty());
    if !remedies.is_empty() {
        lines.push("\nLeft out:".into());
    }
    for (remedy, things) in remedies {
        lines.extend(things.iter().map(|what| format!("  {}", text::printable(what))));
        lines.extend(remedy.lines().map(|line| format!("      {line}")));
    }
    lines.extend(passing_inside(import, setup));

    let unmet = needs::unmet(&|path| import.file_after(setup, path), prepared, wanted).await;
    if !unmet.is_empty() {
        lines.push("\nStill needed:".into());
    }
    for needs::Unmet { detail, fix } in unmet {
        lines.extend([format!("  {detail}"), format!("      {fix}")]);
    }
    lines.retain(|line| !line.is_empty());
    text::printable_lines(&lines.join("\n"))
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MAX_NAMES);
    let shown: Vec<_> = names.take(MAX_NAMES).map(|name| text::printable(&name)).collect();
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// A line for each conversation that cannot simply grow.
pub fn forks(import: &Import) -> Vec<String> {
    let mut lines = Vec::new();
    for (transfer, _) in &import.conversations {
        let reason = match transfer.arrival {
            Arrival::New | Arrival::Longer => continue,
            Arrival::Fork => "went on in both places",
            Arrival::BesideOpen => "may be open in a running session",
        };
        let [old, new] = [transfer.source, transfer.target].map(|id| id.to_string());
        lines.push(format!(
            "Conversation {old:.8} {reason}, so it becomes two. The host's is {new}"
        ));
    }
    if !import.diverged.is_empty() {
        let names = some_of(import.diverged.iter().cloned());
        lines.push(format!("Continued on both sides, so the profile keeps its own: {names}"));
    }
    lines
}

fn remarks(import: &Import, setup: &Setup, wanted: &ImportRequest) -> Vec<String> {
    let mut lines = Vec::new();
    if !import.replaced.is_empty() {
        let paths = import.replaced.iter().map(|path| path.display().to_string());
        lines.push(format!("Changed, after a backup: {}", some_of(paths)));
    }
    lines.extend(forks(import));
    if let Some(conflict) = &import.effort {
        let [level, argument] = [&conflict.level, &conflict.argument].map(|it| text::printable(it));
        let file = ui::short_path(&setup.host, &setup.profile.args_file());
        lines.push(match conflict.mended {
            Some(_) => format!("So that your effortLevel, {level}, counts, `--effort {argument}` goes from {file}"),
            None => format!("Your effortLevel, {level}, counts once you take `--effort {argument}` out of {file}"),
        });
    }
    if !import.changes.is_empty() {
        for folder in &import.exposed {
            let folder = ui::short_path(&setup.host, folder);
            lines.push(format!(
                "Warning: some of this lies in {folder}, which a session can write."
            ));
        }
    }
    let has_servers = import.projects_servers_change;
    match &wanted.project {
        None => lines.push("Run it in a project's folder to get its conversations too.".into()),
        Some(project) if has_servers && project.repository_inside.as_os_str() == WORKSPACE => lines
            .push(format!(
                "Every project of this profile is at {WORKSPACE}, so all get this one's MCP \
                 servers. To keep them apart, first run: {}",
                setup.command("config set workspace.path host")
            )),
        Some(_) => {}
    }
    lines
}

/// One command for all, since each `config set` replaces the list.
fn passing_inside(import: &Import, setup: &Setup) -> Option<String> {
    let wanted = import.left_out.iter().filter_map(|left_out| match &left_out.remedy {
        Remedy::Variable(variable) => Some(variable.as_str()),
        _ => None,
    });
    wanted.clone().next()?;
    let passed = setup.settings.container.pass_env.iter().map(|name| &*name.0);
    let all = Vec::from_iter(std::collections::BTreeSet::from_iter(passed.chain(wanted))).join(",");
    let command = setup.command(&shell_words::join(["config", "set", "container.pass_env", &all]));
    Some(format!(
        "  To pass those variables inside instead, where sessions can read them: {command}"
    ))
}

fn remedy(remedy: &Remedy, setup: &Setup) -> String {
    let command = |words: &[&str]| setup.command(&shell_words::join(words));
    match remedy {
        Remedy::None => String::new(),
        Remedy::Variable(variable) => format!(
            "Export it as {variable}, then: {}",
            command(&["secret", "add", variable, "--host", "HOST"]),
        ),
        Remedy::Header { variable, host, name } => {
            let mut words = vec!["secret", "add", variable, "--host", host];
            words.extend(name.iter().flat_map(|name| ["--header", name]));
            format!("Export its secret as {variable}, then: {}", command(&words))
        }
        Remedy::ByHand => format!(
            "Put any secret in it in a variable, and import again. To supply that: {}",
            command(&["secret", "add", "NAME", "--host", "HOST"])
        ),
        Remedy::SignIn => format!("Sign in with `{}`, and with /mcp inside.", command(&["login"])),
        Remedy::ReadAtLaunch => {
            "It stays on the host, where clause reads it for a profile that has no login.".into()
        }
        Remedy::HostOnly => {
            "It describes the host. container.env sets another value for inside.".into()
        }
        Remedy::Container => format!(
            "The container is the sandbox. To limit its network: {}",
            command(&["config", "set", "network.mode", "allowlist"])
        ),
        Remedy::Ask => "A session could have written it. Import without -y to take it.".into(),
        Remedy::Mend => "Mend the file and import again.".into(),
        Remedy::Plugin => "Install it again inside, with /plugin.".into(),
        Remedy::Mount { source, target } => needs::mount_advice(source, target, setup),
        Remedy::Link(place) => format!("Link to it from {place}, and import again."),
        Remedy::Move => {
            "It lies among Claude's own files. Give it a folder of its own there, and import again."
                .into()
        }
    }
}
