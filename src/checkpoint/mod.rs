//! Records of the workspace around a session: the receipt, the diff and undo.

mod changes;
mod checkpoints;
mod diff;
mod encoding;
mod expiry;
mod git;
mod host_run;
mod ignored;
mod limits;
mod lines;
mod patch;
mod paths;
mod receipt;
mod record;
mod scan;
mod scope;
mod store;
mod tree;
mod undo;

#[cfg(test)]
mod tests;

pub use checkpoints::{Checkpoints, Presence, Recording};
pub use diff::Look;
pub use receipt::{Extras, Receipt};
pub use scan::Progress;
pub use scope::CheckpointScope;
