//! What a session sees of the project and its git.

pub mod git;
mod hide;
mod layout;
mod private_builds;
