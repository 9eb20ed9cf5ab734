//! What a name says about a file or folder of data. Pure.

use std::path::{Path, PathBuf};

use crate::checkpoint::host_run::names;
use crate::checkpoint::limits::MIB;
use crate::checkpoint::paths;

/// Tools make these folders again, and sessions delete them all the time.
const REGENERATED: &[&str] = &[
    ".angular",
    ".build",
    ".cache",
    ".dart_tool",
    ".direnv",
    ".docusaurus",
    ".eggs",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".parcel-cache",
    ".pixi",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    ".yarn",
    ".zig-cache",
    "DerivedData",
    "Pods",
    "__pycache__",
    "_build",
    "bower_components",
    "build",
    "cmake-build-debug",
    "cmake-build-release",
    "coverage",
    "dist",
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "target",
    "vendor",
    "venv",
    "zig-out",
];

/// A folder that holds one of these was made by a tool, whatever its name.
pub const TOOL_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

pub fn is_regenerated(folder: &Path) -> bool {
    REGENERATED.iter().any(|name| folder.ends_with(name))
}

/// Among data, such a name may be a label or a topic, as in `images/target`.
pub fn is_ordinary_word(folder: &Path) -> bool {
    ["build", "coverage", "dist", "target", "vendor"].iter().any(|name| folder.ends_with(name))
}

/// It is kept like any data, but nobody misses it.
pub fn is_scratch(path: &Path) -> bool {
    has_extension(path, &["class", "o", "pid", "pyc", "tsbuildinfo"])
        || lies_in(path, &["cache", "caches"])
}

/// Every build writes such a file again.
pub fn is_compiled(path: &Path, mode: u16, size: u64) -> bool {
    // Some file systems mark every file as a program, so one with an extension does not count.
    let is_program = mode & 0o111 != 0 && size > MIB && path.extension().is_none();
    is_program || has_extension(path, &["a", "dll", "dylib", "exe", "map", "pdb", "so"])
}

pub fn is_log(path: &Path) -> bool {
    has_extension(path, &["log"]) || lies_in(path, &["log", "logs"])
}

/// The database that SQLite keeps this file for. It must never meet another version of that.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let suffixes = ["-wal", "-shm", "-journal"];
    let stem = suffixes.iter().find_map(|it| paths::to_bytes(path).strip_suffix(it.as_bytes()))?;
    let database = paths::from_bytes(stem);
    has_extension(database, &["db", "db3", "sqlite", "sqlite3"]).then(|| database.into())
}

/// A link moves a file's change time, so that no longer tells its versions apart. A file that the
/// host may run must stay under that watch, since a session can set the other times back.
pub fn may_be_linked(path: &Path, mode: u16, size: u64) -> bool {
    let may_be_hook = mode & 0o111 != 0 && size <= MIB;
    !may_be_hook && names::reason(path).is_none()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}

fn lies_in(path: &Path, folders: &[&str]) -> bool {
    path.ancestors().skip(1).any(|folder| folders.iter().any(|name| folder.ends_with(name)))
}
