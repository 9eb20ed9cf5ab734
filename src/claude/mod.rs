//! All that is known of the Claude Code command line.

pub mod command_line;
pub mod credential;
pub mod failure;
pub mod flags;
pub mod ide;
pub mod import;
mod keychain;
pub mod last_words;
pub mod links;
pub mod provider;
pub mod running;
pub mod scrub;
pub mod sdk;
pub mod spending;
pub mod state;
pub mod stream;
pub mod switches;

pub use credential::Credential;
