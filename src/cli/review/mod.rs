//! Commands that show or revert what a session changed.

pub mod diff;
pub mod rewind;
pub mod undo;
