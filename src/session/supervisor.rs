//! A terminal session's own process. The terminal starts it, and is then its client.

use std::os::fd::{AsFd, OwnedFd};
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::activity::Activity;
use super::claude_terminal::ClaudeTerminal;
use super::console::Console;
use super::receipts::KeptReceipt;
use super::registry::Registry;
use super::steering::SessionControl;
use super::viewer::{NoticeRelay, Viewer};
use super::{Provisioned, Runner, clients};
use crate::claude::spending;
use crate::error::{Context, Error, Result};
use crate::home::settings::Overrides;
use crate::home::{ProfileName, Setup};
use crate::host::Host;
use crate::observer::Observer;
use crate::plan::Plan;
use crate::protocol::client::{AttachInfo, Attachment, ClientControl, SessionEvent};
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::process::Command;
use crate::protocol::{Incoming, Stream};
use crate::signals::Signals;
use crate::{diagnostics, program};

/// Its hidden command. It has a slash, so that no profile can have its name.
pub const COMMAND: &str = "internal/supervisor";
/// A terminal that takes longer to show the receipt has stalled, and another command may show it.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);

/// All that a supervisor is told. It reads the settings and fetches the secrets itself.
#[derive(Serialize, Deserialize)]
struct Assignment {
    plan: Plan,
    image_id: String,
    overrides: Overrides,
    command: Command,
    colours: bool,
    manner: DetachOptions,
}

/// How the user may leave a session. By default it ends with its terminal, and has no panel.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct DetachOptions {
    /// From the start.
    pub detached: bool,
    pub survives_hangup: bool,
    /// The user typed `--bg`.
    pub background: bool,
    pub panel_key: Option<char>,
}

/// Starts a supervisor for this command, and gives it with the stream on which it reports.
pub async fn start(
    provisioned: Provisioned,
    command: Command,
    manner: DetachOptions,
) -> Result<(Child, Stream)> {
    let Provisioned { setup, plan, image_id } = provisioned;
    let (own, theirs) = std::os::unix::net::UnixStream::pair()?;
    let process = tokio::process::Command::from(program::command()?)
        .arg(COMMAND)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(diagnostics::stderr_for_child())
        .spawn()
        .context("cannot start the session's supervisor")?;
    own.set_nonblocking(true)?;
    let mut stream = clients::connect(UnixStream::from_std(own)?).await?.open();
    let colours = console::colors_enabled_stderr();
    let assignment =
        Assignment { plan, image_id, overrides: setup.overrides, command, colours, manner };
    packet::send(&mut stream, &assignment).await?;
    Ok((process, stream))
}

/// The supervisor's whole life.
pub async fn run(host: Host) -> Result<()> {
    // So that the terminal's keys and its closing reach only the terminal's own process.
    rustix::process::setsid().ok();
    close_inherited_descriptors();
    let mut signals = Signals::listen()?;
    let socket =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (mut incoming, pump) = clients::greet(UnixStream::from_std(socket)?).await?;
    let pump = tokio::spawn(pump);
    let mut stream = incoming.recv().await.ok_or_else(|| Error::new("the terminal has gone"))?;
    let assignment = packet::receive(&mut stream, TRUSTED_LIMIT).await?;
    let ended = supervise(host, assignment, (Viewer::new(stream), incoming), &mut signals).await;
    // The terminal may still be reading the last packets.
    signals.unless_interrupted(async { Ok(pump.await.is_ok()) }).await?;
    ended
}

