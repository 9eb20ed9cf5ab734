//! A workspace: its git layout, and what is hidden in it.

pub mod git_config;
pub mod global_ignore;
pub mod hide;
mod layout;

pub use hide::Hidden;
pub use layout::Layout;
