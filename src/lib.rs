//! Run Claude Code in a Podman or Docker container.

mod claude;
mod error;
mod files;
mod gateway;
mod home;
mod host;
mod text;
mod workspace;

/// The `clause` command.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
