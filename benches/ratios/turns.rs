//! What the record of a turn costs. A script calls Claude's hook as Claude does.

use crate::harness::{Engine, Sandbox};
use crate::host::fill_repository;
use crate::measure::{Target, in_turn, row, time_to_exit};
use crate::mock::{Mock, Reply};
use crate::streams::megabytes;

/// Takes `$1` turns that each write 4 KiB, and prints the microseconds that the last one's hooks
/// took: those up to its first tool, and that at its end.
const TURNS: &str = r#"
    hook() { echo "{\"hook_event_name\":\"$1\",\"session_id\":\"s\",\"prompt_id\":\"$id\"}" | /opt/clause/bin/hook; }
    now() { echo $(($(date +%s%N) / 1000)); }
    for n in $(seq $1); do
        id=$(now); hook UserPromptSubmit; hook PreToolUse; began=$(now)
        head -c 4096 /dev/urandom >changed; changed=$(now); hook Stop; ended=$(now)
    done
    echo $((began - id)) $((ended - changed))"#;

pub fn record(engine: Engine) {
    let (mut sandbox, mock) = (Sandbox::on(engine), Mock::start(|_| Reply::text("Hello")));
    sandbox.use_api(&mock);
    fill_repository(&sandbox, 500);
    // Files that are this fresh would be read again.
    std::thread::sleep(std::time::Duration::from_secs(3));
    sandbox.run(&["-n", "--detach"]).success();
    let take = |count: &str| {
        let printed = sandbox.run(&["shell", "--", "sh", "-c", TURNS, "sh", count]).success();
        Vec::from_iter(printed.split(' ').map(|time| time.parse::<f64>().unwrap() / 1000.0))
    };
    let [first, last, git] = in_turn(
        21,
        [&mut || take("1")[0], &mut || take("1")[1], &mut || {
            time_to_exit(sandbox.program("git").arg("status"))
        }],
    );
    let name = |what: &str| format!("{what}, {}", engine.name());
    let bound = || Target::AtMost(1.5);
    row(&name("A turn's start in 50,000 files against `git status`"), first, git, "ms", bound());
    row(&name("Its end"), last, git, "ms", bound());

    let memory = || {
        let status = "cat /proc/$(grep -o '\"launcher\":[0-9]*' ~/.clause/run/sessions/*.json | cut -d: -f2)/status";
        megabytes(&sandbox.sh(status), "VmRSS")
    };
    let stored =
        || sandbox.sh("du -sk ~/.clause/projects/*/checkpoints | cut -f1").parse::<f64>().unwrap();
    let (memory_before, stored_before) = (memory(), stored());
    (0..10).for_each(|_| drop(take("50")));
    row(
        &name("Memory after 500 more turns against before"),
        memory(),
        memory_before,
        "MB",
        Target::AtMost(1.2),
    );
    let (grown, files) = (stored() - stored_before, 500.0 * 4.0);
    row(&name("The store's growth against those turns' files"), grown, files, "KiB", bound());
    sandbox.run(&["stop"]).success();
}
