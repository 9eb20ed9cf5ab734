//! Turns, rewinds and reopening, with the real Claude Code.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use super::*;
use crate::checkpoint::REPOSITORY;
use crate::harness::{Engine, on_both_engines};
use crate::mock::{Mock, Reply, Request};

/// For the prompt `NAME: COMMAND` it runs the command, and then says `NAME is done`.
fn obedient(request: &Request) -> Reply {
    let prompt = request.last_user_text();
    let Some((name, command)) =
        prompt.trim().split_once(": ").filter(|it| it.0.starts_with("turn-"))
    else {
        return Reply::text("Noted");
    };
    let has_run = request.blocks("tool_use").iter().any(|call| call["input"]["command"] == command);
    if has_run { Reply::text(format!("{name} is done")) } else { Reply::bash(command) }
}

fn launch<'a>(sandbox: &'a Sandbox, command: &str) -> Tmux<'a> {
    let tmux = Tmux::open(sandbox);
    tmux.enter(command);
    tmux
}

fn start(sandbox: &mut Sandbox) -> Mock {
    let mock = Mock::start(obedient);
    sandbox.use_api(&mock);
    sandbox.sh(&format!("{REPOSITORY}; seq 9 >text; git add text; git commit -qm text"));
    mock
}

#[track_caller]
fn turn(tmux: &Tmux, number: u32, command: &str, sandbox: &Sandbox) {
    tmux.wait_for(PROMPT);
    let ended = || {
        sandbox.sh("cat ~/.clause/projects/*/checkpoints/running/*.turns 2>/dev/null | grep -c '\"ends\":{' || true")
    };
    let before = ended();
    tmux.submit(&format!("turn-{number}: {command}"));
    wait_until("the turn has been recorded", || ended() != before);
    wait_until("Claude is idle", || sandbox.run(&["ps", "--json"]).json()[0]["state"] == "waiting");
}

/// The turns whose prompts Claude sends to the model.
fn remembered(tmux: &Tmux, mock: &Mock) -> Vec<u32> {
    tmux.wait_for(PROMPT);
    let asked = mock.requests().len();
    tmux.submit("what now?");
    wait_until("Claude has asked the model", || mock.requests().len() > asked);
    let request = mock.requests().pop().unwrap();
    Vec::from_iter((1..10).filter(|number| request.contains(&format!("turn-{number}: "))))
}

