//! Gives a task its worktree, and records the state from which its work is counted.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::copy::copy_files;
use super::naming;
use super::record::Task;
use super::withheld::Withheld;
use crate::checkpoint::{Listing, ListingRules};
use crate::error::{Context, Error, Result};
use crate::files::Untrusted;
use crate::git_copy::{HostRepository, IndexFile};
use crate::home::Setup;
use crate::storage::checkpoints::{self, LaunchLine};
use crate::storage::names;
use crate::storage::registry::Registry;
use crate::text;
use crate::workspace::{GitLayout, Layout, worktree_path};

const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_INCLUDE_BYTES: u64 = 1 << 20;
/// A worktree has its repository's set-up, even where git ignores that.
const ALWAYS_INCLUDED: &str = "/.claude/\n!/.claude/worktrees/\nCLAUDE.local.md\n.clause-args\n\
    /.devcontainer/\n/.devcontainer.json\n";

/// The checkout that a launch was typed in.
#[derive(Clone)]
pub struct Origin {
    pub setup: Setup,
    pub layout: Layout,
    pub git: GitLayout,
    /// Where in the worktree the task's sessions are to start.
    pub subfolder: PathBuf,
    pub launch: LaunchLine,
}

pub enum TaskName {
    Branch(String),
    AfterPrompt(String),
}

impl Origin {
    fn open_repository(&self) -> Result<HostRepository> {
        self.setup.home.create()?;
        HostRepository::open(&self.git.common, self.setup.home.root())
    }

    pub fn knows_branch(&self, branch: &str) -> Result<bool> {
        self.open_repository()?.knows_branch(branch)
    }

    /// Where a task for this prompt would be made now, if nothing has its name.
    pub fn likely_path(&self, prompt: &str) -> PathBuf {
        worktree_path(self.git.main_root(), &naming::after_prompt(prompt))
    }

    /// Makes a branch at this checkout's HEAD, and a worktree that is a copy of this checkout.
    pub fn start_task(&self, name: &TaskName) -> Result<Task> {
        let repository = self.open_repository()?;
        let commit = repository.head_of(self.git.own_folder())?.ok_or_else(|| {
            Error::new("this repository has no commit yet").hint("a task's branch needs one")
        })?;
        let index = repository.index_to_copy(self.git.own_folder())?;
        let branch = self.choose_branch(&repository, name)?;
        let root = worktree_path(self.git.main_root(), &branch);
        let folder = crate::workspace::create_worktree_folder(&root, &branch)?;
        let entry = repository.add_worktree(&root, &branch, &commit)?;
        let task = Task {
            made_worktree: true,
            made_branch: true,
            ..self.task(&root, entry, &branch, Some(commit))
        };
        task.save(&self.setup.home)?;
        drop(repository);
        if let Err(error) = self.fill(&task, &folder, index) {
            task.discard(&self.setup)?;
            return Err(error);
        }
        Ok(task)
    }

    fn choose_branch(&self, repository: &HostRepository, name: &TaskName) -> Result<String> {
        let prompt = match name {
            TaskName::AfterPrompt(prompt) => prompt,
            TaskName::Branch(branch) if repository.is_free(&format!("refs/heads/{branch}"))? => {
                return Ok(branch.clone());
            }
            TaskName::Branch(branch) => {
                return Err(Error::new(format!("git can have no branch {branch:?} here"))
                    .hint("try a name like fix/login, which no other branch starts with"));
            }
        };
        let home = &self.setup.home;
        let mut taken = Vec::from_iter(Task::all(home).into_iter().map(|task| task.name));
        taken.extend(Registry::new(home).running().iter().map(|it| it.called().into()));
        let stem = naming::after_prompt(prompt);
        for branch in names::candidates(&stem) {
            let root = worktree_path(self.git.main_root(), &branch);
            if !taken.contains(&branch)
                && root.symlink_metadata().is_err()
                && !home.project_dir(&root).exists()
                && !repository.knows_branch(&branch)?
                && repository.is_free(&format!("refs/heads/{branch}"))?
                && repository.is_free(&format!("refs/tags/{branch}"))?
            {
                return Ok(branch);
            }
        }
        Err(Error::new(format!("git can have no branch like {stem:?} here"))
            .hint("name one with --worktree"))
    }

