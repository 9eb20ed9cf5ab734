//! Finds the git folders below a folder, and the `.git` files that point to them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use super::layout::{GitLayout, line, pointer_in};
use super::tracked;
use crate::error::{Error, Result};
use crate::files::{nearly_real, without_dots};
use crate::git_config;

/// Each git folder is two mounts, and each file one.
const MAX_FOLDERS: usize = 200;
const MAX_FILES: usize = 1000;
/// A launch searches level by level, and stops after this many folders.
const MAX_SEARCHED: usize = 50_000;
/// A level with fewer folders is not worth starting threads for.
const WIDE_LEVEL: usize = 128;
/// Tools clone into these and delete them again, which a mount would prevent.
const OF_TOOLS: [&str; 5] = [".terraform", "__pycache__", "_deps", "node_modules", "site-packages"];

#[derive(Debug, PartialEq)]
pub enum GitPlace {
    Folder(PathBuf),
    /// A `.git` that is a file.
    Pointer(PathBuf),
    /// A `.git` that is a link.
    Link(PathBuf),
    /// A folder that cannot be listed.
    Closed(PathBuf),
}

/// What must be kept from a session that can write some folders. Every path is canonical.
#[derive(Debug, Default)]
pub struct Repositories {
    pub folders: Vec<FoundGitFolder>,
    /// The `.git` files that lead where no session can write.
    pub pointers: Vec<PathBuf>,
    /// The files of the workspace that a repository's settings include.
    pub included: Vec<PathBuf>,
    /// Git folders that are made of links, so that no copy can stand in for them.
    pub irregular: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct FoundGitFolder {
    pub path: PathBuf,
    /// The main checkout, if that is among the folders. For a bare repository it is `path`.
    pub main: Option<PathBuf>,
    /// The folders whose objects it borrows, as after `git clone --shared`.
    pub alternates: Vec<PathBuf>,
    /// Those of its subfolders that git inside reads where they are.
    pub borrowed: Vec<&'static str>,
}

impl Repositories {
    /// `own` is the workspace's, whose folder may lie outside of `tops`.
    pub fn find(tops: &[&Path], skip: &[&Path], own: Option<&GitLayout>) -> Result<Self> {
        let (mut folders, mut pointers) = (Vec::new(), Vec::new());
        for top in tops {
            for place in search(top, skip, false) {
                match place {
                    GitPlace::Folder(path) if !is_test_data(top, &path) => folders.push(path),
                    GitPlace::Pointer(path) => pointers.push(path),
                    GitPlace::Link(path) if path.parent() == Some(top) => {
                        return Err(linked(&path));
                    }
                    GitPlace::Folder(_) | GitPlace::Link(_) | GitPlace::Closed(_) => {}
                }
            }
        }
        let own = own.map(|git| git.common.clone());
        folders.extend(
            own.filter(|it| is_git_folder(it) && !skip.iter().any(|hidden| it.starts_with(hidden))),
        );
        folders.sort();
        // A submodule's folder is looked after with the one that holds it.
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        let is_fixed = |path: &Path| {
            folders.iter().any(|folder| path.starts_with(folder))
                || !tops.iter().any(|top| path.starts_with(top))
        };
        pointers.retain(|file| {
            target_of(file).is_some_and(|it| is_fixed(&it) && is_fixed(&nearly_real(&it)))
        });
        pointers.sort();
        pointers.dedup();
        if folders.len() > MAX_FOLDERS || pointers.len() > MAX_FILES {
            return Err(Error::new(format!(
                "this session could write over {MAX_FOLDERS} git repositories, or {MAX_FILES} \
                 submodules and worktrees"
            ))
            .hint("start in one project's folder, or name the others in workspace.hide"));
        }

        let mut found = Self::default();
        for path in &folders {
            let is_link = |name: &&str| path.join(name).is_symlink();
            let parts = ["HEAD", "config", "index", "logs", "objects", "packed-refs", "refs"];
            if parts.iter().any(is_link) || path.join("commondir").exists() {
                found.irregular.push(path.clone());
                continue;
            }
            let included = included_by(path).into_iter().filter(|file| !is_fixed(file));
            found
                .included
                .extend(included.filter(|file| !skip.iter().any(|it| file.starts_with(it))));
            let by_pointer = pointers
                .iter()
                .find(|file| target_of(file).is_some_and(|it| nearly_real(&it) == *path));
            let main = match by_pointer {
                Some(file) => file.parent(),
                None if !tops.iter().any(|top| path.starts_with(top)) => None,
                None if path.ends_with(".git") => path.parent(),
                None => Some(path.as_path()),
            };
            let listed = line(&path.join("objects/info"), "alternates").unwrap_or_default();
            let alternates =
                listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            let alternates = alternates.map(PathBuf::from).collect();
            let mut borrowed = vec!["objects", "lfs", "modules"];
            borrowed.retain(|name| path.join(name).symlink_metadata().is_ok_and(|it| it.is_dir()));
            found.folders.push(FoundGitFolder {
                path: path.clone(),
                main: main.map(Into::into),
                alternates,
                borrowed,
            });
        }
        Ok(Self { pointers, ..found })
    }

