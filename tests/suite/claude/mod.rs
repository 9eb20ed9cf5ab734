//! Claude Code's logins, providers and set-up.

mod endpoint;
mod export;
mod import;
pub mod login;
mod project_folder;
mod providers;
