//! A workspace: its git layout, what is hidden in it, and what a session did to it.

mod checkpoint;
mod git_config;
pub mod hide;
mod layout;

pub use checkpoint::{Checkpoints, Extras, Look, Presence, Progress, Receipt, Recording, Scope};
pub use hide::Hidden;
pub use layout::Layout;
