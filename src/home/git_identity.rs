//! The host's git name and email, for a new profile's `.gitconfig`.

use std::process::{Command, Stdio};

use crate::host::Host;
use crate::text;

pub fn first_gitconfig(host: &Host) -> String {
    let Some(git) = host.which("git") else { return String::new() };
    let entry = |field: &str| {
        // Outside any repository, so that no workspace's configuration is read.
        let output = Command::new(&git)
            .args(["config", "--global", "--includes", "--get", &format!("user.{field}")])
            .env_clear()
            .envs(&host.variables)
            .current_dir("/")
            .stdin(Stdio::null())
            .output();
        let value = text::printable(&text::decode(&output.ok()?.stdout));
        let quoted = value.replace('\\', r"\\").replace('"', "\\\"");
        (!value.is_empty()).then(|| format!("\t{field} = \"{quoted}\"\n"))
    };
    let entries: String = ["name", "email"].into_iter().filter_map(entry).collect();
    if entries.is_empty() { entries } else { format!("[user]\n{entries}") }
}
