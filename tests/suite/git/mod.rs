mod hooks;
mod identity;
mod signing;
mod worktrees;
