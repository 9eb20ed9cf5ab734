//! Run Claude Code in a Podman or Docker container.

mod claude;
mod cli;
mod engine;
mod error;
mod files;
mod gateway;
mod home;
mod host;
mod plan;
mod session;
mod text;
mod workspace;

pub use cli::main;
