//! The settings that git inside reads beside a repository's `config`: the files that it includes,
//! a worktree's own, and those of each submodule and nested clone. A session can write all of them.

use std::path::{Path, PathBuf};

use crate::files::Untrusted;
use crate::git_config::{self, Setting};
use crate::text;
use crate::workspace::Layout;

const MAX_FOLDERS: usize = 5000;
const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 2000;
/// Of all files together.
const MAX_BYTES: u64 = 4 << 20;

/// Those of each file. `main` is what the repository's `config` holds, and `nested` has the git
/// folders in the workspace, relative to it.
pub fn read(layout: &Layout, main: &[Setting], nested: &[PathBuf]) -> Vec<Vec<Setting>> {
    let mut tops = vec![layout.root.as_path()];
    let mut pending = configs_below(&layout.root, nested.to_vec());
    if let Some(git) = &layout.git {
        tops.push(&git.common);
        pending.extend(included(&git.common.join("config"), main).take(MAX_FILES));
        pending.push(git.own_folder().join("config.worktree"));
        pending.extend(configs_below(git.own_folder(), vec!["modules".into()]));
    }
    let (mut found, mut room) = (Vec::new(), MAX_BYTES);
    for _ in 0..MAX_FILES {
        let Some(path) = pending.pop() else { break };
        let Some(bytes) = read_below(&tops, &path, room) else { continue };
        room -= bytes.len() as u64;
        let settings = git_config::parse(&text::decode(&bytes)).unwrap_or_default();
        pending.extend(included(&path, &settings).take(MAX_FILES.saturating_sub(pending.len())));
        found.push(settings);
    }
    found
}

/// Whatever the condition is, since a session can change the branch that it asks about.
fn included(file: &Path, settings: &[Setting]) -> impl Iterator<Item = PathBuf> {
    settings
        .iter()
        .filter(|setting| setting.is_include())
        .map(|setting| file.with_file_name(&setting.value))
}

/// The `config` of each git folder at or below these relative paths. A submodule's name may have
/// slashes, and it may have submodules of its own.
fn configs_below(top: &Path, mut pending: Vec<PathBuf>) -> Vec<PathBuf> {
    let Ok(top) = Untrusted::open(top) else { return Vec::new() };
    let mut files = Vec::new();
    for _ in 0..MAX_FOLDERS {
        let Some(path) = pending.pop() else { break };
        if path.iter().count() > MAX_DEPTH {
            continue;
        }
        let Some(folder) = top.below(&path) else { continue };
        if folder.contains("HEAD") {
            files.push(folder.path().join("config"));
            pending.push(path.join("modules"));
        } else {
            let names = folder.names().unwrap_or_default();
            let room = MAX_FOLDERS.saturating_sub(pending.len());
            pending.extend(names.iter().take(room).map(|name| path.join(name)));
        }
    }
    files
}

/// `None` for a file elsewhere, which a session could name but cannot see.
fn read_below(tops: &[&Path], path: &Path, limit: u64) -> Option<Vec<u8>> {
    let real = path.canonicalize().ok()?;
    let top = tops.iter().find(|top| real.starts_with(top))?;
    let folder = Untrusted::open(top).ok()?.below(real.strip_prefix(top).ok()?.parent()?)?;
    folder.read(real.file_name()?, limit).ok()?
}
