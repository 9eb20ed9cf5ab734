//! A scratch home and project for each test, and the ways to run clause in them.

pub mod internet;
mod outcome;
mod registry;
mod rig;
mod terminal;
mod tmux;
mod web;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use internet::Internet;
pub use outcome::Outcome;
pub use registry::{REGISTRY, serve_registry, trust_company};
pub use rig::{Engine, folder as rig_folder};
pub use terminal::Terminal;
pub use tmux::Tmux;
pub use web::web_project;

use crate::mock::Mock;

pub const ALLOWLIST: &[&str] = &["--network", "allowlist"];
/// Made up.
pub const KEY: &str = "sk-ant-test-0123456789-made-up-key";
/// Stands for the system's folder of managed settings, which no test may depend on.
pub const MANAGED: &str = "~/managed";

/// How long a test waits before it takes something to be stuck. In an emulated machine, one turn of
/// Claude's under gVisor can take more than two minutes.
fn patience() -> Duration {
    let emulated = std::env::var_os("CLAUSE_TEST_VM").is_some();
    Duration::from_secs(if emulated { 600 } else { 120 })
}

/// One test for each engine, from a body that takes a [`Sandbox`]. `#[slow(docker)]` leaves Docker's
/// to the slow tests, and `#[slow(podman)]` Podman's. A test of the boundary has neither.
macro_rules! on_both_engines {
    ($($(#[slow($slow:ident)])? fn $name:ident($sandbox:pat_param) $body:block)*) => {$(
        mod $name {
            #[allow(unused_imports)]
            use super::*;
            use crate::harness::{Engine, Sandbox, engine_tests};

            fn test($sandbox: Sandbox) $body

            engine_tests!($($slow)?);
        }
    )*};
}
pub(crate) use on_both_engines;

macro_rules! engine_tests {
    () => { engine_tests!(docker: Docker); engine_tests!(podman: Podman); };
    (docker) => { engine_tests!(podman: Podman); mod slow { use super::*; engine_tests!(docker: Docker); } };
    (podman) => { engine_tests!(docker: Docker); mod slow { use super::*; engine_tests!(podman: Podman); } };
    ($name:ident: $engine:ident) => {
        #[test]
        #[ignore = "needs the engines of tests/run"]
        fn $name() {
            test(Sandbox::on(Engine::$engine));
        }
    };
}
pub(crate) use engine_tests;

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < patience(), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal)
        .unwrap();
}

