//! Joins Claude to this process's pipes or sockets, and passes it this process's signals.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::SignalKind;

use crate::cli::ui::{self, Reporter};
use crate::error::{Error, Kind, Result};
use crate::observer::Observer;
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::session::{Process, Session};
use crate::signals::Signals;
use crate::terminal::{self, InputKind, OutputWriter};

/// For Claude to end by itself. The SDKs kill their child five seconds after asking it to end.
const GRACE: Duration = Duration::from_secs(3);

/// This process is the supervisor, so the container ends with it.
pub async fn run(prepared: Prepared, reporter: Arc<Reporter>) -> Result<u8> {
    let (mut signals, command) = (Signals::listen()?, prepared.plan.main_command()?);
    let opened = signals.unless_interrupted(Session::start(prepared, reporter.clone())).await;
    reporter.done();
    let session = opened?;
    let outcome = session.unless_stopped(converse(&session, command, &mut signals)).await;
    // An SDK sends one signal soon after its last input, however well things are ending.
    let closed = tokio::select! {
        closed = session.close() => closed,
        second = async { signals.next().await; signals.next().await } => Err(second),
    };
    reporter.done();
    ui::receipt_or_failure(closed);
    outcome
}

async fn converse(session: &Session, command: Command, signals: &mut Signals) -> Result<u8> {
    let mut input = (InputKind::of(false, true) == InputKind::Pipe).then(terminal::read_stdin);
    let (Process { mut stdin, mut output, exit }, send) = session.spawn_signalled(command).await?;
    let feed = async move {
        while let Some(input) = &mut input
            && let Some(bytes) = input.recv().await
            && stdin.write_all(&bytes).await.is_ok()
        {}
        drop(stdin);
        std::future::pending().await
    };
    let show = async {
        let writer = OutputWriter::new(&session.setup.home);
        while let Some(chunk) = output.next().await {
            writer.write(chunk?).await?;
        }
        writer.flush().await?;
        exit.await
    };
    let others = [SignalKind::quit(), SignalKind::user_defined1(), SignalKind::user_defined2()];
    let mut others = Signals::of(others)?;
    let pass_others = async {
        while let Kind::Signal(number) = others.next().await.kind {
            send(as_on_linux(number));
        }
        std::future::pending().await
    };
    tokio::select! {
        never = feed => never,
        never = pass_others => never,
        ended = show => ended,
        ignored = pass_on(signals, &send) => Err(ignored),
    }
}

/// macOS numbers these two otherwise.
fn as_on_linux(number: u8) -> u8 {
    match number.into() {
        libc::SIGUSR1 => 10,
        libc::SIGUSR2 => 12,
        _ => number,
    }
}

/// Ends if Claude outlives a signal that asks for its end. One Ctrl-C may only interrupt a turn.
async fn pass_on(signals: &mut Signals, send: impl Fn(u8)) -> Error {
    let mut interrupted = false;
    loop {
        let signal = signals.next().await;
        let Kind::Signal(number) = signal.kind else { return signal };
        send(number);
        if i32::from(number) != libc::SIGINT || std::mem::replace(&mut interrupted, true) {
            tokio::time::sleep(GRACE).await;
            return signal;
        }
    }
}
