//! Gives a session's command the terminal, and prints the receipt however it ends.

use std::sync::Arc;

use crate::cli::running;
use crate::cli::ui::{self, Reporter};
use crate::diagnostics;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::protocol::process::Size;
use crate::session::supervisor::{self, Manner};
use crate::session::{Command, Prepared, Provisioned};
use crate::signals::Signals;
use crate::terminal::{self, InputKind};

pub async fn run(prepared: Prepared, command: Command, reporter: Arc<Reporter>) -> Result<u8> {
    run_in_manner(prepared, command, reporter, Manner::default()).await
}

pub async fn run_in_manner(
    prepared: Prepared,
    mut command: Command,
    reporter: Arc<Reporter>,
    manner: Manner,
) -> Result<u8> {
    let mut signals = Signals::listen()?;
    let provisioned = signals.unless_interrupted(prepared.provision(&*reporter)).await;
    reporter.done();
    let provisioned = provisioned?;
    if command.argv[0] == "bash" {
        command.argv[0] = provisioned.plan.shell().into();
    }
    if (terminal::is_interactive() || manner.detached)
        && let Some(path) =
            diagnostics::move_to_file(provisioned.setup.home.run_dir().join("logs"))?
    {
        ui::note(format_args!("The log goes on in {}", path.display()));
    }
    if provisioned.plan.container.is_none() {
        return in_this_process(provisioned, command, reporter, signals).await;
    }
    let (setup, workspace) = (provisioned.setup.clone(), provisioned.plan.workspace.clone());
    let size = terminal::size().or(manner.detached.then_some(Size::USUAL));
    let command = Command { terminal: size, ..command };
    let input = if manner.detached { InputKind::Nothing } else { InputKind::of(&command) };
    let starting = supervisor::start(provisioned, command, manner);
    let stream = signals.unless_interrupted(starting).await?;
    match terminal::attend(stream, input, &*reporter, &mut signals).await? {
        Some(code) => Ok(code),
        None => {
            workspace.map(|folder| running::recover(&setup.host, &folder)).transpose()?;
            Err(Error::new(
                "the session's supervisor ended unexpectedly, and the container with it",
            )
            .hint("if nobody killed it, launch with CLAUSE_LOG=debug to see why"))
        }
    }
}

/// Without a container the command is this process's child, and has the terminal itself.
async fn in_this_process(
    provisioned: Provisioned,
    command: Command,
    reporter: Arc<Reporter>,
    mut signals: Signals,
) -> Result<u8> {
    let opened = signals.unless_interrupted(provisioned.open(reporter.clone())).await;
    reporter.done();
    let session = opened?;
    if terminal::is_interactive() {
        reporter.hold();
    }
    let outcome = signals.unless_interrupted(session.run_here(command)).await;
    reporter.release();
    let closed = signals.unless_interrupted(session.close()).await;
    reporter.done();
    match closed {
        Ok(receipt) => ui::receipt(&receipt),
        // The exit code stays Claude's.
        Err(error) => ui::failure(&error),
    }
    outcome
}
