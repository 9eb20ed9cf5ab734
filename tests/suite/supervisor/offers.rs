//! Files, folders and links that wait for the user's key.

use super::{PANEL, PROMPT, Sessions, close_panel, open_panel};
use crate::harness::{Engine, Sandbox, Tmux, on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

/// A prompt `run COMMAND` has Claude run that, and say what it printed.
fn obedient() -> Mock {
    Mock::start(|request| {
        if !request.is_model_call() {
            return Reply::error(404);
        }
        let calls = request.blocks("tool_use");
        let asked = request.last_user_text();
        let command = asked.rsplit_once("run ").map_or("", |(_, command)| command.trim());
        if request.is_side_request() {
            Reply::text("aside")
        } else if calls.last().is_some_and(|call| call["input"]["command"] == command) {
            Reply::text(format!("It printed: {}", request.tool_results().pop().unwrap()))
        } else {
            Reply::bash(command)
        }
    })
}

fn drag(tmux: &Tmux, path: &std::path::Path) {
    tmux.send(&format!("\x1b[200~'{}' \x1b[201~", path.display()));
}

#[track_caller]
fn press_for(tmux: &Tmux, key: &str, text: &str) {
    tmux.press(key);
    tmux.wait_for(text);
}

on_both_engines! {
    fn a_file_and_a_folder_from_outside_arrive_once_the_user_agrees(mut sandbox) {
        let mock = obedient();
        sandbox.use_api(&mock);
        let report = sandbox.write("~/Downloads/my report.csv", "six,times,seven");
        let key = sandbox.write("~/.ssh/id_made_up", "made-up key");
        sandbox.write("~/code/library/name", "the-library");
        sandbox.write("~/code/library/.env", "host-only");
        sandbox.configure("workspace.hide = ['.env']");
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        sandbox.sh(crate::checkpoint::REPOSITORY);
        tmux.enter("clause --as-claude -w");
        tmux.wait_for(PROMPT);
        drag(&tmux, &key);
        tmux.wait_for("id_made_up was not pasted");
        press_for(&tmux, "C-u", PROMPT);
        tmux.send("run cat ");
        drag(&tmux, &report);
        tmux.wait_for("Ctrl-\\ can copy in");
        let is_inside = || sandbox.run(&["shell", "--", "cat", report.to_str().unwrap()]).code == 0;
        assert!(!is_inside());
        open_panel(&tmux);
        assert!(!tmux.screen().contains("\n 2 "), "{}", tmux.screen());
        press_for(&tmux, "1", "Give the session a copy of");
        // A paste answers nothing.
        tmux.send("\x1b[200~y\x1b[201~");
        assert!(!is_inside());
        // The panel closes by itself, so that the rest of the prompt reaches Claude.
        press_for(&tmux, "y", "run cat");
        open_panel(&tmux);
        press_for(&tmux, "n", "id_made_up was not pasted: it lies where credentials");
        press_for(&tmux, "q", PANEL);
        close_panel(&tmux);
        press_for(&tmux, "Enter", "It printed: six,times,seven");
        assert!(mock.requests()[0].contains("and then `a`, or by launching with `--add-dir"));

        tmux.send("run cat ");
        drag(&tmux, &report);
        tmux.send("~/code/library/name; pwd >~/code/library/made");
        tmux.wait_for("library/made");
        wait_until("Claude is at its prompt", || sessions.only()["waiting_for"] == "prompt");
        open_panel(&tmux);
        press_for(&tmux, "a", "Add the folder:");
        tmux.submit("~/.ssh/..");
        tmux.wait_for("is or holds a place for credentials");
        press_for(&tmux, "a", "Add the folder:");
        tmux.submit("~/code/library");
        tmux.wait_for("Let the session read and change");
        press_for(&tmux, "y", "The session now has");
        tmux.wait_for("It printed: six,times,seven");
        tmux.wait_for(PROMPT);
        press_for(&tmux, "Up", "library/made");
        press_for(&tmux, "Enter", "It printed: six,times,seventhe-library");
        let hidden = sandbox.path("~/code/library/.env");
        assert_eq!(sandbox.run(&["shell", "--", "cat", hidden.to_str().unwrap()]).success(), "");
        // Claude has gone back to its worktree, and made no second one.
        assert_eq!(sandbox.read("~/code/library/made").trim().rsplit('/').next().unwrap(), sandbox.sh("ls .claude/worktrees"));
        // At `/exit`, Claude only sometimes asks about a worktree that it has come back to.
        sandbox.run(&["stop"]).success();
        tmux.wait_for("in the container: clause '--add-dir=");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_link_opens_only_on_the_users_key_and_leads_into_the_container() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let browser = "#!/bin/sh\necho \"$1\" >>~/opened; curl -s \"$1\" >>~/opened";
    sandbox.write("~/bin/xdg-open", browser);
    sandbox.sh("chmod +x ~/bin/xdg-open");
    sandbox
        .set("PATH", format!("{}:{}", sandbox.path("~/bin").display(), sandbox.variables["PATH"]));
    sandbox.set("DISPLAY", ":made-up");
    sandbox.configure("session.notify = false");
    sandbox.write("page", "served-inside\n");
    // The host has a server of its own at the second port.
    let (host, busy) = (free_port(), free_port());
    let _own = std::net::TcpListener::bind(("127.0.0.1", busy)).unwrap();
    let (_sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
    tmux.enter(&format!("clause -t --port {host}:8000"));
    tmux.wait_for("claude@");
    tmux.submit("xdg-open file:///etc/passwd; echo code=$?");
    tmux.wait_for("code=1");
    for (port, question, opened) in [(8000, "Open this", host), (busy, "Forward port", busy + 1)] {
        let serve = format!("python3 -m http.server {port} &>/dev/null &");
        let url = format!("http://localhost:{port}/page");
        tmux.submit(&format!("{serve} until curl -s {url}; do sleep 0.1; done; xdg-open {url}"));
        tmux.wait_for("Ctrl-\\ can open http://localhost:");
        open_panel(&tmux);
        press_for(&tmux, "1", question);
        assert!(!sandbox.has("~/opened"));
        press_for(&tmux, "b", "Opened http");
        let wanted = format!("http://localhost:{opened}/page\nserved-inside\n");
        wait_until("the browser has the page", || sandbox.read("~/opened") == wanted);
        sandbox.sh("rm ~/opened");
        close_panel(&tmux);
    }
}
