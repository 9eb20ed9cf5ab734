//! Tasks in a scratch repository, with real git as the judge. A task's work is a shell script.

mod apply;
mod discard;
mod random;
mod start;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Origin, Task, TaskName, TaskTransfer};
use crate::checkpoint::{Checkpoints, Keep};
use crate::home::{ProfileName, Setup};
use crate::host::Host;
use crate::storage::checkpoints::{self, LaunchLine};
use crate::workspace::Layout;

const FIRST_COMMIT: &str =
    "mkdir src; seq 9 >a; echo two >src/b; printf '%s\\n' '.env*' build >.gitignore
    git add .; git commit -qm first";

struct Repository {
    _scratch: tempfile::TempDir,
    home: PathBuf,
    root: PathBuf,
}

impl Repository {
    /// `script` runs after [`FIRST_COMMIT`].
    fn new(script: &str) -> Self {
        Self::made_with("", script)
    }

    fn made_with(options: &str, script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let repository = Self { _scratch: scratch, root: home.join("app"), home };
        let start = format!(
            "mkdir app .clause; cd app; git init -qb main {options}; {FIRST_COMMIT}\n{script}"
        );
        repository.run_in(&repository.home, &start);
        repository
    }

    #[track_caller]
    fn run_in(&self, folder: &Path, script: &str) -> String {
        let settings = "'user.name=Test' 'user.email=test@example.com' 'maintenance.auto=false' \
                        'protocol.file.allow=always'";
        let mut command = Command::new("sh");
        command.args(["-euc", &format!("umask 022; {script}")]).current_dir(folder).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        let output = command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_PARAMETERS", settings)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout.trim_end().into()
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.run_in(&self.root, script)
    }

    fn setup(&self) -> Setup {
        let host = Host { home: self.home.clone(), cwd: self.root.clone(), ..Host::default() };
        Setup::load(host, &ProfileName::default(), Default::default()).unwrap()
    }

    fn origin(&self) -> Origin {
        let layout = Layout::read(&self.root).unwrap();
        let (git, launch) =
            (layout.git.clone().unwrap(), LaunchLine { folder: "/".into(), words: Vec::new() });
        Origin { setup: self.setup(), layout, git, subfolder: PathBuf::new(), launch }
    }

    /// Starts one, and does its work.
    #[track_caller]
    fn task(&self, script: &str) -> Task {
        let task = self.origin().start_task(&TaskName::AfterPrompt("work".into())).unwrap();
        self.run_in(&task.root, script);
        task
    }

    fn checkpoints(&self) -> Checkpoints {
        checkpoints::of_checkout(&self.setup().host, &Layout::read(&self.root).unwrap()).unwrap()
    }

    fn transfer<'a>(&self, task: &'a Task) -> TaskTransfer<'a> {
        TaskTransfer::new(task, &self.setup(), &Layout::read(&self.root).unwrap()).unwrap()
    }

    /// Gives what the user was shown, or else the conflicts.
    #[track_caller]
    fn apply(&self, task: &Task) -> Result<String, Vec<String>> {
        let transfer = self.transfer(task);
        let plan = transfer.plan(false).unwrap();
        if !plan.conflicts().is_empty() {
            return Err(plan.conflicts());
        }
        transfer.apply(&plan).unwrap();
        Ok(plan.render(false))
    }

    #[track_caller]
    fn undo(&self, paths: &[PathBuf]) {
        let checkpoints = self.checkpoints();
        checkpoints.apply(&checkpoints.plan_undo(None, paths, Keep::Harmless).unwrap()).unwrap();
    }

    /// Every working file with its mode and contents.
    fn picture_of(&self, folder: &Path) -> String {
        let find = "find . -name .git -prune -o";
        self.run_in(folder, &format!("{find} -printf '%p %y %m %l\\n' | sort; {find} -type f -exec sha256sum {{}} + | sort"))
    }
}
