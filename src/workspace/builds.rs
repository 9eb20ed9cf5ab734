//! Finds what `@builds` names: the folders that would break if host and container shared them.
//!
//! A container writes all that is read here. It can keep a folder from its own sight, or have one
//! listed as tracked. The survey refuses that for a folder that has been private.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use rayon::prelude::*;

use super::{ignore_rules, tracked};
use crate::files::{Allowance, Untrusted};
use crate::text;

/// Each is a mount.
pub const MAX_FOLDERS: usize = 100;
/// The search goes level by level, and stops after this many folders.
pub const MAX_SEARCHED: usize = 50_000;
const MAX_FILE_BYTES: u64 = 32 << 20;
/// A level with fewer folders is not worth starting threads for.
const WIDE_LEVEL: usize = 128;

/// Others' files, and projects that only tests read.
const NOT_SEARCHED: &[&str] =
    &[".git", ".hg", ".jj", "__fixtures__", "__pycache__", "fixtures", "node_modules", "testdata"];
/// Their tools make and remove environments in them.
const ENVIRONMENT_HOLDERS: &[&str] = &[".nox", ".pixi", ".tox"];
/// Where Cargo puts its programs, for a `target` that cannot be covered whole.
const CARGO_OUTPUT: [&str; 2] = ["debug", "release"];
/// A lock file with one of these has an add-on that is built for one version of Node.
const ADD_ON_SIGNS: &[&str] =
    &["prebuild-install", "node-pre-gyp", "/bindings\"", "/nan\"", "\nbindings@", "\nnan@"];

#[derive(Debug, Default, PartialEq)]
pub struct Builds {
    /// Relative to the workspace. Some do not exist yet.
    pub folders: Vec<PathBuf>,
    /// Those that cannot be covered whole, since git tracks a file in them.
    pub tracked: Vec<PathBuf>,
    /// A limit was reached, so some are missing.
    pub is_partial: bool,
}

impl Builds {
    /// Adds folders that were found before. The host may have removed one, or be making it anew, so
    /// that nothing in it says what it is.
    pub fn keep(&mut self, root: &Path, earlier: &[PathBuf], skip: &[&Path]) {
        for path in earlier {
            let known = self.folders.iter().chain(&self.tracked).map(PathBuf::as_path);
            let mut known = known.chain(skip.iter().copied());
            let is_known = known.any(|other| other.starts_with(path) || path.starts_with(other));
            let parent = Untrusted::open(root).ok().and_then(|top| top.below(path.parent()?));
            if !is_known && parent.is_some() && can_mount(root, path) {
                self.folders.push(path.clone());
            }
        }
        self.folders.sort();
    }
}

fn can_mount(root: &Path, path: &Path) -> bool {
    !root.join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
}

/// What a folder has from those above it.
#[derive(Clone, Default)]
struct SearchPlace {
    path: PathBuf,
    /// The top of its repository, from where ignore rules count.
    top: PathBuf,
    /// These tools keep one folder for all the packages below their top.
    below_uv: bool,
    below_pnpm: bool,
    below_cargo: bool,
    /// A mount in a linked worktree breaks `git worktree remove` half way. So only a Python
    /// environment that is there gets one, since a session would destroy it.
    in_worktree: bool,
}

