//! `--worktree`. Git runs in a container, because a checkout runs the repository's hooks and filters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Command, Observer, Prepared, Request, Workspace};
use crate::claude::Credential;
use crate::engine::Mount;
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::home::Setup;
use crate::workspace::Layout;

/// It is locked, so that no prune in a session that cannot see it takes it for deleted.
const ADD: &str = r#"
git check-ref-format --branch "$1" >/dev/null || exit
if git show-ref --quiet --verify "refs/heads/$1" || [ -n "$(git for-each-ref "refs/remotes/*/$1")" ]
then git worktree add --lock "$2" "$1"
else git worktree add --lock -b "$1" "$2"
fi"#;

pub enum Worktree {
    Existing(PathBuf),
    /// Would be made at this path, from this repository.
    New {
        path: PathBuf,
        repository: PathBuf,
    },
}

pub fn find(folder: &Path, branch: &str) -> Result<Worktree> {
    let found = Layout::enclosing(folder)?.and_then(|layout| Some((layout.root, layout.git?)));
    let (repository, git) = found.ok_or_else(|| {
        Error::new(format!("{} is not in a git repository", folder.display()))
            .hint("--worktree needs one with at least one commit")
    })?;
    if branch.is_empty() || branch.starts_with(['-', '.']) || branch.contains(char::is_control) {
        return Err(
            Error::new(format!("{branch:?} is not a branch name")).hint("try one like fix/login")
        );
    }
    if let Some(path) = git.worktree_of(branch) {
        return Ok(Worktree::Existing(path));
    }
    let mut beside = git.main_root().as_os_str().to_owned();
    beside.push(".worktrees");
    Ok(Worktree::New { path: Path::new(&beside).join(branch.replace('/', "-")), repository })
}

pub async fn add(
    setup: &Setup,
    repository: &Path,
    path: &Path,
    branch: &str,
    observer: Arc<dyn Observer>,
) -> Result<()> {
    let base = path.ancestors().nth(2).unwrap_or(Path::new("/"));
    let folder = Untrusted::open(base)?.create_folder(path.strip_prefix(base).unwrap_or(path))?;
    if !folder.names()?.is_empty() {
        return Err(Error::new(format!(
            "{} exists, but not as a worktree of {branch}",
            path.display()
        ))
        .hint("move it away, or choose another branch name"));
    }
    let mut setup = setup.clone();
    setup.settings.workspace.path = crate::home::settings::WorkspacePath::Host;
    setup.settings.workspace.checkpoint = false;
    setup.settings.container.on_create.clear();
    setup.settings.host.ports.0.clear();
    let request = Request {
        workspace: Workspace::Folder { path: repository.into(), explicit: false },
        mounts: vec![Mount { source: path.into(), target: path.into(), read_only: false }],
        credential: Some(Credential::Missing),
        adds_worktree: true,
        ..Request::new("worktree")
    };
    let add = async {
        let session = Prepared::gather(&setup, request).await?.open(observer).await?;
        let command = Command::new(["sh", "-c", ADD, "sh", branch, &path.to_string_lossy()]);
        let captured = async { session.spawn(command).await?.capture(b"").await }.await;
        session.close().await?;
        captured?.success("git cannot add the worktree")
    };
    add.await.map(drop).inspect_err(|_| {
        // Only if they are still empty.
        path.ancestors().take(2).for_each(|made| drop(fs_err::remove_dir(made)));
    })
}
