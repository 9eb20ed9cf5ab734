//! A project's own Claude folder.
//!
//! Whatever is in Claude's folder runs or instructs in every session that has it. So each project
//! has its own, which follows the profile's. Plain preferences go back by themselves, and the rest
//! only when the user agrees. The login and the project's conversations are mounted from the profile.

mod earlier;
mod keep;
mod names;
mod preferences;
mod refresh;
mod spec;
#[cfg(test)]
mod tests;
mod tree;

pub use keep::SetUpChanges;
pub use names::{MARKETPLACES, OFFICIAL_MARKETPLACE, is_state};
pub use refresh::SessionPlace;
pub use spec::{ProjectFolder, document};
