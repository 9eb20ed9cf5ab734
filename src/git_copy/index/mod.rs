//! Carries what is staged both ways.

mod merge;
mod shield;
mod unseen;
mod write;

use std::borrow::Cow;
use std::cell::Cell;
use std::time::SystemTime;

pub use merge::is_sound;
pub use write::{add_to_tree, index_file};

use super::folder::{GitFolder, MAX_FILE_BYTES, Stamp, read_whole};
use super::meeting::{Checkout, Meeting, Stage};
use super::objects::{GITLINK, Gitlinks, ObjectId, ObjectKind, TREE, Wanted};
use crate::error::{Error, Result};
use crate::workspace::git_index::{self, Staged};
use merge::{INTENT_TO_ADD, by_path, is_in_order};
use shield::Shield;
use unseen::UnseenPaths;

pub struct IndexFile {
    /// `None` if they need another file.
    bytes: Option<Vec<u8>>,
    pub(super) entries: Vec<Staged>,
    /// Git compares each entry's time with this, to tell which it may trust.
    pub(super) modified: SystemTime,
}

impl IndexFile {
    /// `None` if it is missing or is no index.
    pub(super) fn read(folder: &GitFolder, checkout: &str, name: &str) -> Result<Option<Self>> {
        let Some(file) = folder.file(&format!("{checkout}{name}"))? else { return Ok(None) };
        let (bytes, is_split) = (read_whole(&file, MAX_FILE_BYTES)?, Cell::new(false));
        let entries = git_index::entries(&bytes, |shared| {
            is_split.set(true);
            folder.read(&format!("{checkout}{shared}"), MAX_FILE_BYTES).ok()?
        });
        let Some(entries) = entries.filter(|entries| is_in_order(entries)) else { return Ok(None) };
        let modified = file.metadata()?.modified()?.min(SystemTime::now());
        Ok(Some(Self { bytes: (!is_split.get()).then_some(bytes), entries, modified }))
    }

    /// Their paths in the checkout.
    pub fn submodules(&self) -> impl Iterator<Item = &std::path::Path> {
        self.entries.iter().filter(|entry| entry.mode == GITLINK).map(Staged::as_path)
    }

    pub(super) fn empty() -> Self {
        Self { bytes: None, entries: Vec::new(), modified: SystemTime::now() }
    }
}

/// Gives the checkouts that must wait, since git is at work on their index.
/// `commit_of` gives the commit that a checkout will have on the host.
pub fn exchange<'a>(
    meeting: &mut Meeting,
    checkouts: &'a [Checkout],
    commit_of: impl Fn(&Meeting, &Checkout) -> Option<String>,
) -> Result<Vec<&'a Checkout>> {
    let (mut shield, mut done, mut waiting) = (Shield::read(meeting)?, Vec::new(), Vec::new());
    for checkout in checkouts.iter().filter(|checkout| checkout.is_own) {
        let commit = commit_of(meeting, checkout).unwrap_or_default();
        let mut committed =
            meeting.record.committed.get(&checkout.folder).cloned().unwrap_or_default();
        if !committed.is_of(&commit) {
            committed = meeting.importer()?.gitlinks(&commit, &committed)?;
            meeting.record.committed.insert(checkout.folder.clone(), committed.clone());
        }
        match exchange_one(meeting, checkout, &mut shield, &committed.all())? {
            Some(gitlinks) => done.push((checkout, gitlinks)),
            None => waiting.push(checkout),
        }
    }
    if meeting.stage == Stage::Leaving {
        shield.lower(meeting, &done)?;
    }
    Ok(waiting)
}

