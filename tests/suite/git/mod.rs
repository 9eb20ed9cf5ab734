mod identity;
mod signing;
mod worktrees;
