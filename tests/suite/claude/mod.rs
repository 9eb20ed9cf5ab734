//! Claude Code's logins, providers and set-up.

mod endpoint;
mod import;
mod login;
mod providers;
