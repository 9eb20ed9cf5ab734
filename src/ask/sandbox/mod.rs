//! Starts a CLI in one of the three tiers. One that cannot be had is an error, never a weaker one.

mod bubblewrap;
mod container;
mod host;
mod probe;
mod program;
mod seatbelt;
mod vet;

use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};

pub use probe::{Tier, probe};

use super::access::Access;
use super::adapter::CliJob;
use super::builder::AskConfig;
use super::deadline::Deadline;
use super::error::Result;
use super::{Adapter, Error, ErrorKind, Sandbox};
use crate::error::OrLog;
use crate::gateway::TurnLimit;
use crate::plan::{Isolation, Purpose, Request, Turns};
use crate::prepare::Prepared;
use crate::protocol::process::{Command, NOT_FOUND};
use crate::session::{Process, Session};
use crate::suggestion::Hint;

/// After this a stalled engine is left to remove the container by itself.
const CLOSING_TIME: Duration = Duration::from_secs(10);
/// A CLI that prints more before it is asked anything is not worth keeping.
const MAX_EARLY_PIECES: usize = 64;

/// A CLI that is running and has been told nothing of its call.
pub struct Sealed {
    pub process: Process,
    pub session: SealedSession,
    pub access: Access,
    pub turn_limit: Option<TurnLimit>,
    pub argv: Vec<String>,
    /// Names only.
    pub variables: Vec<String>,
}

/// Dropping it ends everything in it.
pub struct SealedSession(Box<Session>);

pub fn check_strength(sandbox: Sandbox, adapter: Adapter) -> Result<()> {
    if sandbox == Sandbox::Flags && adapter != Adapter::Claude {
        let error = ErrorKind::SandboxUnavailable
            .error(format!("{adapter} cannot run in the flags tier: no flag turns its tools off"));
        return Err(error.hint("use --sandbox os or container"));
    }
    Ok(())
}

pub async fn start(
    config: &AskConfig,
    job: &CliJob<'_>,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    let access = if config.subscription {
        Access::subscription(&config.setup)?
    } else {
        deadline.limit(Access::key(&config.setup, job.provider, config.sandbox)).await?
    };
    match config.sandbox {
        Sandbox::Flags => host::start_unconfined(config, job, access, deadline).await,
        Sandbox::Os => host::start_confined(config, job, access, deadline).await,
        Sandbox::Container => container::start(config, job, access, deadline).await,
    }
}

async fn open(
    config: &AskConfig,
    isolation: Isolation,
    access: &Access,
    deadline: &mut Deadline,
) -> Result<Session> {
    let turns =
        if config.adapter == Adapter::Claude { Turns::Reported } else { Turns::LimitedToOne };
    let purpose = Purpose::Sealed { api: access.brokered_api, turns };
    let credential = Some(access.credential.clone());
    let request = Request { isolation, credential, ..Request::new("ask", purpose) };
    let gather = async { Prepared::gather(&config.setup, request).await.map_err(unavailable) };
    let prepared = deadline.limit(gather).await?;
    let builds = prepared.plan.container().is_some() && prepared.image.is_none();
    let open =
        async { Session::start(prepared, config.observer.clone()).await.map_err(unavailable) };
    if !builds {
        return deadline.limit(open).await;
    }
    // A first build takes minutes, which are not the call's.
    let session = open.await;
    deadline.restart();
    session
}

fn unavailable(cause: crate::error::Error) -> Error {
    ErrorKind::SandboxUnavailable.wrap(cause).hint("`clause ask --probe` lists the tiers here")
}

/// Why a CLI ended without an answer.
pub fn explain_exit(config: &AskConfig, code: u8, stderr: &str) -> Error {
    let AskConfig { adapter, sandbox, setup, .. } = config;
    let from_sandbox = stderr.starts_with("bwrap:") || stderr.starts_with("sandbox-exec:");
    if *sandbox == Sandbox::Os && from_sandbox && !stderr.contains("execvp") {
        return host::os_unavailable(stderr);
    }
    if *sandbox == Sandbox::Container && code == NOT_FOUND {
        return container::lacks_program(config);
    }
    let colon = if stderr.is_empty() { "" } else { ": " };
    let message = format!("{adapter} exited with {code} and gave no answer{colon}{stderr}");
    let error = ErrorKind::Cli.error(message);
    match sandbox {
        Sandbox::Container => {
            error.with(Hint::with_command("if it is old, run {}", setup.command("update")))
        }
        Sandbox::Flags | Sandbox::Os => {
            error.hint(format!("check that the binary is a recent {adapter}"))
        }
    }
}

impl Sealed {
    fn new(process: Process, session: Session, access: Access, command: Command) -> Self {
        Self {
            process,
            turn_limit: session.gateway.turn_limit(),
            session: SealedSession(session.into()),
            access,
            argv: command.argv,
            variables: command.env.into_keys().collect(),
        }
    }

    pub fn is_alive(&mut self) -> bool {
        let mut early = Vec::new();
        let alive = loop {
            match self.process.output.next().now_or_never() {
                None => break true,
                _ if early.len() == MAX_EARLY_PIECES => break false,
                Some(Some(Ok(chunk))) => early.push(Ok(chunk)),
                Some(_) => break false,
            }
        };
        if !alive || !early.is_empty() {
            let rest = std::mem::replace(&mut self.process.output, stream::empty().boxed());
            if alive {
                self.process.output = stream::iter(early).chain(rest).boxed();
            }
        }
        alive
    }
}

impl SealedSession {
    pub fn is_on_host(&self) -> bool {
        self.0.local().is_some()
    }

    /// Whether nothing is left of a CLI that has ended. A container takes all with it anyway.
    pub async fn empties_within(&self, time: Duration) -> bool {
        let Some(local) = self.0.local() else { return true };
        let emptied = async {
            while local.has_processes() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(time, emptied).await.is_ok()
    }

    pub async fn close(self) {
        // It has no workspace, so there is no receipt to fail at.
        tokio::time::timeout(CLOSING_TIME, self.0.close()).await.ok();
    }

    /// Also waits until the engine has removed the container.
    pub async fn close_and_remove(self) {
        tokio::time::timeout(CLOSING_TIME, self.0.close_and_remove())
            .await
            .or_log("remove the container in time");
    }
}
