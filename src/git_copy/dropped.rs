//! Keeps what a session has deleted within reach, in the reflog of one ref of the host's.

use std::collections::BTreeSet;

use super::folder::GitFolder;
use super::meeting::Meeting;
use super::objects::{HashKind, ObjectId, ObjectKind};
use super::refs::{LogChange, LogLine, RefStore, RefUpdate};
use crate::error::Result;

pub const DROPPED: &str = "refs/clause/dropped";
/// The folder of the refs that hold discarded tasks' work.
pub const DISCARDED: &str = "refs/clause/discarded";

/// Git reads only the log of a ref that exists. This one names a commit of its own, which adds
/// one old line to `git log --all` and not a deleted branch's whole history.
const NOTE: &str = "author clause <> 0 +0000\ncommitter clause <> 0 +0000\n\n\
    What sessions deleted is listed by: git reflog clause/dropped\n";

/// The lines that keep every commit of a ref's log, and then its tip.
pub fn lines_for(meeting: &Meeting, name: &str, tip: &str) -> Result<Vec<LogLine>> {
    lines_of(&*meeting.host_refs, meeting.hash, name, tip)
}

pub fn lines_of(
    refs: &dyn RefStore,
    hash: HashKind,
    name: &str,
    tip: &str,
) -> Result<Vec<LogLine>> {
    let log = refs.log(name)?;
    let earlier = BTreeSet::from_iter(log.iter().flat_map(|line| [line.old.as_str(), &line.new]));
    let zeros = hash.zeros();
    let line = |id: &str, what: &str| LogLine::now(&zeros, id, format!("{what} {name}"));
    let mut lines = Vec::new();
    for id in earlier.into_iter().filter(|id| *id != tip && *id != zeros) {
        lines.push(line(id, "once on"));
    }
    if hash.parse(tip).is_some() {
        lines.push(line(tip, "deleted"));
    }
    Ok(lines)
}

/// False if git is in the way. Nothing may then be deleted yet.
pub fn keep(meeting: &mut Meeting, lines: Vec<LogLine>) -> Result<bool> {
    if lines.is_empty() {
        return Ok(true);
    }
    let old = meeting.host_refs.value(DROPPED)?;
    let importer = meeting.importer()?;
    let update = update(old, lines, |kind, data| importer.write(kind, data))?;
    meeting.host_refs.apply(&[update]).remove(0)
}

/// What adds these lines to the ref, whose value is `old`. `write` stores an object.
pub fn update(
    old: Option<String>,
    lines: Vec<LogLine>,
    mut write: impl FnMut(ObjectKind, Vec<u8>) -> Result<ObjectId>,
) -> Result<RefUpdate> {
    let tree = write(ObjectKind::Tree, Vec::new())?;
    let note = write(ObjectKind::Commit, format!("tree {tree}\n{NOTE}").into())?;
    let (name, new) = (DROPPED.into(), Some(note.to_string()));
    Ok(RefUpdate { name, old, new, peeled: None, log: LogChange::Append(lines) })
}

/// Moves the git folder of a submodule out of git's sight, and keeps its history.
pub fn keep_folder(host: &GitFolder, name: &str) -> Result<()> {
    if !host.has(name) {
        return Ok(());
    }
    host.rename(name, &format!("{}/{name}", new_folder()))
}

/// A place in the host's git folder for the git folders that are dropped now.
pub fn new_folder() -> String {
    format!("clause-dropped/{}", jiff::Timestamp::now().as_millisecond())
}
