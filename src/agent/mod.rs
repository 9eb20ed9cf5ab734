//! Headless work: turns, named conversations and cowork.

pub mod conversations;
pub mod cowork;
mod lasting;
mod report;
mod run;
mod seed;
mod summary;
mod turn;
mod updates;

#[cfg(test)]
mod tests;

pub use report::{Report, ToolCounts};
pub use run::{FinishedRun, Frontend, HeadlessRun, RunFolder};
pub use summary::Summary;
pub use turn::{Turn, TurnInput};
pub use updates::{Update, Updates};
