//! A session's own Docker engine.

mod boundary;
mod lasting;
mod local;
mod slow;

use crate::harness::{Outcome, Sandbox, rig_folder};

/// Gives the engine the image `busybox` with no registry, and defines `run` and `retry`. With
/// `bring PROGRAM FOLDER`, the folder gets one of the session's programs and its libraries.
pub fn with_busybox(sandbox: &Sandbox, script: &str) -> String {
    sandbox
        .write("busybox.tar", std::fs::read(rig_folder().join("containers/busybox.tar")).unwrap());
    format!(
        "docker image inspect busybox >/dev/null 2>&1 || docker import busybox.tar busybox >/dev/null || exit
         run() {{ docker run --rm \"$@\"; }}
         bring() {{ mkdir -p $2; cp --parents /usr/bin/$1 $(ldd /usr/bin/$1 | grep -o '/[^ ]*') $2; }}
         retry() {{ for _ in $(seq 600); do \"$@\" 2>/dev/null && return; sleep 0.1; done; \"$@\"; }}
         {script}"
    )
}

pub fn run(sandbox: &Sandbox, options: &[&str], script: &str) -> Outcome {
    sandbox.inside(&[&["-n", "--docker"], options].concat(), &with_busybox(sandbox, script))
}

#[track_caller]
pub fn assert_lines(ran: &Outcome, expected: &[&str]) {
    assert_eq!(ran.stdout.lines().collect::<Vec<_>>(), expected, "{ran}");
}

/// Frees a sandbox's volumes, which would outlive it.
pub struct Stores<'a>(pub &'a Sandbox);

impl Drop for Stores<'_> {
    fn drop(&mut self) {
        let _ = self.0.run(&["prune", "--docker", "--all", "-y"]);
    }
}