    fn task(
        &self,
        root: &Path,
        entry: PathBuf,
        branch: &str,
        first_commit: Option<String>,
    ) -> Task {
        let mut launch = self.launch.clone();
        if !launch.words.iter().any(|word| word.split('=').next() == Some("--worktree")) {
            launch.words.splice(..0, ["--worktree".into(), branch.into()]);
        }
        Task {
            name: names::plain(branch),
            token: uuid::Uuid::new_v4().simple().to_string(),
            root: root.into(),
            subfolder: self.subfolder.clone(),
            checkout: self.layout.root.clone(),
            repository: self.git.common.clone(),
            entry,
            branch: branch.into(),
            first_commit,
            made_worktree: false,
            made_branch: false,
            hide: self.setup.settings.workspace.hide.clone(),
            launch,
        }
    }

    fn fill(&self, task: &Task, folder: &Untrusted, index: IndexFile) -> Result<()> {
        let pointer = [b"gitdir: ", task.entry.as_os_str().as_bytes(), b"\n"].concat();
        folder.dir().write(".git", pointer)?;
        let (withheld, listing) = self.list()?;
        let paths = [listing.files, listing.included].concat();
        let copied = copy_files(&self.layout.root, &task.root, &paths)?;
        // Git takes a submodule whose folder is missing for one that was deleted.
        for path in index.submodules().filter(|path| self.layout.root.join(path).is_dir()) {
            folder.create_folder(path)?;
        }
        let original = (self.git.own_folder(), index);
        let is_withheld = |path: &Path| withheld.hides(path, false);
        self.open_repository()?.finish_worktree(&task.entry, original, &copied, is_withheld)?;
        task.checkpoints(&self.setup.host)?.begin_task().context("cannot record the task's start")
    }

    fn list(&self) -> Result<(Withheld, Listing)> {
        let Self { setup, layout, .. } = self;
        let hide = &setup.settings.workspace.hide;
        let withheld = Withheld::find(setup, layout, &self.subfolder, &[hide])?;
        let own = Untrusted::open(&layout.root)?.read(INCLUDE_FILE, MAX_INCLUDE_BYTES)?;
        let rules = ListingRules {
            included: &format!("{ALWAYS_INCLUDED}{}", text::decode(&own.unwrap_or_default())),
            leaves_out: &|path, is_folder| withheld.hides(path, is_folder),
            enters_clones: false,
        };
        let listing = checkpoints::of_checkout(&setup.host, layout)?.list_files(&rules)?;
        Ok((withheld, listing))
    }

    /// Makes a task of a worktree that is there already, as it is now. If `is_new`, clause has just
    /// had git make it, and `made_branch` says whether the branch is new too.
    pub fn adopt(
        &self,
        root: &Path,
        branch: &str,
        is_new: bool,
        made_branch: bool,
    ) -> Result<Task> {
        let entry = Layout::read(root)?.git.and_then(|git| git.entry);
        let entry =
            entry.ok_or_else(|| Error::new(format!("{} is no worktree", root.display())))?;
        let commit = self.open_repository()?.head_of(&entry)?;
        let task =
            Task { made_worktree: is_new, made_branch, ..self.task(root, entry, branch, commit) };
        task.save(&self.setup.home)?;
        if is_new {
            copy_files(&self.layout.root, root, &self.list()?.1.included)?;
        }
        task.checkpoints(&self.setup.host)?
            .begin_task()
            .context("cannot record the task's start")?;
        Ok(task)
    }
}
