//! Keeps both sides' lists of linked worktrees alike.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::detached::InsideHeads;
use super::dropped;
use super::folder::GitFolder;
use super::meeting::{Checkout, Meeting};
use super::objects::ObjectKind;
use super::refs::{LogChange, RefStore, RefUpdate, SYMBOLIC, is_shared_ref};
use crate::error::Result;
use crate::files::{nearly_real, without_dots};
use crate::workspace::names_this_git_folder;

const MAX_WORKTREES: usize = 1000;
/// Git shows it when it refuses. Otherwise it would prune a worktree that it cannot see, and would
/// remove only half of one whose `.git` is a mount.
const LOCK_REASON: &str = "it was there before this session, so move or remove it on the host";
/// The reason with which git locks an entry while it is still making the worktree.
pub const UNFINISHED: &str = "initializing";
const DRAFT: &str = "clause-worktree";

/// Gives the linked checkouts that both sides now have.
pub fn exchange(meeting: &mut Meeting) -> Result<Vec<Checkout>> {
    let mut names = BTreeSet::from_iter(meeting.record.worktrees.keys().cloned());
    for side in [meeting.host, meeting.copy] {
        let folders = side.entries("worktrees")?.into_iter().filter(|(_, is_folder)| *is_folder);
        names.extend(folders.map(|(name, _)| name).take(MAX_WORKTREES));
    }
    let mut checkouts = Vec::new();
    for name in names {
        checkouts.extend(WorktreeEntry::named(name).settle(meeting)?);
    }
    Ok(checkouts)
}

/// Call it after [`exchange`].
pub fn inside_heads(meeting: &Meeting) -> Result<InsideHeads> {
    let mut heads = InsideHeads::new();
    for (name, _) in meeting.copy.entries("worktrees")?.into_iter().take(MAX_WORKTREES) {
        let entry = WorktreeEntry::named(name);
        if !meeting.host.has(entry.whole()) && !entry.is_unfinished(meeting.copy) {
            let file = entry.file("HEAD");
            meeting.copy.watch(&file);
            heads.extend(meeting.copy.line(&file)?.map(|head| (entry.name, head)));
        }
    }
    Ok(heads)
}

struct WorktreeEntry {
    name: String,
    folder: String,
}

impl WorktreeEntry {
    fn named(name: String) -> Self {
        Self { folder: format!("worktrees/{name}/"), name }
    }

    fn is_unfinished(&self, side: &GitFolder) -> bool {
        side.line(&self.file("locked")).is_ok_and(|why| why.as_deref() == Some(UNFINISHED))
    }

    fn file(&self, name: &str) -> String {
        format!("{}{name}", self.folder)
    }

    fn whole(&self) -> &str {
        self.folder.trim_end_matches('/')
    }

    /// The `.git` file that one side's entry names.
    fn pointer(&self, side: &GitFolder) -> Result<Option<String>> {
        side.watch(self.whole());
        side.watch(&self.file("gitdir"));
        side.line(&self.file("gitdir"))
    }

    fn root(&self, meeting: &Meeting, pointer: &str) -> PathBuf {
        without_dots(&meeting.host.path.join(&self.folder).join(pointer).join(".."))
    }

    /// Whether the session has a checkout there, and it names this entry.
    fn is_in_place(&self, meeting: &Meeting, pointer: &str) -> bool {
        let root = self.root(meeting, pointer);
        let is_spelt_plainly =
            Path::new(pointer) == root.join(".git") || pointer.starts_with("../");
        is_spelt_plainly
            && meeting.bounds.reaches(&root)
            && names_this_git_folder(&meeting.host.path.join(self.whole()), &root)
    }

    fn settle(&self, meeting: &mut Meeting) -> Result<Option<Checkout>> {
        let (host, copy) = (meeting.host, meeting.copy);
        let (hosts, own) = (self.pointer(host)?, self.pointer(copy)?);
        let before = meeting.record.worktrees.get(&self.name).cloned();
        let pointer = match (hosts, own) {
            (None, Some(own)) if before.is_none() => {
                if self.is_unfinished(copy)
                    || !self.is_in_place(meeting, &own)
                    || !self.adopt(meeting, &own)?
                {
                    return Ok(None);
                }
                own
            }
            (None, _) => return self.remove_from_copy(meeting).map(|()| None),
            (Some(_), None) if self.is_unfinished(host) => return Ok(None),
            (Some(hosts), None) => {
                let root = self.root(meeting, &hosts);
                let is_gone =
                    meeting.bounds.reaches(&root) && root.join(".git").symlink_metadata().is_err();
                if before.is_some() && is_gone && self.remove_from_host(meeting)? {
                    return Ok(None);
                }
                self.add_to_copy(meeting, &hosts)?;
                hosts
            }
            (Some(hosts), Some(own)) if hosts == own => hosts,
            (Some(hosts), Some(_)) if before.is_none() => {
                // The session has one of that name outside the workspace, with a HEAD of its own.
                let aside = format!("{}-{}", self.whole(), uuid::Uuid::new_v4().simple());
                copy.rename(self.whole(), &aside)?;
                self.add_to_copy(meeting, &hosts)?;
                hosts
            }
            (Some(hosts), Some(own)) if before.as_ref() == Some(&hosts) => {
                let old_root = self.root(meeting, &hosts);
                let has_moved =
                    meeting.bounds.reaches(&old_root) && !old_root.join(".git").exists();
                if has_moved && self.is_in_place(meeting, &own) {
                    host.write(&self.file("gitdir"), format!("{own}\n"))?;
                    own
                } else {
                    hosts
                }
            }
            (Some(hosts), Some(_)) => {
                copy.write(&self.file("gitdir"), format!("{hosts}\n"))?;
                hosts
            }
        };
        let root = nearly_real(&self.root(meeting, &pointer).join(".."))
            .join(self.root(meeting, &pointer).file_name().unwrap_or_default());
        let is_own = meeting.bounds.reaches(&root);
        // Git removes the entry after the checkout, and nothing may be put back into it meanwhile.
        if is_own && before.is_some() && root.join(".git").symlink_metadata().is_err() {
            return Ok(None);
        }
        self.lock_in_copy(meeting, !is_own || meeting.bounds.is_pinned(&root.join(".git")))?;
        meeting.record.worktrees.insert(self.name.clone(), pointer);
        Ok(Some(Checkout { folder: self.folder.clone(), root: Some(root), is_own }))
    }

