//! `clause status`.

use clap::Args;
use serde_json::json;

use crate::cli::options::{Boundary, Target};
use crate::cli::{report, ui};
use crate::error::Result;
use crate::home::args::Args as ClaudeArgs;
use crate::host::Host;
use crate::prepare::Prepared;
use crate::text;

#[derive(Args)]
pub struct StatusArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    boundary: Boundary,
}

pub async fn run(args: StatusArgs, host: Host) -> Result<()> {
    let choice = args.target.choose(&host)?;
    let setup = choice.setup(host, args.boundary.overrides())?;
    let claude_args = ClaudeArgs::resolve(None, &choice.folder, &setup.profile)?;
    let (prepared, engine_error) =
        Prepared::preview(&setup, args.boundary.launch_request(choice.workspace())).await?;
    let (plan, source) = (&prepared.plan, |key| setup.layers.source(key));
    let profile_reason = match (&args.target.profile, &choice.mapping) {
        (Some(_), _) => "command line".into(),
        (None, Some(mapping)) => format!("mapped at {}", mapping.workspace.display()),
        (None, None) => "no mapping".into(),
    };
    let engine_reason = match (&engine_error, &prepared.engine) {
        (Some(error), _) => error.to_string(),
        (None, Some(engine)) if setup.home.runtime_file().exists() => {
            format!("--runtime-set, through {}", engine.endpoint.source)
        }
        (None, Some(engine)) => format!("found on PATH, through {}", engine.endpoint.source),
        (None, None) => "command line".into(),
    };
    let image_state = match &prepared.image {
        _ if engine_error.is_some() || prepared.engine.is_none() => "not looked up",
        None => "missing; a launch builds it",
        Some(_) if prepared.image_is_stale()? => "older than its Containerfile",
        Some(_) => "ready",
    };
    let auth = crate::home::settings::spelling(&setup.settings.auth);
    let inside = format!("at {} inside", plan.workdir.display());
    let rows = [
        ("profile", setup.profile.name.to_string(), profile_reason),
        ("workspace", choice.folder.display().to_string(), inside),
        ("engine", report::engine_name(&prepared), engine_reason),
        ("image", setup.profile.image(), image_state.into()),
        ("args", claude_args.line, claude_args.source),
        ("credential", plan.credential.describe(), format!("auth = {auth}, {}", source("auth"))),
        ("network", plan.network.name().into(), source("network.mode")),
        ("checkpoint", plan.checkpoint.to_string(), source("workspace.checkpoint")),
        ("widened", plan.widened.join("; "), format!("`{}`", setup.command("config show"))),
    ];
    if args.json {
        let entries =
            rows.map(|(name, value, why)| (name.to_owned(), json!({ "value": value, "why": why })));
        return ui::say_json(&serde_json::Map::from_iter(entries));
    }
    let row = |(name, value, why): (&str, String, String)| {
        let why = console::style(format!("({})", text::printable(&why))).dim();
        (!value.is_empty())
            .then(|| vec![name.into(), format!("{}  {why}", text::printable(&value))])
    };
    ui::say(ui::table(rows.into_iter().filter_map(row)));
    Ok(())
}
