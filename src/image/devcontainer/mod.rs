//! A project's `devcontainer.json`.
//!
//! A session can write it, and a build has a network. So nothing is built or run from the project:
//! the user approves a copy of all that the build reads, and clause uses the copy.

mod build;
mod changes;
mod definition;
mod features;
mod folders;
mod inputs;
mod jsonc;
mod metadata;
mod patterns;
mod run_args;
mod steps;
mod store;
mod variables;

#[cfg(test)]
mod tests;

pub use folders::WorkspaceFolders;
pub use metadata::{LifecycleCommand, Metadata};
pub use store::{ApprovalState, Approved, DevContainerStore};

/// The name of every image that is built for one. The tag tells them apart.
pub const IMAGE: &str = "clause-devcontainer:";
