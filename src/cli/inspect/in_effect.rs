//! Says what a changed setting means for this folder and for the sessions that run.

use std::path::Path;
use std::time::Duration;

use crate::cli::ui;
use crate::control::{ClientRequest, connection};
use crate::error::{Error, Result};
use crate::home::settings::{NetworkMode, Overrides, SettingKey};
use crate::home::{Home, ProfileName, Setup};
use crate::host::Host;
use crate::prepare::repository;
use crate::storage::registry::{Registry, SessionRecord};
use crate::text;

/// Only a supervisor that is stopped takes this long.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);

/// `file` has just had its value for the key changed.
pub async fn report(host: &Host, folder: &Path, file: &Path, key: &SettingKey) {
    let registry = Registry::new(&Home::locate(host));
    let mut unchanged = Vec::new();
    let mut sessions = registry.running();
    // Only one session can have a port of the host's, so this folder's comes first.
    sessions.sort_by_key(|it| !it.workspace.as_ref().is_some_and(|root| folder.starts_with(root)));
    for session in sessions {
        let Some(setup) = setup_of(&session, host) else { continue };
        if !setup.overrides.files(&setup.home, &setup.profile).iter().any(|it| it == file) {
            continue;
        }
        let name = session.called();
        match key.name {
            "host.ports" | "host.services" => match read_again(&registry, &session).await {
                Ok(()) => ui::note(format_args!("The running session {name} follows it.")),
                Err(error) => ui::note(text::printable(&format!(
                    "The running session {name} cannot follow it: {error}"
                ))),
            },
            _ if is_followed(key.name, &session, &setup) => {}
            _ => unchanged.push(name.to_owned()),
        }
    }
    if !unchanged.is_empty() {
        let names = text::some_of(&unchanged);
        ui::note(format_args!("That holds from the next launch. Still on the old value: {names}."));
    }
}

fn setup_of(session: &SessionRecord, host: &Host) -> Option<Setup> {
    let mut overrides = Overrides::default();
    if let Some(folder) = &session.workspace {
        repository::add_projects(&mut overrides, host, folder);
    }
    Setup::load(host.clone(), &ProfileName::parse(&session.profile).ok()?, overrides).ok()
}

/// An open network has no gateway to follow a rule, and no other can be opened.
fn is_followed(key: &str, session: &SessionRecord, now: &Setup) -> bool {
    let has_rules = session.network != NetworkMode::Open.name();
    match key {
        "network.allow" | "network.deny" => has_rules,
        "network.mode" => {
            has_rules
                && now.layers.is_written(key)
                && now.settings.network.mode != NetworkMode::Open
        }
        _ => false,
    }
}

async fn read_again(registry: &Registry, session: &SessionRecord) -> Result<()> {
    let asking = async {
        connection::request(&registry.connect(session).await?, &ClientRequest::ReadSettings).await
    };
    let answer = tokio::time::timeout(ANSWER_PATIENCE, asking).await;
    answer.map_err(|_| Error::new("it does not answer"))?.map(drop)
}
