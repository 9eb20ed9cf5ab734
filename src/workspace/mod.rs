//! A workspace: its git layout, and what is hidden in it.

pub mod builds;
pub mod git_index;
pub mod hide;
mod hooks;
mod host_git;
pub mod ignore_rules;
mod layout;
mod tracked;

pub use hide::Hidden;
pub use hooks::HooksCopy;
pub use host_git::{FilterGuards, HostGit, OwnCommitter, Signing, SigningKey};
pub use layout::{Layout, worktrees_folder};
