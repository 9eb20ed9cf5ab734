//! Where a workspace's git folder is. A container can write every pointer read here, so one that
//! leads out of the workspace counts only if the other side points back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::{Untrusted, nearly_real, without_dots};
use crate::{git_config, text};

const MAX_POINTER_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// Canonical, as is every path here.
    pub root: PathBuf,
    pub git: Option<GitLayout>,
    /// Where `.git` points, if nothing there confirms it.
    pub unverified: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GitLayout {
    /// Holds the objects. It is outside the root for a linked worktree or a submodule.
    pub common: PathBuf,
    /// A linked worktree's own entry in `common/worktrees`.
    pub entry: Option<PathBuf>,
    /// The main working tree, if it is a submodule's and so does not hold `common`.
    submodule: Option<PathBuf>,
}

impl Layout {
    pub fn read(root: &Path) -> Result<Self> {
        let top = Untrusted::open(root)?;
        let pointer = pointer_in(root);
        let git = match &pointer {
            Some(pointer) => verify(root, pointer),
            None => top.folder(".git").map(|it| GitLayout {
                common: it.path().into(),
                entry: None,
                submodule: None,
            }),
        };
        let unverified = pointer.filter(|_| git.is_none()).map(|path| without_dots(&path));
        Ok(Self { root: root.into(), git, unverified })
    }

    /// The repository that `folder` lies in.
    pub fn enclosing(folder: &Path) -> Result<Option<Self>> {
        let root = folder.ancestors().find(|root| root.join(".git").symlink_metadata().is_ok());
        root.map(Self::read).transpose()
    }

    /// What names the project: a linked worktree belongs to that of its repository. Only a session
    /// that has both folders can make the entry that links them.
    pub fn project_root(&self) -> &Path {
        let Some(git) = self.git.as_ref().filter(|git| git.entry.is_some()) else {
            return &self.root;
        };
        // As with a `.bare` folder beside the worktrees.
        let is_its_own =
            |folder: &&Path| pointer_in(folder).is_some_and(|it| nearly_real(&it) == git.common);
        git.common.parent().filter(is_its_own).unwrap_or(git.main_root())
    }

    /// The git folder, if it needs a mount of its own.
    pub fn outside_git_dir(&self) -> Option<&Path> {
        let common = self.git.as_ref().map(|git| git.common.as_path());
        common.filter(|common| !common.starts_with(&self.root))
    }
}

impl GitLayout {
    /// The folder that holds this checkout's HEAD.
    pub fn own_folder(&self) -> &Path {
        self.entry.as_deref().unwrap_or(&self.common)
    }

    /// `None` if HEAD is detached, or kept in a reftable.
    pub fn branch(&self) -> Option<String> {
        let head = line(self.own_folder(), "HEAD")?;
        head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(Into::into)
    }

    /// The repository's own settings, which a container can write.
    pub fn settings(&self) -> Vec<git_config::Setting> {
        line(&self.common, "config").and_then(|text| git_config::parse(&text)).unwrap_or_default()
    }

    /// The main working tree, or the git folder itself if the repository is bare.
    pub fn main_root(&self) -> &Path {
        self.main_checkout().unwrap_or(&self.common)
    }

    /// The main working tree, which a bare repository does not have.
    pub fn main_checkout(&self) -> Option<&Path> {
        if self.common.ends_with(".git") { self.common.parent() } else { self.submodule.as_deref() }
    }

    /// The linked worktree that has this branch checked out. The main one is never chosen: a
    /// session in any worktree can rewrite its HEAD.
    pub fn worktree_of(&self, branch: &str) -> Option<PathBuf> {
        let on_branch =
            |folder: &Path| line(folder, "HEAD") == Some(format!("ref: refs/heads/{branch}"));

        entries(&self.common).into_iter().filter(|entry| on_branch(entry)).find_map(|entry| {
            let root = checkout(&entry)?;
            (Layout::read(&root).ok()?.git?.entry? == entry).then_some(root)
        })
    }
}

pub(super) fn line(folder: &Path, name: impl AsRef<Path>) -> Option<String> {
    let bytes = Untrusted::open(folder).ok()?.read(name, MAX_POINTER_FILE).ok()??;
    Some(text::decode(&bytes).trim().to_owned())
}

fn entries(common: &Path) -> Vec<PathBuf> {
    let list = || {
        let folder = Untrusted::open(common).ok()?.folder("worktrees")?;
        let names = folder.names().ok()?;
        Some(names.iter().filter_map(|name| Some(folder.folder(name)?.path().to_owned())).collect())
    };
    list().unwrap_or_default()
}

