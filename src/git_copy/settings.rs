//! Carries a repository's settings: all of the host's changes to the copy, and the harmless few of
//! the session's to the host. Its others last in the copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::folder::{GitFolder, Stamp};
use super::meeting::{Meeting, Stage};
use super::setting_rules::{is_plain_remote, is_plain_submodule, is_tracking, parts};
use crate::error::{Error, Result};
use crate::git_config::{self, Setting};
use crate::text;
use crate::workspace::names_this_git_folder;

pub const CONFIG: &str = "config";
/// See `index/shield.rs`.
pub const SHIELD: &str = "clause-shield";
pub const MAX_BYTES: u64 = 16 << 20;

/// The copy keeps its refs in files, whatever the host does.
const REF_STORAGE: &str = "extensions.refstorage";

/// Each key's values.
type Keys = BTreeMap<String, Vec<String>>;

pub struct ConfigFile {
    stamp: Option<Stamp>,
    text: String,
    pub settings: Vec<Setting>,
    /// Otherwise an edit would change other bytes too.
    is_utf8: bool,
}

impl ConfigFile {
    /// `None` if it is missing, or git would refuse it.
    pub fn read(folder: &GitFolder, name: &str) -> Result<Option<Self>> {
        folder.is_locked(name);
        let stamp = folder.watch(name);
        let Some(bytes) = folder.read(name, MAX_BYTES)? else { return Ok(None) };
        let (text, is_utf8) = (text::decode(&bytes), std::str::from_utf8(&bytes).is_ok());
        Ok(git_config::parse(&text).map(|settings| Self { stamp, text, settings, is_utf8 }))
    }

    pub fn of_host(host: &GitFolder) -> Result<Self> {
        let unreadable = || Error::new(format!("cannot read {}", host.path.join(CONFIG).display()));
        match Self::read(host, CONFIG)? {
            Some(file) => Ok(file),
            None if host.has(CONFIG) => Err(unreadable()),
            None => {
                Ok(Self { stamp: None, text: String::new(), settings: Vec::new(), is_utf8: true })
            }
        }
    }

    /// Whether git reads it as clause does, beyond doubt.
    pub fn is_plain_text(&self) -> bool {
        self.is_utf8 && self.stamp.is_some() && !self.text.contains(['\r', '\\'])
    }

    /// False if git has changed the file, or is changing it.
    fn edit(
        &self,
        folder: &GitFolder,
        removed: impl Fn(&Setting) -> bool,
        added: &[Setting],
    ) -> Result<bool> {
        let text =
            git_config::edit(&self.text, removed, added).unwrap_or_else(|| self.text.clone());
        if self.stamp.is_some() && text == self.text {
            return Ok(true);
        }
        let draft = folder.draft(text.as_bytes())?;
        if let Some(old) = folder.file(CONFIG)? {
            // It may hold a token, and be readable by the user alone.
            draft.set_permissions(old.metadata()?.permissions())?;
        }
        folder.put_draft_over(CONFIG, self.stamp)
    }

    fn set(&self, folder: &GitFolder, changes: &Keys) -> Result<bool> {
        let added =
            changes.iter().flat_map(|(key, values)| values.iter().map(|it| Setting::new(key, it)));
        self.edit(folder, |setting| changes.contains_key(&setting.key), &Vec::from_iter(added))
    }

    fn keys(&self) -> Keys {
        let mut keys = Keys::new();
        for setting in self.settings.iter().filter(|setting| !is_shield(setting)) {
            keys.entry(setting.key.clone()).or_default().push(setting.value.clone());
        }
        keys
    }
}

pub fn is_shield(setting: &Setting) -> bool {
    setting.key == "include.path" && setting.value == SHIELD
}

/// False if git is in the way.
pub fn include_shield(host: &GitFolder, is_wanted: bool) -> Result<bool> {
    let file = ConfigFile::of_host(host)?;
    if file.settings.iter().any(is_shield) == is_wanted {
        return Ok(true);
    }
    if !file.is_utf8 {
        return Err(Error::new(format!("{} is not UTF-8", host.path.join(CONFIG).display())));
    }
    let added = Vec::from_iter(is_wanted.then(|| Setting::new("include.path", SHIELD)));
    file.edit(host, is_shield, &added)
}

