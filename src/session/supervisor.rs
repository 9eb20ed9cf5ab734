//! A terminal session's own process. The terminal starts it, and is then its client.

use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;

use super::claude_terminal::ClaudeTerminal;
use super::foreground::{self, Screen};
use super::{Provisioned, Runner, Session, clients, receipts};
use crate::diagnostics;
use crate::error::{Context, Error, Result};
use crate::home::settings::Overrides;
use crate::home::{ProfileName, Setup};
use crate::host::Host;
use crate::plan::Plan;
use crate::protocol::Stream;
use crate::protocol::client::{ClientControl, SessionEvent};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::process::Command;
use crate::signals::Signals;

/// Its hidden command. It has a slash, so that no profile can have its name.
pub const COMMAND: &str = "internal/supervisor";

/// All that a supervisor is told. It reads the settings and fetches the secrets itself.
#[derive(Serialize, Deserialize)]
struct Assignment {
    plan: Plan,
    image_id: String,
    overrides: Overrides,
    command: Command,
    colours: bool,
}

/// Starts a supervisor for this command, and gives the stream on which it reports.
pub async fn start(provisioned: Provisioned, command: Command) -> Result<Stream> {
    let Provisioned { setup, plan, image_id } = provisioned;
    let (own, theirs) = std::os::unix::net::UnixStream::pair()?;
    tokio::process::Command::new(std::env::current_exe()?)
        .arg(COMMAND)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(diagnostics::stderr_for_child())
        .spawn()
        .context("cannot start the session's supervisor")?;
    own.set_nonblocking(true)?;
    let mut stream = clients::connect(UnixStream::from_std(own)?).await?.open();
    let colours = console::colors_enabled_stderr();
    let assignment = Assignment { plan, image_id, overrides: setup.overrides, command, colours };
    packet::send(&mut stream, &assignment).await?;
    Ok(stream)
}

/// The supervisor's whole life.
pub async fn run(host: Host) -> Result<()> {
    // So that the terminal's keys and its closing reach only the terminal's own process.
    rustix::process::setsid().ok();
    let mut signals = Signals::listen()?;
    let socket =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (mut incoming, pump) = clients::greet(UnixStream::from_std(socket)?).await?;
    let pump = tokio::spawn(pump);
    let mut stream = incoming.recv().await.ok_or_else(|| Error::new("the terminal has gone"))?;
    let assignment = packet::receive(&mut stream, TRUSTED_LIMIT).await?;
    let ended = supervise(host, assignment, Screen::new(stream), &mut signals).await;
    // The terminal may still be reading the last packets.
    signals.unless_interrupted(async { Ok(pump.await.is_ok()) }).await?;
    ended
}

async fn supervise(
    host: Host,
    assignment: Assignment,
    screen: Screen,
    signals: &mut Signals,
) -> Result<()> {
    let Assignment { plan, image_id, overrides, command, colours } = assignment;
    let open = async {
        let setup = Setup::load(host, &ProfileName::parse(&plan.profile)?, overrides)?;
        Provisioned { setup, plan, image_id }.open(screen.observer()).await
    };
    let opened = tokio::select! {
        opened = signals.unless_interrupted(open) => opened,
        left = screen.left() => Err(left),
    };
    let session = match opened {
        Ok(session) => session,
        Err(error) => {
            screen.report(Err(error.clone()));
            screen.close().await;
            return Err(error);
        }
    };
    screen.report(signals.unless_interrupted(session.run_foreground(command, &screen)).await);

    let (home, workspace) = (session.setup.home.clone(), session.plan.workspace.clone());
    let receipt = match session.close().await {
        Ok(receipt) if receipt.is_empty() => None,
        Ok(receipt) => Some(receipt),
        Err(error) => {
            let hints: String = error.hints.iter().map(|hint| format!("\nhint: {hint}")).collect();
            screen.tell(SessionEvent::Notice(format!("Error: {error}{hints}")));
            None
        }
    };
    let mut shown = false;
    if let Some(receipt) = &receipt {
        screen.tell(SessionEvent::Receipt(receipt.render(colours).trim_end().into()));
        // Before the stream's end, at which the terminal exits without sending what it has queued.
        while !shown && let Some(control) = screen.stream.next_control::<ClientControl>().await {
            shown = control == ClientControl::ReceiptShown;
        }
    }
    screen.close().await;
    let unseen = receipt.zip(workspace).filter(|_| !shown);
    unseen.map_or(Ok(()), |(receipt, workspace)| receipts::keep(&home, &workspace, &receipt))
}

impl Session {
    async fn run_foreground(&self, command: Command, screen: &Screen) -> Result<u8> {
        let Runner::Container(container) = &self.runner else {
            return Err(Error::new("only a session in a container has a supervisor"));
        };
        let claude = ClaudeTerminal::new(self, &command);
        let ended =
            foreground::run(&container.guest, &self.gateway, command, screen, claude.as_ref())
                .await;
        claude.and_then(|claude| claude.farewell()).inspect(|line| self.observer.notice(line));
        ended
    }
}
