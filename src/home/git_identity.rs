//! The host's git name and email, for a new profile's `.gitconfig`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Home;
use crate::host::Host;
use crate::text;

pub fn first_gitconfig(host: &Host) -> String {
    let mut entries = String::new();
    for field in ["name", "email"] {
        let value = users_value(host, &format!("user.{field}")).unwrap_or_default();
        if !value.is_empty() {
            let quoted = value.replace('\\', r"\\").replace('"', "\\\"");
            entries += &format!("\t{field} = \"{quoted}\"\n");
        }
    }
    if entries.is_empty() { entries } else { format!("[user]\n{entries}") }
}

/// The last value that comes from no file which a session could have written.
fn users_value(host: &Host, key: &str) -> Option<String> {
    // Outside any repository, so that no workspace's configuration is read.
    let output = Command::new(host.which("git")?)
        .args(["config", "--global", "--includes", "--show-origin", "--null", "--get-all", key])
        .env_clear()
        .envs(&host.variables)
        .current_dir("/")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let home = Home::locate(host);
    let fields: Vec<_> = output.stdout.split(|byte| *byte == 0).collect();
    for [origin, value] in fields.as_chunks().0.iter().rev() {
        let file = Path::new(OsStr::from_bytes(origin.strip_prefix(b"file:")?));
        if !home.was_writable(host, &file.canonicalize().ok()?) {
            return Some(text::printable(&text::decode(value)));
        }
    }
    None
}
