//! What happened within a session: its turns, and who made each change.
//!
//! All of it rests on the session's word. So it only sorts the changes that a checkpoint holds, and
//! the receipt does not use it.

mod list;
pub mod log;
mod timeline;
mod writer;

pub use list::ListedTurn;
pub use log::{Author, Prompt};
pub use timeline::{Timeline, add_rest, next_author};
pub use writer::TurnWriter;
