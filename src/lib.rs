//! Run Claude Code in a Podman or Docker container.

mod agent;
pub mod ask;
mod checkpoint;
mod claude;
mod claude_names;
mod cli;
mod control;
mod diagnostics;
mod engine;
mod error;
mod files;
mod gateway;
mod git_config;
mod git_copy;
#[cfg(target_os = "linux")]
mod guest;
mod home;
mod host;
mod image;
mod json;
mod notify;
mod observer;
mod plan;
mod prepare;
mod program;
mod protocol;
mod schema;
mod server;
mod session;
mod signals;
mod storage;
mod suggestion;
mod supervisor;
mod terminal;
mod text;
mod tty;
mod workspace;

#[cfg(test)]
#[path = "../tests/suite/mock/mod.rs"]
mod mock;

pub use cli::main;
