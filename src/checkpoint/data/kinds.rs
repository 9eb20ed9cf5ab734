//! What a name says about a file or folder of data. Pure.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::checkpoint::host_run::names;
use crate::checkpoint::limits::MIB;
use crate::checkpoint::paths;

/// Tools make these folders again, and sessions delete them all the time.
const REGENERATED: &[&str] = &[
    ".angular",
    ".astro",
    ".aws-sam",
    ".build",
    ".cache",
    ".cxx",
    ".dart_tool",
    ".direnv",
    ".docusaurus",
    ".eggs",
    ".expo",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".output",
    ".parcel-cache",
    ".pixi",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".serverless",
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
    "cdk.out",
    "cmake-build-debug",
    "cmake-build-release",
    "coverage",
    "dist",
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "playwright-report",
    "storybook-static",
    "target",
    "vendor",
    "venv",
    "zig-out",
];

/// Each of these folders is build output only beside a name with one of these endings.
const OUTPUT_OF_PROJECTS: [(&[&str], &[&str]); 5] = [
    (&["Library", "Logs", "Obj", "Temp", "obj"], &["ProjectSettings"]),
    (&["TestResults", "bin", "obj"], &[".csproj", ".fsproj", ".sln", ".vbproj"]),
    (&["blob-report", "out", "test-results"], &["package.json"]),
    (&["bin", "out"], &["go.mod", "build.gradle", "build.gradle.kts"]),
    (&["deps"], &["mix.exs"]),
];

/// A database server keeps one of these at the top of its folder.
const STORE_MARKERS: [&str; 4] = ["PG_VERSION", "WiredTiger", "ibdata1", "mysql.ibd"];

const JOURNAL_ENDINGS: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];

/// A folder that holds one of these was made by a tool, whatever its name.
pub const TOOL_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

pub fn is_regenerated(folder: &Path) -> bool {
    REGENERATED.iter().any(|name| folder.ends_with(name))
}

/// `siblings` lists the names beside the folder, and is called only if they matter.
pub fn is_output_of_project(folder: &Path, siblings: impl FnOnce() -> Vec<OsString>) -> bool {
    let mut endings: Vec<&str> = Vec::new();
    for (outputs, project_files) in OUTPUT_OF_PROJECTS {
        if outputs.iter().any(|name| folder.ends_with(name)) {
            endings.extend(project_files);
        }
    }
    !endings.is_empty() && siblings().iter().any(|name| has_ending(name.as_ref(), &endings))
}

/// Whether a folder with these names is a database whose files only make sense together.
pub fn is_store(names: &[OsString]) -> bool {
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let is_manifest = |name: &OsString| name.as_encoded_bytes().starts_with(b"MANIFEST-");
    STORE_MARKERS.into_iter().any(has) || (has("CURRENT") && names.iter().any(is_manifest))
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

pub fn is_like_journal(path: &Path) -> bool {
    has_ending(path, &JOURNAL_ENDINGS)
}

/// SQLite makes this file again from the journal itself.
pub fn is_index_of_journal(path: &Path) -> bool {
    has_ending(path, &["-shm"])
}

fn is_database(path: &Path) -> bool {
    has_extension(path, &["db", "db3", "ddb", "duckdb", "sqlite", "sqlite3"])
}

/// The database that SQLite or DuckDB keeps this file for. It must never meet another version of that.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let bytes = paths::to_bytes(path);
    let stem = JOURNAL_ENDINGS.iter().find_map(|ending| bytes.strip_suffix(ending.as_bytes()))?;
    let database = paths::from_bytes(stem);
    is_database(database).then(|| database.into())
}

/// Where the journals of this file would be, if it is a database.
pub fn journals_of(path: &Path) -> Vec<PathBuf> {
    if !is_database(path) {
        return Vec::new();
    }
    let journal = |ending: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(ending);
        PathBuf::from(name)
    };
    JOURNAL_ENDINGS.map(journal).into()
}

/// A session can write to a linked file unnoticed, so none that the host may run comes back that way.
/// A link to a scratch file would hold on to disk space that no receipt mentions.
pub fn may_be_linked(path: &Path, mode: u16, size: u64) -> bool {
    let may_be_hook = mode & 0o111 != 0 && size <= MIB;
    !may_be_hook && !is_scratch(path) && names::reason(path).is_none()
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| paths::to_bytes(path).ends_with(ending.as_bytes()))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}

fn lies_in(path: &Path, folders: &[&str]) -> bool {
    path.ancestors().skip(1).any(|folder| folders.iter().any(|name| folder.ends_with(name)))
}
