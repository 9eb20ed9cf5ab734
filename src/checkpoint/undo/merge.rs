//! Joins two sides' changes to one file.

use std::time::{Duration, Instant};

use crate::checkpoint::lines::Texts;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{Change, EntryKind, Node};
use crate::error::Result;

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
    let texts = |side| {
        let change = Change { path: Default::default(), before: Some(base), after: Some(side) };
        Texts::load(store, &change)
    };
    let (Some(ours), Some(theirs)) = (texts(ours)?, texts(theirs)?) else { return Ok(None) };
    for side in [&ours, &theirs] {
        let (added, removed) = side.count(Instant::now() + PATIENCE);
        if added + removed > MAX_CHANGED_LINES {
            return Ok(None);
        }
    }
    match diffy::merge_bytes(&ours.before, &ours.after, &theirs.after) {
        Ok(merged) => store.put(Node::new(EntryKind::File, mode), &merged).map(Some),
        Err(_) => Ok(None),
    }
}
