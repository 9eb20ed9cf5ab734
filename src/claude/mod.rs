//! All that is known of the Claude Code command line.

pub mod account;
pub mod command_line;
pub mod conversation;
pub mod credential;
pub mod dialog;
pub mod exchange;
pub mod export;
pub mod failure;
pub mod flags;
pub mod ide;
pub mod import;
mod keychain;
pub mod last_words;
pub mod links;
mod merge;
pub mod project_folder;
pub mod provider;
pub mod running;
pub mod scopes;
pub mod scrub;
pub mod sdk;
pub mod spending;
pub mod state;
pub mod stream;
pub mod switches;

pub use credential::Credential;

/// For a pattern that is written in the source.
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is fixed")
}

/// `list` has spaces between its words.
fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
