//! Offers a project what an old profile's projects shared at `/workspace`.

use crate::cli::question::{AnswerFlags, UserAnswer};
use crate::cli::ui;
use crate::error::Result;
use crate::home::upgrade;
use crate::prepare::Prepared;
use crate::prepare::pool::PoolClaim;

/// `-y` does not answer it: another project's session wrote the pool, and its MCP servers run.
pub fn offer(prepared: &Prepared, answers: AnswerFlags) -> Result<UserAnswer> {
    let setup = &prepared.setup;
    if !answers.user_decides() || !upgrade::may_have_pool(&setup.profile) {
        return Ok(UserAnswer::No);
    }
    setup.home.complete(&setup.profile, &setup.host)?;
    let Some(claim) = PoolClaim::find(setup, &prepared.plan).filter(|claim| !claim.is_owner) else {
        return Ok(UserAnswer::No);
    };
    // The session reports a pool that cannot be read.
    let contents = claim.contents().unwrap_or_default();
    if contents.is_empty() {
        return Ok(UserAnswer::No);
    }
    ui::note(format_args!(
        "Until now the projects of profile '{}' shared their {}.",
        setup.profile.name,
        contents.describe()
    ));
    let answer = answers.ask("Give this project a copy of them?")?;
    if answer != UserAnswer::Quit {
        claim.answer(answer == UserAnswer::Yes)?;
    }
    Ok(answer)
}
