//! Lays the host's Claude settings over the shell's variables.

use std::path::PathBuf;

use crate::claude::credential::CredentialSource;
use crate::claude::provider::HostSettings;
use crate::claude_names::{API_KEY, AUTH_TOKEN, BASE_URL};
use crate::error::Result;
use crate::gateway::Api;
use crate::home::Setup;
use crate::plan::Purpose;

/// The setup in which a session is planned and opened: the variables that choose the API in the
/// host's Claude settings lie over the shell's. `writable` is what the session mounts to write.
pub fn follow_host_settings(
    setup: &Setup,
    purpose: Purpose,
    credential: &CredentialSource,
    writable: &[PathBuf],
) -> Result<(Setup, Option<HostSettings>)> {
    let mut setup = setup.clone();
    let settings = match purpose {
        Purpose::Sealed { api: Some(Api::OpenAi | Api::Gemini), .. } => return Ok((setup, None)),
        Purpose::Maintenance(_) => HostSettings::managed_only(&setup, writable)?,
        _ => credential.settings(&setup, writable)?,
    };
    settings.lay_over(&mut setup.host);
    let has_key =
        matches!(credential, CredentialSource::KeyVariables(_) | CredentialSource::Provider(_));
    // An endpoint with a key beside it is kept from a login, but a managed one holds for all.
    if !has_key && settings.managed.sets(BASE_URL) {
        setup.host.variables.retain(|name, _| name != API_KEY && name != AUTH_TOKEN);
    }
    Ok((setup, Some(settings)))
}
