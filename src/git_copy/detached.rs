//! Gives a ref to the detached HEAD of each worktree that only the session has.
//!
//! The host's git knows nothing of such a worktree, and would prune the history that it borrows.
//! The ref is made in the copy, and reaches the host like any other.

use std::collections::BTreeMap;

use super::meeting::Meeting;
use super::refs::{LogChange, RefStore, RefUpdate, is_shared_ref};
use crate::error::Result;

/// `worktrees` are the names of those that the host lacks.
pub fn name_heads(meeting: &mut Meeting, worktrees: &[String]) -> Result<()> {
    // Several copies can share one host, and each may have a worktree of the same name.
    let copy = blake3::hash(meeting.copy.path.as_os_str().as_encoded_bytes()).to_hex();
    let mut wanted = BTreeMap::new();
    for worktree in worktrees {
        let file = format!("worktrees/{worktree}/HEAD");
        meeting.copy.watch(&file);
        let head = meeting.copy.line(&file)?.unwrap_or_default();
        let name = format!("refs/detached/{worktree}-{}", &copy[..8]);
        let is_detached = meeting.hash.parse(&head).is_some() && head != meeting.hash.zeros();
        if is_detached && is_shared_ref(&name) {
            wanted.insert(name, head);
        }
    }

    meeting.record.detached.extend(wanted.keys().cloned());
    for name in meeting.record.detached.clone() {
        let (old, new) = (meeting.copy_refs.value(&name)?, wanted.remove(&name));
        if old != new {
            let log = LogChange::Append(Vec::new());
            let update = RefUpdate { name, old, new, peeled: None, log };
            meeting.copy_refs.apply(&[update]).remove(0)?;
        } else if new.is_none() {
            meeting.record.detached.remove(&name);
        }
    }
    Ok(())
}