on_both_engines! {
    #[slow(docker)]
    fn the_panel_goes_back_to_a_turn_and_the_command_takes_that_back(mut sandbox) {
        let mock = start(&mut sandbox);
        sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
        let (sessions, tmux) = (Sessions(&sandbox), launch(&sandbox, "clause -n"));
        let state = || sandbox.sh("echo $(cat text) / * / $(git branch --show-current; git log --format=%s; git diff --cached --name-only)");
        turn(&tmux, 1, "touch one; git add one", &sandbox);
        turn(&tmux, 2, "sed -i s/1/one/ text; git commit -qm second", &sandbox);
        sandbox.sh("sed -i s/5/mine/ text");
        turn(&tmux, 3, "sed -i s/9/nine/ text; rm a; git checkout -qb wrong; git commit -qam third", &sandbox);
        let (name, latest) = (sessions.only()["name"].clone(), state());

        open_panel(&tmux);
        tmux.press("r");
        tmux.wait_for("2 files +1 -2, git");
        tmux.press("1");
        tmux.press("Enter");
        tmux.wait_for("text (your edit stays)");
        tmux.wait_for("Claude forgets turns 2, 3");
        tmux.press("y");
        tmux.wait_for("Back at turn 1. `clause rewind 3` takes that back.");
        assert_eq!(state(), "1 2 3 4 mine 6 7 8 9 / a one text / main text first one");
        assert_eq!(remembered(&tmux, &mock), [1]);
        assert_eq!(sessions.only()["name"], name);
        assert_eq!(sandbox.run(&["shell", "--", "git", "status", "-sb", "-uno"]).success(), "## main\nA  one\n M text");

        sandbox.run(&["rewind", "3", "-y"]).ends(0, "Claude remembers turns 2, 3 again");
        tmux.wait_for("Back at turn 3.");
        assert_eq!((state(), remembered(&tmux, &mock)), (latest, vec![1, 2, 3]));
        sandbox.run(&["stop"]).success();
        tmux.wait_for("Review with `clause diff 1`");
        sandbox.run(&["undo", "-y"]).success();
        assert_eq!(state(), "1 2 3 4 mine 6 7 8 9 / a text / main text first");
        sandbox.sh("git fsck --strict");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_ended_session_reopens_at_a_turn_from_before_a_compaction_and_a_clear() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = start(&mut sandbox);
    let stop_hook = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sleep 0.5; date +%N >hooked"}]}]}});
    sandbox.write(".claude/settings.json", stop_hook.to_string());
    let (sessions, tmux) =
        (Sessions(&sandbox), launch(&sandbox, "clause -n; clause rewind -f 1; sleep 600"));
    turn(&tmux, 1, "touch one", &sandbox);
    tmux.submit("turn-2: touch two; sleep 600");
    wait_until("the command runs", || sandbox.has("two"));
    tmux.press("Escape");
    let turns = || sandbox.run(&["diff", "--turns", "--json"]).json();
    wait_until("the turn counts as interrupted", || turns()[1]["interrupted"] == true);
    sandbox.sh("touch mine");
    tmux.press("C-u");
    tmux.submit("/compact");
    tmux.wait_for("Compacted");
    tmux.submit("/clear");
    tmux.wait_for_screen("an empty conversation", |screen| !screen.contains("Compacted"));
    turn(&tmux, 3, "touch three", &sandbox);
    assert!(sandbox.run(&["diff", "--turn", "1", "--stat"]).success().starts_with("A hooked"));
    tmux.submit("/exit");
    tmux.wait_for("Rewind? [y/n/q]");
    let plan = sandbox.run(&["rewind", "1", "-n"]);
    plan.ends(0, "leave   mine (your edit");
    plan.ends(0, "revert  hooked\n");
    tmux.press("y");
    sessions.wait_for("state", "waiting");
    assert_eq!(
        (remembered(&tmux, &mock), sandbox.sh("echo *")),
        (vec![1], "a hooked one text".into())
    );
    // The reopened session goes on with the same record.
    assert_eq!(turns()[2]["rewound"], true);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn headless_commands_and_the_stand_in_record_turns_and_a_rewind_disarms_a_new_repository() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = start(&mut sandbox);
    let message =
        |text: &str| json!({"type": "user", "message": {"role": "user", "content": text}});
    let mut claude = sandbox.program(&sandbox.binary);
    claude.args("claude -p --input-format stream-json --output-format stream-json --verbose --dangerously-skip-permissions".split(' '));
    let mut claude = claude.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (claude.stdin.take().unwrap(), BufReader::new(claude.stdout.take().unwrap()).lines());
    for prompt in [
        "turn-1: true",
        "turn-2: git init -q inner; echo run | tee inner/.git/hooks/post-checkout lib/.git/hooks/post-checkout",
        "turn-3: rm -rf inner",
    ] {
        writeln!(input, "{}", message(prompt)).unwrap();
        let mut events =
            output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        assert!(events.any(|event| {
            assert!(!event["subtype"].to_string().contains("hook"), "{event}");
            event["type"] == "result"
        }));
        // Once the host has replaced it, no mount guards this repository.
        sandbox.sh("[ -e mine ] || { rm -rf lib; git init -q lib; }; echo x >>mine");
    }
    // It has no terminal, so it is stopped.
    let rewound = sandbox.run(&["rewind", "2", "-y"]);
    rewound.ends(0, "Set aside, so that your git does not run them");
    claude.wait().unwrap();
    assert!(sandbox.has("inner/.git/HEAD") && !sandbox.has("inner/.git/hooks/post-checkout"));
    assert_eq!(sandbox.read("mine"), "x\nx\nx\n");
    assert!(
        sandbox.has("lib/.git/hooks.set-aside/post-checkout")
            && !sandbox.has("lib/.git/hooks/post-checkout")
    );

    let id = rewound.stderr.split("--resume ").nth(1).unwrap().split('`').next().unwrap();
    sandbox.run(&["run", "--no-stdin", "--resume", id, "turn-4: touch four"]).success();
    let last = mock.requests().pop().unwrap();
    assert!(last.contains("turn-2: ") && !last.contains("turn-3: "));
    let turns = sandbox.run(&["diff", "--turns", "--json"]).json();
    assert_eq!(
        (&turns[0]["prompt"], &turns[0]["files_changed"]),
        (&json!("turn-4: touch four"), &json!(1))
    );
    sandbox.run(&["rewind", "-y"]).ends(1, "name the turn");
    sandbox.run(&["rewind", "2", "-y"]).ends(1, "the session has no turn 2");

    sandbox.inside(&["-n"], "touch shell").success();
    sandbox.run(&["rewind", "0", "-y"]).ends(0, "Only the files go back");
    assert!(!sandbox.has("shell"));
}

on_both_engines! {
    fn a_session_that_loses_a_guard_reopens_with_the_file_hidden(mut sandbox) {
        let mock = start(&mut sandbox);
        sandbox.write(".env", "first");
        sandbox.configure("workspace.hide = ['.env']");
        let (sessions, tmux) = (Sessions(&sandbox), launch(&sandbox, "clause -n 'turn-1: touch one; sleep 600'"));
        wait_until("the command runs", || sandbox.has("one"));
        let reopens_after = |script: &str, story: &str| {
            sandbox.run(&["shell", "--", "touch", "/tmp/same"]).success();
            sandbox.sh(script);
            tmux.wait_for(&format!(".env {story}"));
            wait_until("a new container runs", || sandbox.run(&["shell", "--", "test", "!", "-e", "/tmp/same"]).code == 0);
            assert_eq!(sandbox.run(&["shell", "--", "cat", ".env", "old [env]"]).stdout, "");
        };
        reopens_after("sed -i s/first/second/ .env", "was removed or replaced");
        wait_until("Claude goes on with its task", || {
            mock.requests().pop().is_some_and(|last| last.contains("Go on with the task") && last.contains("turn-1: "))
        });
        reopens_after("mv .env 'old [env]'", "was removed or replaced");
        reopens_after("echo third >.env", "is back");
        sandbox.run(&["stop"]).success();
        sessions.wait_for_end();
        assert_eq!(sandbox.run(&["diff", "--list", "--json"]).json().as_array().unwrap().len(), 1);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_session_that_hangs_as_it_reopens_ends_with_its_terminal_or_at_ctrl_c() {
    for closes_terminal in [true, false] {
        let mut sandbox = Sandbox::on(Engine::Docker);
        sandbox.write(".env", "first");
        sandbox.configure("workspace.hide = ['.env']\ncontainer.on_create = 'if [ -e up ]; then touch again; sleep 600; fi; touch up'");
        sandbox.set("TERM", "xterm");
        let (sessions, tmux) = (Sessions(&sandbox), launch(&sandbox, "clause -n -t"));
        wait_until("the shell has its terminal", || {
            sandbox.run(&["ps", "--json"]).json()[0]["attached"] == true && sandbox.has("up")
        });
        tmux.wait_for("claude@");
        sandbox.sh("sed -i s/first/second/ .env");
        wait_until("the set-up runs again", || sandbox.has("again"));
        if closes_terminal {
            drop(tmux);
        } else {
            tmux.press("C-c");
            tmux.wait_for("exit=130");
        }
        sessions.wait_for_end();
        sandbox.run(&["diff", "--stat"]).ends(0, "was cut short");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_claude_that_has_saved_nothing_starts_over_with_its_prompt() {
    let sandbox = Sandbox::on(Engine::Docker);
    sandbox.write(".env", "first");
    replace_claude(&sandbox, "workspace.hide = ['.env']", r#"echo "$1" >>started; sleep 600"#);
    let _sessions = Sessions(&sandbox);
    sandbox.run(&["-n", "--detach", "the task"]).success();
    wait_until("Claude has started", || sandbox.has("started"));
    sandbox.sh("sed -i s/first/second/ .env");
    wait_until("it has started again", || sandbox.read("started") == "the task\nthe task\n");
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_guard_that_is_lost_again_before_claude_is_up_costs_no_conversation_and_no_task() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let mock = start(&mut sandbox);
    sandbox.write(".env", "first");
    let script = r#"[ -e one ] && mkdir held && sleep 600; exec /usr/local/bin/claude "$@""#;
    replace_claude(&sandbox, "workspace.hide = ['.env']", script);
    let _sessions = Sessions(&sandbox);
    let tmux = launch(&sandbox, "clause -n -p 'turn-1: touch one; sleep 600'; echo ended $?");
    wait_until("the command runs", || sandbox.has("one"));
    wait_until("it is saved", || {
        !sandbox.sh("grep -rls tool_use ~/.clause --include=*.jsonl || true").is_empty()
    });
    sandbox.sh("sed -i s/first/second/ .env");
    wait_until("the next Claude is starting", || sandbox.has("held"));
    sandbox.sh("sed -i s/second/third/ .env");
    tmux.wait_for("ended 0");
    let last = mock.requests().pop().unwrap();
    assert!(last.contains("Go on with the task") && last.contains("turn-1: "));
}

on_both_engines! {
    #[slow(docker)]
    fn a_rewind_in_mid_turn_ends_all_work_and_keeps_doubtful_and_chosen_edits(mut sandbox) {
        let _mock = start(&mut sandbox);
        let (_sessions, tmux) = (Sessions(&sandbox), launch(&sandbox, "clause -n"));
        let sleepers = || sandbox.run(&["shell", "--", "sh", "-c", "pgrep -cx sleep || true"]).success();
        turn(&tmux, 1, "nohup sleep 600 >/dev/null 2>&1 &", &sandbox);
        sandbox.sh("touch mine .envrc");
        tmux.submit("turn-2: touch two; sleep 600");
        wait_until("the command runs", || sandbox.has("two") && sleepers() == "2");

        open_panel(&tmux);
        tmux.press("r");
        tmux.wait_for("which turn?");
        tmux.press("Enter");
        tmux.wait_for("leave   mine (doubtful");
        tmux.wait_for("delete  .envrc");
        tmux.press("k");
        tmux.wait_for("leave   .envrc");
        tmux.press("y");
        tmux.wait_for("Back at turn 1.");
        assert_eq!((sandbox.sh("echo .env* *"), sleepers()), (".envrc a mine text".into(), "0".into()));
    }

    fn a_session_whose_git_folder_is_replaced_reopens_with_the_new_one_guarded(mut sandbox) {
        let mock = start(&mut sandbox);
        let (_sessions, tmux) = (Sessions(&sandbox), launch(&sandbox, "clause -n"));
        turn(&tmux, 1, "touch one", &sandbox);
        sandbox.sh("cp -a .git ../new; git --git-dir ../new branch fresh; mv .git ../old; mv ../new .git");
        tmux.wait_for_screen("the new Claude", |screen| screen.contains(".git was removed") && screen.contains(PROMPT));
        assert_eq!(remembered(&tmux, &mock), [1]);
        let script = "git branch --list fresh; git config core.fsmonitor planted";
        assert_eq!(sandbox.run(&["shell", "--", "sh", "-c", script]).success().trim(), "fresh");
        assert!(!sandbox.read(".git/config").contains("planted"));
    }
}
