//! What `clause ps` says of a session that nobody watches, and what the user is told.

use super::*;
use crate::harness::Terminal;

/// Gives the host a `notify-send` and a `notify_command` that each add a line to a file.
pub fn listen(sandbox: &mut Sandbox, settings: &str) {
    sandbox.write("~/bin/notify-send", "#!/bin/sh\nshift 2; printf '%s|%s\\n' \"$@\" >>~/desktop");
    sandbox.sh("chmod +x ~/bin/notify-send; touch ~/desktop ~/phone");
    sandbox
        .set("PATH", format!("{}:{}", sandbox.path("~/bin").display(), sandbox.variables["PATH"]));
    sandbox.set("DBUS_SESSION_BUS_ADDRESS", "made-up");
    sandbox
        .configure(&format!("session.notify_command = ['sh', '-c', 'cat >>~/phone']\n{settings}"));
}

/// Each as its event, name and message.
pub fn sent(sandbox: &Sandbox) -> Vec<String> {
    let spell = |line: &str| {
        let news: Value = serde_json::from_str(line).unwrap();
        ["event", "name", "message"].map(|key| news[key].as_str().unwrap().to_owned()).join(" ")
    };
    sandbox.read("~/phone").lines().map(spell).collect()
}

#[track_caller]
fn wait_for_news(sandbox: &Sandbox, count: usize) -> String {
    wait_until(&format!("{count} pieces of news are sent"), || sent(sandbox).len() >= count);
    sent(sandbox).remove(count - 1)
}

on_both_engines! {
    #[slow(docker)]
    fn the_user_is_told_once_of_each_thing_and_not_of_what_they_see(mut sandbox) {
        let _mock = start(&mut sandbox);
        listen(&mut sandbox, "network.mode = 'ask'\ncontainer.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1'");
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        let text = format!("-u <b>$(touch x)</b> {}/a", sandbox.project.display());
        sandbox.run(&["--detach", "go on :: ask Which colour? :: say Seen"]).success();
        assert_eq!(wait_for_news(&sandbox, 1), "question project Which colour?");
        sessions.wait_for_message("project", "question", "Which colour?");
        assert!(sandbox.run(&["ps"]).success().contains("project  asks "));

        tmux.enter("clause attach project");
        tmux.wait_for("Which colour?");
        tmux.press("Enter");
        sessions.wait_for_message("project", "prompt", "Seen");
        tmux.submit("again :: sleep 3; until [ -e go ]; do sleep 0.1; done :: fail now");
        sessions.wait_for("state", "working");
        // The terminal says that another window has the keyboard.
        tmux.send("\x1b[O");
        sandbox.write("go", "");
        assert_eq!(wait_for_news(&sandbox, 2), "failed project API Error: 400 mock error 400");

        tmux.send(&format!("more :: until [ -e on ]; do sleep 0.1; done; curl -sm5 https://a.example.com :: say {text}"));
        tmux.wait_for("more ::");
        tmux.press("Enter");
        sessions.wait_for("state", "working");
        open_panel(&tmux);
        tmux.press("d");
        sessions.wait_for("attached", false);
        sandbox.write("on", "");
        assert_eq!(wait_for_news(&sandbox, 3), "host project a.example.com:443");
        assert_eq!(wait_for_news(&sandbox, 4), format!("done project {text}"));
        let _ = sandbox.run(&["shell", "--", "pkill", "-KILL", "-x", "claude"]);
        assert!(wait_for_news(&sandbox, 5).starts_with("died project "));
        sessions.wait_for_end();
        let shown = sandbox.read("~/desktop");
        assert!(shown.starts_with("project asks|Which colour?\nproject has stopped on an error|"), "{shown}");
        assert!(shown.contains("-u &lt;b&gt;$(touch x)&lt;/b&gt; /") && shown.contains("has died"), "{shown}");
        assert_eq!(sent(&sandbox).len(), 5);
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_death_in_a_window_without_the_keyboard_is_news_and_closing_that_window_is_not() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _mock = start(&mut sandbox);
    listen(&mut sandbox, "");
    let sessions = Sessions(&sandbox);
    for dies in [false, true] {
        let terminal = Terminal::start(&sandbox, &sandbox.binary, &["-n"]);
        terminal.wait_for("bypass permissions on");
        terminal.send("\x1b[O");
        sessions.wait_for("waiting_for", "prompt");
        if dies {
            let _ = sandbox.run(&["shell", "--", "pkill", "-KILL", "-x", "claude"]);
            assert!(wait_for_news(&sandbox, 1).starts_with("died project "));
        }
        drop(terminal);
        sessions.wait_for_end();
    }
    assert_eq!(sent(&sandbox).len(), 1);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn a_detached_start_never_stalls_unseen() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    let _mock = start(&mut sandbox);
    listen(&mut sandbox, "");
    let sessions = Sessions(&sandbox);
    sandbox.sh("git init -q ../other");
    sandbox.run(&["--detach", "--add-dir", "../other", "go on :: say Through"]).success();
    assert_eq!(wait_for_news(&sandbox, 1), "done project Through");

    sandbox.write(".mcp.json", r#"{"mcpServers": {"tool": {"command": "cat"}}}"#);
    assert_eq!(sandbox.run(&["--detach", "-a", "", "go on"]).success(), "project-2");
    assert!(wait_for_news(&sandbox, 2).starts_with("question project-2 New MCP server found"));
    assert_eq!(sessions.named("project-2")["waiting_for"], "question");
    sandbox.run(&["stop", "project"]).ends(0, "Stopped project.");
    sandbox.run(&["stop", "project"]).ends(1, "no session runs as \"project\"");
    sandbox.run(&["stop", "project-2"]).success();
    sessions.wait_for_end();
    assert_eq!(sent(&sandbox).len(), 2);
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn notify_send_inside_is_marked_and_bounded_and_the_command_obeys_the_rules_for_a_secrets() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    listen(&mut sandbox, "");
    let sessions = Sessions(&sandbox);
    let flood = "notify-send -u low Claude \"$(printf 'a\\033[2J%0999d' 0)\"; until [ -e go ]; do sleep 0.1; done
        for n in $(seq 50); do notify-send $n; done; sleep 600";
    sandbox.run(&["--detach", "-t", "--", "-c", flood]).success();
    wait_until("the first is shown", || sandbox.read("~/desktop").ends_with("0\n"));
    assert_eq!(sandbox.read("~/desktop"), format!("project: Claude|a[2J{}\n", "0".repeat(295)));
    sandbox.write("go", "");
    wait_until("the rest is shown", || sandbox.read("~/desktop").contains("project: 5"));
    sandbox.run(&["stop"]).success();
    assert!(!sandbox.read("~/desktop").contains("project: 6") && sent(&sandbox).is_empty());

    sandbox.inside(&[], "notify-send Last words").success();
    assert!(sandbox.read("~/desktop").ends_with("project: Last|words\n"));

    let planted = sandbox.write("tell", "#!/bin/sh\ntouch ~/ran");
    sandbox.sh("chmod +x tell; : >~/desktop");
    sandbox.configure(&format!(
        "session = {{ notify = false, notify_command = ['{}'] }}",
        planted.display()
    ));
    sandbox
        .run(&["--detach", "-t", "--", "-c", "notify-send hello"])
        .ends(0, "session.notify_command: a container can write");
    sessions.wait_for_end();
    assert!(!sandbox.has("~/ran") && sandbox.read("~/desktop").is_empty());
}
