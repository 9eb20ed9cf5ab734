//! How Claude finds an editor: each one leaves a `PORT.lock` in the `ide` folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;
use serde_json::json;

use crate::files::Untrusted;
use crate::host::Host;
use crate::{claude_names, text};

pub const FOLDER: &str = "ide";
/// An editor sets it in its own terminals. It makes Claude connect to that lock unasked.
pub const PORT_VARIABLE: &str = "CLAUDE_CODE_SSE_PORT";
/// Without it, Claude tries to install its extension into the editor whose terminal it is in.
pub const NO_INSTALL_VARIABLE: &str = "CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL";
pub const TOKEN_HEADER: &str = "x-claude-code-ide-authorization";
/// Claude says "Opened changes in NAME".
const UNNAMED: &str = "your editor";
const MAX_LOCK_BYTES: u64 = 256 << 10;

/// Has no `Debug`: the token lets its holder run code on the host.
pub struct Editor {
    pub name: String,
    pub port: u16,
    pub token: Option<String>,
    /// The workspace as this editor spells it, which may be by way of a link.
    pub root: PathBuf,
    /// Its current folder, which it lists first.
    pub folder: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EditorLock {
    pid: Option<i32>,
    #[serde(default)]
    workspace_folders: Vec<PathBuf>,
    ide_name: Option<String>,
    transport: String,
    auth_token: Option<String>,
}

/// Where a Claude on the host would look.
pub fn lock_folders(host: &Host) -> Vec<PathBuf> {
    let mut folders = vec![claude_names::host_folder(host), host.home.join(".claude")];
    folders.dedup();
    folders.iter().map(|folder| folder.join(FOLDER)).collect()
}

/// That of the editor in whose terminal this process runs.
pub fn terminals_port(host: &Host) -> Option<u16> {
    host.var(PORT_VARIABLE)?.parse().ok()
}

/// The running editors for a canonical folder, best first: the `preferred` port's, then those
/// whose own folder is nearest, then the newest.
pub fn editors(lock_folders: &[PathBuf], root: &Path, preferred: Option<u16>) -> Vec<Editor> {
    let mut found = Vec::new();
    for folder in lock_folders.iter().filter_map(|folder| Untrusted::open(folder).ok()) {
        for name in folder.names().unwrap_or_default() {
            let Some((port, lock, written)) = name.to_str().and_then(|name| read(&folder, name))
            else {
                continue;
            };
            let folders = lock.workspace_folders.iter().filter(|open| open.is_absolute());
            let holding = folders.filter_map(|open| {
                let real = open.canonicalize().ok()?;
                Some((real.iter().count(), open.join(root.strip_prefix(real).ok()?)))
            });
            let is_preferred = preferred == Some(port);
            if let Some((depth, root)) = holding.max().or(is_preferred.then(|| (0, root.into()))) {
                let name = text::printable(lock.ide_name.as_deref().unwrap_or(UNNAMED));
                let folder = lock.workspace_folders.first().cloned();
                let editor = Editor { name, port, token: lock.auth_token, root, folder };
                found.push(((is_preferred, depth, written), editor));
            }
        }
    }
    found.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    found.into_iter().map(|(_, editor)| editor).collect()
}

fn read(folder: &Untrusted, name: &str) -> Option<(u16, EditorLock, SystemTime)> {
    let port = name.strip_suffix(".lock")?.parse().ok()?;
    let contents = folder.read(name, MAX_LOCK_BYTES).ok()??;
    let lock: EditorLock = serde_json::from_str(&text::decode(&contents)).ok()?;
    let written = folder.dir().symlink_metadata(name).ok()?.modified().ok()?.into_std();
    // An editor that crashed leaves its lock, and anyone may have its port by now.
    let pid = lock.pid.filter(|pid| *pid > 0).and_then(Pid::from_raw);
    let runs = pid.is_none_or(|pid| test_kill_process(pid).is_ok());
    (runs && lock.transport == "ws").then_some((port, lock, written))
}

/// A lock's text. It has no pid, because Claude deletes a lock whose process it cannot see.
pub fn lock(name: Option<&str>, folder: &Path, token: &str) -> String {
    let name = name.unwrap_or(UNNAMED);
    json!({ "workspaceFolders": [folder], "ideName": name, "transport": "ws", "authToken": token })
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terminals_editor_comes_first_and_then_the_nearest_that_runs() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let root = top.join("project");
        std::fs::create_dir_all(top.join("project-b")).unwrap();
        std::fs::create_dir_all(&root).unwrap();
        std::os::unix::fs::symlink(&root, top.join("alias")).unwrap();
        let alive = std::process::id();
        for (port, folder, pid) in
            [(1, "", alive), (2, "alias", alive), (3, "project-b", alive), (4, "project", 1 << 30)]
        {
            let lock =
                json!({ "pid": pid, "workspaceFolders": [top.join(folder)], "transport": "ws" });
            std::fs::write(top.join(format!("{port}.lock")), format!("\u{feff}{lock}\r\n"))
                .unwrap();
        }
        std::fs::write(top.join("5.lock"), "{\"pid\":").unwrap();
        let found = |preferred| editors(std::slice::from_ref(&top), &root, preferred);
        let ports = |preferred| found(preferred).iter().map(|one| one.port).collect::<Vec<_>>();
        assert_eq!([ports(None), ports(Some(4)), ports(Some(5))], [[2, 1]; 3]);
        assert_eq!(ports(Some(3)), [3, 2, 1]);
        assert_eq!(found(None)[0].root, top.join("alias"));
    }
}
