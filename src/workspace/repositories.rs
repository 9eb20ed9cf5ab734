//! Finds the git folders below a folder, and the `.git` files that point to them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use super::layout::{Layout, line, pointer_in, points_back};
use super::tracked;
use crate::error::{Error, Result};
use crate::files::{nearly_real, without_dots};
use crate::git_config::{self, Setting};
use crate::text;

/// Each git folder is two mounts, and each file one.
const MAX_FOLDERS: usize = 200;
const MAX_FILES: usize = 1000;
/// A mount other than the workspace is searched level by level, up to this many folders.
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
    /// The `.git` files of the checkouts that these folders name.
    pub pointers: Vec<PathBuf>,
    /// The `.git` files of other repositories, and the files that a repository's settings include.
    pub read_only: Vec<PathBuf>,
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

/// Where to look for repositories.
pub struct RepositorySearch<'a> {
    pub tops: &'a [&'a Path],
    pub skip: &'a [&'a Path],
    /// The workspace's layout, whose git folder may lie outside of `tops`.
    pub own: Option<&'a Layout>,
    pub home: &'a Path,
    /// Whether an earlier session has had a copy of a git folder.
    pub was_copied: &'a dyn Fn(&Path) -> bool,
}

impl RepositorySearch<'_> {
    pub fn run(&self) -> Result<Repositories> {
        let (folders, pointers) = self.places()?;
        let mut found = Repositories::default();
        let is_guarded = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        for file in pointers {
            let Some(target) = target_of(&file) else { continue };
            let (real, root) = (nearly_real(&target), file.parent().unwrap_or(&file));
            if self.is_writable(&target) && !is_guarded(&target) {
                continue;
            }
            // A second checkout of one index would have submodules that nothing guards.
            let is_only_checkout = points_back(&real, root) || real.parent() == Some(root);
            if is_guarded(&real) && is_only_checkout {
                found.pointers.push(file);
            } else if !self.is_writable(&real) || self.tops.contains(&root) {
                found.read_only.push(file);
            }
        }
        for path in &folders {
            let is_link = |name: &&str| path.join(name).is_symlink();
            let parts = ["HEAD", "config", "index", "logs", "objects", "packed-refs", "refs"];
            if parts.iter().any(is_link) || path.join("commondir").exists() {
                found.irregular.push(path.clone());
                continue;
            }
            for file in included_by(path, self.home) {
                if self.is_writable(&file) && !is_guarded(&file) {
                    check_included(path, &file)?;
                    found.read_only.push(file);
                }
            }
            found.folders.push(self.describe(path, &found.pointers));
        }
        Ok(found)
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.tops.iter().any(|top| path.starts_with(top))
            && !self.skip.iter().any(|it| path.starts_with(it))
    }

    /// The git folders and the `.git` files.
    fn places(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let (mut folders, mut pointers) = (Vec::new(), Vec::new());
        for top in self.tops {
            let is_workspace = self.own.is_some_and(|own| own.root == *top);
            let depth = if is_workspace { SearchDepth::Workspace } else { SearchDepth::Mount };
            for place in search(top, self.skip, depth) {
                match place {
                    GitPlace::Folder(path) if self.is_repository(top, &path) => folders.push(path),
                    GitPlace::Pointer(path) => pointers.push(path),
                    GitPlace::Link(path) if path.parent() == Some(top) => {
                        return Err(linked(&path));
                    }
                    GitPlace::Folder(_) | GitPlace::Link(_) | GitPlace::Closed(_) => {}
                }
            }
        }
        let own = self.own.and_then(|own| own.git.as_ref()).map(|git| git.common.clone());
        folders.extend(own.filter(|it| {
            is_git_folder(it) && !self.skip.iter().any(|hidden| it.starts_with(hidden))
        }));
        folders.sort();
        // A submodule's folder is looked after with the one that holds it.
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        pointers.sort();
        pointers.dedup();
        if folders.len() > MAX_FOLDERS || pointers.len() > MAX_FILES {
            return Err(Error::new(format!(
                "this session could write over {MAX_FOLDERS} git repositories, or {MAX_FILES} \
                 submodules and worktrees"
            ))
            .hint("start in one project's folder, or name the others in workspace.hide"));
        }
        Ok((folders, pointers))
    }

    /// A bare repository whose files the project tracks is test data, and must stay ordinary files.
    fn is_repository(&self, top: &Path, folder: &Path) -> bool {
        let inner = folder.strip_prefix(top).unwrap_or(folder);
        folder.ends_with(".git")
            || (self.was_copied)(folder)
            || tracked::among(top, vec![inner.into()]).is_empty()
    }

    fn describe(&self, path: &Path, pointers: &[PathBuf]) -> FoundGitFolder {
        let leads_here =
            |file: &&PathBuf| target_of(file).is_some_and(|it| nearly_real(&it) == path);
        let main = match pointers.iter().find(leads_here) {
            _ if path.ends_with(".git") && self.is_writable(path) => path.parent(),
            Some(file) => file.parent(),
            None if self.is_writable(path) => Some(path),
            None => None,
        };
        let listed = line(&path.join("objects/info"), "alternates").unwrap_or_default();
        let alternates = listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut borrowed = vec!["objects", "lfs", "modules", "hooks"];
        borrowed.retain(|name| path.join(name).symlink_metadata().is_ok_and(|it| it.is_dir()));
        FoundGitFolder {
            path: path.into(),
            main: main.map(Into::into),
            alternates: alternates.map(PathBuf::from).collect(),
            borrowed,
        }
    }
}