#[derive(Default)]
struct Findings {
    existing: Vec<PathBuf>,
    /// Each beside the place that is its parent.
    expected: Vec<(SearchPlace, &'static str)>,
    below: Vec<SearchPlace>,
}

/// `skip` holds relative folders that the container does not see anyway. `other_system` says that
/// the host could not run the container's programs.
pub fn find(root: &Path, skip: &[&Path], other_system: bool) -> Builds {
    let (mut existing, mut expected) = (Vec::new(), Vec::new());
    let (mut level, mut room) = (vec![SearchPlace::default()], MAX_SEARCHED);
    let mut is_partial = false;
    while !level.is_empty() {
        is_partial |= level.len() > room;
        level.truncate(room);
        room -= level.len();
        let look = |place: &SearchPlace| look(root, place, other_system);
        let found: Vec<_> = match level.len() < WIDE_LEVEL {
            true => level.iter().map(look).collect(),
            false => level.par_iter().map(look).collect(),
        };
        level.clear();
        for findings in found {
            existing.extend(findings.existing);
            expected.extend(findings.expected);
            let seen = |place: &SearchPlace| !skip.contains(&place.path.as_path());
            level.extend(findings.below.into_iter().filter(seen));
        }
    }
    // A mount point in build output would keep that from being removed.
    let mut rules = IgnoreRules { root, read: BTreeMap::new(), memory: Allowance::default() };
    let is_open = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    let expected = (expected.into_iter())
        .filter(|(place, _)| !rules.ignore(place) && is_open(&root.join(&place.path)))
        .map(|(place, name)| place.path.join(name));
    let all = existing.into_iter().chain(expected).filter(|path| !skip.contains(&path.as_path()));
    let (mut folders, tracked) = without_tracked(root, all.collect());
    folders.retain(|path| !skip.contains(&path.as_path()));
    is_partial |= folders.len() > MAX_FOLDERS;
    folders.truncate(MAX_FOLDERS);
    folders.sort();
    Builds { folders, tracked, is_partial }
}

/// The folders that may be covered, and those that may not. Inside, a covered file looks deleted,
/// and `git commit -a` would commit that.
fn without_tracked(root: &Path, found: Vec<PathBuf>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let pieces_of = |path: &Path| {
        let is_cargos =
            path.ends_with("target") && root.join(path).with_file_name("Cargo.toml").exists();
        if is_cargos { CARGO_OUTPUT.map(|name| path.join(name)).into() } else { Vec::new() }
    };
    let asked = found.iter().flat_map(|path| pieces_of(path).into_iter().chain([path.clone()]));
    let tracked = tracked::among(root, asked.collect());
    let (mut covered, mut shared) = (Vec::new(), Vec::new());
    for path in found {
        if !tracked.contains(&path) {
            covered.push(path);
            continue;
        }
        shared.push(path.clone());
        if root.join(&path).is_dir() {
            for piece in pieces_of(&path).into_iter().filter(|piece| can_mount(root, piece)) {
                if tracked.contains(&piece) { shared.push(piece) } else { covered.push(piece) }
            }
        }
    }
    shared.truncate(MAX_FOLDERS);
    (covered, shared)
}

fn look(root: &Path, place: &SearchPlace, other_system: bool) -> Findings {
    let folder = root.join(&place.path);
    let (mut folders, mut others) = (BTreeSet::new(), BTreeSet::new());
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        // No engine can mount a name that is not UTF-8.
        let Ok(name) = entry.file_name().into_string() else { continue };
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true => folders.insert(name),
            false => others.insert(name),
        };
    }
    let has = |name: &str| others.contains(name) || folders.contains(name);
    let (mut findings, mut in_worktree) = (Findings::default(), place.in_worktree);
    if place.path != Path::new("") {
        let is_output = has("pyvenv.cfg")
            || (folders.contains("conda-meta"))
            // A session can remove the `Cargo.toml` beside it, but cannot reach this file.
            || (folder.ends_with("target") && has(".rustc_info.json"))
            || (other_system && has("CMakeCache.txt"));
        // As after `python -m venv .` or `cmake .`.
        let has_source = [".git", "pyproject.toml", "CMakeLists.txt"].into_iter().any(has)
            || others.iter().any(|name| name.ends_with(".py"));
        if (is_output && !has_source)
            || ENVIRONMENT_HOLDERS.iter().any(|name| folder.ends_with(name))
        {
            return Findings { existing: vec![place.path.clone()], ..findings };
        }
        in_worktree |= others.contains(".git")
            && read(&folder, ".git")
                .is_some_and(|link| memchr::memmem::find(&link, b"/worktrees/").is_some());
        // Claude makes and removes these itself.
        if place.path.ends_with(".claude/worktrees") || (has("CACHEDIR.TAG") && !has_source) {
            return findings;
        }
    }

    let mentions = |name: &str, signs: &[&str]| {
        let found = |bytes: Vec<u8>| {
            signs.iter().any(|sign| memchr::memmem::find(&bytes, sign.as_bytes()).is_some())
        };
        has(name) && read(&folder, name).is_some_and(found)
    };
    let is_pnpm = has("pnpm-lock.yaml") || has("pnpm-workspace.yaml");
    let has_add_on =
        || ["package-lock.json", "yarn.lock"].iter().any(|name| mentions(name, ADD_ON_SIGNS));
    let rules = [
        (".venv", has("pyproject.toml") && (!place.below_uv || has("uv.lock"))),
        (".tox", has("tox.ini")),
        (".nox", has("noxfile.py")),
        // pnpm ties it to one store, and starts it afresh for any other.
        (
            "node_modules",
            is_pnpm || has("package.json") && !place.below_pnpm && (other_system || has_add_on()),
        ),
        // Cargo would take a program that needs the other side's C library for up to date.
        ("target", has("Cargo.toml") && (!place.below_cargo || has("Cargo.lock"))),
        ("_build", other_system && has("mix.exs")),
        (".build", other_system && has("Package.swift")),
    ];
    let place = SearchPlace {
        top: if has(".git") { place.path.clone() } else { place.top.clone() },
        below_uv: place.below_uv || mentions("pyproject.toml", &["[tool.uv.workspace]"]),
        below_pnpm: place.below_pnpm || has("pnpm-workspace.yaml"),
        below_cargo: place.below_cargo || mentions("Cargo.toml", &["[workspace"]),
        in_worktree,
        ..place.clone()
    };
    for (name, applies) in rules {
        // A mount would follow a link, and cannot cover a file.
        if in_worktree || !applies || others.contains(name) {
            continue;
        }
        match folders.remove(name) {
            true => findings.existing.push(place.path.join(name)),
            false => findings.expected.push((place.clone(), name)),
        }
    }
    folders.retain(|name| !in_worktree || name != "target");
    let searched = folders.iter().filter(|name| !NOT_SEARCHED.contains(&name.as_str()));
    let below = searched.map(|name| SearchPlace { path: place.path.join(name), ..place.clone() });
    findings.below.extend(below);
    findings
}

