//! Translates paths between the container and the editor, and only those that the container sees.

use std::path::{Component, Path, PathBuf};

use ignore::gitignore::Gitignore;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::workspace::hide;

const FILE_SCHEME: &str = "file://";
/// No system takes a longer path, and each folder in a path costs a lookup.
const MAX_PATH_BYTES: usize = 4096;

/// What of the host's files the editor may be asked about, and may tell of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SharedFiles {
    /// The workspace's canonical path on the host.
    pub root: PathBuf,
    /// The same folder's path in the container.
    pub workdir: PathBuf,
    /// The paths, relative to either, where the container sees something other than the host does.
    pub covered: Vec<PathBuf>,
    /// The patterns of `workspace.hide`, which also cover files that appear during the session.
    pub hide: Vec<String>,
}

pub struct Paths {
    shared: SharedFiles,
    hide: Gitignore,
    /// The root as the editor spells it.
    editors_root: PathBuf,
    editors_folder: Option<PathBuf>,
}

impl Paths {
    pub fn new(shared: &SharedFiles, editors_root: &Path, folder: Option<&Path>) -> Result<Self> {
        let hide = hide::compile(&shared.root, &shared.hide)?;
        let (editors_root, editors_folder) = (editors_root.into(), folder.map(Path::to_owned));
        Ok(Self { shared: shared.clone(), hide, editors_root, editors_folder })
    }

    /// Takes only a regular file or one that is yet to be made, since an editor would hang on a
    /// FIFO.
    pub fn to_editor(&self, inside: &str) -> Option<String> {
        if inside.len() > MAX_PATH_BYTES {
            return None;
        }
        let relative = Path::new(inside).strip_prefix(&self.shared.workdir).ok()?;
        // Some editors take a backslash for a slash, and Vim runs what is between backticks.
        let special = |character: char| character.is_control() || "\\`".contains(character);
        let plain = !relative.to_str()?.contains(special);
        let is_file = self.shared.root.join(relative).metadata().map_or(true, |it| it.is_file());
        (plain && is_file && self.is_shared(relative)).then(|| spell(&self.editors_root, relative))
    }

    pub fn to_container(&self, outside: &str) -> Option<String> {
        let outside = Path::new(outside);
        if !outside.is_absolute() {
            return None;
        }
        let below = |root: &Path, path: &Path| path.strip_prefix(root).map(Path::to_owned).ok();
        let relative = below(&self.editors_root, outside)
            .or_else(|| below(&self.shared.root, outside))
            .or_else(|| below(&self.shared.root, &resolve(outside)?))?;
        self.is_shared(&relative).then(|| spell(&self.shared.workdir, &relative))
    }

    /// Neovim writes a mention's path relative to its current folder. That may have changed since
    /// its lock was written, so this is only for a path that comes without any of the file's text.
    pub fn mention_to_container(&self, written: &str) -> Option<String> {
        let folder = self.editors_folder.clone().unwrap_or_default();
        self.to_container(folder.join(written).to_str()?)
    }

    /// Claude escapes nothing in a URI, but editors undo escapes, and so would read another path.
    pub fn uri_to_editor(&self, uri: &str) -> Option<String> {
        let path = self.to_editor(uri.strip_prefix(FILE_SCHEME).unwrap_or(uri))?;
        let escaped = path.replace('%', "%25").replace('#', "%23").replace('?', "%3F");
        Some(format!("{FILE_SCHEME}{escaped}"))
    }

    /// Editors differ in whether they escape, so each reading that names a file must be shared.
    pub fn uri_to_container(&self, uri: &str) -> Option<String> {
        let written = uri.strip_prefix(FILE_SCHEME).unwrap_or(uri);
        let mut path = self.to_container(&percent_decode_str(written).decode_utf8().ok()?)?;
        if Path::new(written).symlink_metadata().is_ok() {
            path = self.to_container(written)?;
        }
        Some(format!("{FILE_SCHEME}{path}"))
    }

    /// Translates the paths in a message, which may name other files.
    pub fn text_to_container(&self, text: &str) -> String {
        let folder = |root: &Path| format!("{}/", spell(root, Path::new("")));
        text.replace(&folder(&self.editors_root), &folder(&self.shared.workdir))
    }

    /// The path must be visible both under its own name and where its links lead.
    fn is_shared(&self, relative: &Path) -> bool {
        let root = &self.shared.root;
        let is_visible = |path: &Path| {
            let is_folder = || root.join(path).is_dir();
            !self.shared.covered.iter().any(|covered| path.starts_with(covered))
                && !self.hide.matched_path_or_any_parents(path, is_folder()).is_ignore()
        };
        relative.components().all(|part| matches!(part, Component::Normal(_)))
            && is_visible(relative)
            && resolve(&root.join(relative))
                .is_some_and(|real| real.strip_prefix(root).is_ok_and(is_visible))
    }
}

/// The real path, of which the end need not exist. A link that leads nowhere has none.
fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
}

fn spell(root: &Path, relative: &Path) -> String {
    root.join(relative).components().collect::<PathBuf>().display().to_string()
}
