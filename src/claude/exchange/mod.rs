//! What an import and an export share: how one side's conversations and memory join the other's.
//!
//! Each side keeps its own lines and only gains those that it lacks. Lines are known by their ids
//! and not by their bytes, since each direction rewrites them.

mod alignment;
mod dating;
#[cfg(test)]
mod fixtures;
mod folder;
pub mod hidden;
pub mod memory;
mod newest;
mod outline;
mod placing;
mod transfer;

pub use dating::Retention;
pub use folder::{
    FileStamp, conversation_named, conversations_in, file_name, is_namesake, replace,
};
pub use newest::is_newer;
pub use outline::{ASIDE, Line};
pub use placing::Arrival;
pub use transfer::{ConversationTransfer, plan_transfers};