impl Repositories {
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

/// A mount can keep only a file that is there, and cannot keep a link.
fn check_included(git_folder: &Path, file: &Path) -> Result<()> {
    if file.is_file() && nearly_real(file) == file {
        return Ok(());
    }
    let (folder, file) = (git_folder.display(), text::printable(&file.to_string_lossy()));
    Err(Error::new(format!(
        "the settings in {folder} include {file}, which a session could make or redirect"
    ))
    .hint("make it a plain file, if only an empty one, or remove the include"))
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

/// By the settings of a repository, its worktrees and its submodules. Some may not exist.
fn included_by(git_folder: &Path, home: &Path) -> Vec<PathBuf> {
    let (mut folders, mut pending) = (vec![git_folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop().filter(|_| pending.len() < MAX_SEARCHED) {
        pending.extend(["config", "config.worktree"].map(|name| folder.join(name)));
        for top in ["modules", "worktrees"]
            .map(|name| folder.join(name))
            .iter()
            .filter(|it| !it.is_symlink())
        {
            for place in search(top, &[], SearchDepth::Mount) {
                if let GitPlace::Folder(inner) = place {
                    folders.push(inner);
                }
            }
        }
    }
    let mut found = Vec::new();
    while let Some(file) = pending.pop().filter(|_| found.len() < MAX_FILES) {
        let text =
            file.parent().zip(file.file_name()).and_then(|(folder, name)| line(folder, name));
        let settings = text.and_then(|text| git_config::parse(&text)).unwrap_or_default();
        for Setting { value, .. } in settings.into_iter().filter(Setting::is_include) {
            let named =
                value.strip_prefix("~/").map_or(file.with_file_name(&value), |it| home.join(it));
            // A link outside of the workspace may lead into it.
            for path in [without_dots(&named), nearly_real(&named)] {
                if !found.contains(&path) {
                    found.push(path.clone());
                    pending.push(path);
                }
            }
        }
    }
    found
}

#[derive(Clone, Copy, PartialEq)]
pub enum SearchDepth {
    /// It leaves out the insides of git folders, and what tools have downloaded.
    Workspace,
    /// It also leaves out caches. In a workspace, a session could pass a folder off as one.
    Mount,
    Whole,
}

pub fn search(top: &Path, skip: &[&Path], depth: SearchDepth) -> Vec<GitPlace> {
    let (mut places, mut level) = (Vec::new(), vec![top.to_owned()]);
    let mut room = if depth == SearchDepth::Mount { MAX_SEARCHED } else { usize::MAX };
    while !level.is_empty() {
        level.retain(|folder| !skip.contains(&folder.as_path()));
        level.truncate(room);
        room -= level.len();
        let look = |folder: &PathBuf| look(folder, depth, folder == top);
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
fn look(folder: &Path, depth: SearchDepth, is_top: bool) -> (Vec<GitPlace>, Vec<PathBuf>) {
    let (mut places, mut below, is_whole) = (Vec::new(), Vec::new(), depth == SearchDepth::Whole);
    let Ok(entries) = folder.read_dir() else {
        return (vec![GitPlace::Closed(folder.into())], below);
    };
    let (mut has_head, mut has_git, mut is_cache) = (false, false, false);
    for entry in entries.flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
        // On macOS, git takes any spelling.
        let is = |known: &str| name.as_bytes().eq_ignore_ascii_case(known.as_bytes());
        has_head |= is("HEAD");
        has_git |= is(".git");
        is_cache |= is("CACHEDIR.TAG");
        if kind.is_dir() {
            if is_whole || !OF_TOOLS.iter().any(|tools| is(tools)) {
                below.push(entry.path());
            }
        } else if is(".git") && kind.is_symlink() {
            places.push(GitPlace::Link(entry.path()));
        } else if is(".git") {
            places.push(GitPlace::Pointer(entry.path()));
        }
    }
    let is_named_git = folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"));
    let is_repository = if is_whole {
        // `git init` would complete it, and keep its settings.
        is_named_git || (has_head && is_git_folder(folder))
    } else {
        // A session can dress a checkout up as a bare repository.
        has_head && (is_named_git || !has_git) && is_git_folder(folder)
    };
    if is_repository {
        places.push(GitPlace::Folder(folder.into()));
    }
    if (is_repository && !is_whole) || (is_cache && !is_top && depth == SearchDepth::Mount) {
        below.clear();
    }
    (places, below)
}

/// Git's own test, near enough.
pub fn is_git_folder(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}
