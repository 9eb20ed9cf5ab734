//! `--worktree`. Git runs in a container, because a checkout runs the repository's hooks and filters.

use std::path::Path;
use std::sync::Arc;

use super::Session;
use crate::engine::Mount;
use crate::error::{OrLog, Result};
use crate::home::Setup;
use crate::observer::Observer;
use crate::plan::{Maintenance, Purpose, Request, Workspace};
use crate::prepare::Prepared;
use crate::protocol::process::Command;
use crate::workspace::create_worktree_folder;

pub async fn add(
    setup: &Setup,
    repository: &Path,
    path: &Path,
    branch: &str,
    observer: Arc<dyn Observer>,
) -> Result<()> {
    create_worktree_folder(path, branch)?;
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
