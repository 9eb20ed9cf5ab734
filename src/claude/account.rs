//! Notices when a profile's login has become another account's, and holds it until the user accepts it.
//!
//! Every project shares the login, so one session could put a stranger's in its place, and the
//! others' work would go to that account. A token does not say whose it is, and clause sends none
//! anywhere. But Claude asks, and notes the answer in its `.claude.json`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::credential;
use super::state::{ACCOUNT, MAX_BYTES};
use crate::claude_names::STATE_FILE;
use crate::error::{Error, Kind, Result};
use crate::files::{self, Untrusted};
use crate::home::{Profile, Setup};
use crate::{json, text};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct NotedAccount {
    account_uuid: String,
    #[serde(default)]
    email_address: String,
    /// In milliseconds.
    #[serde(default)]
    profile_fetched_at: i64,
}

impl NotedAccount {
    fn in_folder(claude_dir: &Path) -> Option<Self> {
        let bytes = Untrusted::open(claude_dir).ok()?.read(STATE_FILE, MAX_BYTES).ok()??;
        serde_json::from_value(json::parse_parts(&bytes, &[&[ACCOUNT]]).ok()?[ACCOUNT].take()).ok()
    }

    fn name(&self) -> String {
        let name =
            if self.email_address.is_empty() { &self.account_uuid } else { &self.email_address };
        text::printable(&text::shortened(name, 100))
    }
}

const IS_NEW: &str = "is new";

/// Keeps later sessions from the login. `change` ends a sentence about it.
pub fn hold(profile: &Profile, change: &str) -> Result<()> {
    files::write(&profile.held_login_file(), change)
}

/// Before a profile's first session here, its login can only be the user's own. The same is assumed
/// while a session asks the user to sign in.
fn has_come_unseen(Setup { home, profile, .. }: &Setup) -> bool {
    !profile.signed_in_marker().exists()
        && !profile.signing_in_marker().exists()
        && credential::has_login(profile)
        && home.claude_stores(profile).iter().any(|store| store.exists())
}

/// Call it before a session starts. A login that has come since the last one stays unaccepted.
pub fn remember_login(setup: &Setup, asks_to_sign_in: bool) -> Result<()> {
    if has_come_unseen(setup) {
        hold(&setup.profile, IS_NEW)?;
    }
    let marker = setup.profile.signing_in_marker();
    if asks_to_sign_in {
        files::write(&marker, "")?;
    } else {
        // A launch that was killed may have left it, and it would cover a login that this one plants.
        files::if_found(fs_err::remove_file(marker))?;
    }
    credential::remember_login(&setup.profile).map(drop)
}

/// What has happened to the login without the user's word. It follows "the", and is safe to print.
pub fn unaccepted_change(setup: &Setup) -> Result<Option<String>> {
    let held = files::read_text(&setup.profile.held_login_file())?;
    let change = held.or_else(|| has_come_unseen(setup).then(|| IS_NEW.into()));
    Ok(change.map(|change| format!("login of profile '{}' {change}", setup.profile.name)))
}

pub fn accept(profile: &Profile) -> Result<()> {
    credential::remember_login(profile)?;
    files::if_found(fs_err::remove_file(profile.held_login_file()))?;
    Ok(())
}

/// Call it before anything is sent with the profile's login.
pub fn require_accepted(setup: &Setup) -> Result<()> {
    let Some(change) = unaccepted_change(setup)? else { return Ok(()) };
    Err(Error::new(format!("the {change}, and you have not accepted that"))
        .hint(format!(
            "if you signed in yourself, run `clause {}` on a terminal, without -y or -n, and answer yes",
            setup.profile.name
        ))
        .suggest("otherwise a session put it there: sign in with {}", setup.command("login"))
        .kind(Kind::Authentication))
}

/// Call it when a session has ended. It gives the change, unless the user `has_signed_in` there.
pub fn check(profile: &Profile, claude_dir: &Path, has_signed_in: bool) -> Result<Option<String>> {
    let Some(mut seen) = NotedAccount::in_folder(claude_dir) else { return Ok(None) };
    let noted =
        files::read(&profile.account_file())?.and_then(|it| serde_json::from_slice(&it).ok());
    let is_noted = noted.is_some();
    let known: Option<NotedAccount> =
        noted.or_else(|| NotedAccount::in_folder(&profile.claude_dir()));
    let mut change = None;
    if let Some(known) = known.filter(|_| !has_signed_in) {
        let is_same = known.account_uuid == seen.account_uuid;
        // A session that began before the user last signed in still knows the earlier account.
        if (is_same && is_noted)
            || (!is_same && seen.profile_fetched_at <= known.profile_fetched_at)
        {
            return Ok(None);
        }
        if !is_same {
            // A session can give a stranger's account the user's own address.
            let other =
                if seen.name() == known.name() { "another account under the name " } else { "" };
            change = Some(format!(
                "is now that of {other}{}, and was that of {}",
                seen.name(),
                known.name()
            ));
        }
    }
    seen.profile_fetched_at = jiff::Timestamp::now().as_millisecond();
    files::write(&profile.account_file(), serde_json::to_vec(&seen)?)?;
    Ok(change)
}
