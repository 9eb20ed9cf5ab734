//! What `tests/run` has set up. The names match `tests/rig/common.sh`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Docker,
    /// Rootless.
    Podman,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

pub fn folder() -> PathBuf {
    std::env::var_os("CLAUSE_TEST_RIG").expect("engine tests are run by tests/run").into()
}

pub fn user() -> (u32, u32) {
    let home = folder().join("home").metadata().unwrap();
    (home.uid(), home.gid())
}

pub fn variables() -> Vec<(String, String)> {
    let rig = folder().display().to_string();
    let variables = [
        ("PATH", format!("{rig}/tools/bin:/usr/bin:/usr/sbin:/bin:/sbin")),
        ("XDG_RUNTIME_DIR", format!("{rig}/run")),
        ("DOCKER_HOST", format!("unix://{rig}/docker.sock")),
        ("CONTAINERS_CONF", format!("{rig}/containers.conf")),
        ("CONTAINERS_STORAGE_CONF", format!("{rig}/storage.conf")),
    ];
    variables.map(|(name, value)| (name.into(), value)).into()
}

/// A copy that the test user can run, wherever the checkout is.
pub fn binary() -> PathBuf {
    static COPY: LazyLock<PathBuf> = LazyLock::new(|| {
        let built = Path::new(env!("CARGO_BIN_EXE_clause"));
        let metadata = built.metadata().unwrap();
        let copy = folder().join(format!("bin/{}-{}/clause", metadata.ino(), metadata.mtime()));
        // By another process: a file that this one had open for writing could not be run.
        let install = std::process::Command::new("install")
            .args(["-CD", "-m755"])
            .args([built, &copy])
            .status();
        assert!(install.unwrap().success());
        copy
    });
    COPY.clone()
}
