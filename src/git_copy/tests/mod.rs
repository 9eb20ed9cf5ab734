//! Real git on both sides, with no container: git "inside" is told where the copy is.

mod formats;
mod hostile;
mod inside_worktrees;
mod new_repositories;
mod random;
mod work;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use super::meeting::Stage;
use super::{GitBridge, GitCopy, GitGuard, GitTicket};

const FIRST: &str = "mkdir src; echo one >a; echo two >src/b; git add .; git commit -qm first";
/// `commit NAME` commits a new file. `trap_for NAME` prints a command that leaves a mark when it runs.
const FUNCTIONS: &str = r#"commit() { echo $1 >$1; git add $1 && git commit -qm $1; }
    trap_for() { echo "touch $HOME/ran-$1; false"; }
    subjects() { git log --format=%s "$@" | xargs; }"#;

struct Place {
    _scratch: Option<tempfile::TempDir>,
    /// Holds `work` and `state`.
    base: PathBuf,
    notices: Arc<Mutex<Vec<String>>>,
}

impl Place {
    fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let place = Self::at(scratch.path().canonicalize().unwrap());
        std::fs::create_dir(place.root()).unwrap();
        let settings = "[user]\nname=T\nemail=t@example.com\n[init]\ndefaultBranch=main\n\
            [protocol \"file\"]\nallow=always\n[gc]\nauto=0\n[maintenance]\nauto=false\n[core]\neditor=true\n";
        std::fs::write(place.base.join(".gitconfig"), settings).unwrap();
        Self { _scratch: Some(scratch), ..place }
    }

    fn at(base: PathBuf) -> Self {
        Self { _scratch: None, base, notices: Arc::default() }
    }

    fn new(setup: &str) -> Self {
        let place = Self::empty();
        place.host(&format!("git init -q; {FIRST}; {setup}"));
        place
    }

    fn root(&self) -> PathBuf {
        self.base.join("work")
    }

    fn copy(&self, profile: &str) -> PathBuf {
        self.base.join("state").join(profile).join(GitCopy::FOLDER)
    }

    fn guard(&self, profile: &str) -> GitGuard {
        let host = self.root().join(".git");
        let copy = GitCopy {
            host: host.clone(),
            store: self.base.join("state").join(profile),
            seen_at: host.clone(),
            main: Some(self.root()),
            hidden: Vec::new(),
            old_hooks: None,
        };
        GitGuard {
            tops: vec![self.root()],
            unseen: Vec::new(),
            copies: vec![copy],
            pinned: vec![host],
            state_root: self.base.join("state"),
        }
    }

    fn open_with(&self, guard: GitGuard) -> GitBridge {
        let notices = self.notices.clone();
        let tell = Arc::new(move |line: &str| notices.lock().unwrap().push(line.into()));
        let mut bridge = GitBridge::begin(guard, tell).unwrap();
        bridge.open();
        bridge
    }

    fn open(&self) -> GitBridge {
        let mut bridge = self.open_with(self.guard("own"));
        meet(&mut bridge);
        bridge
    }

    /// What the next command does about sessions that were killed.
    fn recover(&self) {
        for ticket in GitTicket::abandoned(&self.base.join("state"), &self.root()) {
            GitBridge::resume(ticket, Arc::new(|_| {})).unwrap().finish();
        }
    }

    fn try_run(&self, copy: Option<&Path>, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", &self.base);
        shell.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.root());
        if let Some(copy) = copy {
            shell.env("GIT_DIR", copy).env("GIT_WORK_TREE", self.root());
        }
        shell.args(["-ec", &format!("{FUNCTIONS}\n{script}")]).output().unwrap()
    }

    fn run(&self, copy: Option<&Path>, script: &str) -> String {
        let output = self.try_run(copy, script);
        let said = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{said}\n{errors}\n{}", self.told());
        said
    }

    fn host(&self, script: &str) -> String {
        self.run(None, script)
    }

    fn inside(&self, script: &str) -> String {
        self.run(Some(&self.copy("own")), script)
    }

    /// What the script prints, which must be the same on both sides.
    fn on_both(&self, script: &str) -> String {
        let on_host = self.host(script);
        assert_eq!(self.inside(script), on_host, "{script}\n{}", self.told());
        on_host
    }

    fn told(&self) -> String {
        self.notices.lock().unwrap().join("\n")
    }

    fn assert_sound(&self) {
        assert_eq!(self.on_both("git fsck --strict --no-dangling --no-progress 2>&1"), "");
    }

    fn assert_nothing_ran(&self) {
        assert_eq!(self.host("ls $HOME | grep ran- || true"), "");
    }
}

/// As the running bridge does, until it has nothing left to do. It relies on what it watches.
fn meet(bridge: &mut GitBridge) {
    for _ in 0..3 {
        bridge.round(Stage::Running, false, false);
    }
}
