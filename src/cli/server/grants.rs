//! `clause server --grant`: what of the profile's a `/prompt` request gets.

use crate::claude::{Credential, provider, switches};
use crate::claude_names::BASE_URL;
use crate::cli::ui;
use crate::error::{Error, Result};
use crate::home::Setup;
use crate::plan::ServerGrant;

/// Without such variables, the work would go to another API than the one that the user chose.
pub fn check_api(named: &[ServerGrant], setup: &Setup, credential: &Credential) -> Result<()> {
    let has_own_api = provider::has_own_key(setup)
        || setup.settings.container.env.keys().any(|name| name.0 == BASE_URL);
    let is_needed = switches::is_passed_inside(setup) || (has_own_api && !credential.is_brokered());
    if is_needed && !named.contains(&ServerGrant::Variables) {
        return Err(Error::new("the profile's variables choose the API, and requests get none")
            .hint("pass --grant variables, which lets every request read them")
            .hint("or use another profile, with -P"));
    }
    Ok(())
}

/// Says what the profile has and requests lack, and what they can read that is private.
pub fn explain(named: &[ServerGrant], setup: &Setup) {
    let (container, host) = (&setup.settings.container, &setup.settings.host);
    // Every session has the default variables.
    let has_variables = setup.layers.is_written("container.env") || !container.pass_env.is_empty();
    let mut withheld = Vec::new();
    for (grant, word, is_set) in [
        (ServerGrant::Mounts, "mounts", !container.mounts.is_empty()),
        (ServerGrant::Variables, "variables", has_variables),
        (ServerGrant::Services, "services", !host.services.is_empty()),
        (ServerGrant::SshAgent, "ssh-agent", host.ssh_agent),
    ] {
        if is_set && !named.contains(&grant) {
            withheld.push(word);
        }
    }
    if !withheld.is_empty() {
        let words = withheld.join(",");
        ui::note(format_args!(
            "Requests get less than the profile has: `--grant {words}` adds it."
        ));
    }
    if named.contains(&ServerGrant::ClaudeFolder) {
        ui::note(
            "Warning: requests to /prompt share the profile's Claude folder, with its conversations \
             and any login.",
        );
    }
}
