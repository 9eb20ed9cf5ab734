//! The `os` tier on Linux: bubblewrap's arguments. Pure.

use std::path::{Path, PathBuf};

/// Where the scratch folder appears inside.
pub const SCRATCH: &str = "/scratch";

/// What a dynamically linked program or a distribution's Node loads. Not `/usr/bin`, nor `/etc`.
const LIBRARIES: &[&str] = &[
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/icu",
    "/usr/share/nodejs",
    "/etc/ld.so.cache",
    "/nix/store",
    "/home/linuxbrew/.linuxbrew/Cellar",
    "/home/linuxbrew/.linuxbrew/lib",
    "/home/linuxbrew/.linuxbrew/opt",
];

pub fn arguments(scratch: &Path, needs: &[(PathBuf, PathBuf)]) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(|word| (*word).to_owned()));
    // No `--new-session`: the first process inside must stay in the group that is killed, and
    // takes all the others with it.
    add(&["--unshare-all", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]);
    // So the user's terminal is put out of reach this way.
    add(&["--dev-bind", "/dev/null", "/dev/tty", "--remount-ro", "/dev"]);
    add(&["--bind", &scratch.to_string_lossy(), SCRATCH]);
    add(&["--bind", &scratch.join("tmp").to_string_lossy(), "/tmp"]);
    for library in LIBRARIES {
        add(&["--ro-bind-try", library, library]);
    }
    for (real, place) in needs {
        add(&["--ro-bind", &real.to_string_lossy(), &place.to_string_lossy()]);
    }
    add(&["--remount-ro", "/", "--chdir", &format!("{SCRATCH}/work"), "--"]);
    arguments
}
