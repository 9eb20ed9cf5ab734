//! Run Claude Code in a Podman or Docker container.

mod agent;
pub mod ask;
mod checkpoint;
mod claude;
mod cli;
mod engine;
mod error;
mod files;
mod gateway;
mod home;
mod host;
mod json;
mod plan;
mod server;
mod session;
mod text;
mod workspace;

#[cfg(test)]
#[path = "../tests/suite/mock/mod.rs"]
mod mock;

pub use cli::main;
