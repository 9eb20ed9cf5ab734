//! Records of the workspace around a session: the receipt, the diff and undo.

mod changes;
mod checkpoints;
mod diff;
pub mod disposal;
mod encoding;
mod expiry;
mod git;
mod grouping;
mod host_run;
mod ignored;
mod limits;
mod lines;
mod moved;
mod overflow;
mod patch;
mod paths;
mod receipt;
mod record;
mod recording;
mod report;
mod running;
mod scan;
mod scope;
mod store;
mod tree;
mod undo;

#[cfg(test)]
mod tests;

pub use checkpoints::Checkpoints;
pub use diff::{Diff, Look};
pub use receipt::{Receipt, ReceiptExtras, SetAside};
pub use recording::{Presence, Recording};
pub use scan::ScanProgress;
pub use scope::CheckpointScope;
pub use undo::WayBack;
