//! The real Claude Code, left and joined again.

use std::io::Read;

use serde_json::json;

use super::{PANEL, PROMPT, Sessions, close_panel, open_panel};
use crate::harness::{Tmux, on_both_engines, wait_until};
use crate::mock::{Mock, Reply, free_port};

const MODES: &str =
    "#{alternate_on} #{mouse_any_flag} #{mouse_sgr_flag} #{cursor_flag} #{wrap_flag}";

/// Claude ends its last line with hints that fade after some seconds.
fn without_hints(screen: &str) -> &str {
    screen.rfind(PROMPT).map_or(screen, |start| &screen[..start + PROMPT.len()])
}

on_both_engines! {
    #[slow(docker)]
    fn a_session_is_detached_joined_steered_taken_over_and_ended(mut sandbox) {
        let work = "echo a-new-line >notes; until [ -e go ]; do sleep 0.1; done; rm go";
        let mock = Mock::script([Reply::bash(work).usage(4000, 100), Reply::text("All written")]);
        sandbox.use_api(&mock);
        sandbox.sh("git init -qb topic");
        sandbox.configure("session.on_hangup = 'detach'");
        let sessions = Sessions(&sandbox);
        // `run` returns only once nothing holds its pipes.
        let name = sandbox.run(&["-n", "--detach"]).success();
        sessions.wait_for("state", "waiting");
        let listed = sessions.only();
        assert_eq!([&listed["name"], &listed["attached"], &listed["branch"]], [&json!(name), &json!(false), &json!("topic")]);

        let first = Tmux::open(&sandbox);
        let plain = first.tell(MODES);
        first.enter("clause attach");
        first.wait_for(PROMPT);
        let claudes = first.tell(MODES);
        assert_ne!(claudes, plain);
        first.submit("write the notes");
        sessions.wait_for("state", "working");
        wait_until("Claude has written", || sandbox.has("notes"));
        assert!(sandbox.run(&["diff"]).success().contains("+a-new-line"));
        open_panel(&first);
        first.press("c");
        first.wait_for("+a-new-line");
        first.press("q");
        first.wait_for(PANEL);
        first.press("d");
        first.wait_for(&format!("Detached. `clause attach {name}` goes to it.\nexit=0"));
        assert_eq!(first.tell(MODES), plain);

        sandbox.write("go", "");
        sessions.wait_for("state", "waiting");
        first.enter(&format!("clause attach {name}"));
        first.wait_for("All written");
        first.wait_for(" · done ");
        first.wait_for(PROMPT);
        assert_eq!(first.tell(MODES), claudes);
        let (before, port) = (without_hints(&first.screen()).to_owned(), free_port());
        open_panel(&first);
        first.press("f");
        first.wait_for("Forward PORT");
        first.submit(&format!("{port}:8000"));
        first.wait_for("Forwarding 127.0.0.1:");
        close_panel(&first);
        first.wait_for_screen("Claude's screen as it was", |screen| without_hints(screen) == before);
        assert_eq!(first.tell(MODES), claudes);
        open_panel(&first);
        first.press("s");
        first.wait_for("claude@");
        first.send("node -e 'net.createServer(function (s) { s.end(`served`); this.close() }).listen(8000)'; exit\r");
        wait_until("the forward leads inside", || {
            let (mut socket, mut text) = (std::net::TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
            socket.read_to_string(&mut text).is_ok() && text == "served"
        });
        first.wait_for_screen("Claude's screen after the shell", |screen| without_hints(screen) == before);
        assert_eq!(sessions.only()["ports"], json!([{"host": port, "container": 8000}]));
        sandbox.run(&["port", "--remove", &port.to_string()]).success();
        wait_until("the port is closed", || std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
        sandbox.run(&["port", &port.to_string()]).success();
        assert!(sandbox.run(&["port"]).success().contains(&format!("127.0.0.1:{port}")));

        let second = Tmux::open(&sandbox);
        second.enter("clause attach");
        second.wait_for("All written");
        first.wait_for("Another terminal took the session over");
        drop(second);
        sessions.wait_for("attached", false);
        first.enter("clause attach");
        first.wait_for("All written");
        first.submit("/exit");
        for line in ["Tokens: 4.", " at API prices", "1 file changed", "exit=0"] {
            first.wait_for(line);
        }
        sessions.wait_for_end();
    }

    fn a_session_that_ends_unseen_or_is_killed_leaves_its_receipt_to_the_next_command(sandbox) {
        let sessions = Sessions(&sandbox);
        let script = "until [ -e go ]; do sleep 0.1; done; echo its last words; exit 7";
        let name = sandbox.run(&["-n", "--detach", "-t", "--", "-c", script]).success();
        let other = sandbox.run(&["-n", "--detach", "-t", "--", "-c", "until [ -e on ]; do sleep 0.1; done; touch late; sleep 600"]);
        other.ends(0, &format!("A detached session runs here too: `clause attach {name}`"));
        let tmux = Tmux::open(&sandbox);
        tmux.enter("clause attach");
        tmux.wait_for_screen("a choice", |screen| screen.contains("Attach to") && screen.matches("detached").count() == 2);
        tmux.press("Escape");

        sandbox.write("go", "");
        wait_until("the first has ended", || sessions.supervisors().len() == 1);
        let told = sandbox.run(&["ps"]);
        for line in ["| its last words", "Its exit code was 7.", "1 file changed"] {
            told.ends(0, line);
        }
        assert_eq!(sandbox.run(&["ps"]).stderr, "");
        sandbox.write("on", "");
        wait_until("the second has written", || sandbox.has("late"));
        crate::harness::signal(sessions.supervisors()[0], rustix::process::Signal::KILL);
        sessions.wait_for_end();
        sandbox.run(&["ps"]).ends(0, "cut short. Since it began:\n3 files changed");
    }
}