pub fn exchange(meeting: &mut Meeting, on_host: &ConfigFile) -> Result<()> {
    let is_hidden = meeting.hides(CONFIG);
    let is_kept_out = |key: &str| {
        key == REF_STORAGE
            || (is_hidden && !key.starts_with("core.") && !key.starts_with("extensions."))
    };
    let mut hosts = on_host.keys();
    hosts.retain(|key, _| !is_kept_out(key));
    let Some(own) = ConfigFile::read(meeting.copy, CONFIG)? else {
        if meeting.copy.has(CONFIG) {
            meeting.copy.rename(CONFIG, "config.broken")?;
        } else if meeting.may_be_removed {
            // `rm -r` would fail if a file that it has deleted came back.
            return Ok(());
        }
        let removed = |setting: &Setting| is_kept_out(&setting.key) || is_shield(setting);
        let text = git_config::edit(&on_host.text, removed, &[]).filter(|_| !is_hidden);
        let kept = Vec::from_iter(on_host.settings.iter().filter(|it| !removed(it)).cloned());
        meeting.copy.write(CONFIG, text.unwrap_or_else(|| git_config::write(&kept)))?;
        meeting.record.settings = hosts;
        return Ok(());
    };

    let (owns, before) = (own.keys(), &meeting.record.settings);
    let (mut to_copy, mut changed) = (Keys::new(), Keys::new());
    for key in hosts.keys().chain(owns.keys()).filter(|key| hosts.get(*key) != owns.get(*key)) {
        if hosts.get(key) != before.get(key) || key == REF_STORAGE {
            to_copy.insert(key.clone(), hosts.get(key).cloned().unwrap_or_default());
        } else {
            changed.insert(key.clone(), owns.get(key).cloned().unwrap_or_default());
        }
    }
    if !own.set(meeting.copy, &to_copy)? {
        return Ok(());
    }
    meeting.record.settings = hosts.clone();
    if is_hidden || !on_host.is_utf8 {
        return Ok(());
    }
    let taken = harmless(meeting, &hosts, changed);
    if !taken.is_empty() && on_host.set(meeting.host, &taken)? {
        for (key, values) in taken {
            if let Some(("remote", remote, "url")) = parts(&key)
                && !meeting.record.remotes.remove(remote)
            {
                meeting.record.remotes.insert(remote.into());
            }
            if values.is_empty() {
                meeting.record.settings.remove(&key);
            } else {
                meeting.record.settings.insert(key, values);
            }
        }
    }
    Ok(())
}

/// Those of the session's changes that the host takes. A removed key has no values.
fn harmless(meeting: &Meeting, hosts: &Keys, changed: Keys) -> Keys {
    let every = |key: &str, values: &[String], test: &dyn Fn(&Setting) -> bool| {
        values.iter().all(|value| test(&Setting::new(key, value)))
    };
    let remote_of = |key: &str| parts(key).filter(|it| it.0 == "remote").map(|it| it.1.to_owned());
    let mut remotes = BTreeSet::from_iter(
        hosts.keys().filter(|key| key.ends_with(".url")).filter_map(|key| remote_of(key)),
    );
    // A new address for a remote of the user's would redirect their pushes.
    let (mut added, mut removed) = (BTreeSet::new(), BTreeSet::new());
    for (key, values) in changed.iter().filter(|(key, _)| key.ends_with(".url")) {
        let Some(remote) = remote_of(key) else { continue };
        if values.is_empty() && meeting.record.remotes.contains(&remote) {
            remotes.remove(&remote);
            removed.insert(remote);
        } else if !hosts.keys().any(|key| remote_of(key).as_ref() == Some(&remote))
            && every(key, values, &is_plain_remote)
        {
            remotes.insert(remote.clone());
            added.insert(remote);
        }
    }
    let is_taken = |(key, values): &(String, Vec<String>)| match parts(key) {
        Some(("branch", ..)) => {
            let tracks = |setting: &Setting| is_tracking(setting, |name| remotes.contains(name));
            let is_sessions =
                |name: &String| added.contains(name) || meeting.record.remotes.contains(name);
            // A branch that the user pushes must go on going where it did.
            let redirects = values.iter().any(is_sessions)
                && (key.ends_with(".pushremote")
                    || (key.ends_with(".remote") && hosts.contains_key(key)));
            every(key, values, &tracks) && !redirects
        }
        Some(("remote", remote, _)) if removed.contains(remote) => values.is_empty(),
        Some(("remote", remote, name)) => {
            let is_own = added.contains(remote)
                || (meeting.record.remotes.contains(remote) && name != "url");
            (is_own || (name == "gh-resolved" && remotes.contains(remote)))
                && every(key, values, &is_plain_remote)
        }
        // Until then, the session could still change what these lead the host's git into.
        _ if meeting.stage != Stage::Leaving || hosts.contains_key(key) => false,
        Some(("submodule", ..)) => every(key, values, &is_plain_submodule),
        _ => {
            let is_submodules = meeting.host.path.iter().any(|name| name == "modules");
            let is_own_checkout =
                |it: &Setting| names_this_git_folder(&meeting.host.path, Path::new(&it.value));
            key == "core.worktree" && is_submodules && every(key, values, &is_own_checkout)
        }
    };
    let mut taken = Keys::from_iter(changed.into_iter().filter(is_taken));
    // Git would take the name of a remote that is gone for a path.
    for (key, values) in
        hosts.iter().filter(|(key, _)| key.ends_with("remote") || key.ends_with(".pushdefault"))
    {
        if values.iter().any(|value| removed.contains(value)) {
            taken.entry(key.clone()).or_default();
        }
    }
    taken
}