/// The worktree that an entry names, if it names the entry too. Only the last part of that is
/// compared, so that a repository which was moved still has its worktrees.
fn checkout(entry: &Path) -> Option<PathBuf> {
    let root = entry.join(line(entry, "gitdir")?).parent()?.canonicalize().ok()?;
    let name = Path::new("worktrees").join(entry.file_name()?);
    Path::new(&line(&root, ".git")?).ends_with(name).then_some(root)
}

/// Where the `.git` file in a folder points. It is read just as git reads it, since a blank at its
/// end makes it another path.
pub fn pointer_in(root: &Path) -> Option<PathBuf> {
    let bytes = Untrusted::open(root).ok()?.read(".git", MAX_POINTER_FILE).ok()??;
    let mut path = bytes.strip_prefix(b"gitdir: ")?;
    while let [start @ .., b'\r' | b'\n'] = path {
        path = start;
    }
    Some(root.join(OsStr::from_bytes(path.split(|byte| *byte == 0).next()?)))
}

/// Whether a git folder says that this is its checkout.
pub(super) fn points_back(git_folder: &Path, root: &Path) -> bool {
    let is_root = |path: &Path| path.canonicalize().is_ok_and(|path| path == root);
    if let Some(back) = line(git_folder, "gitdir") {
        return git_folder.join(back).parent().is_some_and(is_root);
    }
    checkout_in_settings(git_folder).is_some_and(|back| is_root(&back))
}

/// A submodule's git folder names its checkout there.
fn checkout_in_settings(git_folder: &Path) -> Option<PathBuf> {
    let settings = git_config::parse(&line(git_folder, "config")?)?;
    let back = settings.into_iter().rfind(|setting| setting.key == "core.worktree")?;
    Some(git_folder.join(back.value))
}

/// Whether a checkout's `.git` file points to this git folder, and no link leads to the checkout.
/// Its path may be relative to the git folder.
pub fn names_this_git_folder(git_folder: &Path, checkout: &Path) -> bool {
    let root = without_dots(&git_folder.join(checkout));
    git_folder.join(checkout).ancestors().all(|part| !part.is_symlink())
        && !root.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        && pointer_in(&root).is_some_and(|target| nearly_real(&target) == git_folder)
}

/// The repository that `pointer` leads to, if that lies in `root` or names it.
fn verify(root: &Path, pointer: &Path) -> Option<GitLayout> {
    let target = pointer.canonicalize().ok()?;
    let is_inside = target.starts_with(root) && target != root;
    if !is_inside && !points_back(&target, root) {
        return None;
    }
    let (common, entry) = match target.parent().filter(|parent| parent.ends_with("worktrees")) {
        Some(worktrees) if target.join("gitdir").exists() => {
            (worktrees.parent()?, Some(target.clone()))
        }
        _ => (target.as_path(), None),
    };
    let folder = Untrusted::open(common).ok()?;
    let is_repository = folder.contains("HEAD") && folder.folder("objects").is_some();
    // A session in a parent folder could dress that up as a repository, but not rename it.
    let is_plausible = !root.starts_with(common)
        || common.extension().is_some_and(|end| end == "git")
        || common.ends_with(".git");
    let named = checkout_in_settings(common);
    let submodule =
        named.filter(|it| names_this_git_folder(common, it)).map(|it| without_dots(&it));
    (is_repository && is_plausible).then(|| GitLayout {
        common: common.to_owned(),
        entry,
        submodule,
    })
}

/// Where a project's worktrees are made.
pub fn worktrees_folder(root: &Path) -> PathBuf {
    let mut beside = root.as_os_str().to_owned();
    beside.push(".worktrees");
    beside.into()
}

/// Where a branch's worktree is made.
pub fn worktree_path(root: &Path, branch: &str) -> PathBuf {
    worktrees_folder(root).join(branch.replace('/', "-"))
}

/// Makes the empty folder at a [`worktree_path`].
pub fn create_worktree_folder(path: &Path, branch: &str) -> Result<Untrusted> {
    let base = path.ancestors().nth(2).unwrap_or(Path::new("/"));
    let folder = Untrusted::open(base)?.create_folder(path.strip_prefix(base).unwrap_or(path))?;
    if !folder.names()?.is_empty() {
        let message = format!("{} exists, but not as a worktree of {branch}", path.display());
        return Err(Error::new(message).hint("move it away, or choose another branch name"));
    }
    Ok(folder)
}
