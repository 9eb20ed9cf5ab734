//! Gives a session's command the terminal, and prints the receipt however it ends.

use std::sync::Arc;
use std::time::Duration;

use crate::cli::ui::{self, Reporter};
use crate::error::{Error, Kind, OrLog, Result};
use crate::home::Setup;
use crate::observer::Observer;
use crate::prepare::once::GivenOnce;
use crate::prepare::{Prepared, Provisioned};
use crate::protocol::process::Size;
use crate::session::Session;
use crate::signals::Signals;
use crate::storage::checkpoints;
use crate::supervisor::{self, CommandInput, DetachOptions};
use crate::terminal::{self, InputKind};
use crate::{diagnostics, files};

const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// `piped` is the input of a session that starts detached.
pub async fn run(
    prepared: Prepared,
    reporter: Arc<Reporter>,
    detach: DetachOptions,
    piped: Option<String>,
) -> Result<u8> {
    let mut signals = Signals::listen()?;
    let provisioned = signals.unless_interrupted(prepared.provision(&*reporter)).await;
    reporter.done();
    let provisioned = provisioned?;
    if (terminal::is_interactive() || detach.detached)
        && let Some(path) =
            diagnostics::move_to_file(provisioned.setup.home.run_dir().join("logs"))?
    {
        ui::note(format_args!("The log goes on in {}", path.display()));
    }
    if provisioned.plan.container().is_none() {
        return in_this_process(provisioned, reporter, signals).await;
    }
    let (setup, workspace) = (provisioned.setup.clone(), provisioned.plan.workspace.clone());
    let size = terminal::size().or(detach.detached.then_some(Size::USUAL));
    let input = if detach.detached {
        InputKind::Nothing
    } else {
        InputKind::of(size.is_some(), provisioned.plan.runs_claude())
    };
    let show_receipts = async || {
        let Some(root) = workspace.clone() else { return Ok(()) };
        let (Setup { host, home, .. }, reporter) = (setup.clone(), reporter.clone());
        files::off_thread(move || checkpoints::show_receipts(&host, &home, &root, &*reporter)).await
    };
    let project = workspace.as_ref().map(|root| setup.home.project(root));
    let notices = reporter.given();
    if let Some(project) = project.as_ref().filter(|_| reporter.is_in_sight()) {
        for notice in project.unread().iter().filter(|notice| !notices.contains(notice)) {
            reporter.notice(notice);
        }
    }
    // The supervisor could not know whether they were seen. If this fails, so will its checkpoint.
    let earlier = async { Ok(show_receipts().await) };
    if let Err(error) = signals.unless_interrupted(earlier).await? {
        tracing::debug!("{error}");
    }
    let with_receipts = reporter.given();
    if input == InputKind::Terminal {
        let once = GivenOnce { setup: &setup, plan: &provisioned.plan, observer: &*reporter };
        with_receipts[notices.len()..].iter().for_each(|text| once.keep(text));
    }
    let input_for = CommandInput { terminal: size, piped };
    let starting = supervisor::start(provisioned, input_for, with_receipts, detach);
    let (mut supervisor, stream) = signals.unless_interrupted(starting).await?;
    let outcome = terminal::attend(&setup.home, stream, input, &*reporter, &mut signals).await;
    // The user has their own screen back, with all that was printed on it.
    if let Some(project) = project.filter(|_| outcome.is_ok() && reporter.is_in_sight()) {
        project.mark_read(&reporter.given());
    }
    let error = match outcome {
        Ok(Some(code)) => return Ok(code),
        Err(error) if matches!(error.kind, Kind::Signal(_)) => return Err(error),
        // A set-up command that failed may have changed files.
        Err(error) => error,
        Ok(None) => {
            // Its socket can close a moment before its locks are free.
            tokio::time::timeout(EXIT_PATIENCE, supervisor.wait())
                .await
                .or_log("wait for the supervisor");
            Error::new("the session's supervisor ended unexpectedly, and the container with it")
                .hint("if nobody killed it, launch with CLAUSE_LOG=debug to see why")
        }
    };
    signals.unless_interrupted(show_receipts()).await.unwrap_or_else(|error| ui::failure(&error));
    Err(error)
}

/// Without a container the command is this process's child, and has the terminal itself.
async fn in_this_process(
    provisioned: Provisioned,
    reporter: Arc<Reporter>,
    mut signals: Signals,
) -> Result<u8> {
    let command = provisioned.plan.main_command()?;
    let opened = signals.unless_interrupted(Session::open(provisioned, reporter.clone())).await;
    reporter.done();
    let session = opened?;
    if terminal::is_interactive() {
        reporter.hold();
    }
    let outcome = signals.unless_interrupted(session.run_here(command)).await;
    reporter.release();
    let closed = signals.unless_interrupted(session.close()).await;
    reporter.done();
    ui::receipt_or_failure(closed);
    outcome
}
