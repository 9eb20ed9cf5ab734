//! Gets a profile's Claude folder ready for a session.

use super::pool;
use crate::claude::state::FirstRunAnswers;
use crate::claude::{self, credential};
use crate::error::Result;
use crate::home::{Setup, upgrade};
use crate::observer::Observer;
use crate::plan::Plan;

pub fn prepare(
    setup: &Setup,
    plan: &Plan,
    answers: Option<FirstRunAnswers>,
    observer: &dyn Observer,
) -> Result<()> {
    let _lock = setup.home.lock()?;
    setup.profile.complete(&setup.host)?;
    upgrade::record_first_identity(setup)?;
    credential::remember_login(&setup.profile)?;
    if let Err(error) = pool::settle(setup, plan, observer) {
        observer.notice(&format!("Warning: {error}. The next launch tries again."));
    }
    match claude::state::prepare(&setup.profile.claude_dir(), answers.as_ref()) {
        Ok(None) => {}
        Ok(Some(backup)) => observer.notice(&format!(
            "Claude's .claude.json was damaged. It is kept as {}",
            backup.display()
        )),
        // As on a full disk. Claude then asks its first-run questions itself.
        Err(error) => observer.notice(&format!("Warning: {error}")),
    }
    Ok(())
}