/// Gives the submodules in the host's index, or `None` if the checkout must wait.
fn exchange_one(
    meeting: &mut Meeting,
    checkout: &Checkout,
    shield: &mut Shield,
    committed: &Gitlinks,
) -> Result<Option<Vec<Staged>>> {
    let (host, copy, name) = (meeting.host, meeting.copy, checkout.file("index"));
    // `git commit -a` moves the branch first, and holds this lock until it has replaced the index.
    let lock = checkout.file("index.lock");
    let is_busy = [host, copy].map(|side| side.is_locked(&name) && side.watch(&lock).is_some());
    let stamps = (host.watch(&name), copy.watch(&name));
    let known = meeting.record.indexes.get(&checkout.folder).copied();
    if !committed.is_empty() {
        meeting.record.checkouts_with_gitlinks.insert(checkout.folder.clone());
    }
    let must_shield = meeting.stage != Stage::Opening
        && meeting.record.checkouts_with_gitlinks.contains(&checkout.folder);
    // A lock inside must not keep a mark off the host's index.
    // One on the host must not leave a new session with a stale copy.
    let is_launch = matches!(meeting.stage, Stage::Opening | Stage::Starting);
    if (is_busy[0] && !is_launch) || (is_busy[1] && !must_shield) {
        host.look_again();
        return Ok(None);
    }
    let unseen = UnseenPaths::of(meeting, checkout);
    let is_as_before = known == Some(stamps) && !unseen.has_changed();
    if (stamps == (None, None) || is_as_before) && !must_shield {
        return Ok(Some(Vec::new()));
    }

    let on_host = match IndexFile::read(host, &checkout.folder, "index")? {
        Some(index) => index,
        None if stamps.0.is_none() => IndexFile::empty(),
        None => return Err(Error::new(format!("cannot read {}", host.path.join(name).display()))),
    };
    let mut own = if is_busy[1] { None } else { IndexFile::read(copy, &checkout.folder, "index")? };
    let before = match known {
        Some(_) => IndexFile::read(meeting.records, &checkout.folder, "index")?,
        None if stamps.0.is_none() => Some(IndexFile::empty()),
        None => None,
    };
    let users = &before.as_ref().unwrap_or(&on_host).entries;
    let has_stale_marks = own.as_mut().is_some_and(|own| unseen.unmark(&mut own.entries, users));
    let hosts =
        shield.unmark(checkout, &on_host.entries, before.as_ref().map(|it| &it.entries[..]));
    // Without both of the others, nothing shows that the session has changed anything.
    let merged = match (&before, &own) {
        (Some(before), Some(own)) if before.entries != own.entries => {
            Cow::Owned(merged(meeting, [&before.entries, &hosts, &own.entries])?)
        }
        _ => Cow::Borrowed(&*hosts),
    };
    let modified = own.as_ref().map_or(on_host.modified, |own| own.modified.min(on_host.modified));

    let mut for_host = Cow::Borrowed(&*merged);
    if merged != hosts || meeting.stage != Stage::Opening {
        if !shield.mark(meeting, checkout, for_host.to_mut(), committed)? {
            return Ok(None);
        }
        if for_host != on_host.entries {
            let bytes = bytes_of(meeting, &for_host)?;
            if !replace(host, &name, stamps.0, &bytes, modified)? {
                return Ok(None);
            }
        }
    }
    let gitlinks = Vec::from_iter(for_host.iter().filter(|entry| entry.mode == GITLINK).cloned());
    let with_gitlinks = &mut meeting.record.checkouts_with_gitlinks;
    if gitlinks.is_empty() && committed.is_empty() {
        with_gitlinks.remove(&checkout.folder);
    } else {
        with_gitlinks.insert(checkout.folder.clone());
    }
    if is_busy[1] {
        host.look_again();
        return Ok(None);
    }

    let before = before.as_ref().map(|before| &*before.entries);
    // What the host has refused stays in the copy, until the host has news for it.
    let has_news = own.as_ref().is_none_or(|own| own.entries != *merged && before != Some(&hosts));
    if has_news || before != Some(&merged) {
        // Each side may see other owners and inodes, so the copy keeps what its own git saw.
        let mut for_copy = Vec::new();
        for sides in by_path([&[], &merged, own.as_ref().map_or(&[], |own| &own.entries)]) {
            for_copy.extend(if sides.own == sides.host { sides.own } else { sides.host });
        }
        let is_as_on_host = for_copy.iter().copied().eq(&on_host.entries)
            && for_copy.iter().zip(&on_host.entries).all(|(one, other)| one.stat == other.stat);
        let marked = unseen.marked(&for_copy).map(|it| bytes_of(meeting, &it)).transpose()?;
        let (bytes, modified) = match on_host.bytes {
            Some(bytes) if is_as_on_host => (bytes, on_host.modified),
            _ => (bytes_of(meeting, &Vec::from_iter(for_copy.into_iter().cloned()))?, modified),
        };
        let for_copy = marked.as_ref().unwrap_or(&bytes);
        if has_news && !replace(copy, &name, stamps.1, for_copy, modified)? {
            return Ok(None);
        }
        meeting.records.write(&name, bytes)?;
    }
    if let Some(own) = own
        && has_stale_marks
        && !has_news
    {
        let entries = unseen.marked(&Vec::from_iter(&own.entries)).unwrap_or(own.entries);
        if !replace(copy, &name, stamps.1, &bytes_of(meeting, &entries)?, own.modified)? {
            return Ok(None);
        }
    }
    meeting.record.unseen.insert(checkout.folder.clone(), unseen.wanted);
    meeting.record.indexes.insert(checkout.folder.clone(), stamps);
    Ok(Some(gitlinks))
}

