//! Keeps a plan's guards true while its session runs.

mod events;
pub mod spellings;
mod watch;

pub use watch::GuardWatch;
