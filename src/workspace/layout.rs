//! Where a workspace's git folder is. A container can write every pointer read here, so one that
//! leads out of the workspace counts only if the other side points back.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::Untrusted;
use crate::{git_config, text};

const MAX_POINTER_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// Canonical, as is every path here.
    pub root: PathBuf,
    pub git: Option<GitLayout>,
    /// `.git` is a pointer that nothing confirms.
    pub unverified: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GitLayout {
    /// Holds the objects. It is outside the root for a linked worktree or a submodule.
    pub common: PathBuf,
    /// A linked worktree's own entry in `common/worktrees`.
    pub entry: Option<PathBuf>,
    /// The entries of the worktrees outside the root, which a container would take for deleted.
    pub outside_worktrees: Vec<PathBuf>,
    /// `hooks` is a folder or is missing, so it can be mounted.
    pub plain_hooks: bool,
}

impl Layout {
    pub fn read(root: &Path) -> Result<Self> {
        let top = Untrusted::open(root)?;
        let pointer = line(root, ".git")
            .and_then(|line| Some(line.strip_prefix("gitdir:")?.trim().to_owned()));
        let found = match &pointer {
            Some(pointer) => verify(root, pointer),
            None => top.folder(".git").map(|folder| (folder.path().to_owned(), None)),
        };
        let git = found.and_then(|(common, entry)| {
            let folder = Untrusted::open(&common).ok()?;
            let is_outside =
                |entry: &PathBuf| checkout(entry).is_some_and(|it| !it.starts_with(root));
            Some(GitLayout {
                outside_worktrees: entries(&common).into_iter().filter(is_outside).collect(),
                plain_hooks: folder.folder("hooks").is_some() || !folder.contains("hooks"),
                common,
                entry,
            })
        });
        Ok(Self { root: root.into(), unverified: pointer.is_some() && git.is_none(), git })
    }

    /// The repository that `folder` lies in.
    pub fn enclosing(folder: &Path) -> Result<Option<Self>> {
        let root = folder.ancestors().find(|root| root.join(".git").symlink_metadata().is_ok());
        root.map(Self::read).transpose()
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
        if self.common.ends_with(".git") { self.common.parent() } else { None }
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

fn line(folder: &Path, name: &str) -> Option<String> {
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

/// The common folder and the worktree's entry, if `pointer` leads to a repository that names `root`.
fn verify(root: &Path, pointer: &str) -> Option<(PathBuf, Option<PathBuf>)> {
    let target = root.join(pointer).canonicalize().ok()?;
    let is_root = |path: &Path| path.canonicalize().is_ok_and(|path| path == root);
    let (common, entry) = if let Some(back) = line(&target, "gitdir") {
        let worktrees = target.parent().filter(|parent| parent.ends_with("worktrees"))?;
        is_root(target.join(back).parent()?)
            .then_some((worktrees.parent()?, Some(target.clone())))?
    } else {
        let settings = git_config::parse(&line(&target, "config")?)?;
        let back = settings.into_iter().rfind(|setting| setting.key == "core.worktree")?;
        is_root(&target.join(back.value)).then_some((target.as_path(), None))?
    };
    let folder = Untrusted::open(common).ok()?;
    let is_repository = folder.contains("HEAD") && folder.folder("objects").is_some();
    // A session in a parent folder could dress that up as a repository, but not rename it.
    let is_plausible = !root.starts_with(common)
        || common.extension().is_some_and(|end| end == "git")
        || common.ends_with(".git");
    (is_repository && is_plausible).then(|| (common.to_owned(), entry))
}

/// Where a project's worktrees are made.
pub fn worktrees_folder(root: &Path) -> PathBuf {
    let mut beside = root.as_os_str().to_owned();
    beside.push(".worktrees");
    beside.into()
}