    /// The git folders of the clones below a checkout, relative to it.
    pub fn nested_in(&self, root: &Path) -> Vec<PathBuf> {
        let below = self.folders.iter().filter(|folder| folder.main.as_deref() != Some(root));
        below.filter_map(|folder| Some(folder.path.strip_prefix(root).ok()?.into())).collect()
    }
}

fn linked(path: &Path) -> Error {
    Error::new(format!("{} is a link, which a session could point at a repository of its own", path.display()))
        .hint("make it a file, which git takes too: to=$(readlink .git) && rm .git && echo \"gitdir: $to\" >.git")
}

/// A bare repository whose files the project tracks must stay ordinary files.
fn is_test_data(top: &Path, folder: &Path) -> bool {
    let inner = folder.strip_prefix(top).unwrap_or(folder);
    !folder.ends_with(".git")
        && folder != top
        && !tracked::among(top, vec![inner.into()]).is_empty()
}

/// Where a `.git` file points, unless it takes a detour that a link could change.
fn target_of(file: &Path) -> Option<PathBuf> {
    let root = file.parent()?;
    let target = pointer_in(root)?;
    let own_part = target.strip_prefix(root).unwrap_or(&target).components();
    let mut after_start =
        own_part.skip_while(|part| matches!(part, Component::ParentDir | Component::CurDir));
    after_start.all(|part| part != Component::ParentDir).then(|| without_dots(&target))
}

fn included_by(git_folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![git_folder.join("config")]);
    while let Some(file) = pending.pop().filter(|_| found.len() < MAX_FILES) {
        let text =
            file.parent().zip(file.file_name()).and_then(|(folder, name)| line(folder, name));
        for setting in text.and_then(|text| git_config::parse(&text)).unwrap_or_default() {
            if setting.is_include()
                && let Ok(real) = file.with_file_name(&setting.value).canonicalize()
                && real.is_file()
                && !found.contains(&real)
            {
                found.push(real.clone());
                pending.push(real);
            }
        }
    }
    found
}

/// Unless it `is_whole`, it leaves out the insides of git folders and what tools have downloaded.
pub fn search(top: &Path, skip: &[&Path], is_whole: bool) -> Vec<GitPlace> {
    let (mut places, mut level) = (Vec::new(), vec![top.to_owned()]);
    let mut room = if is_whole { usize::MAX } else { MAX_SEARCHED };
    while !level.is_empty() {
        level.retain(|folder| !skip.contains(&folder.as_path()));
        level.truncate(room);
        room -= level.len();
        let look = |folder: &PathBuf| look(folder, is_whole || folder == top, is_whole);
        let found: Vec<_> = if level.len() < WIDE_LEVEL {
            level.iter().map(look).collect()
        } else {
            level.par_iter().map(look).collect()
        };
        level.clear();
        for (here, below) in found {
            places.extend(here);
            level.extend(below);
        }
    }
    places.retain(
        |place| !matches!(place, GitPlace::Pointer(file) if skip.contains(&file.as_path())),
    );
    places
}

/// What one folder is or has, and the folders in it to search next.
fn look(folder: &Path, enters_caches: bool, is_whole: bool) -> (Vec<GitPlace>, Vec<PathBuf>) {
    let (mut places, mut below) = (Vec::new(), Vec::new());
    let Ok(entries) = folder.read_dir() else {
        return (vec![GitPlace::Closed(folder.into())], below);
    };
    let (mut has_head, mut is_cache) = (false, false);
    for entry in entries.flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
        // On macOS, git takes any spelling.
        let is = |known: &str| name.as_bytes().eq_ignore_ascii_case(known.as_bytes());
        has_head |= is("HEAD");
        is_cache |= is("CACHEDIR.TAG");
        if kind.is_dir() {
            if is_whole || !OF_TOOLS.iter().any(|tools| is(tools)) {
                below.push(entry.path());
            }
        } else if is(".git") {
            places.push(if kind.is_symlink() { GitPlace::Link } else { GitPlace::Pointer }(
                entry.path(),
            ));
        }
    }
    let is_repository = has_head && is_git_folder(folder);
    if is_repository {
        places.push(GitPlace::Folder(folder.into()));
    }
    if (is_repository && !is_whole) || (is_cache && !enters_caches) {
        below.clear();
    }
    (places, below)
}

/// Git's own test, near enough.
pub fn is_git_folder(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}
