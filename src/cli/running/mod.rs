//! `clause ps`, `attach`, `port`, `shell` and `stop`.

mod attach;
mod port;
mod ps;
mod stop;

use std::path::Path;

use clap::Args;

pub use attach::attach;
pub use port::{PortArgs, port};
pub use ps::{PsArgs, ps};
pub use stop::{end_session, stop, stop_session};

use super::options::Target;
use super::ui::Reporter;
use crate::claude_names;
use crate::control::ClientRequest;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::host::Host;
use crate::observer::Quiet;
use crate::protocol::packet;
use crate::protocol::process::Command;
use crate::signals::Signals;
use crate::storage::registry::{Registry, SessionRecord};
use crate::storage::tasks::Task;
use crate::storage::{checkpoints, receipts};
use crate::terminal::{self, InputKind};

#[derive(Args)]
#[group(skip)]
pub struct Which {
    /// A name from `clause ps`; otherwise this folder's session
    #[arg(value_name = "SESSION")]
    session: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub struct ShellArgs {
    #[command(flatten)]
    which: Which,
    /// Run this instead of bash
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Which {
    /// A session that the user is looking for may have ended, so its receipt is shown first.
    fn choose(&self, host: &Host) -> Result<SessionRecord> {
        let (home, folder) = (Home::locate(host), self.target.folder(host)?);
        receipts::show_unseen_above(&home, &folder, &*Reporter::new());
        let profile = self.target.named_profile()?;
        let chosen =
            Registry::new(&home).choose(self.session.as_deref(), &folder, profile.as_ref());
        chosen.map_err(|error| {
            let task =
                self.session.as_ref().and_then(|name| Task::named(&home, &folder, name).ok()?);
            match task.filter(|task| task.sessions(&home).is_empty()) {
                Some(task) => {
                    error.hint(format!("`{}` goes on with that task", task.resume_command()))
                }
                None => error,
            }
        })
    }
}

/// Makes and shows the receipts of sessions whose supervisors were killed.
pub fn recover(host: &Host, folder: &Path) -> Result<()> {
    let home = Home::locate(host);
    checkpoints::closest(host, &home, folder)?.map_or(Ok(()), |(root, checkpoints)| {
        checkpoints::recover(host, &home, &root, &checkpoints, &*Reporter::new())
    })
}

pub async fn shell(args: ShellArgs, host: Host) -> Result<u8> {
    let session = args.which.choose(&host)?;
    let words = if args.command.is_empty() { vec!["bash".into()] } else { args.command };
    run_in(&session, words, &host).await
}

/// Runs a command in the session, on this terminal or these pipes.
pub async fn run_in(session: &SessionRecord, words: Vec<String>, host: &Host) -> Result<u8> {
    let mut stream = Registry::new(&Home::locate(host)).connect(session).await?.open();
    let mut command = Command { terminal: terminal::size(), ..Command::new(words) };
    for name in ["TERM", "COLORTERM"] {
        command.env.extend(host.var(name).map(|value| (name.into(), value.into())));
    }
    let input = InputKind::of(command.terminal.is_some(), command.argv[0] == claude_names::PROGRAM);
    packet::send(&mut stream, &ClientRequest::Run(command)).await?;
    let code =
        terminal::attend(&Home::locate(host), stream, input, &Quiet, &mut Signals::listen()?)
            .await?;
    code.ok_or_else(|| Error::new("the session has ended"))
}
