//! What projects and running sessions keep under `~/.clause`, and how it is freed.

pub mod abandoned;
pub mod checkpoints;
pub mod clipboard;
pub mod docker_stores;
pub mod git_sessions;
pub mod names;
pub mod ownership;
pub mod prune;
pub mod receipts;
pub mod registry;
pub mod rewind;
pub mod sweep;
pub mod tasks;
