//! The terminal, through a real pty.

use rustix::process::Signal;

use crate::harness::{Terminal, on_both_engines, signal};
use crate::mock::Mock;

on_both_engines! {
    fn size_keys_and_colour_arrive_at_once(mut sandbox) {
        sandbox.set("TERM", "xterm-ghostty");
        sandbox.set("COLORTERM", "truecolor");
        let script = r#"echo "size $(stty size) $COLORTERM $(tput colors)"
            trap 'echo "now $(stty size)"' WINCH
            stty raw; printf '\001no newline'
            echo "key$(head -c1 | od -An -tx1)"
            until [ "$(stty size)" = "30 100" ]; do sleep 0.05; done; sleep 0.1; exit 9"#;
        let mut terminal = sandbox.terminal(&["-n", "-t", "--", "-c", script]);
        terminal.wait_for("size 50 132 truecolor 256");
        terminal.wait_for("no newline");
        terminal.send("\x10");
        terminal.wait_for("key 10");
        terminal.resize(30, 100);
        terminal.wait_for("now 30 100");
        assert_eq!(terminal.finish(), Some(9));
        assert!(!terminal.is_raw());
    }

    fn modes_are_restored_when_either_side_is_killed(sandbox) {
        let script = r"printf '\033[?1049h\033[?25l\033[?2004hdrawn'; read; kill -KILL $$";
        for (kill_launcher, code) in [(true, 143), (false, 137)] {
            let mut terminal = sandbox.terminal(&["-n", "-t", "--", "-c", script]);
            terminal.wait_for("drawn");
            assert!(terminal.is_raw() && terminal.screen().alternate_screen());
            if kill_launcher { signal(terminal.pid(), Signal::TERM) } else { terminal.send("\r") }
            assert_eq!(terminal.finish(), Some(code));
            assert!(!terminal.is_raw());
            terminal.wait_for_screen("plain modes", |screen| {
                !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
            });
        }
    }

    fn ctrl_z_gives_the_shell_back_and_fg_resumes_claude(mut sandbox) {
        let mock = Mock::script([crate::mock::Reply::text("Still here")]);
        sandbox.use_api(&mock);
        let shell = Terminal::start(&sandbox, "/bin/bash".as_ref(), &["--norc"]);
        shell.send(&format!("{} -n\r", sandbox.binary.display()));
        shell.wait_for("bypass permissions on");
        shell.send("\x1a");
        shell.wait_for("Stopped");
        shell.send("clear; echo $((6 * 7))-on-host; fg\r");
        shell.wait_for_screen("Claude again", |screen| !screen.contents().contains("Stopped") && screen.bracketed_paste());
        shell.wait_for("bypass permissions on");
        shell.submit("anyone there");
        shell.wait_for("Still here");
        shell.submit("/exit");
        sandbox.wait_for_no_containers();
    }

    fn a_shell_has_job_control_and_ctrl_c(sandbox) {
        let mut terminal = sandbox.terminal(&["-n", "-t"]);
        terminal.wait_for("claude@");
        terminal.send("sh -c 'echo $((1 + 1))-up; exec sleep 600'\r");
        terminal.wait_for("2-up");
        terminal.send("\x03");
        terminal.wait_for("^C");
        terminal.send("exit 4\r");
        assert_eq!(terminal.finish(), Some(4));
    }
}
