//! Keeps GitHub's GraphQL API to the listed repositories.
//!
//! A query starts at a listed repository, and follows only fields that stay in it. A mutation names
//! its target by an id that says nothing of its repository, so it may use only the ids that the
//! replies to such queries held.

mod allowed;
mod check;
mod reply;
mod syntax;
mod tokens;

#[cfg(test)]
mod tests;

pub use check::check;
pub use reply::{KnownIds, ReplyShape};
