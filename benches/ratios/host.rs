//! What needs no engine.

use crate::harness::Sandbox;
use crate::measure::{Target, in_turn, row, time_to_exit};
use crate::streams::megabytes;

pub fn list() {
    let [mut many, mut few] = [10_000, 10].map(|count| {
        let sandbox = Sandbox::on_rig();
        let lines =
            (0..count).map(|index| format!("/home/someone/projects/number-{index}=default\n"));
        sandbox.write("~/.clause/clause.conf", lines.collect::<String>());
        move || time_to_exit(sandbox.program(&sandbox.binary).arg("-l"))
    });
    let [many, few] = in_turn(101, [&mut many, &mut few]);
    row("`clause -l`, 10,000 mappings against 10", many, few, "ms", Target::AtMost(3.0));
}

fn repository(folders: usize) -> Sandbox {
    let sandbox = Sandbox::on_rig();
    fill_repository(&sandbox, folders);
    sandbox
}

/// Each folder gets 100 files.
pub fn fill_repository(sandbox: &Sandbox, folders: usize) {
    for index in 0..folders * 100 {
        sandbox.write(
            format!("src/{}/{index}.txt", index / 100),
            format!("line {index}\n").repeat(40),
        );
    }
    sandbox.sh("git init -q; git add .; git -c user.name=B -c user.email=b@example.com -c gc.auto=0 commit -qm all; git gc -q");
}

/// A checkpoint's cost is half the difference between a session with checkpoints and one without.
pub fn checkpoint() {
    let (large, small) = (repository(500), repository(50));
    let session = |sandbox: &Sandbox, options: &[&str]| {
        time_to_exit(sandbox.program(&sandbox.binary).args(options).args([
            "--no-container",
            "-t",
            "--",
            "-c",
            ":",
        ]))
    };
    // A session takes two checkpoints.
    let cost =
        |sandbox: &Sandbox| (session(sandbox, &[]) - session(sandbox, &["--no-checkpoint"])) / 2.0;
    let peak = |sandbox: &Sandbox| {
        megabytes(&sandbox.inside(&["--no-container"], "cat /proc/$PPID/status").success(), "VmHWM")
    };
    let mut status = || time_to_exit(large.program("git").arg("status"));
    let [one, git, tenth, memory, tenth_memory] = in_turn(
        11,
        [
            &mut || cost(&large),
            &mut status,
            &mut || cost(&small),
            &mut || peak(&large),
            &mut || peak(&small),
        ],
    );
    row(
        "Checkpoint of 50,000 unchanged files against `git status`",
        one,
        git,
        "ms",
        Target::AtMost(2.0),
    );
    row("The same against 5,000 files", one, tenth, "ms", Target::AtMost(12.0));
    row("Its peak memory against 5,000 files", memory, tenth_memory, "MB", Target::AtMost(12.0));
}