/// Ends a helper program, also when the test fails.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        signal(self.0.id(), rustix::process::Signal::TERM);
        self.0.wait().unwrap();
    }
}

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    /// The current folder of what is run.
    pub project: PathBuf,
    pub binary: PathBuf,
    pub engine: Option<Engine>,
    /// The uid and gid to run as, instead of the caller's.
    pub user: Option<(u32, u32)>,
    pub variables: BTreeMap<String, String>,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// With no engine on its PATH.
    pub fn new() -> Self {
        let mut sandbox =
            Self::below(&std::env::temp_dir(), None, env!("CARGO_BIN_EXE_clause").into());
        sandbox.set("PATH", sandbox.root.join("bin").display());
        sandbox
    }

    /// As the rig's unprivileged user, with the real Claude Code and Node on its PATH.
    pub fn on_rig() -> Self {
        let mut sandbox =
            Self::below(&rig::folder().join("work"), Some(rig::user()), rig::binary());
        sandbox.variables.extend(rig::variables());
        sandbox
    }

    pub fn on(engine: Engine) -> Self {
        let mut sandbox = Self::on_rig();
        sandbox.engine = Some(engine);
        sandbox.write("~/.clause/runtime", format!("{}\n", engine.name()));
        sandbox
    }

    fn below(parent: &Path, user: Option<(u32, u32)>, binary: PathBuf) -> Self {
        let folder = tempfile::Builder::new().prefix("t").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("project"));
        let variables = [
            ("HOME", home.to_str().unwrap()),
            ("CLAUSE_MANAGED_SETTINGS", MANAGED),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let sandbox =
            Self { root, home, project, binary, engine: None, user, variables, _folder: folder };
        sandbox.own(&sandbox.root);
        sandbox.create_folder(&sandbox.home);
        sandbox.create_folder(&sandbox.project);
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.into(), value.to_string());
    }

    /// Gives clause a made-up key, and the mock as its endpoint.
    pub fn use_api(&mut self, mock: &Mock) {
        self.set("ANTHROPIC_API_KEY", KEY);
        self.set("ANTHROPIC_BASE_URL", mock.url());
    }

    /// Relative to the project, or to the home folder after `~/`.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        path.as_ref()
            .strip_prefix("~")
            .map_or_else(|_| self.project.join(&path), |rest| self.home.join(rest))
    }

    fn own(&self, path: &Path) {
        self.user.inspect(|(uid, gid)| lchown(path, Some(*uid), Some(*gid)).unwrap());
    }

    pub fn create_folder(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        if !path.exists() {
            self.create_folder(path.parent().unwrap());
            std::fs::create_dir_all(&path).unwrap();
            self.own(&path);
        }
        path
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        self.create_folder(path.parent().unwrap());
        std::fs::write(&path, contents).unwrap();
        self.own(&path);
        path
    }

    /// Writes the settings that all profiles share.
    pub fn configure(&self, toml: &str) {
        self.write("~/.clause/config.toml", toml);
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.path(path)).unwrap()
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn owns(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).metadata().unwrap().uid() == self.user.map_or(0, |(uid, _)| uid)
    }

    /// Any program, with this sandbox's user, variables and folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.user.map(|(uid, gid)| command.uid(uid).gid(gid));
        command
    }

    pub fn start(&self, program: &str, args: &[&str]) -> Running {
        Running(self.program(program).args(args).spawn().unwrap())
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.program(&self.binary).args(args).spawn().unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.run_with_input(args, b"")
    }

    pub fn run_with_input(&self, args: &[&str], input: &[u8]) -> Outcome {
        let mut child = self.spawn(args);
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        self.finish(child)
    }

    /// Waits for a child, and kills it if that takes unreasonably long.
    pub fn finish(&self, child: Child) -> Outcome {
        let (pid, (sender, receiver)) = (child.id(), std::sync::mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = receiver.recv_timeout(patience()).unwrap_or_else(|_| {
            signal(pid, rustix::process::Signal::KILL);
            receiver.recv().unwrap()
        });
        Outcome::new(output, &self.root)
    }

    /// Runs a bash script in a session's container.
    pub fn inside(&self, options: &[&str], script: &str) -> Outcome {
        self.run(&[options, &["-t", "--", "-c", script]].concat())
    }

    /// Runs a script on the host, which must succeed, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = self.program("/bin/sh");
        command.args(["-ec", script]).env("PATH", "/usr/bin:/bin:/usr/sbin");
        self.finish(command.spawn().unwrap()).success()
    }

    /// This machine's git may be too old for reftables, so the image's plays the host's.
    #[track_caller]
    pub fn sh_with_new_git(&self, script: &str) -> String {
        let root = self.root.display();
        let script = format!("export HOME={}; cd {root}/project; {script}", self.home.display());
        let (mount, user) = (format!("{root}:{root}"), self.sh("echo $(id -u):$(id -g)"));
        let options = ["run", "--rm", "--network=none", "-v", &mount, "-u", &user];
        self.engine(&[&options[..], &["clause", "sh", "-ec", &script]].concat())
    }

    /// Runs the engine's own command line, which must succeed.
    #[track_caller]
    pub fn engine(&self, args: &[&str]) -> String {
        // Podman can fail when another test removes an image at that moment.
        let mut outcome = self.try_engine(args);
        for _ in 0..5 {
            let said = |words| outcome.stderr.contains(words);
            if outcome.code == 0 || !(said("image not known") || said("layer not known")) {
                break;
            }
            outcome = self.try_engine(args);
        }
        outcome.success()
    }

    pub fn try_engine(&self, args: &[&str]) -> Outcome {
        self.finish(self.program(self.engine.unwrap().name()).args(args).spawn().unwrap())
    }

    /// Removes an image, which must exist.
    #[track_caller]
    pub fn remove_image(&self, name: &str) {
        self.engine(&["image", "inspect", name]);
        // A removal that fails half way may still have taken the name.
        wait_until(&format!("{name} is removed"), || {
            self.try_engine(&["rmi", name]).code == 0
                || self.try_engine(&["image", "inspect", name]).code != 0
        });
    }

    /// The names of the containers, in any state, that mount something of this sandbox.
    pub fn containers(&self) -> Vec<String> {
        let mut described = String::new();
        // Another test's container may go between the two commands, which fails the second.
        wait_until("the engine describes its containers", || {
            let names = self.engine(&["ps", "--all", "--format", "{{.Names}}"]);
            let mut inspect = vec!["container", "inspect", "--format", "{{.Name}} {{.Mounts}}"];
            inspect.extend(names.lines());
            let outcome = self.try_engine(&inspect);
            described = outcome.stdout;
            outcome.code == 0 || names.is_empty()
        });
        let mine = described.lines().filter(|line| line.contains("[ROOT]"));
        mine.map(|line| line.trim_start_matches('/').split(' ').next().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn wait_for_no_containers(&self) {
        wait_until("the containers are gone", || self.containers().is_empty());
    }

    /// clause on a pty of 50 rows and 132 columns.
    pub fn terminal(&self, args: &[&str]) -> Terminal {
        Terminal::start(self, &self.binary, args)
    }
}
