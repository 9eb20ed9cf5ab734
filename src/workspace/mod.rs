//! A workspace: its git layout, and what is hidden in it.

pub mod builds;
pub mod git_index;
pub mod hide;
mod host_git;
pub mod ignore_rules;
mod layout;
pub mod repositories;
pub mod tools;
mod tracked;

pub use hide::Hidden;
pub use host_git::{
    FilterGuards, HostGit, OwnCommitter, Signing, SigningKey, is_listed, is_preference,
};
pub use layout::{
    GitLayout, Layout, create_worktree_folder, names_this_git_folder, pointer_in, worktree_path,
    worktrees_folder,
};
pub use repositories::is_git_folder;
