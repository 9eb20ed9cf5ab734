//! clause's own changes to a git folder of the host's: a task's worktree and branch, and the commit
//! that saves its work.
//!
//! A git program would run the repository's hooks and filters, and one in a container would take
//! longer to start than the task itself.

mod repository;
mod snapshot;
mod worktree;

pub use repository::HostRepository;
pub use snapshot::SnapshotRequest;
pub use worktree::{CopiedFile, TASK_MARK};