    fn lock_in_copy(&self, meeting: &Meeting, is_fixed: bool) -> Result<()> {
        let name = self.file("locked");
        match meeting.copy.line(&name)? {
            None if is_fixed => meeting.copy.write(&name, LOCK_REASON),
            Some(reason) if reason == LOCK_REASON && !is_fixed => meeting.copy.remove(&name),
            _ => Ok(()),
        }
    }

    fn forget(&self, meeting: &mut Meeting) {
        let record = &mut meeting.record;
        record.worktrees.remove(&self.name);
        record.refs.remove(&self.file("HEAD"));
        record.logs.remove(&self.file("HEAD"));
        record.indexes.remove(&self.folder);
        record.committed.remove(&self.folder);
        record.checkouts_with_gitlinks.remove(&self.folder);
        record.operations.retain(|name, _| !name.starts_with(&self.folder));
    }

    /// The refs and the index follow in this meeting.
    fn add_to_copy(&self, meeting: &mut Meeting, pointer: &str) -> Result<()> {
        self.forget(meeting);
        meeting.copy.write(&self.file("commondir"), "../..\n")?;
        meeting.copy.write(&self.file("gitdir"), format!("{pointer}\n"))
    }

    fn remove_from_copy(&self, meeting: &mut Meeting) -> Result<()> {
        if !meeting.record.worktrees.contains_key(&self.name) {
            return Ok(());
        }
        // A commit that only its HEAD names keeps the entry inside.
        let head =
            meeting.copy.line(&self.file("HEAD"))?.filter(|head| !head.starts_with(SYMBOLIC));
        if head.is_none() || head.as_ref() == meeting.record.refs.get(&self.file("HEAD")) {
            meeting.copy.remove(self.whole())?;
        }
        self.forget(meeting);
        meeting.records.remove(self.whole())
    }

    fn remove_from_host(&self, meeting: &mut Meeting) -> Result<bool> {
        if meeting.host.has(&self.file("locked")) {
            return Ok(false);
        }
        let head = self.file("HEAD");
        let tip = meeting.host_refs.value(&head)?;
        let lines = dropped::lines_for(meeting, &head, &tip.unwrap_or_default())?;
        if !dropped::keep(meeting, lines)? {
            return Ok(false);
        }
        dropped::keep_folder(meeting.host, &self.file("modules"))?;
        meeting.host.remove(self.whole())?;
        self.forget(meeting);
        meeting.records.remove(self.whole()).map(|()| true)
    }

    /// Gives the host an entry of clause's own making for a worktree that the session has added.
    fn adopt(&self, meeting: &mut Meeting, pointer: &str) -> Result<bool> {
        let (host, hash) = (meeting.host, meeting.hash);
        let head = meeting.copy.line(&self.file("HEAD"))?.unwrap_or_default();
        let is_sound = match (head.strip_prefix(SYMBOLIC), hash.parse(&head)) {
            (Some(branch), _) => branch.starts_with("refs/heads/") && is_shared_ref(branch),
            (_, Some(id)) => {
                meeting.importer()?.import(&[(id, Some(ObjectKind::Commit))])?.is_empty()
            }
            _ => false,
        };
        if !is_sound
            || !is_shared_ref(&format!("refs/heads/{}", self.name))
            || host.has(self.whole())
        {
            return Ok(false);
        }
        let draft = write_entry(host, &*meeting.host_refs, meeting.has_reftables(), pointer, head)?;
        self.forget(meeting);
        host.rename(draft, self.whole()).map(|()| true)
    }
}

/// Writes a worktree's entry under a name that git does not look at, and returns that.
pub fn write_entry(
    host: &GitFolder,
    refs: &dyn RefStore,
    has_reftables: bool,
    pointer: &str,
    head: String,
) -> Result<&'static str> {
    host.remove(DRAFT)?;
    host.write(&format!("{DRAFT}/commondir"), "../..\n")?;
    host.write(&format!("{DRAFT}/gitdir"), format!("{pointer}\n"))?;
    if has_reftables {
        host.write(&format!("{DRAFT}/HEAD"), "ref: refs/heads/.invalid\n")?;
        host.write(&format!("{DRAFT}/refs/heads"), "this repository uses the reftable format\n")?;
        let (name, log) = (format!("{DRAFT}/HEAD"), LogChange::Append(Vec::new()));
        let update = RefUpdate { name, old: None, new: Some(head), peeled: None, log };
        refs.apply(&[update]).remove(0)?;
    } else {
        host.write(&format!("{DRAFT}/HEAD"), format!("{head}\n"))?;
    }
    Ok(DRAFT)
}
