//! Tasks: worktrees whose start clause has recorded, so that their work can be applied or discarded.

mod copy;
mod discard;
mod naming;
mod record;
mod start;
mod transfer;
mod withheld;

#[cfg(test)]
mod tests;

pub use discard::{DISCARDED, Discarded, Disposal};
pub use record::Task;
pub use start::{Origin, TaskName};
pub use transfer::TaskTransfer;
