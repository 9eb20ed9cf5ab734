//! Finds the git folders of submodules, and gives each side those that only the other has.

use std::collections::BTreeSet;

use super::dropped;
use super::folder::GitFolder;
use super::meeting::{Checkout, Meeting, MeetingRecord, RECORD, Stage, value_of};
use super::objects::is_safe_name;
use super::refs::{SYMBOLIC, is_shared_ref};
use super::settings::{CONFIG, ConfigFile};
use crate::error::Result;
use crate::git_config::{self, Setting};

const MAX_FOLDERS: usize = 5000;
const MAX_DEPTH: usize = 32;
const DRAFT: &str = "clause-module";

/// Gives those that both sides now have.
pub fn exchange(meeting: &mut Meeting, checkouts: &[Checkout]) -> Result<Vec<String>> {
    let (mut hosts, mut owns) = (BTreeSet::new(), BTreeSet::new());
    for checkout in checkouts.iter().filter(|checkout| checkout.is_own) {
        hosts.extend(find(meeting.host, checkout.file("modules"))?);
        owns.extend(find(meeting.copy, checkout.file("modules"))?);
    }
    hosts.retain(|name| {
        !meeting.hidden.iter().any(|path| std::path::Path::new(name).starts_with(path))
    });
    for name in owns.difference(&hosts.clone()) {
        if meeting.record.modules.contains(name) {
            // The user has deleted it on the host.
            meeting.copy.remove(name)?;
            meeting.records.remove(name)?;
        } else if !hosts.iter().any(|other| name.starts_with(&format!("{other}/")))
            && adopt(meeting, name)?
        {
            hosts.insert(name.clone());
            meeting.record.new_modules.insert(name.clone());
        }
    }
    for name in meeting.record.new_modules.clone() {
        if meeting.copy.watch(&name).is_none() {
            dropped::keep_folder(meeting.host, &name)?;
            meeting.records.remove(&name)?;
            hosts.remove(&name);
        }
    }
    meeting
        .record
        .new_modules
        .retain(|name| hosts.contains(name) && meeting.stage != Stage::Leaving);
    for name in &hosts {
        for side in
            [meeting.copy, meeting.records].into_iter().filter(|side| !side.has_folder(name))
        {
            side.remove(name)?;
            side.create_folder(name)?;
        }
    }
    meeting.record.modules.clone_from(&hosts);
    Ok(hosts.into_iter().collect())
}

/// A submodule's name may have slashes.
fn find(side: &GitFolder, top: String) -> Result<Vec<String>> {
    let (mut found, mut pending) = (Vec::new(), vec![top.clone()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = pending.pop() else { break };
        if ["HEAD", "objects"].iter().all(|name| side.has(&format!("{folder}/{name}")))
            && folder != top
        {
            found.push(folder);
        } else if folder.matches('/').count() < MAX_DEPTH {
            let inner = side.entries(&folder)?.into_iter().filter(|(_, is_folder)| *is_folder);
            pending.extend(inner.take(MAX_FOLDERS).map(|(name, _)| format!("{folder}/{name}")));
        }
    }
    Ok(found)
}

/// Gives the host an empty git folder of clause's own making. Its first meeting fills it.
fn adopt(meeting: &mut Meeting, name: &str) -> Result<bool> {
    let (host, copy) = (meeting.host, meeting.copy);
    // Git sets `core.worktree` once it has cloned the submodule.
    let own = ConfigFile::read(copy, &format!("{name}/{CONFIG}"))?
        .map(|file| file.settings)
        .unwrap_or_default();
    let is_free = !host.has(name) && name.split('/').all(|part| is_safe_name(part.as_bytes()));
    if value_of(&own, "core.worktree").is_none() || !is_free {
        return Ok(false);
    }
    let is_sha256 = value_of(&own, "extensions.objectformat") == Some("sha256");
    let mut settings =
        vec![Setting::new("core.repositoryformatversion", if is_sha256 { "1" } else { "0" })];
    // These describe the disk.
    let of_disk = ["core.filemode", "core.ignorecase", "core.precomposeunicode", "core.symlinks"];
    settings
        .extend(meeting.settings.iter().filter(|it| of_disk.contains(&it.key.as_str())).cloned());
    if is_sha256 {
        settings.push(Setting::new("extensions.objectformat", "sha256"));
    }
    // A detached HEAD can follow only its commit, so the host's names no branch of the copy's until then.
    let head = copy.line(&format!("{name}/HEAD"))?.unwrap_or_default();
    let is_branch = |name: &str| name.starts_with("refs/heads/") && is_shared_ref(name);
    let head = if head.strip_prefix(SYMBOLIC).is_some_and(is_branch) {
        &head
    } else {
        "ref: refs/heads/clause-unborn"
    };

    host.remove(DRAFT)?;
    for folder in ["objects/pack", "refs/heads", "refs/tags"] {
        host.create_folder(&format!("{DRAFT}/{folder}"))?;
    }
    host.write(&format!("{DRAFT}/{CONFIG}"), git_config::write(&settings))?;
    host.write(&format!("{DRAFT}/HEAD"), format!("{head}\n"))?;
    let record =
        MeetingRecord { refs: [("HEAD".into(), head.into())].into(), ..Default::default() };
    meeting.records.write(&format!("{name}/{RECORD}"), serde_json::to_vec(&record)?)?;
    host.rename(DRAFT, name).map(|()| true)
}
