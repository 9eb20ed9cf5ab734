//! `clause stop` frees the folder, or says that it could not.

use rustix::process::Signal;

use super::{Sessions, open_panel, replace_claude};
use crate::harness::{Engine, KEY, Sandbox, Tmux, on_both_engines, signal, wait_until};

/// More than every queue between the container and the terminal holds.
const FLOOD: &str = r#"touch up; exec yes '{"type":"system","subtype":"filler"}'"#;

/// Undo refuses while a session holds the folder. Gives what `stop` said.
#[track_caller]
fn stop_and_undo(sandbox: &Sandbox) -> String {
    let stopped = sandbox.run(&["stop"]);
    stopped.ends(0, "Stopped project.");
    sandbox.run(&["undo", "-y"]).ends(0, "Reverted");
    assert!(!sandbox.has("up"));
    stopped.stderr
}

on_both_engines! {
    #[slow(docker)]
    fn a_stalled_terminal_or_a_stopped_supervisor_does_not_keep_the_folder(sandbox) {
        let sessions = Sessions(&sandbox);
        let mut terminal = sandbox.terminal(&["-n", "-t", "--", "-c", &format!("touch up; until [ -e ~/go ]; do sleep 0.05; done; {FLOOD}")]);
        wait_until("the session runs", || sandbox.has("up"));
        signal(terminal.pid(), Signal::STOP);
        sandbox.run(&["shell", "--", "sh", "-c", "touch ~/go; sleep 1"]).success();
        assert!(stop_and_undo(&sandbox).contains("1 file changed"));
        signal(terminal.pid(), Signal::CONT);
        assert_eq!(terminal.finish(), Some(143));

        sandbox.run(&["-n", "--detach", "-t", "--", "-c", "touch up; sleep 600"]).success();
        wait_until("the session runs", || sandbox.has("up") && sessions.supervisors().len() == 1);
        signal(sessions.supervisors()[0], Signal::STOP);
        assert!(stop_and_undo(&sandbox).contains("1 file changed"));
        sessions.wait_for_end();
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_unread_pipe_or_an_open_panel_does_not_keep_the_folder() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    replace_claude(&sandbox, "", FLOOD);
    for args in [&["-n"][..], &["claude", "-p", "hi"], &["run", "--output", "stream-json", "hi"]] {
        let mut unread = sandbox.spawn(args);
        drop(unread.stdin.take());
        wait_until("its output is full", || {
            rustix::io::ioctl_fionread(unread.stdout.as_ref().unwrap()).unwrap() > 16 << 10
        });
        stop_and_undo(&sandbox);
        assert_eq!(sandbox.finish(unread).code, 143, "{args:?}");
    }

    replace_claude(&sandbox, "", "touch up; echo ready; sleep 600");
    let tmux = Tmux::open(&sandbox);
    tmux.enter("clause -n");
    tmux.wait_for("ready");
    open_panel(&tmux);
    stop_and_undo(&sandbox);
    tmux.wait_for("1 file changed");
    tmux.wait_for("exit=143");
    assert_eq!(tmux.tell("#{alternate_on}"), "0");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_supervisor_that_cannot_be_made_to_run_is_named() {
    let sandbox = Sandbox::on(Engine::Docker);
    let sessions = Sessions(&sandbox);
    sandbox.run(&["-n", "--detach", "-t", "--", "-c", "touch up; sleep 600"]).success();
    wait_until("the session runs", || sandbox.has("up"));
    let supervisor = sessions.supervisors()[0];
    signal(supervisor, Signal::STOP);
    // As under a debugger, the signal that should resume it has no effect on it.
    let bystander = sandbox.start("/bin/sleep", &["600"]);
    sandbox.sh(&format!(
        r#"cd ~/.clause/run/sessions; record=$(sed 's/"launcher":[0-9]*/"launcher":{}/' *.json)
           echo "$record" >$(echo *.json)"#,
        bystander.0.id()
    ));
    let stopped = sandbox.run(&["stop"]);
    signal(supervisor, Signal::KILL);
    stopped.ends(1, "still holds its folder");
    assert!(!stopped.stderr.contains("Stopped"));
    sessions.wait_for_end();
    sandbox.run(&["ps"]).ends(0, "1 file changed");
}