fn read(folder: &Path, name: &str) -> Option<Vec<u8>> {
    Untrusted::open(folder).ok()?.read(name, MAX_FILE_BYTES).ok()?
}

/// The `.gitignore` files, each read when it is first needed.
struct IgnoreRules<'a> {
    root: &'a Path,
    read: BTreeMap<PathBuf, Gitignore>,
    memory: Allowance,
}

impl IgnoreRules<'_> {
    fn ignore(&mut self, SearchPlace { path, top, .. }: &SearchPlace) -> bool {
        let mut above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let verdict = above.find_map(|folder| {
            let rules = self.read.entry(folder.into()).or_insert_with(|| {
                let bytes = read(&self.root.join(folder), ".gitignore").unwrap_or_default();
                ignore_rules::compile(Path::new(""), &text::decode(&bytes), &mut self.memory)
                    .unwrap_or_else(Gitignore::empty)
            });
            let found = rules.matched_path_or_any_parents(path.strip_prefix(folder).ok()?, true);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of `files` is `PATH` or `PATH=TEXT`.
    fn workspace(files: &str) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in files.split_whitespace() {
            let (name, text) = file.split_once('=').unwrap_or((file, ""));
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        root
    }

    fn found(root: &Path, other_system: bool) -> String {
        let folders = find(root, &[Path::new("skipped")], other_system).folders;
        folders.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_layout_gives_its_folders_on_the_same_system_and_on_another() {
        let same = None;
        for (files, alike, different) in [
            ("pyproject.toml api/pyproject.toml tox.ini", ".tox .venv api/.venv", same),
            ("a/b/c/py311/pyvenv.cfg conda/conda-meta/x", "a/b/c/py311 conda", same),
            (".gitignore=* .direnv/py/pyvenv.cfg .tox/a/pyvenv.cfg", ".direnv/py .tox", same),
            ("pyproject.toml=[tool.uv.workspace] a/pyproject.toml", ".venv", same),
            ("pyvenv.cfg tool/pyvenv.cfg tool/main.py .git/pyvenv.cfg", "", same),
            ("skipped/pyvenv.cfg skipped/a/pyproject.toml t/fixtures/a/pyproject.toml", "", same),
            ("w/.git=/worktrees/w w/Cargo.toml w/a/pyproject.toml w/e/pyvenv.cfg", "w/e", same),
            (".claude/worktrees/w/.venv/pyvenv.cfg", "", same),
            ("pyproject.toml .venv=name", "", same),
            ("package.json web/package.json", "", Some("node_modules web/node_modules")),
            ("package.json node_modules/a/package.json", "", Some("node_modules")),
            ("package.json package-lock.json=prebuild-install", "node_modules", same),
            ("package.json pnpm-workspace.yaml packages/a/package.json", "node_modules", same),
            (".gitignore=/dist dist/a/package.json", "", same),
            (".gitignore=/own own/.git/HEAD own/pyproject.toml", "own/.venv", same),
            ("Cargo.toml=[workspace] a/Cargo.toml target/package/a/Cargo.lock", "target", same),
            ("target/.rustc_info.json target/CACHEDIR.TAG java/target/a.jar", "target", same),
            ("w/.git=/worktrees/w w/target/.rustc_info.json", "", same),
            ("CMakeLists.txt out/CMakeCache.txt mix.exs", "", Some("_build out")),
        ] {
            let root = workspace(files);
            assert_eq!(found(root.path(), false), alike, "{files}");
            assert_eq!(found(root.path(), true), different.unwrap_or(alike), "{files}");
        }
    }

    #[test]
    fn no_folder_is_covered_in_which_git_tracks_a_file() {
        const FILES: &str = "app/Cargo.toml app/target/board.json app/venv/pyvenv.cfg \
            app/venv2/pyvenv.cfg app/pyproject.toml app/.venv-notes";
        const SHARED: &str = "app/.venv app/target/debug app/target/release app/venv2";
        const ALL: &str = "app/.venv app/target app/venv app/venv2";
        let submodule = "git init -q ../top; cd ../top; git submodule -q add ../main sub; cd sub";
        for (change, wanted) in [
            (":", SHARED),
            ("git update-index --index-version 4", SHARED),
            ("git rm -rq --cached app/venv; git add -N app/venv", SHARED),
            ("git update-index --split-index; touch new; git add new", SHARED),
            ("git update-index --split-index; git rm -rq --cached app/venv app/target", ALL),
            ("git sparse-checkout set --sparse-index app", SHARED),
            (
                "git worktree add -q ../linked; cd ../linked",
                "app/.venv app/target/debug app/target/release",
            ),
            (submodule, "app/.venv app/target/debug app/target/release"),
            ("git init -q --separate-git-dir ../elsewhere", SHARED),
            ("git init -q app", SHARED),
            (
                "git config core.ignorecase true; git mv app/venv app/VENV; mv app/VENV app/venv",
                SHARED,
            ),
            ("rm -r app/target app/venv", "app/.venv app/venv2"),
            ("rm .git/index", ALL),
            ("echo damaged >.git/index", ""),
        ] {
            for hash in ["sha1", "sha256"] {
                let scratch = workspace(&FILES.replace("app/", "main/app/"));
                let script = format!(
                    "git config --global user.name a; git config --global user.email a@a
                     git config --global protocol.file.allow always
                     git config --global splitIndex.maxPercentChange 100
                     cd main; git init -q; mkdir a; seq 200 | (cd a; xargs touch); git add .
                     git rm -rq --cached app/venv2; git commit -qm a; {change}; pwd"
                );
                let mut shell = std::process::Command::new("sh");
                shell.args(["-ec", &script]).current_dir(scratch.path()).env_clear();
                shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", scratch.path());
                let output = shell.env("GIT_DEFAULT_HASH", hash).output().unwrap();
                assert!(output.status.success(), "{change}: {output:?}");
                let root = Path::new(str::from_utf8(&output.stdout).unwrap().trim());
                assert_eq!(found(root, false), wanted, "{change}");
                assert_eq!(found(&root.join("app"), false), wanted.replace("app/", ""), "{change}");
                if change == submodule {
                    let from_top = found(root.parent().unwrap(), false);
                    assert_eq!(from_top, wanted.replace("app/", "sub/app/"));
                }
            }
        }
    }

    #[test]
    fn no_link_is_followed_no_fifo_blocks_and_what_exists_comes_before_the_limit() {
        let (root, outside) =
            (workspace("pyproject.toml a/pyproject.toml"), workspace("e/pyvenv.cfg"));
        for name in [".venv", "link"] {
            std::os::unix::fs::symlink(outside.path(), root.path().join(name)).unwrap();
        }
        let mut mkfifo = std::process::Command::new("mkfifo");
        assert!(mkfifo.arg(root.path().join(".gitignore")).status().unwrap().success());
        assert_eq!(found(root.path(), false), "a/.venv");

        let many: String = (0..WIDE_LEVEL).map(|n| format!("{n}/pyproject.toml ")).collect();
        let builds = find(workspace(&(many + "z/z/z/pyvenv.cfg")).path(), &[], false);
        assert!(builds.is_partial && builds.folders.contains(&"z/z/z".into()));
        assert_eq!(builds.folders.len(), MAX_FOLDERS);
    }
}
