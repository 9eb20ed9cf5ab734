//! Headless work: turns, named conversations and cowork.

pub mod conversations;
pub mod cowork;
mod report;
mod seed;
mod turn;
mod updates;

#[cfg(test)]
mod tests;

pub use report::{Report, Tools};
pub use seed::Seed;
pub use turn::{Input, Turn};
pub use updates::{Update, Updates};
