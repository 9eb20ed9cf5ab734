//! Records of the workspace around a session: the receipt, the diff, undo and rewind.

mod changes;
mod checkpoints;
mod data;
mod diff;
pub mod disposal;
mod encoding;
mod expiry;
mod git;
mod grouping;
mod history;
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
mod recording_turns;
mod report;
mod rewind;
mod running;
mod scan;
mod scope;
mod stat;
mod store;
mod task;
mod task_records;
mod tree;
mod tree_edits;
mod turns;
mod undo;

#[cfg(test)]
mod tests;

pub use checkpoints::Checkpoints;
pub use diff::{Diff, Look};
pub use history::WhichSession;
pub use receipt::{Receipt, ReceiptExtras, SetAside};
pub use recording::{Presence, Recording};
pub use rewind::RewindPlan;
pub use scan::ScanProgress;
pub use scope::CheckpointScope;
pub use task::{ApplyPlan, CONFLICTS_FOLDER, Listing, ListingRules, TaskPaths, TaskSource};
pub use task_records::TASK_FILE;
pub use turns::{Author, ListedTurn, Prompt};
pub use undo::{Keep, Reversal, WayBack};
