//! Looks after the worktrees that only the session has, such as one in its `/tmp`.
//!
//! The host's git knows nothing of them, and would prune the history that they borrow. So while a
//! session runs, each HEAD that it has detached there has a ref. That is made in the copy, and
//! reaches the host like any other. At the end it is deleted, which `dropped.rs` keeps within reach.

use std::collections::{BTreeMap, BTreeSet};

use super::meeting::Meeting;
use super::refs::{LogChange, RefStore, RefUpdate, RefValues, is_in_the_way, is_shared_ref};
use crate::error::Result;

/// The HEAD of each such worktree, by the worktree's name.
pub type InsideHeads = BTreeMap<String, String>;

/// `host` and `own` are both sides' refs, and `own` follows the changes.
pub fn name_heads(
    meeting: &mut Meeting,
    heads: &InsideHeads,
    host: &RefValues,
    own: &mut RefValues,
) -> Result<()> {
    // Several copies can share one host, and each may have a worktree of the same name.
    let copy = blake3::hash(meeting.copy.path.as_os_str().as_encoded_bytes()).to_hex();
    let prefix = format!("refs/detached/{}-", &copy[..8]);
    let ended = &mut meeting.record.ended_heads;
    ended.retain(|worktree, head| heads.get(worktree) == Some(head));

    let mut wanted = RefValues::new();
    for (worktree, head) in heads {
        let name = prefix.clone() + &String::from_iter(worktree.chars().take(50));
        let is_free = is_shared_ref(&name) && !is_in_the_way(own, &name);
        if meeting.hash.parse(head).is_none() || !is_free || ended.contains_key(worktree) {
            continue;
        }
        if meeting.is_idle && host.get(&name) == Some(head) {
            ended.insert(worktree.clone(), head.clone());
        } else {
            wanted.insert(name, head.clone());
        }
    }

    let existing = own.keys().filter(|name| name.starts_with(&prefix));
    for name in BTreeSet::from_iter(existing.chain(wanted.keys()).cloned()) {
        let (old, new) = (own.get(&name).cloned(), wanted.remove(&name));
        let log = LogChange::Append(Vec::new());
        let update = RefUpdate { name: name.clone(), old, new: new.clone(), peeled: None, log };
        if update.old != new && meeting.copy_refs.apply(&[update]).remove(0)? {
            match new {
                Some(head) => own.insert(name, head),
                None => own.remove(&name),
            };
        }
    }
    Ok(())
}
