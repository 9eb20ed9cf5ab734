//! Notices when a profile's login has become another account's.
//!
//! Every project shares the login, so one session could put a stranger's in its place, and the
//! others' work would go to that account. A token does not say whose it is, and clause sends none
//! anywhere. But Claude asks, and notes the answer in its `.claude.json`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::state::{ACCOUNT, MAX_BYTES};
use crate::claude_names::STATE_FILE;
use crate::error::Result;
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

pub fn warning(setup: &Setup, change: &str) -> String {
    format!(
        "Warning: the login of profile '{}' {change}. Unless you signed in yourself, a session put \
         it there: run `{}`.",
        setup.profile.name,
        setup.command("login")
    )
}

/// Call it when a session has ended. It gives the change, unless the user `has_signed_in` there.
pub fn check(profile: &Profile, claude_dir: &Path, has_signed_in: bool) -> Result<Option<String>> {
    let Some(mut seen) = NotedAccount::in_folder(claude_dir) else { return Ok(None) };
    let noted =
        files::read(&profile.account_file())?.and_then(|it| serde_json::from_slice(&it).ok());
    let is_noted = noted.is_some();
    let known: Option<NotedAccount> =
        noted.or_else(|| NotedAccount::in_folder(&profile.claude_dir()));
    let mut warning = None;
    if let Some(known) = known.filter(|_| !has_signed_in) {
        let is_same = known.account_uuid == seen.account_uuid;
        // A session that began before the user last signed in still knows the earlier account.
        if (is_same && is_noted)
            || (!is_same && seen.profile_fetched_at <= known.profile_fetched_at)
        {
            return Ok(None);
        }
        if !is_same {
            warning =
                Some(format!("is now that of {}, and was that of {}", seen.name(), known.name()));
        }
    }
    seen.profile_fetched_at = jiff::Timestamp::now().as_millisecond();
    files::write(&profile.account_file(), serde_json::to_vec(&seen)?)?;
    Ok(warning)
}
