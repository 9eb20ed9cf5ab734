//! A plan in words: the launch line and the dry run.

use console::style;

use super::ui;
use crate::engine::{Mount, ResourceLimits};
use crate::error::Result;
use crate::home::Setup;
use crate::image::devcontainer;
use crate::plan::Request;
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::text;

pub fn engine_name(prepared: &Prepared) -> String {
    match &prepared.engine {
        Some(engine) => engine.facts.name(),
        None if prepared.plan.container().is_none() => "no container".into(),
        None => "not reached".into(),
    }
}

pub fn launch_line(prepared: &Prepared, args_from_workspace: bool) -> String {
    let Prepared { setup, plan, .. } = prepared;
    let mut parts = vec![setup.profile.name.to_string(), engine_name(prepared)];
    parts.extend(plan.workspace.iter().map(|path| ui::short_path(&setup.host, path)));
    let other = plan.container().into_iter().filter(|planned| planned.stock_image);
    parts.extend(other.map(|planned| match planned.spec.image.starts_with(devcontainer::IMAGE) {
        true => "dev container".into(),
        false => format!("image {}", planned.spec.image),
    }));
    parts.push(plan.credential.describe());
    parts.push(plan.network.describe());
    parts.extend(plan.widened.iter().cloned());
    if args_from_workspace {
        parts.push("args from .clause-args".into());
    }
    style(format!("clause: {}", text::printable(&parts.join(" · ")))).for_stderr().dim().to_string()
}

pub async fn show_plan(setup: &Setup, request: Request, as_json: bool) -> Result<u8> {
    let (prepared, engine_error) = Prepared::preview(setup, request).await?;
    if let Some(error) = engine_error {
        ui::note(format_args!("Planned for an ordinary Docker, because {error}"));
    }
    let command = prepared.plan.main_command()?;
    if as_json {
        ui::say_json(&serde_json::json!({ "command": command.argv, "plan": prepared.plan }))?;
    } else {
        ui::say(plan(&prepared, &command));
    }
    Ok(0)
}

fn plan(prepared: &Prepared, command: &Command) -> String {
    let plan = &prepared.plan;
    let mut rows = Vec::new();
    let mut add = |name: &str, values: Vec<String>| {
        for (index, value) in values.iter().enumerate() {
            let title = if index == 0 { name } else { "" };
            rows.push(vec![title.into(), text::printable(value)]);
        }
    };
    add("profile", vec![prepared.setup.profile.name.to_string()]);
    add("engine", vec![engine_name(prepared)]);
    add("command", vec![shell_words::join(&command.argv)]);
    add("folder", vec![plan.start.display().to_string()]);
    add("credential", vec![plan.credential.describe()]);
    add("network", vec![plan.network.name().into()]);
    if let Some(proxy) = &plan.gateway.proxy {
        add("allow", proxy.policy.allow.iter().map(ToString::to_string).collect());
        add("deny", proxy.policy.deny.iter().map(ToString::to_string).collect());
    }
    add("also", plan.widened.clone());
    add("checkpoint", vec![if plan.checkpoint { "yes" } else { "no" }.into()]);
    add("on_create", plan.on_create.iter().cloned().collect());
    if let Some(container) = plan.container() {
        let spec = &container.spec;
        add("image", vec![spec.image.clone()]);
        if let Some(other) = &container.adaptation {
            add("lifecycle", other.commands.iter().map(|command| command.name.clone()).collect());
            add("note", other.notices.clone());
        }
        let mut user = vec![format!("{}:{}", container.account.uid, container.account.gid)];
        user.extend(spec.user_namespace.iter().map(|namespace| format!("namespace {namespace}")));
        add("user", user);
        let describe = |Mount { source, target, read_only }: &Mount| {
            let mode = if *read_only { " (ro)" } else { "" };
            format!("{} → {}{mode}", source.display(), target.display())
        };
        add("mounts", spec.mounts.iter().map(describe).collect());
        let ResourceLimits { memory, cpus, pids } = spec.limits;
        let limits = [
            memory.map(|bytes| format!("memory {} MiB", bytes >> 20)),
            cpus.map(|cores| format!("cpus {cores}")),
            pids.map(|count| format!("pids {count}")),
        ];
        add("limits", limits.into_iter().flatten().collect());
        let standby = container.standby_seconds.iter().map(|seconds| format!("{seconds}s"));
        add("standby", standby.collect());
        let variables = plan.env.0.iter().map(|(name, value)| format!("{name}={}", value.shown()));
        add("variables", variables.collect());
    }
    ui::table(rows)
}
