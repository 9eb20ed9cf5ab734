//! Starts a CLI in one of the three tiers. One that cannot be had is an error, never a weaker one.

mod bubblewrap;
mod container;
mod doorway;
mod host;
mod probe;
mod program;
mod seatbelt;
mod vet;

use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
pub use probe::{Tier, probe};

use super::access::Access;
use super::adapter::Job;
use super::builder::Config;
use super::deadline::Deadline;
use super::error::Result;
use super::{Adapter, Error, ErrorKind, Sandbox};
use crate::gateway::Turnstile;
use crate::session::{Process, Session};

/// After this a stalled engine is left to remove the container by itself.
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// A CLI that is running and has been told nothing yet.
pub struct Sealed {
    pub process: Process,
    pub place: Place,
    pub access: Access,
    pub turnstile: Option<Turnstile>,
    pub argv: Vec<String>,
    /// Names only.
    pub variables: Vec<String>,
}

/// Dropping it ends everything in it.
pub enum Place {
    Host(Box<host::Place>),
    Container(Box<Session>),
}

pub fn check_strength(sandbox: Sandbox, adapter: Adapter) -> Result<()> {
    if sandbox == Sandbox::Flags && adapter != Adapter::Claude {
        let message =
            format!("{adapter} cannot run in the flags tier: no flag turns its tools off");
        return Err(ErrorKind::SandboxUnavailable
            .error(message)
            .hint("use --sandbox os or container"));
    }
    Ok(())
}

pub async fn start(
    config: &Config,
    job: &Job<'_>,
    access: Access,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    // Claude Code reports each turn and each failure itself.
    let turnstile = (job.adapter != Adapter::Claude).then(Turnstile::default);
    match config.sandbox {
        Sandbox::Flags => host::start_unconfined(config, job, access),
        Sandbox::Os => host::start_confined(config, job, access, turnstile).await,
        Sandbox::Container => container::start(config, job, access, turnstile, deadline).await,
    }
}

/// Why a CLI ended without an answer.
pub fn explain_exit(config: &Config, code: u8, stderr: &str) -> Error {
    let Config { adapter, sandbox, setup, .. } = config;
    let from_sandbox = stderr.starts_with("bwrap:") || stderr.starts_with("sandbox-exec:");
    if *sandbox == Sandbox::Os && from_sandbox && !stderr.contains("execvp") {
        return host::os_unavailable(stderr);
    }
    if *sandbox == Sandbox::Container && code == container::NOT_FOUND {
        return container::lacks_program(config);
    }
    let colon = if stderr.is_empty() { "" } else { ": " };
    let message = format!("{adapter} exited with {code} and gave no answer{colon}{stderr}");
    ErrorKind::Cli.error(message).hint(match sandbox {
        Sandbox::Container => format!("if it is old, run `{}`", setup.command("update")),
        Sandbox::Flags | Sandbox::Os => format!("check that the binary is a recent {adapter}"),
    })
}

impl Sealed {
    pub fn is_alive(&mut self) -> bool {
        let mut early = Vec::new();
        let alive = loop {
            match self.process.output.next().now_or_never() {
                None => break true,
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

impl Place {
    pub fn is_on_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }

    /// Whether nothing is left of a CLI that has ended. A container takes all with it anyway.
    pub async fn empties_within(&self, time: Duration) -> bool {
        let Self::Host(place) = self else { return true };
        let emptied = async {
            while place.has_members() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(time, emptied).await.is_ok()
    }

    pub async fn close(self) {
        // It has no workspace, so there is no receipt to fail at.
        if let Self::Container(session) = self {
            tokio::time::timeout(CLOSING_TIME, session.close()).await.ok();
        }
    }
}
