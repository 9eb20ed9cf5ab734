//! A session's own git folders.
//!
//! The host's git obeys whatever its folder says, so no session may write there. Each git folder is
//! covered by a lasting copy without the objects, which git inside borrows from a read-only mount.
//! While the session runs, `bridge.rs` has each folder meet its copy whenever either has changed.
//! At a meeting, the copy takes all of the host's changes, and the host takes those that are only data.
//!
//! No git program runs on the host. Every change there is made whole, under git's own lock, and only
//! if the file is still as it was read. Objects come before the index, and that before the refs.

mod branches;
mod bridge;
mod detached;
mod dropped;
mod extras;
mod folder;
mod host;
mod index;
mod meeting;
mod modules;
mod objects;
mod operation;
mod ref_rules;
mod refs;
mod repository;
mod set_aside;
mod setting_rules;
mod settings;
mod spec;
mod stash;
mod ticket;
mod worktrees;

#[cfg(test)]
mod tests;

pub use bridge::{GitBridge, GitFlush, RunningBridge};
pub use dropped::{DISCARDED, DROPPED};
pub use host::{CopiedFile, HostRepository, SnapshotRequest, TASK_MARK};
pub use index::IndexFile;
pub use objects::is_safe_name;
pub use set_aside::disarm_all;
pub use settings::is_shield;
pub use spec::{GitBounds, GitCopy, GitGuard};
pub use ticket::GitTicket;
