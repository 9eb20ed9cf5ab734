//! Keeps a plan's guards true while its session runs.

mod events;
mod hidden;
mod losses;
pub mod spellings;
mod watch;

pub use hidden::HiddenFiles;
pub use losses::Losses;
pub use watch::GuardWatch;
