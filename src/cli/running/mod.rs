//! `clause ps`, `shell` and `stop`.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use crate::cli::options::Target;
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::home::{Home, ProfileName};
use crate::host::Host;
use crate::observer::Quiet;
use crate::protocol::client::ClientRequest;
use crate::protocol::packet;
use crate::session::Command;
use crate::session::registry::{Registry, SessionRecord};
use crate::signals::Signals;
use crate::terminal::{self, InputKind};

const ANSWER_PATIENCE: Duration = Duration::from_secs(1);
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
    fn choose(&self, host: &Host) -> Result<SessionRecord> {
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
        let describe = |SessionRecord {
                            name,
                            profile,
                            command,
                            workspace,
                            network,
                            started,
                            endpoint,
                            ..
                        }| {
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
    for SessionRecord { name, profile, command, workspace, network, started, .. } in sessions {
        let workspace = workspace.map_or("(scratch)".into(), |path| ui::short_path(host, &path));
        rows.push(vec![name, profile, command, network, ui::local_time(started), workspace]);
    }
    ui::say(ui::table(&rows));
    Ok(())
}

pub async fn shell(args: ShellArgs, host: Host) -> Result<u8> {
    let session = args.which.choose(&host)?;
    let mut stream = Registry::new(&Home::locate(&host)).connect(&session).await?.open();
    let words = if args.command.is_empty() { vec!["bash".into()] } else { args.command };
    let mut command = Command { terminal: terminal::size(), ..Command::new(words) };
    for name in ["TERM", "COLORTERM"] {
        command.env.extend(host.var(name).map(|value| (name.into(), value.into())));
    }
    let input = InputKind::of(&command);
    packet::send(&mut stream, &ClientRequest::Run(command)).await?;
    let code = terminal::attend(stream, input, &Quiet, &mut Signals::listen()?).await?;
    code.ok_or_else(|| Error::new("the session has ended"))
}

pub async fn stop(args: StopArgs, host: &Host) -> Result<()> {
    let session = args.choose(host)?;
    let (engine, registry) = (session.engine(host).await?, Registry::new(&Home::locate(host)));
    let ask = async {
        let mut stream = registry.connect(&session).await?.open();
        Ok::<_, Error>(packet::send(&mut stream, &ClientRequest::Stop).await?)
    };
    // Its supervisor may be stopped itself, or from an earlier release.
    if !matches!(tokio::time::timeout(ANSWER_PATIENCE, ask).await, Ok(Ok(()))) {
        engine.terminate(&session.name).await?;
    }
    if !registry.wait_for_end(|running| running.name == session.name, STOP_PATIENCE).await {
        engine.remove(&session.name).await?;
    }
    ui::note(format_args!("Stopped {}.", session.name));
    Ok(())
}
