//! `alias claude='clause --as-claude'`, and Claude's commands on a plain command line.

use serde_json::json;

use crate::harness::{Engine, Sandbox, Tmux};
use crate::image::builds::OwnProfile;
use crate::mock::{Mock, Reply};

/// They mean something else without `--as-claude`. `docs/from-claude.md` lists them.
const CLAUSES_OWN: &[&str] = &["attach", "doctor", "import", "stop", "update"];
const REBUILDING: &[&str] = &["install", "update", "upgrade"];

#[test]
#[ignore = "needs the Claude Code of tests/run"]
fn every_command_in_claudes_help_reaches_it() {
    let sandbox = Sandbox::on_rig();
    sandbox.write(".clause-args", "");
    let help = sandbox.finish(sandbox.program("claude").arg("--help").spawn().unwrap()).success();
    let entries = help.split_once("\nCommands:\n").unwrap().1.lines();
    let names = entries.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands =
        Vec::from_iter(names.flat_map(|name| name.split('|')).filter(|it| !it.is_empty()));
    assert!(commands.len() > 20, "{help}");
    for command in commands {
        for start in [&["--as-claude"][..], &[]] {
            if start.is_empty() && CLAUSES_OWN.contains(&command) {
                continue;
            }
            let options = ["--dry-run", "--json", "--no-container"];
            let outcome = sandbox.run(&[&options, start, &[command, "-y"]].concat());
            if REBUILDING.contains(&command) {
                outcome.ends(0, "This would rebuild image 'clause'");
            } else {
                assert_eq!(outcome.json()["command"], json!(["claude", command, "-y"]));
            }
        }
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_alias_takes_what_claude_takes() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([Reply::bash("cat ~/notes/a"), Reply::text("Read it")]);
    sandbox.use_api(&mock);
    sandbox.sh(crate::checkpoint::REPOSITORY);
    sandbox.write("~/notes/a", "from-the-notes");
    sandbox.write("~/rules.md", "Rule of mine");
    let tmux = Tmux::open(&sandbox);
    sandbox.run(&["--alias-create", "--as-claude", "-y"]).ends(0, "No start-up file");
    sandbox.write("~/.bashrc", "");
    sandbox.run(&["--alias-create", "--as-claude", "-y"]).success();
    tmux.enter(". ~/.bashrc");
    tmux.enter(
        "claude -n mine hello --add-dir ~/notes --append-system-prompt-file ~/rules.md -w one",
    );
    tmux.wait_for("Read it");
    let last = mock.requests().pop().unwrap();
    assert!(
        ["hello", "from-the-notes", "Rule of mine", ".claude/worktrees/one"]
            .map(|it| last.contains(it))
            == [true; 4]
    );
    sandbox.run(&["stop"]).success();
    tmux.wait_for_screen("the shell", |screen| screen.ends_with("host$"));
    tmux.wait_for("To resume it in the container: clause ");
    // Claude's own command to resume is followed by clause's, also where a shell started Claude.
    let shell = sandbox.terminal(&["-t"]);
    shell.wait_for("claude@");
    tmux.enter("clause shell -- claude hello");
    tmux.wait_for("● done");
    tmux.submit("/exit");
    tmux.wait_for("exit=0\nhost$");
    let screen = tmux.screen();
    let (claudes, own) =
        (screen.rfind("claude --resume"), screen.rfind("container: clause --resume"));
    sandbox.run(&["stop"]).success();
    assert!(claudes.is_some() && own > claudes, "{screen}");
    drop(tmux);
    // The link went with the session that had the folder.
    sandbox.inside(&[], "mkdir ~/notes").success();

    // The home folder is no workspace, but none of these needs one.
    sandbox.project = sandbox.home.clone();
    let versions = sandbox.run(&["--as-claude", "--version"]);
    let (claudes, own) = versions.stdout.split_once('\n').unwrap();
    assert!(claudes.ends_with("(Claude Code)") && own.starts_with("clause 0."), "{versions}");
    assert_eq!(sandbox.run(&["--as-claude", "auth", "status"]).json()["loggedIn"], true);
    assert!(sandbox.run(&["--as-claude", "-h"]).success().starts_with("Usage: claude"));
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_update_rebuilds_the_image_and_a_named_version_lasts() {
    let sandbox = Sandbox::on(Engine::Docker);
    let steps = "FROM clause\nARG CLAUDE_CODE_VERSION=latest\nENV WANTED=$CLAUDE_CODE_VERSION\n";
    let _profile = OwnProfile::new(&sandbox, steps);
    sandbox.run(&["--as-claude", "install", "2; id"]).ends(1, "is not a version");
    sandbox.run(&["--as-claude", "install", "--force", "2.1.300"]).ends(0, "install 2.1.300 too");
    sandbox.run(&["--as-claude", "update"]).ends(0, "Built image");
    let next = sandbox.inside(&[], "echo $WANTED");
    assert!(next.success() == "2.1.300" && !next.stderr.contains("out of date"), "{next}");
}
