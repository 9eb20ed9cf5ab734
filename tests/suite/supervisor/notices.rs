//! What a launch says and asks, where Claude's screen would cover it.

use super::{PROMPT, Sessions, open_panel};
use crate::harness::{Engine, Sandbox, Tmux};
use crate::mock::Mock;

const ONCE: &str = "The container has its own .venv";

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_notice_is_given_until_it_could_be_read() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = Mock::script([]);
    sandbox.use_api(&mock);
    sandbox.write("pyproject.toml", "[project]\nrequires-python = '>=3.9'");
    sandbox.write(".nvmrc", "v99\r\n");
    let sessions = Sessions(&sandbox);
    for is_read in [false, true] {
        let tmux = Tmux::open(&sandbox);
        tmux.enter("clause");
        tmux.wait_for(PROMPT);
        open_panel(&tmux);
        tmux.wait_for("2 new notices");
        if is_read {
            tmux.press("n");
            tmux.wait_for(ONCE);
            tmux.wait_for("asks for node 99 (.nvmrc), and the container has 2");
        }
        drop(tmux);
        sessions.wait_for_end();
    }
    let tmux = Tmux::open(&sandbox);
    tmux.enter("clause -t -- -c 'grep -o \"mise use -g node[^ ]*\" /etc/claude-code/CLAUDE.md'");
    tmux.wait_for("mise use -g node@99`,");
    tmux.wait_for("exit=0");
    assert!(!tmux.screen().contains(ONCE), "{}", tmux.screen());
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_subfolder_is_asked_about_once_and_a_lone_profile_never() {
    for (key, has_git) in [("y", "git=0"), ("n", "git=128")] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        sandbox.sh("git init -q; mkdir one two");
        let script = ["-t", "--", "-c", "git status; echo git=$?"];
        sandbox.project.push("one");
        sandbox.terminal(&[&["-y"], &script[..]].concat()).wait_for("git=128");
        sandbox.wait_for_no_containers();
        let mut first = sandbox.terminal(&script);
        first.wait_for("Mount all of it from now on, so that git works? [y/n/q]");
        first.send(key);
        first.wait_for(has_git);
        assert_eq!(first.finish(), Some(0));

        sandbox.project.set_file_name("two");
        let mut second = sandbox.terminal(&script);
        second.wait_for(has_git);
        assert_eq!(second.finish(), Some(0));
    }
}
