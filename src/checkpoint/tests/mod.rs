//! A scratch workspace, with real git as the judge. A "session" is a shell script run in it.

mod coverage;
mod damage;
mod data;
mod data_in_use;
mod data_limits;
mod data_links;
mod data_turns;
mod diffs;
mod format;
mod git_files;
mod git_undo;
mod host_run;
mod moved;
mod only_copies;
mod other_repositories;
mod overlap;
mod random;
mod remotes;
mod rewind;
mod sessions;
mod short_output;
mod turns;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::undo::{Keep, UndoPlan};
use super::{
    Author, CheckpointScope, Checkpoints, Diff, Prompt, Receipt, ReceiptExtras, Recording, record,
};

const REPOSITORY: &str =
    "git init -q; mkdir src; echo one > a; echo two > src/b; git add .; git commit -qm first";

/// Every path with its mode and contents, read without the code under test.
type Picture = BTreeMap<PathBuf, (u32, String)>;

struct Project {
    _scratch: tempfile::TempDir,
    /// Holds `work`, `store` and `profile`.
    base: PathBuf,
    root: PathBuf,
    checkpoints: Checkpoints,
}

impl Project {
    fn new(setup: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let root = base.join("work");
        fs::create_dir(&root).unwrap();
        fs::create_dir(base.join("profile")).unwrap();
        let scope = CheckpointScope { root: root.clone(), ..CheckpointScope::default() };
        let checkpoints = Checkpoints::open(&base.join("store"), None, scope).unwrap();
        let project = Self { _scratch: scratch, base, root, checkpoints };
        project.run(setup);
        project
    }

    /// `setup` runs after [`REPOSITORY`].
    fn repository(setup: &str) -> Self {
        Self::new(&format!("{REPOSITORY}; {setup}"))
    }

    /// The workspace is a linked worktree of `../main`, beside another at `../sibling`.
    fn linked() -> Self {
        let mut project = Self::new(&format!(
            "mkdir ../main; cd ../main; {REPOSITORY}
             git worktree add -q ../work -b mine; git worktree add -q ../sibling -b theirs"
        ));
        project.checkpoints.scope.git_dir = Some(project.base.join("main/.git"));
        project
    }

    /// Waits out a short tick, so that the files made so far are served from the cache.
    fn settle(&mut self) {
        self.checkpoints.limits.clock_tick = Duration::from_millis(20);
        std::thread::sleep(Duration::from_millis(25));
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-euc", &format!("umask 022; {script}")])
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.base)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env(
                "GIT_CONFIG_PARAMETERS",
                "'user.name=Test' 'user.email=test@example.com' 'init.defaultBranch=main' \
                 'maintenance.auto=false' 'protocol.file.allow=always'",
            )
            .output()
            .unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout.trim_end().to_owned()
    }

    fn begin(&self) -> Recording {
        self.checkpoints
            .begin("launch", Some(&self.base.join("profile")), Value::Null, &|_| {})
            .unwrap()
    }

    #[track_caller]
    fn session(&self, script: &str) -> Receipt {
        let recording = self.begin();
        self.run(script);
        finish(recording)
    }

    /// The script is its prompt too.
    #[track_caller]
    fn turn(&self, recording: &mut Recording, script: &str) {
        self.turn_doing(recording, script, || drop(self.run(script)));
    }

    fn turn_doing(&self, recording: &mut Recording, text: &str, work: impl FnOnce()) {
        let turn = recording.begin_turn(prompt(text)).unwrap();
        recording.hand_to(Author::Turn(turn)).unwrap();
        work();
        recording.end_turn(turn, false, Author::User { doubtful: false }).unwrap();
    }

    /// Returns what the user was shown.
    #[track_caller]
    fn rewind(&self, recording: &mut Recording, turn: u32, keep: Keep) -> String {
        let plan = recording.rewind(turn, keep).unwrap();
        recording.hand_to(Author::User { doubtful: false }).unwrap();
        plan.files.render(false)
    }

    fn diff(&self) -> Diff {
        self.checkpoints.diff(None, &[]).unwrap()
    }

    fn plan_of(&self, id: u64, force: bool) -> UndoPlan {
        self.checkpoints.plan_undo(Some(id), &[], keep(force)).unwrap()
    }

    fn plan(&self, paths: &[&str], force: bool) -> UndoPlan {
        let paths: Vec<PathBuf> = paths.iter().map(Into::into).collect();
        self.checkpoints.plan_undo(None, &paths, keep(force)).unwrap()
    }

    /// Returns what the user was shown.
    #[track_caller]
    fn apply(&self, plan: &UndoPlan) -> String {
        self.checkpoints.apply(plan).unwrap();
        plan.files.render(false)
    }

    #[track_caller]
    fn undo_with(&self, paths: &[&str], force: bool) -> String {
        self.apply(&self.plan(paths, force))
    }

    #[track_caller]
    fn undo_of(&self, id: u64, force: bool) -> String {
        self.apply(&self.plan_of(id, force))
    }

    #[track_caller]
    fn undo(&self) -> String {
        self.undo_with(&[], false)
    }

    fn recover(&self) -> Vec<Receipt> {
        self.checkpoints.recover(|_| Ok(ReceiptExtras::default()), |_| {}).unwrap()
    }

    fn picture(&self) -> Picture {
        picture(&self.root)
    }

    /// Apart from git objects that have been added, which an undo never deletes.
    #[track_caller]
    fn assert_is(&self, expected: &Picture) {
        let actual = self.picture();
        let is_object = |path: &Path| path.iter().any(|name| name == "objects");
        let added = actual.keys().filter(|path| !expected.contains_key(*path) && !is_object(path));
        let altered = expected.keys().filter(|path| actual.get(*path) != expected.get(*path));
        assert_eq!(added.chain(altered).collect::<Vec<_>>(), Vec::<&PathBuf>::new());
    }

    #[track_caller]
    fn assert_fsck_is_clean(&self) {
        assert_eq!(self.run("git fsck --full --strict --no-dangling 2>&1"), "");
    }
}

fn picture(root: &Path) -> Picture {
    let mut picture = Picture::new();
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let metadata = path.symlink_metadata().unwrap();
        let mut contents = String::new();
        if metadata.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if metadata.is_symlink() {
            contents = format!("{:?}", path.read_link().unwrap());
        } else if metadata.is_file() {
            contents = fs::read(&path).unwrap().escape_ascii().to_string();
        }
        picture.insert(
            path.strip_prefix(root).unwrap().to_owned(),
            (metadata.permissions().mode(), contents),
        );
    }
    picture
}

fn prompt(text: &str) -> Prompt {
    Prompt { text: text.into(), time: jiff::Timestamp::now(), ids: None }
}

fn keep(force: bool) -> Keep {
    if force { Keep::Nothing } else { Keep::Harmless }
}

fn changed(receipt: &Receipt) -> Vec<&str> {
    receipt.files.iter().map(|file| file.path.as_str()).collect()
}

fn finish(recording: Recording) -> Receipt {
    recording.finish(&ReceiptExtras::default(), |_| {})
}

fn blocked(host: &str) -> ReceiptExtras {
    ReceiptExtras { blocked_hosts: vec![host.into()], ..ReceiptExtras::default() }
}

#[track_caller]
fn assert_shows(shown: &str, part: &str) {
    assert!(shown.contains(part), "{part:?} is not in:\n{shown}");
}
