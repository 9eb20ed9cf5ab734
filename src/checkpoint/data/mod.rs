//! The user's data that a tree leaves out: the folders and the larger files that git ignores, and
//! the untracked files that are too large to copy.
//!
//! It is listed and kept once, when a session begins, and compared with that list at the end. It is
//! in no tree, so turns never look at it, and neither a patch nor a task can carry it.

mod compare;
mod entry;
mod keeping;
pub mod kinds;
mod links;
mod listing;
mod live_stores;
mod reader;
mod summary;

pub use compare::changes_since;
pub use entry::{DataChange, DataEntry, Kept, latest_list, load_changes, load_list};
pub use entry::{store_changes, store_list};
pub use keeping::Keeper;
pub use links::Links;
pub use live_stores::mark_live_stores;
pub use reader::DataReader;
pub use summary::{DataSummary, DeletedData};
