//! Which tiers this machine has.

use serde::Serialize;

use super::program::Program;
use super::{check_strength, host};
use crate::ask::builder::AskConfig;
use crate::ask::deadline::Deadline;
use crate::ask::error::Result;
use crate::ask::{ErrorKind, Sandbox};
use crate::engine::{Engine, Facts};
use crate::home::Setup;

/// What [`Ask::probe`](crate::ask::Ask::probe) found of one tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tier {
    /// The tier.
    pub sandbox: Sandbox,
    /// Whether its mechanism works here, and is enough for the adapter.
    pub available: bool,
    /// For a person: what it would use and what it still needs, or why it is unavailable.
    pub detail: String,
}

pub async fn probe(config: &AskConfig) -> Vec<Tier> {
    let binary = match Program::pinned(config) {
        Ok(program) => program.argv.join(" "),
        Err(error) => format!("but {error}"),
    };
    let deadline = Deadline::start(config.timeout);
    let (os, container) = tokio::join!(
        deadline.limit(host::try_confinement(&config.setup.host)),
        deadline.limit(engine_and_image(&config.setup)),
    );
    let flags = check_strength(Sandbox::Flags, config.adapter);
    let tier = |sandbox, found: Result<String>| Tier {
        sandbox,
        available: found.is_ok(),
        detail: found.unwrap_or_else(|error| error.to_string()),
    };
    vec![
        tier(Sandbox::Flags, flags.map(|()| format!("lockdown flags, {binary}"))),
        tier(Sandbox::Os, os.map(|confiner| format!("{confiner}, {binary}"))),
        tier(Sandbox::Container, container),
    ]
}

async fn engine_and_image(setup: &Setup) -> Result<String> {
    let unavailable = |cause| ErrorKind::SandboxUnavailable.wrap(cause);
    let engine = Engine::connect(&setup.host, &setup.home).await.map_err(unavailable)?;
    let image = setup.profile.image();
    let built = engine.image(&image).await.map_err(unavailable)?.is_some();
    let note = if built { "" } else { ", which the first call builds" };
    let limits = engine.facts.drops_limits().then(|| format!("; it {}", Facts::NO_LIMITS));
    Ok(format!("{}, image '{image}'{note}{}", engine.facts.name(), limits.unwrap_or_default()))
}
