//! `--worktree`. Git runs in a container, because a checkout runs the repository's hooks and filters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Session;
use crate::engine::Mount;
use crate::error::{Error, OrLog, Result};
use crate::files::Untrusted;
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Maintenance, Purpose, Request, Workspace};
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::workspace::{Layout, worktrees_folder};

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
    let path = worktrees_folder(git.main_root()).join(branch.replace('/', "-"));
    Ok(Worktree::New { path, repository })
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
    let request = Request {
        workspace: Workspace::Folder { path: repository.into(), explicit: false },
        mounts: vec![Mount { source: path.into(), target: path.into(), read_only: false }],
        ..Request::new("worktree", Purpose::Maintenance(Maintenance::AddWorktree))
    };
    let add = async {
        let session = Session::start(Prepared::gather(setup, request).await?, observer).await?;
        let added = run_git(&session, branch, &path.to_string_lossy()).await;
        session.close().await.and(added)
    };
    add.await.inspect_err(|_| {
        // Each goes only if it is still empty.
        for made in path.ancestors().take(2) {
            fs_err::remove_dir(made).or_log("remove the new folder");
        }
    })
}

async fn run_git(session: &Session, branch: &str, path: &str) -> Result<()> {
    let git = async |args: &[&str]| {
        let command = Command::new(["git"].iter().chain(args).copied());
        session.spawn(command).await?.capture(b"").await?.success("git cannot add the worktree")
    };
    git(&["check-ref-format", "--branch", branch]).await?;
    let (local, remote) = (format!("refs/heads/{branch}"), format!("refs/remotes/*/{branch}"));
    let exists = git(&["show-ref", "--verify", &local]).await.is_ok()
        || !git(&["for-each-ref", &remote]).await?.is_empty();
    let target = if exists { &[path, branch][..] } else { &["-b", branch, path] };
    git(&[&["worktree", "add"], target].concat()).await.map(drop)
}
