//! What a session's own git folder costs, in a repository of 50,000 files and 5,000 refs.
//! The launch starts a shell, and takes no checkpoint.

use crate::harness::{Engine, Sandbox};
use crate::launch::{clause, settle};
use crate::measure::{OnPty, Target, in_turn, milliseconds, row};

/// The median of eleven, in microseconds.
const TIME_STATUS: &str = "git status >/dev/null || exit; for n in $(seq 11); do start=$(date +%s%N); git status >/dev/null; \
    echo $((($(date +%s%N) - start) / 1000)); done | sort -n | sed -n 6p";

fn files(engine: Engine) -> Sandbox {
    let sandbox = Sandbox::on(engine);
    sandbox.sh("for n in $(seq 500); do mkdir -p src/$n; (cd src/$n; seq $n $((n + 99)) | split -l1); done");
    sandbox
}

pub fn copy(engine: Engine) {
    let (repository, plain) = (files(engine), files(engine));
    repository.sh(
        "git init -q; git add .; git -c user.name=B -c user.email=b@example.com -c gc.auto=0 commit -qm all
         seq 5000 | sed 's,.*,create refs/remotes/origin/& HEAD,' | git update-ref --stdin; git gc -q",
    );
    let time = |printed: String| printed.trim().parse::<f64>().unwrap() / 1000.0;
    let (folder, user) = (repository.project.display(), repository.sh("echo $(id -u):$(id -g)"));
    let user = if engine == Engine::Docker {
        format!("--user={user}")
    } else {
        "--userns=keep-id:uid=1000,gid=1000".into()
    };
    let (mount, start) = (format!("-v={folder}:{folder}"), format!("-w={folder}"));
    let shared =
        ["run", "--rm", "--network=none", &user, &mount, &start, "clause", "sh", "-c", TIME_STATUS];
    let [inside, mounted] = in_turn(
        5,
        [&mut || time(repository.inside(&["--no-checkpoint"], TIME_STATUS).success()), &mut || {
            time(repository.engine(&shared))
        }],
    );
    row(
        &format!("`git status` inside, {}", engine.name()),
        inside,
        mounted,
        "ms",
        Target::AtMost(1.2),
    );

    let launch = |sandbox: &Sandbox| {
        let argv = clause(sandbox, &["-n", "--no-checkpoint", "-t", "--", "-c", "echo ready"]);
        let mut started = None;
        let time =
            milliseconds(|| started.insert(OnPty::start(sandbox, &argv)).read_until("ready"));
        started.unwrap().drain();
        settle(sandbox);
        time
    };
    let mut after_a_commit = || {
        repository.sh("date >a; git add a; git -c user.name=B -c user.email=b@example.com commit -qm more --allow-empty");
        launch(&repository)
    };
    let [with, without] = in_turn(11, [&mut after_a_commit, &mut || launch(&plain)]);
    let name = format!("A launch after a commit, against the files alone, {}", engine.name());
    row(
        &name,
        with,
        without,
        "ms",
        Target::AtMost(((without + 30.0) / without * 100.0).round() / 100.0),
    );
}
