//! What a session leaves in its Claude folder for the profile.

use crate::claude::account;
use crate::claude::credential::{self, CredentialSource};
use crate::claude_names::LOGIN_FILE;
use crate::error::Result;
use crate::files;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Maintenance, Plan, Purpose};

/// Call it once nothing of the session runs.
pub fn hand_back(setup: &Setup, plan: &Plan, observer: &dyn Observer) -> Result<()> {
    let (profile, Some(folder)) = (&setup.profile, &plan.claude_dir) else { return Ok(()) };
    files::restore_access(folder)?;
    profile.restore_access()?;
    // With no credential, Claude has asked the user to sign in.
    let is_sign_in = plan.credential == CredentialSource::Missing;
    let mut change = None;
    if let Some(own) = &plan.project_folder {
        own.give_back_preferences()?;
        if (is_sign_in || plan.credential == CredentialSource::Login)
            && !credential::has_login(profile)
        {
            own.give_back_console_key()?;
            change =
                credential::has_login(profile).then(|| "is now a key of the Console".to_owned());
        }
        if own.path().join(LOGIN_FILE).symlink_metadata().is_ok() {
            observer.notice(&format!(
                "This Claude Code is too old to share the profile's login, so it has one for this \
                 project alone. `{}` updates it.",
                setup.command("-b")
            ));
        }
    }
    if credential::remember_login(profile)? {
        change = Some("is new".into());
    }
    // Any session removes it, so that one which was killed does not leave it for good.
    files::if_found(fs_err::remove_file(profile.signing_in_marker()))?;
    // A session can remove the login, so that the next is asked to sign in. Only `clause login`
    // therefore changes the account without a question. The server's refresh has its purpose too.
    let is_login = plan.purpose == Purpose::Maintenance(Maintenance::Login) && plan.runs_claude();
    let other_account = account::check(profile, folder, is_login)?;
    if let Some(change) = other_account.or(change.filter(|_| !is_sign_in)) {
        account::hold(profile, &change)?;
        observer.notice(&format!(
            "The login of profile '{}' {change}. No later session uses it until you accept it, \
             which the next launch on a terminal asks about.",
            profile.name
        ));
    }
    Ok(())
}
