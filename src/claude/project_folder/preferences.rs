//! Gives the profile the plain preferences that the user has changed in a project. The lists are
//! closed, and each value is a switch, a number or one word, so none can run or instruct.

use std::path::Path;

use serde_json::Value;

use super::names::SETTINGS;
use super::spec::{OpenFolders, ProjectFolder};
use super::tree;
use crate::claude::state::{MAX_BYTES, locked};
use crate::claude_names::STATE_FILE;
use crate::error::Result;
use crate::files::Untrusted;
use crate::json::Selection;

pub const IN_SETTINGS: &str = "alwaysThinkingEnabled autoCompactEnabled editorMode effortLevel model \
    preferredNotifChannel prefersReducedMotion showThinkingSummaries showTurnDuration \
    spinnerTipsEnabled syntaxHighlightingDisabled terminalProgressBarEnabled theme tui verbose";
const IN_STATE: &str = "autoCompactEnabled copyOnSelect diffTool editorMode hasCompletedOnboarding \
    lastOnboardingVersion lastReleaseNotesSeen preferredNotifChannel showTurnDuration \
    terminalProgressBarEnabled theme verbose";
/// A sign-in to the Console leaves it.
const CONSOLE_KEY: &str = "primaryApiKey";
const MAX_WORD_BYTES: usize = 200;

impl ProjectFolder {
    pub fn give_back_preferences(&self) -> Result<()> {
        give_back(&self.open()?)
    }

    /// For a profile that has no login.
    pub fn give_back_console_key(&self) -> Result<()> {
        let folders = self.open()?;
        locked(&folders.profile, || give_back_from(&folders, STATE_FILE, CONSOLE_KEY))
    }
}

pub fn give_back(folders: &OpenFolders) -> Result<()> {
    give_back_from(folders, SETTINGS, IN_SETTINGS)?;
    if changed(folders, STATE_FILE, IN_STATE).is_some() {
        locked(&folders.profile, || give_back_from(folders, STATE_FILE, IN_STATE))?;
    }
    Ok(())
}

fn give_back_from(folders: &OpenFolders, name: &str, keys: &str) -> Result<()> {
    match changed(folders, name, keys) {
        Some(text) => tree::write(&folders.profile, name.as_ref(), &text),
        None => Ok(()),
    }
}

/// The profile's file with the project's changes, if there are any. What the user has meanwhile
/// changed in the profile stays.
fn changed(folders: &OpenFolders, name: &str, keys: &str) -> Option<String> {
    let parts = Selection(keys.split(' ').map(|key| vec![key.into()]).collect());
    let read = |top: &Untrusted| {
        let bytes = tree::read(top, name.as_ref(), MAX_BYTES)?;
        Some((parts.parse(&bytes).ok().filter(Value::is_object)?, bytes))
    };
    let (before, (own, _)) = (folders.taken.documents.get(Path::new(name))?, read(&folders.own)?);
    let mut keys = Vec::from_iter(keys.split(' '));
    keys.retain(|key| own[key] != before[key] && is_plain(&own[key]));
    keys.first()?;
    let (mut profiles, bytes) = read(&folders.profile)?;
    keys.retain(|key| profiles[key] == before[key]);
    keys.first()?;
    for key in keys {
        match &own[key] {
            Value::Null => drop(profiles.as_object_mut()?.shift_remove(key)),
            value => profiles[key] = value.clone(),
        }
    }
    parts.replace(&bytes, &profiles).ok()
}

fn is_plain(value: &Value) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/@[]".contains(&byte);
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => true,
        Value::String(word) => word.len() <= MAX_WORD_BYTES && word.bytes().all(is_letter),
        Value::Array(_) | Value::Object(_) => false,
    }
}
