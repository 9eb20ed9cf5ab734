//! A session gets a true receipt, however it ends.

use rustix::process::Signal;

use super::Sessions;
use crate::gateway::secrets::code_host::{CodeHost, TOKEN};
use crate::harness::{Engine, Sandbox, on_both_engines, signal, wait_until};

const WAIT: &str = "touch up; until [ -e go ]; do sleep 0.05; done; rm up go";
/// It makes a file every few milliseconds, for as long as anything lets it.
const WRITE_TO_THE_END: &str =
    "trap '' TERM HUP PIPE; while :; do n=$((n + 1)); : >file-$n; sleep 0.02; done";

fn detach(sandbox: &Sandbox, script: &str) -> String {
    sandbox.run(&["-n", "--detach", "-t", "--", "-c", script]).success()
}

on_both_engines! {
    fn what_a_killed_supervisors_container_still_writes_is_on_the_receipt_and_is_undone(sandbox) {
        let sessions = Sessions(&sandbox);
        let launch = sandbox.spawn(&["-n", "-t", "--", "-c", WRITE_TO_THE_END]);
        wait_until("the session writes", || sandbox.has("file-3"));
        signal(sessions.supervisors()[0], Signal::KILL);
        let ran = sandbox.finish(launch);
        sessions.wait_for_end();
        ran.ends(1, &format!("Since it began:\n{} files changed", sandbox.sh("ls | wc -l")));
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(sandbox.sh("ls"), "");

        detach(&sandbox, WRITE_TO_THE_END);
        wait_until("the session writes", || sandbox.has("file-3"));
        let supervisor = sessions.supervisors()[0];
        signal(supervisor, Signal::KILL);
        wait_until("it is no longer listed", || sessions.all().is_empty());
        sandbox.run(&["undo", "-y"]).ends(0, "cut short");
        sessions.wait_for_end();
        assert_eq!(sandbox.sh("ls"), "");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_receipt_outlives_a_kill_just_after_its_checkpoint_is_saved() {
    let sandbox = Sandbox::on(Engine::Docker);
    let sessions = Sessions(&sandbox);
    let launch = sandbox.spawn(&["-n", "-t", "--", "-c", &format!("touch .envrc; {WAIT}")]);
    wait_until("the session runs", || sandbox.has("up"));
    signal(launch.id(), Signal::STOP);
    sandbox.write("go", "");
    wait_until("the checkpoint is saved", || {
        !sandbox.sh("find ~/.clause/projects -path '*/finished/1.json'").is_empty()
    });
    signal(sessions.supervisors()[0], Signal::KILL);
    signal(launch.id(), Signal::KILL);
    assert!(!sandbox.finish(launch).stderr.contains(".envrc"));
    sessions.wait_for_end();
    // A command that cannot print it does not use it up.
    sandbox.sh(&format!("{} ps 2>/dev/full", sandbox.binary.display()));
    sandbox.run(&["ps"]).ends(0, ".envrc (shell environment)");
    assert_eq!(sandbox.run(&["ps"]).stderr, "No session is running.\n");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_launch_and_a_prune_each_show_a_killed_sessions_receipt_once() {
    let sandbox = Sandbox::on(Engine::Docker);
    let sessions = Sessions(&sandbox);
    for next in [&["-n", "-t", "--", "-c", "true"][..], &["prune", "--checkpoints", "-y"]] {
        detach(&sandbox, "touch .envrc; sleep 600");
        wait_until("the session has written", || sandbox.has(".envrc"));
        signal(sessions.supervisors()[0], Signal::KILL);
        sessions.wait_for_end();
        sandbox.run(next).ends(0, ".envrc (shell environment)");
        assert_eq!(sandbox.run(&["ps"]).stderr, "No session is running.\n");
        sandbox.sh("rm .envrc");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_set_up_command_that_fails_has_its_receipt() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.configure("container.on_create = 'touch .envrc; false'");
    let ran = sandbox.inside(&["-n"], "true");
    ran.ends(1, "on_create exited with 1");
    ran.ends(1, ".envrc (shell environment)");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_receipt_follows_a_folder_that_is_moved() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.sh("git init -q");
    detach(&sandbox, &format!("{WAIT}; touch .envrc"));
    wait_until("the session runs", || sandbox.has("up"));
    sandbox.sh("mv ../project ../moved");
    sandbox.project = sandbox.root.join("moved");
    sandbox.write("go", "");
    Sessions(&sandbox).wait_for_end();
    let told = sandbox.run(&["ps"]);
    told.ends(0, "The folder was moved to [ROOT]/moved during the session");
    told.ends(0, "\n1 file changed");
    told.ends(0, ".envrc (shell environment)");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn neither_a_flood_of_refusals_nor_a_kill_hides_a_replaced_environment() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.set("T", "made-up-token-of-some-length");
    sandbox.configure(
        "workspace.private = ['@builds']
         [secrets.T]\nenv = 'T'\nhosts = ['code.example']\nrepositories = ['me/app']",
    );
    sandbox.write("api/pyproject.toml", "");
    sandbox.write("api/.venv/pyvenv.cfg", "the host's");
    let (sessions, warning) = (Sessions(&sandbox), "the host's api/.venv was replaced");
    let replace = "mkdir -p new/.venv; touch new/pyproject.toml; mv api old-$RANDOM; mv new api";
    let flood = "curl -s -u me:$T 'https://code.example/me/other[1-250].git/info/refs?service=git-receive-pack'";
    detach(&sandbox, &format!("{flood}; {replace}"));
    sessions.wait_for_end();
    let told = sandbox.run(&["ps"]);
    told.ends(0, "Further notices like that one are left out.");
    told.ends(0, warning);

    detach(&sandbox, &format!("{WAIT}; {replace}; touch replaced; sleep 600"));
    wait_until("the session runs", || sandbox.has("up"));
    // Otherwise the supervisor would see the replacement, and end the session itself.
    let supervisor = sessions.supervisors()[0];
    signal(supervisor, Signal::STOP);
    sandbox.write("go", "");
    wait_until("the session has replaced it", || sandbox.has("replaced"));
    signal(supervisor, Signal::KILL);
    sessions.wait_for_end();
    sandbox.run(&["ps"]).ends(0, warning);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_killed_sessions_receipt_names_the_secrets_that_it_used_and_no_earlier_ones() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let host = CodeHost::start(&mut sandbox);
    let origin = format!("localhost:{}", host.port);
    for name in ["EARLIER", "NOW"] {
        sandbox.set(name, TOKEN);
        sandbox.run(&["secret", "add", name, "--host", &origin]).success();
    }
    let call = |name: &str| format!("curl -fsu me:${name} https://{origin}/hello >{name}");
    sandbox.inside(&[], &call("EARLIER")).ends(0, "Secrets used: EARLIER\n");
    let sessions = Sessions(&sandbox);
    detach(&sandbox, &format!("{} && touch up; sleep 600", call("NOW")));
    wait_until("the session has used it", || sandbox.has("up"));
    signal(sessions.supervisors()[0], Signal::KILL);
    sessions.wait_for_end();
    let told = sandbox.run(&["ps"]);
    told.ends(0, "cut short");
    told.ends(0, "Secrets used: NOW\n");
}