/// A detached session would keep open any pipe or lock that the launcher's caller passed down.
#[allow(unsafe_code)]
fn close_inherited_descriptors() {
    let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = names.filter_map(|name| name.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: all that this process opens is closed on exec, so nothing owns one that is not.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
}

async fn supervise(
    host: Host,
    assignment: Assignment,
    (viewer, incoming): (Viewer, Incoming),
    signals: &mut Signals,
) -> Result<()> {
    let Assignment { plan, image_id, overrides, command, colours, manner } = assignment;
    let relay = Arc::new(NoticeRelay::default());
    relay.point_at(Some(&viewer));
    let open = async {
        let setup = Setup::load(host, &ProfileName::parse(&plan.profile)?, overrides)?;
        Provisioned { setup, plan, image_id }.open(relay.clone()).await
    };
    let opened = tokio::select! {
        opened = signals.unless_interrupted(open) => opened,
        left = viewer.left() => Err(left),
    };
    let session = match opened {
        Ok(session) => session,
        Err(error) => {
            viewer.report(Err(error.clone()));
            viewer.close().await;
            return Err(error);
        }
    };
    let Runner::Container(container) = &session.runner else {
        return Err(Error::new("only a session in a container has a supervisor"));
    };
    let (steering, arrivals) = SessionControl::new(
        session.setup.clone(),
        session.plan.clone(),
        Activity::follow(&container.guest),
    );
    let (guest, gateway) = (container.guest.clone(), session.gateway.clone());
    // Nobody could come back to a session that is not listed.
    let listed = Registry::new(&session.setup.home).has_socket(&container.name);
    let steering = container.clients.steering.get_or_init(|| Arc::new(steering)).clone();
    let claude = ClaudeTerminal::new(&command, &steering, &guest, &relay).map(Arc::new);
    let mut console = Console {
        claude,
        is_listed: listed,
        is_kept: false,
        viewer: Some(viewer),
        terms: AttachInfo {
            name: container.name.clone(),
            panel_key: manner.panel_key.filter(|_| listed),
            survives_hangup: manner.survives_hangup && listed,
        },
        guest: guest.clone(),
        gateway: gateway.clone(),
        relay: relay.clone(),
        steering,
        arrivals,
        last_lines: Vec::new(),
    };
    let (on_terminal, began) = (command.terminal.is_some(), Timestamp::now());
    let own = move || Some((guest.clone(), gateway.clone()));
    tokio::spawn(container.clients.clone().serve_link(incoming, own));
    let outcome = match manner.detached && !listed {
        true => Err(Error::new("a session that `clause ps` does not list cannot be detached")),
        false => {
            signals.unless_interrupted(session.unless_stopped(console.run(command, manner))).await
        }
    };

    let Console { viewer, last_lines, steering, mut arrivals, is_kept, .. } = console;
    steering.set_attachment(Attachment::Ending);
    arrivals.close();
    while arrivals.try_recv().is_ok() {}
    let mut unseen: Vec<_> = last_lines.iter().map(|line| format!("  | {line}")).collect();
    match (&viewer, outcome) {
        (Some(viewer), outcome) => viewer.report(outcome),
        (None, Ok(_)) if is_kept => {}
        (None, Ok(code)) => unseen.push(format!("Its exit code was {code}.")),
        (None, Err(error)) => unseen.push(described(&error)),
    }
    let stop_waits = session.delay_stop();
    let mut kept = session.close().await.unwrap_or_else(|error| {
        relay.notice(&described(&error));
        KeptReceipt::default()
    });
    let conversations = steering.activity.seen().conversations.clone();
    let claude_dir = (on_terminal || is_kept).then(|| steering.setup.profile.claude_dir());
    let count =
        move || Ok(claude_dir.and_then(|at| spending::describe(&at, &conversations, began)));
    let spent = crate::files::off_thread(count).await.ok().flatten();
    let spent = spent.map(|line| line + "\n").unwrap_or_default();
    let [plain, coloured] = [false, colours].map(|it| spent.clone() + &kept.receipt.render(it));
    unseen.extend(relay.take_missed());
    unseen.push(plain);
    if let Some(file) = &mut kept.file {
        file.write(&unseen.join("\n"));
    }
    let Some(viewer) = viewer else { return Ok(()) };
    deliver(&viewer, coloured, stop_waits, kept).await;
    let stream = viewer.stream.clone();
    viewer.close().await;
    stream.closed().await;
    Ok(())
}

fn described(error: &Error) -> String {
    let hints: String = error.hints.iter().map(|hint| format!("\nhint: {hint}")).collect();
    format!("Error: {error}{hints}")
}

/// Returns once the terminal has printed the receipt, or has gone. This comes before the stream's
/// end, at which the terminal exits without sending what it has queued.
async fn deliver(
    viewer: &Viewer,
    text: String,
    stop_waits: Option<TaskTrackerToken>,
    mut kept: KeptReceipt,
) {
    if text.trim().is_empty() {
        return;
    }
    viewer.tell(SessionEvent::Receipt(text.trim_end().into()));
    let mut printed = pin!(async {
        while let Some(control) = viewer.stream.next_control().await {
            if ClientControl::ReceiptShown == control {
                return true;
            }
        }
        false
    });
    let shown = match tokio::time::timeout(DELIVERY_PATIENCE, &mut printed).await {
        Ok(shown) => shown,
        Err(_) => {
            if let Some(file) = &mut kept.file {
                file.unlock();
            }
            drop(stop_waits);
            printed.await
        }
    };
    if shown {
        kept.mark_shown();
    }
}
