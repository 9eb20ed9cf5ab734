//! Gives the profile the plain preferences that the user has changed in a project. The lists are
//! closed, so none can run or instruct. So are the values: Claude ignores a whole settings file,
//! with its rules for permissions, if one value in it is of the wrong kind.

use std::path::Path;

use serde_json::Value;

use super::names::SETTINGS;
use super::spec::{OpenFolders, ProjectFolder};
use super::tree;
use crate::claude::is_among;
use crate::claude::state::{MAX_BYTES, locked};
use crate::claude_names::STATE_FILE;
use crate::error::Result;
use crate::files::Untrusted;
use crate::json::Selection;

const IN_SETTINGS: &str = "alwaysThinkingEnabled autoCompactEnabled editorMode effortLevel model \
    modelSettings preferredNotifChannel prefersReducedMotion showThinkingSummaries \
    showTurnDuration spinnerTipsEnabled syntaxHighlightingDisabled terminalProgressBarEnabled \
    theme tui verbose";
const IN_STATE: &str = "autoCompactEnabled copyOnSelect diffTool editorMode hasCompletedOnboarding \
    lastOnboardingVersion lastReleaseNotesSeen preferredNotifChannel showTurnDuration \
    terminalProgressBarEnabled theme verbose";
/// A sign-in to the Console leaves it.
const CONSOLE_KEY: &str = "primaryApiKey";
const CHANNELS: &str =
    "auto ghostty iterm2 iterm2_with_bell kitty notifications_disabled terminal_bell";
const THEMES: &str = "auto dark dark-ansi dark-daltonized light light-ansi light-daltonized";
const MAX_WORD_BYTES: usize = 200;

impl ProjectFolder {
    pub fn give_back_preferences(&self) -> Result<()> {
        let mut folders = self.open()?;
        give_back(&mut folders)?;
        folders.save()
    }

    /// For a profile that has no login.
    pub fn give_back_console_key(&self) -> Result<()> {
        let mut folders = self.open()?;
        give_back_from(&mut folders, STATE_FILE, CONSOLE_KEY)?;
        folders.save()
    }
}

pub fn give_back(folders: &mut OpenFolders) -> Result<()> {
    give_back_from(folders, SETTINGS, IN_SETTINGS)?;
    give_back_from(folders, STATE_FILE, IN_STATE)
}

/// Whether this member of `settings.json` goes back by itself.
pub fn is_preference(key: &str, value: &Value) -> bool {
    is_among(IN_SETTINGS, key) && is_plain(key, value)
}

fn give_back_from(folders: &mut OpenFolders, name: &str, keys: &str) -> Result<()> {
    let OpenFolders { profile, own, taken, .. } = folders;
    let parts = Selection(keys.split(' ').map(|key| vec![key.into()]).collect());
    let read = |top: &Untrusted| {
        let bytes = tree::read(top, name.as_ref(), MAX_BYTES)?;
        Some((parts.parse(&bytes).ok().filter(Value::is_object)?, bytes))
    };
    let (Some(before), Some((own, _))) = (taken.documents.get_mut(Path::new(name)), read(own))
    else {
        return Ok(());
    };
    let mut keys = Vec::from_iter(keys.split(' '));
    keys.retain(|key| own[key] != before[key] && is_plain(key, &own[key]));
    if keys.is_empty() {
        return Ok(());
    }
    locked(profile, || {
        let Some((mut profiles, bytes)) = read(profile) else { return Ok(()) };
        // What the user has meanwhile changed in the profile stays.
        keys.retain(|key| profiles[key] == before[key]);
        for key in &keys {
            set(&mut profiles, key, &own[key]);
            // Noted as taken, it is given only once, and a later choice elsewhere wins.
            set(before, key, &own[key]);
        }
        match parts.replace(&bytes, &profiles) {
            Ok(text) if !keys.is_empty() => tree::write(profile, name.as_ref(), &text),
            _ => Ok(()),
        }
    })
}

fn set(object: &mut Value, key: &str, value: &Value) {
    let Some(members) = object.as_object_mut() else { return };
    match value {
        Value::Null => members.shift_remove(key),
        value => members.insert(key.into(), value.clone()),
    };
}

/// `Null` stands for a member that was removed.
fn is_plain(key: &str, value: &Value) -> bool {
    let is_one_of = |words: &str| value.as_str().is_some_and(|word| is_among(words, word));
    match key {
        _ if value.is_null() => true,
        "diffTool" => is_one_of("auto terminal"),
        "editorMode" => is_one_of("normal vim"),
        "effortLevel" => is_one_of("low medium high xhigh"),
        "preferredNotifChannel" => is_one_of(CHANNELS),
        "theme" => is_one_of(THEMES),
        "tui" => is_one_of("default fullscreen"),
        "lastOnboardingVersion" | "lastReleaseNotesSeen" | "model" | CONSOLE_KEY => {
            value.as_str().is_some_and(is_word)
        }
        "modelSettings" => value.as_object().is_some_and(|models| {
            models.iter().all(|(model, chosen)| is_word(model) && is_only_effort(chosen))
        }),
        _ => value.is_boolean(),
    }
}

fn is_only_effort(chosen: &Value) -> bool {
    let is_effort = |(key, level): (&String, &Value)| {
        key == "effortLevel" && !level.is_null() && is_plain(key, level)
    };
    chosen.as_object().is_some_and(|members| members.iter().all(is_effort))
}

fn is_word(word: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/@[]".contains(&byte);
    word.len() <= MAX_WORD_BYTES && word.bytes().all(is_letter)
}
