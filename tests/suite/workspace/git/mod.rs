mod copy;
mod filters;
mod hooks;
mod identity;
pub mod signing;
mod worktrees;
