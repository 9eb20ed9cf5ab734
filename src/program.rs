//! The running program's file, which an upgrade can replace or remove at any moment.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// On Linux it leads to the running program, whatever became of its file.
pub const RUNNING: &str = "/proc/self/exe";

/// Where it was started from. A newer version may be there by now.
pub fn path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux adds this to the name of a file that has been replaced.
    Ok(match path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        Some(name) => std::ffi::OsStr::from_bytes(name).into(),
        None => path,
    })
}

/// Starts this very version again, so that the two processes understand each other.
pub fn command() -> io::Result<Command> {
    let path = path()?;
    // A process is named after the file that starts it, so the real path is better while it holds.
    if std::env::current_exe()? == path || !Path::new(RUNNING).exists() {
        return Ok(Command::new(path));
    }
    let mut command = Command::new(RUNNING);
    command.arg0(path);
    Ok(command)
}
