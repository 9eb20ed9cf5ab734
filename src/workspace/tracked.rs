//! Which folders hold a file that git tracks. The index is read as data, since the git program
//! would run whatever the repository configures.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::git_index;
use crate::files::Untrusted;
use crate::{git_config, text};

const MAX_INDEX_BYTES: u64 = 512 << 20;
const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// Those of `folders`, which are relative to `root`, that any repository around them tracks
/// something in. Where an index cannot be read, that is all of its folders.
pub fn among(root: &Path, folders: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let folders: Vec<_> = folders.into_iter().map(|folder| (root.join(&folder), folder)).collect();
    let mut below: BTreeMap<&Path, Vec<(&Path, &PathBuf)>> = BTreeMap::new();
    let mut is_top = BTreeMap::new();
    for (whole, folder) in &folders {
        for top in whole.ancestors() {
            if *is_top.entry(top).or_insert_with(|| top.join(".git").exists()) {
                let inner = whole.strip_prefix(top).unwrap_or(whole);
                below.entry(top).or_default().push((inner, folder));
            }
        }
    }
    let mut tracked = BTreeSet::new();
    for (top, folders) in below {
        let Some(git_folder) = git_folder(top) else { continue };
        let listing = IndexListing::read(&git_folder);
        for (inner, folder) in folders {
            if listing.as_ref().is_none_or(|listing| listing.has(inner)) {
                tracked.insert(folder.clone());
            }
        }
    }
    tracked
}

/// The folders below a checkout's top in which git tracks a file of this name.
pub fn folders_with(top: &Path, name: &str) -> Vec<PathBuf> {
    let Some(paths) = git_folder(top).and_then(|folder| listed_paths(&folder)) else {
        return Vec::new();
    };
    let ending = format!("/{name}");
    let folders = paths.iter().filter_map(|path| path.strip_suffix(ending.as_bytes()));
    folders.map(|folder| OsStr::from_bytes(folder).into()).collect()
}

/// `None` if the index cannot be read. A new repository has none yet, and lists nothing.
fn listed_paths(git_folder: &Untrusted) -> Option<Vec<Vec<u8>>> {
    match git_folder.read("index", MAX_INDEX_BYTES).ok()? {
        Some(index) => {
            git_index::paths(&index, |name| git_folder.read(name, MAX_INDEX_BYTES).ok()?)
        }
        None => Some(Vec::new()),
    }
}

/// The folder that holds a checkout's index. A session can make it any folder of the host's, but
/// learns only whether an index there lists a name.
fn git_folder(top: &Path) -> Option<Untrusted> {
    if let Ok(folder) = Untrusted::open(&top.join(".git")) {
        return Some(folder);
    }
    let pointer = small_file(&Untrusted::open(top).ok()?, ".git")?;
    let target = pointer.strip_prefix(b"gitdir:")?.trim_ascii();
    Untrusted::open(&top.join(OsStr::from_bytes(target))).ok()
}

fn small_file(folder: &Untrusted, name: &str) -> Option<Vec<u8>> {
    folder.read(name, MAX_SMALL_FILE_BYTES).ok()?
}

/// What one index lists.
struct IndexListing {
    /// Each as [`spelling`] gives it.
    sorted: Vec<Vec<u8>>,
    ignores_case: bool,
}

impl IndexListing {
    fn read(git_folder: &Untrusted) -> Option<Self> {
        let paths = listed_paths(git_folder)?;
        let ignores_case = ignores_case(git_folder) == Some(true);
        let mut sorted: Vec<_> =
            paths.into_iter().map(|path| spelling(path, ignores_case)).collect();
        sorted.sort();
        Some(Self { sorted, ignores_case })
    }

    /// An empty path is the checkout's top.
    fn has(&self, path: &Path) -> bool {
        let name = spelling(path.as_os_str().as_bytes().into(), self.ignores_case);
        if name.is_empty() {
            !self.sorted.is_empty()
        } else {
            git_index::lists(&self.sorted, &name)
        }
    }
}

/// Git notes it when it makes a repository on such a disk.
fn ignores_case(git_folder: &Untrusted) -> Option<bool> {
    let config = match small_file(git_folder, "commondir") {
        Some(pointer) => {
            let common = git_folder.path().join(OsStr::from_bytes(pointer.trim_ascii()));
            small_file(&Untrusted::open(&common).ok()?, "config")?
        }
        None => small_file(git_folder, "config")?,
    };
    let settings = git_config::parse(&text::decode(&config))?;
    Some(settings.into_iter().rfind(|setting| setting.key == "core.ignorecase")?.value == "true")
}

/// One for all the ways in which a disk may spell the path. macOS also takes accents apart.
fn spelling(mut path: Vec<u8>, ignores_case: bool) -> Vec<u8> {
    if path.is_ascii() {
        if ignores_case {
            path.make_ascii_lowercase();
        }
        return path;
    }
    let composed: String = String::from_utf8_lossy(&path).nfc().collect();
    if ignores_case { composed.to_lowercase().into() } else { composed.into() }
}
