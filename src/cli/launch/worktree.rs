//! `--task` and `--worktree`: the worktree that a launch runs in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cli::options::Choice;
use crate::cli::ui::{self, Reporter};
use crate::error::{Error, Result};
use crate::files;
use crate::home::Setup;
use crate::observer::Observer;
use crate::session::worktree;
use crate::storage::checkpoints::LaunchLine;
use crate::storage::tasks::{Origin, Task, TaskName};
use crate::workspace::{Layout, worktree_path};

/// At least one of the first two is there.
pub struct WorktreeRequest<'a> {
    pub branch: Option<&'a str>,
    /// That of `--task`.
    pub prompt: Option<&'a str>,
    /// See [`super::ForClaude::again`].
    pub again: &'a [String],
    pub dry_run: bool,
}

pub struct Entered {
    pub root: PathBuf,
    /// `None` for a worktree of the user's own, in which no task was started.
    pub task: Option<Task>,
    /// This launch has made the task.
    pub is_new: bool,
}

impl Entered {
    /// Where the session starts. The task could have put a link in a subfolder's place.
    pub fn folder(&self) -> PathBuf {
        let wanted = self.task.as_ref().map(|task| self.root.join(&task.subfolder));
        let real = wanted.as_ref().and_then(|folder| folder.canonicalize().ok());
        real.filter(|real| Some(real) == wanted.as_ref()).unwrap_or_else(|| self.root.clone())
    }

    /// After a launch that has failed, it removes a new task in which nothing has changed.
    pub async fn take_back(self, setup: &Setup) -> Result<()> {
        let (Some(task), setup) = (self.task.filter(|_| self.is_new), setup.clone()) else {
            return Ok(());
        };
        files::off_thread(move || {
            if task.sessions(&setup.home).is_empty() && !task.disposal(&setup)?.is_unapplied {
                task.discard(&setup)?;
            }
            Ok(())
        })
        .await
    }
}

/// `None` if a dry run has nothing to plan for yet.
pub async fn enter(
    setup: &Setup,
    choice: &Choice,
    request: &WorktreeRequest<'_>,
    reporter: &Arc<Reporter>,
) -> Result<Option<Entered>> {
    let origin = origin_of(setup, choice, request)?;
    if let Some(branch) = request.branch
        && let Some(root) = existing(&origin, branch)?
    {
        let mut entered = Entered { task: Task::at(&setup.home, &root), root, is_new: false };
        if let Some(task) = &entered.task
            && task.is_unfinished(&setup.home)?
        {
            let name = &task.name;
            return Err(Error::new(format!("the task {name} does not have all of its files yet"))
                .hint(format!("if its start was cut short, `clause discard {name}` removes it")));
        }
        if entered.task.is_none() && request.prompt.is_some() && !request.dry_run {
            (entered.task, entered.is_new) =
                (Some(origin.adopt(&entered.root, branch, false, false)?), true);
        }
        return Ok(Some(entered));
    }
    if request.dry_run {
        let prompt = request.prompt.unwrap_or_default();
        ui::say(match request.branch {
            Some(branch) => {
                let path = worktree_path(origin.git.main_root(), branch);
                format!("Would add a worktree for {branch} at {}", path.display())
            }
            None => format!("Would add a worktree at {}", origin.likely_path(prompt).display()),
        });
        return Ok(None);
    }
    let task = make(origin, request, reporter).await;
    reporter.done();
    let task = task?;
    // So that commands typed in the worktree later use the project's profile too.
    if let Some(mapping) = &choice.mapping {
        setup.home.change_mappings(|mappings| mappings.set(&task.root, &mapping.profile))?;
    }
    Ok(Some(Entered { root: task.root.clone(), task: Some(task), is_new: true }))
}

fn origin_of(setup: &Setup, choice: &Choice, request: &WorktreeRequest) -> Result<Origin> {
    let found = Layout::enclosing(&choice.folder)?.and_then(|it| Some((it.git.clone()?, it)));
    let (git, layout) = found.ok_or_else(|| {
        Error::new(format!("{} is not in a git repository", choice.folder.display()))
            .hint("--task and --worktree need one with at least one commit")
    })?;
    if [&layout.root, &git.common, &choice.folder].iter().any(|path| path.to_str().is_none()) {
        return Err(Error::new(format!("the path of {} is not UTF-8", choice.folder.display()))
            .hint("rename the folder"));
    }
    crate::prepare::repository::check_belongs_to(setup, &choice.folder, &layout.root)?;
    let mut subfolder = PathBuf::new();
    if request.prompt.is_some() {
        // A repository that holds the home folder, as for dotfiles, is not the project's.
        if setup.host.home.starts_with(&layout.root) {
            return Err(Error::new(format!("{} holds your home folder", layout.root.display()))
                .hint("start a task in a project that has a repository of its own"));
        }
        subfolder = choice.folder.strip_prefix(&layout.root).unwrap_or(Path::new("")).into();
    }
    let folder = setup.host.cwd.to_string_lossy().into();
    let launch = LaunchLine { folder, words: request.again.into() };
    Ok(Origin { setup: setup.clone(), layout, git, subfolder, launch })
}

fn existing(origin: &Origin, branch: &str) -> Result<Option<PathBuf>> {
    if branch.is_empty() || branch.starts_with(['-', '.']) || branch.contains(char::is_control) {
        return Err(
            Error::new(format!("{branch:?} is not a branch name")).hint("try one like fix/login")
        );
    }
    // A task keeps its name, whichever branch it has switched to.
    let mut tasks = Task::around(&origin.setup.home, &origin.layout.root).into_iter();
    let task = tasks.find(|task| task.branch == branch && task.has_its_worktree());
    Ok(task.map(|task| task.root).or_else(|| origin.git.worktree_of(branch)))
}

async fn make(
    origin: Origin,
    request: &WorktreeRequest<'_>,
    reporter: &Arc<Reporter>,
) -> Result<Task> {
    let name = match request.branch {
        None => TaskName::AfterPrompt(request.prompt.unwrap_or_default().into()),
        Some(branch) => {
            let is_new = !origin.knows_branch(branch)?;
            // Only git can check out anything but a copy of this checkout.
            if !is_new || request.prompt.is_none() {
                let root = worktree_path(origin.git.main_root(), branch);
                worktree::add(&origin.setup, &origin.layout.root, &root, branch, reporter.clone())
                    .await?;
                return origin.adopt(&root, branch, true, is_new);
            }
            TaskName::Branch(branch.into())
        }
    };
    reporter.progress("Copying the checkout");
    files::off_thread(move || origin.start_task(&name)).await
}
