//! Joins two sides' changes to one file.

use crate::checkpoint::lines::is_comparable;
use crate::checkpoint::store::CheckpointStore;
use crate::checkpoint::tree::{EntryKind, Node};
use crate::error::Result;

/// The time that a merge takes can grow with the square of this.
const MAX_LINES: usize = 20_000;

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
    let is_text = |bytes: &Vec<u8>| {
        is_comparable(bytes) && memchr::memchr_iter(b'\n', bytes).count() <= MAX_LINES
    };
    let text = |node| Ok::<_, crate::error::Error>(store.contents(Some(node))?.filter(is_text));
    let (Some(base), Some(ours), Some(theirs)) = (text(base)?, text(ours)?, text(theirs)?) else {
        return Ok(None);
    };
    match diffy::merge_bytes(&base, &ours, &theirs) {
        Ok(merged) => store.put(Node::new(EntryKind::File, mode), &merged).map(Some),
        Err(_) => Ok(None),
    }
}
