//! A terminal session's own process. The terminal starts it, and is then its client.

mod activity;
mod announcer;
mod attaching;
mod attention;
mod background;
mod banner;
mod claude_terminal;
mod console;
mod dropped;
mod ending;
mod offered;
mod outside;
mod reopening;
mod requests;
mod running;
mod shown;
mod watcher;

use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::sync::mpsc;

use crate::control::connection;
use crate::error::{Context, Error, Result};
use crate::home::settings::{Layers, Overrides};
use crate::home::{Home, ProfileName, Setup};
use crate::host::Host;
use crate::plan::{Plan, Request};
use crate::prepare::Provisioned;
use crate::protocol::packet::{self, TRUSTED_LIMIT};
use crate::protocol::process::{Command, Size};
use crate::protocol::{Incoming, Stream};
use crate::session::Session;
use crate::session::notices::NoticeRelay;
use crate::session::viewer::Viewer;
use crate::signals::Signals;
use crate::storage::registry::Registry;
use crate::{diagnostics, program};
use announcer::Announcer;
use attaching::DetachPolicy;
use claude_terminal::ClaudeTerminal;
use console::Console;
use requests::{Orders, SessionControl};
use running::Running;

/// Its hidden command. It has a slash, so that no profile can have its name.
pub const COMMAND: &str = "internal/supervisor";

/// All that a supervisor is told. It fetches the secrets itself.
#[derive(Serialize, Deserialize)]
struct Assignment {
    plan: Plan,
    request: Request,
    /// The settings as the plan was made from them, so that a file which changes now splits nothing.
    layers: Layers,
    /// The network's rules follow their files, with these above them.
    overrides: Overrides,
    input: CommandInput,
    /// Those that the launch has printed, for the panel.
    notices: Vec<String>,
    colours: bool,
    detach: DetachOptions,
}

/// What the plan's command gets from its caller.
#[derive(Default, Serialize, Deserialize)]
pub struct CommandInput {
    pub terminal: Option<Size>,
    /// All of its input, where the caller ends before the command could read it.
    pub piped: Option<String>,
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

/// Starts a supervisor for the plan's command, and gives it with the stream on which it reports.
pub async fn start(
    provisioned: Provisioned,
    input: CommandInput,
    notices: Vec<String>,
    detach: DetachOptions,
) -> Result<(Child, Stream)> {
    let Provisioned { setup: Setup { layers, overrides, .. }, plan, request } = provisioned;
    let (own, theirs) = std::os::unix::net::UnixStream::pair()?;
    let process = tokio::process::Command::from(program::command()?)
        .arg(COMMAND)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(diagnostics::stderr_for_child())
        .spawn()
        .context("cannot start the session's supervisor")?;
    own.set_nonblocking(true)?;
    let mut stream = connection::connect(UnixStream::from_std(own)?).await?.open();
    let colours = ::console::colors_enabled_stderr();
    let assignment =
        Assignment { plan, request, layers, overrides, input, notices, colours, detach };
    packet::send(&mut stream, &assignment).await?;
    Ok((process, stream))
}

/// The supervisor's whole life.
pub async fn run(host: Host) -> Result<()> {
    // So that the terminal's keys and its closing reach only the terminal's own process.
    rustix::process::setsid().map_err(std::io::Error::from)?;
    close_inherited_descriptors();
    let mut signals = Signals::listen()?;
    let socket =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (mut incoming, pump) = connection::greet(UnixStream::from_std(socket)?).await?;
    let pump = tokio::spawn(pump);
    let mut stream = incoming.recv().await.ok_or_else(|| Error::new("the terminal has gone"))?;
    let assignment = packet::receive(&mut stream, TRUSTED_LIMIT).await?;
    let ended = supervise(host, assignment, Viewer::new(stream), incoming, &mut signals).await;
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
    viewer: Viewer,
    incoming: Incoming,
    signals: &mut Signals,
) -> Result<()> {
    let Assignment { plan, request, layers, overrides, input, notices, colours, detach } =
        assignment;
    let command = Command { terminal: input.terminal, piped: input.piped, ..plan.main_command()? };
    let home = Home::locate(&host);
    let profile = home.profile(&ProfileName::parse(&plan.profile)?);
    let settings = plan.grants.settings(&layers.settings()?)?;
    let setup = Setup { host, home, profile, overrides, layers, settings };
    let relay = Arc::new(NoticeRelay::new(notices));
    relay.point_at(Some(&viewer));
    let open = Session::open(Provisioned { setup, plan, request }, relay.clone());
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
    let Some(container) = session.container() else {
        return Err(Error::new("only a session in a container has a supervisor"));
    };
    let ((attach, attach_requests), (reopen, reopenings)) =
        (mpsc::unbounded_channel(), mpsc::channel(1));
    let ((typing, to_type), (news, fresh_news)) = (mpsc::channel(1), mpsc::channel(1));
    let name = session.plan.name.clone().unwrap_or_else(|| container.name.clone());
    let announcer = Arc::new(Announcer::new(&session, &name, relay.clone()));
    let orders = Orders { attach, reopen, typing, news, dragged: Arc::default() };
    let control =
        SessionControl::install(&session, Default::default(), announcer, orders, relay.clone())?;
    let policy = if !Registry::new(&session.setup.home).has_socket(&container.name) {
        DetachPolicy::Never
    } else if detach.survives_hangup {
        DetachPolicy::OnHangup
    } else {
        DetachPolicy::OnRequest
    };
    let on_terminal = command.terminal.is_some();
    let shows_claude = on_terminal && session.plan.runs_claude();
    let console = Console {
        name,
        panel_key: if policy == DetachPolicy::Never { None } else { detach.panel_key },
        key_is_for_questions: !shows_claude,
        policy,
        viewer: Some(viewer),
        claude: shows_claude.then(|| ClaudeTerminal::new(control.clone()).into()),
        relay,
        session: control,
        attach_requests,
        to_type,
        last_lines: Vec::new(),
        fresh_news,
        last_words: Default::default(),
        size: command.terminal.unwrap_or(Size::USUAL),
    };
    tokio::spawn(container.clients.clone().serve_link(incoming));
    Running { console, reopenings, detach, colours }.run_to_end(session, command, signals).await
}