/// The host's entries, with each change of the session's that passes the checks.
fn merged(meeting: &mut Meeting, indexes: [&[Staged]; 3]) -> Result<Vec<Staged>> {
    let hash = meeting.hash;
    let object = |entry: &Staged| -> Option<Wanted> {
        let id = ObjectId::new(&entry.object[..hash.length()]);
        match entry.mode {
            GITLINK => None,
            _ if entry.flags[1] & INTENT_TO_ADD != 0 && id == hash.id_of(ObjectKind::Blob, b"") => {
                None
            }
            TREE => Some((id, Some(ObjectKind::Tree))),
            _ => Some((id, Some(ObjectKind::Blob))),
        }
    };
    let changes = by_path(indexes).filter(|sides| sides.is_sessions_change());
    let wanted = Vec::from_iter(changes.flat_map(|sides| sides.own).filter_map(object));
    let refused =
        if wanted.is_empty() { [].into() } else { meeting.importer()?.import(&wanted)? };

    let (mut entries, mut is_whole) = (Vec::new(), true);
    for sides in by_path(indexes) {
        let mut is_taken = sides.is_sessions_change();
        for entry in sides.own.iter().filter(|_| sides.is_sessions_change()) {
            is_taken &= is_sound(entry) && object(entry).is_none_or(|it| !refused.contains(&it));
            // Git folds no folder with a submodule into one entry, where it could not be marked.
            if let Some((tree, Some(ObjectKind::Tree))) = object(entry) {
                is_taken = is_taken && meeting.importer()?.is_without_gitlinks(tree);
            }
            is_whole &= is_taken;
        }
        entries.extend_from_slice(if is_taken { sides.own } else { sides.host });
    }
    if !is_whole {
        meeting
            .tell("some of what the session has staged is damaged or unsafe, so it stays inside.");
    }
    Ok(entries)
}

fn bytes_of(meeting: &mut Meeting, entries: &[Staged]) -> Result<Vec<u8>> {
    let (hash, importer) = (meeting.hash, meeting.importer()?);
    Ok(index_file(entries, hash, &|tree| importer.host_has(tree)))
}

fn replace(
    folder: &GitFolder,
    name: &str,
    stamp: Option<Stamp>,
    bytes: &[u8],
    modified: SystemTime,
) -> Result<bool> {
    folder.draft(bytes)?.set_modified(modified)?;
    folder.put_draft_over(name, stamp)
}
