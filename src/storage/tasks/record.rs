//! What is known of a task, in `task.json` among its worktree's stored files.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::checkpoint::{CheckpointScope, Checkpoints};
use crate::error::{Error, Result};
use crate::files;
use crate::git_copy::{HostRepository, TASK_MARK};
use crate::home::Home;
use crate::host::Host;
use crate::storage::checkpoints::{self, LaunchLine};
use crate::storage::registry::{Registry, SessionRecord};
use crate::text;
use crate::workspace::Layout;

const FILE: &str = "task.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    /// Random. The worktree's entry has it too, which tells it from a later one at the same path.
    pub token: String,
    /// The worktree.
    pub root: PathBuf,
    /// Where in that its sessions start.
    pub subfolder: PathBuf,
    /// The checkout that it was started from.
    pub checkout: PathBuf,
    /// The repository's git folder, and the worktree's entry there.
    pub repository: PathBuf,
    pub entry: PathBuf,
    pub branch: String,
    pub first_commit: Option<String>,
    pub made_worktree: bool,
    pub made_branch: bool,
    /// What `workspace.hide` held at its start.
    pub hide: Vec<String>,
    pub launch: LaunchLine,
}

impl Task {
    /// The one whose worktree this is.
    pub fn at(home: &Home, root: &Path) -> Option<Self> {
        Self::read(&home.project_dir(root)).filter(Self::has_its_worktree)
    }

    /// By name. That includes those whose worktrees were removed in another way.
    pub fn all(home: &Home) -> Vec<Self> {
        let mut all = Vec::from_iter(home.project_dirs().iter().filter_map(|dir| Self::read(dir)));
        all.retain(|task| task.has_its_worktree() || task.root.symlink_metadata().is_err());
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }

    fn read(project_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(project_dir.join(FILE)).ok()?).ok()
    }

    pub(super) fn save(&self, home: &Home) -> Result<()> {
        let project = home.project(&self.root);
        project.remember(&self.root)?;
        fs_err::write(self.entry.join(TASK_MARK), &self.token)?;
        files::write(&project.dir.join(FILE), serde_json::to_vec(self)?)
    }

    pub(super) fn remove_record(&self, home: &Home) -> Result<()> {
        files::if_found(fs_err::remove_file(self.entry.join(TASK_MARK)))?;
        Ok(fs_err::remove_file(home.project_dir(&self.root).join(FILE))?)
    }

    pub(super) fn has_its_entry(&self) -> bool {
        std::fs::read_to_string(self.entry.join(TASK_MARK)).is_ok_and(|token| token == self.token)
    }

    /// A session in a folder above could have put a link in its place.
    pub fn has_its_worktree(&self) -> bool {
        self.has_its_entry() && self.root.canonicalize().is_ok_and(|real| real == self.root)
    }

    /// Those of the repository that `folder` lies in.
    pub fn around(home: &Home, folder: &Path) -> Vec<Self> {
        let git = Layout::enclosing(folder).ok().flatten().and_then(|layout| layout.git);
        let mut tasks = Self::all(home);
        tasks.retain(|task| git.as_ref().is_some_and(|git| git.common == task.repository));
        tasks
    }

    /// The one of this name or with a session of this name. Those of the repository that `folder`
    /// lies in come first.
    pub fn named(home: &Home, folder: &Path, name: &str) -> Result<Option<Self>> {
        let sessions = Registry::new(home).running();
        let has_session = |task: &Self| {
            let is_named = |it: &&SessionRecord| it.called() == name || it.name == name;
            sessions.iter().filter(is_named).any(|it| it.workspace.as_ref() == Some(&task.root))
        };
        let mut found = Self::around(home, folder);
        found.retain(|task| task.name == name);
        if found.is_empty() {
            found.extend(Self::all(home).into_iter().filter(has_session));
        }
        if found.is_empty() {
            found.extend(Self::all(home).into_iter().filter(|task| task.name == name));
        }
        if found.len() > 1 {
            let places = text::some_of(found.iter().map(|task| task.root.display()));
            return Err(Error::new(format!("{name:?} could be any of {places}"))
                .hint("run this in that task's repository"));
        }
        Ok(found.pop())
    }

    /// Like [`Self::named`], but none is an error.
    pub fn choose(home: &Home, folder: &Path, name: &str) -> Result<Self> {
        Self::named(home, folder, name)?.ok_or_else(|| {
            let known = Self::around(home, folder).into_iter().map(|task| task.name);
            let hint = match text::some_of(known).as_str() {
                "" => "`clause --task \"PROMPT\"` starts one".into(),
                names => format!("this repository has {names}"),
            };
            Error::new(format!("there is no task {name:?}")).hint(hint)
        })
    }

    /// With the profile and the boundary that it was started with.
    pub fn resume_command(&self) -> String {
        text::printable(&format!("clause {} -c", shell_words::join(&self.launch.words)))
    }

    /// Those that run in its worktree.
    pub fn sessions(&self, home: &Home) -> Vec<SessionRecord> {
        let mut sessions = Registry::new(home).running();
        sessions.retain(|it| it.workspace.as_ref().is_some_and(|own| own.starts_with(&self.root)));
        sessions
    }

    pub fn checkpoints(&self, host: &Host) -> Result<Checkpoints> {
        if !self.has_its_worktree() {
            return Err(Error::new(format!(
                "the worktree of {} has been moved or removed",
                self.name
            ))
            .hint(format!(
                "move it back, or forget the task with `clause discard {}`",
                self.name
            )));
        }
        let home = Home::locate(host);
        let scope = CheckpointScope {
            root: self.root.clone(),
            git_dir: Some(self.repository.clone()),
            skip: vec![fs_err::canonicalize(home.root())?],
        };
        checkpoints::open(host, &home, scope)
    }

    /// Whether its start was cut short, or is still under way.
    pub fn is_unfinished(&self, home: &Home) -> Result<bool> {
        self.open_repository(home)?.is_unfinished(&self.entry)
    }

    pub(super) fn open_repository(&self, home: &Home) -> Result<HostRepository> {
        HostRepository::open(&self.repository, home.root())
    }
}
