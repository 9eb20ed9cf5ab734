//! Joins two sides' changes to one file.

use std::time::{Duration, Instant};

use crate::checkpoint::lines::Texts;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{Change, EntryKind, Node};
use crate::error::{Error, Result};

/// On one side. The library's merge has no deadline, and its time grows with the square of this.
const MAX_CHANGED_LINES: usize = 2000;
/// For the count of those lines.
const PATIENCE: Duration = Duration::from_secs(1);

/// Stores the result. `None` if they changed the same lines, or any version is not a text file.
pub fn three_way(
    store: &CheckpointStore,
    base: Option<Node>,
    [ours, theirs]: [Option<Node>; 2],
) -> Result<Option<Node>> {
    let files = [base, ours, theirs].map(|node| node.filter(|node| node.is(EntryKind::File)));
    let [Some(base), Some(ours), Some(theirs)] = files else { return Ok(None) };
    let mode = if theirs.mode == base.mode { ours.mode } else { theirs.mode };
    if theirs.id == base.id || theirs.id == ours.id {
        return Ok(Some(Node { mode, ..ours }));
    }
    if ours.id == base.id {
        return Ok(Some(Node { mode, ..theirs }));
    }
    match merge_lines(store, Some(base), [ours, theirs])? {
        Some(Ok(merged)) => store.put(Node::new(EntryKind::File, mode), &merged).map(Some),
        Some(Err(_)) | None => Ok(None),
    }
}

/// Both sides' lines, with git's markers around those that conflict. `None` unless both are text files.
pub fn with_markers(
    store: &CheckpointStore,
    base: Option<Node>,
    sides: [Option<Node>; 2],
) -> Result<Option<Vec<u8>>> {
    let [Some(ours), Some(theirs)] = sides.map(|node| node.filter(|it| it.is(EntryKind::File)))
    else {
        return Ok(None);
    };
    Ok(merge_lines(store, base, [ours, theirs])?.map(|(Ok(text) | Err(text))| text))
}

/// The inner error has the text with markers.
fn merge_lines(
    store: &CheckpointStore,
    base: Option<Node>,
    [ours, theirs]: [Node; 2],
) -> Result<Option<Result<Vec<u8>, Vec<u8>>>> {
    let (Some(ours), Some(theirs)) = (texts(store, base, ours)?, texts(store, base, theirs)?)
    else {
        return Ok(None);
    };
    if changed_lines(&ours).max(changed_lines(&theirs)) > MAX_CHANGED_LINES {
        return Ok(None);
    }
    Ok(Some(diffy::merge_bytes(&ours.before, &ours.after, &theirs.after)))
}

/// Whether a version has nothing but some of the changes from the first end to the second.
pub fn lies_between(
    store: &CheckpointStore,
    version: Option<Node>,
    ends: [Option<Node>; 2],
) -> Result<bool> {
    if ends.contains(&version) {
        return Ok(true);
    }
    // A file that was not there at first counts as empty then.
    let ([first, Some(last)], Some(version)) = (ends, version) else { return Ok(false) };
    let known = || first.into_iter().chain([last]);
    if !known().chain([version]).all(|node| node.is(EntryKind::File))
        || !known().any(|end| end.mode == version.mode)
    {
        return Ok(false);
    }
    if known().any(|end| end.id == version.id) {
        return Ok(true);
    }
    let distance = |from, to| Ok::<_, Error>(texts(store, from, to)?.as_ref().map(changed_lines));
    match (distance(first, version)?, distance(Some(version), last)?, distance(first, last)?) {
        (Some(there), Some(onward), Some(direct)) => Ok(there + onward <= direct),
        _ => Ok(false),
    }
}

fn texts(store: &CheckpointStore, before: Option<Node>, after: Node) -> Result<Option<Texts>> {
    Texts::load(store, &Change { path: Default::default(), before, after: Some(after) })
}

fn changed_lines(texts: &Texts) -> usize {
    let (added, removed) = texts.count(Instant::now() + PATIENCE);
    added + removed
}
