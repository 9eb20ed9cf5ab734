//! A task's work: all that has changed in its worktree since it began, and how a checkout gets it.
//!
//! Both sides are recorded trees, so no git runs, and it does not matter what was committed.

mod apply;
mod conflicts;
mod listing;
mod merge;
mod work;

pub use apply::{ApplyPlan, TaskSource};
pub use listing::{Listing, ListingRules};
pub use work::{CONFLICTS_FOLDER, TaskPaths};
