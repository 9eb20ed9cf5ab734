//! `clause ps`, `shell` and `stop`.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::options::Target;
use super::ui;
use crate::error::Result;
use crate::home::{Home, ProfileName, Setup};
use crate::host::Host;
use crate::session::registry::{Record, Registry};
use crate::session::{Command, Signals, terminal};

const STOP_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct PsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct StopArgs {
    /// A name from `clause ps`, or its start; otherwise this folder's session
    session: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub struct ShellArgs {
    #[command(flatten)]
    which: StopArgs,
    /// Run this instead of bash
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl StopArgs {
    fn choose(&self, host: &Host) -> Result<Record> {
        let profile = self.target.profile.as_deref().map(ProfileName::parse).transpose()?;
        Registry::new(&Home::locate(host)).choose(
            self.session.as_deref(),
            &self.target.folder(host)?,
            profile.as_ref(),
        )
    }
}

pub fn ps(args: &PsArgs, host: &Host) -> Result<()> {
    let sessions = Registry::new(&Home::locate(host)).running();
    if args.json {
        let describe =
            |Record { name, profile, command, workspace, network, started, endpoint, .. }| {
                json!({
                    "name": name, "profile": profile, "command": command, "workspace": workspace,
                    "network": network, "started": started, "engine": endpoint.kind,
                })
            };
        return ui::say_json(&sessions.into_iter().map(describe).collect::<Vec<_>>());
    }
    if sessions.is_empty() {
        ui::note("No session is running.");
        return Ok(());
    }
    let mut rows = vec![
        ["NAME", "PROFILE", "COMMAND", "NETWORK", "STARTED", "WORKSPACE"]
            .map(String::from)
            .to_vec(),
    ];
    for Record { name, profile, command, workspace, network, started, .. } in sessions {
        let workspace = workspace.map_or("(scratch)".into(), |path| ui::short_path(host, &path));
        rows.push(vec![name, profile, command, network, ui::local_time(started), workspace]);
    }
    ui::say(ui::table(&rows));
    Ok(())
}

pub async fn shell(args: ShellArgs, host: Host) -> Result<u8> {
    let session = args.which.choose(&host)?;
    let setup = Setup::load(host, &ProfileName::parse(&session.profile)?, Default::default())?;
    let door = session.door(&setup).await?;
    let command =
        if args.command.is_empty() { Command::new(["bash"]) } else { Command::new(args.command) };
    Signals::listen()?.unless_interrupted(terminal::attach(&door, command, || {})).await
}

pub async fn stop(args: StopArgs, host: &Host) -> Result<()> {
    let session = args.choose(host)?;
    let (engine, registry) = (session.engine(host).await?, Registry::new(&Home::locate(host)));
    engine.terminate(&session.name).await?;
    if !registry.wait_for_end(|running| running.name == session.name, STOP_PATIENCE).await {
        engine.remove(&session.name).await?;
    }
    ui::note(format_args!("Stopped {}.", session.name));
    Ok(())
}
