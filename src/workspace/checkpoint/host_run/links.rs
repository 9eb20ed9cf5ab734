//! Where recorded symlinks lead, worked out in the record and never on disk.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::workspace::checkpoint::paths;
use crate::workspace::checkpoint::store::Store;
use crate::workspace::checkpoint::tree::{Entry, Kind};

/// Linux gives up after as many.
const MAX_HOPS: usize = 40;

/// The absolute path that `path` finally names, or `None` for a loop.
pub fn follow(store: &Store, tree: &Entry, path: &Path) -> Result<Option<PathBuf>> {
    let mut pending: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let (mut reached, mut hops) = (PathBuf::new(), 0);
    while let Some(name) = pending.pop() {
        reached = paths::resolve(&reached, name.as_ref());
        if let Some(link) = tree.node_at(&reached).filter(|node| node.is(Kind::Link)) {
            hops += 1;
            if hops > MAX_HOPS {
                return Ok(None);
            }
            reached.pop();
            pending.extend(paths::from_bytes(&store.read(link.id)?).iter().rev().map(Into::into));
        }
    }
    Ok(Some(reached))
}
