//! The terminal, through a real pty.

use rustix::process::Signal;

use crate::harness::{Engine, Sandbox, Terminal, on_both_engines, signal, wait_until};
use crate::mock::Mock;

const COPY: &str = "\x1b]52;c;Y29waWVk\x07";
const IMAGE: &str = "\x1b_Ga=T,f=100;iVBORw==\x1b\\";
/// Requests, whole and in pieces and wrappers, and then a copy and an image.
const ASK: &str = r#"
    printf '\033]52;c;?\a\033]5522;type=read;Lg==\033\\\033]5113;ac=receive;id=a\033\\'
    printf '\033_Ga=T,t=f;L2V0Yy9wYXNzd2Q=\033\\\033Ptmux;\033\033]52;c;?\a\033\\'
    printf '\033P\033]52;c\033\\\033P;?\a\033\\\302\23552;p;?\a'
    printf '\033]5'; sleep 0.2; printf '2;c' >&2; sleep 0.2; printf ';?\a'
    printf '\033]52;c;Y29waWVk\a\033_Ga=T,f=100;iVBORw==\033\\'; echo all-asked"#;

#[track_caller]
fn assert_only_the_copy_and_the_image_arrive(terminal: &Terminal) {
    terminal.wait_for("all-asked");
    let received = terminal.received();
    assert!(received.contains(COPY) && received.contains(IMAGE), "{received:?}");
    for request in ["52;c;?", "5522;", "5113;", "t=f", "\u{9d}"] {
        assert!(!received.contains(request), "{request:?} in {received:?}");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn gnu_screen_passes_on_a_copy_and_no_request() {
    let mut sandbox = Sandbox::on(Engine::Docker);
    sandbox.set("SCREENDIR", sandbox.home.join("screens").display());
    let script = r#"printf '\033P\033]52;c\033\\\033P;?\a\033\\'
        printf '\033Ptmux;\033\033_Ga=T\033\033\\\033\\]52;c;?\a'
        printf '\033P\033]9;\304\233]52;c;?\a\033\\'
        printf '\033P\033]52;c;Y29w\033\\\033PaWVk\a\033\\'; echo all-asked; read"#;
    let clause = sandbox.binary.to_str().unwrap();
    let args = ["-U", "-c", "/dev/null", clause, "-n", "-t", "--", "-c", script];
    let mut terminal = Terminal::start(&sandbox, "/usr/bin/screen".as_ref(), &args);
    terminal.wait_for("all-asked");
    let received = terminal.received();
    terminal.send("\r");
    assert_eq!(terminal.finish(), Some(0));
    assert!(received.contains(COPY) && !received.contains("\x1b]52;c;?"), "{received:?}");
}

on_both_engines! {
    fn no_request_for_the_clipboard_or_a_file_reaches_the_terminal(sandbox) {
        sandbox.write("ask", ASK);
        let mut launch = sandbox.terminal(&["-n", "-t", "--", "-c", "sudo bash ask; read"]);
        assert_only_the_copy_and_the_image_arrive(&launch);
        assert_only_the_copy_and_the_image_arrive(&sandbox.terminal(&["shell", "--", "bash", "ask"]));
        launch.send("\r");
        assert_eq!(launch.finish(), Some(0));

        // Here the command has pipes, and each of its streams goes to the terminal.
        let piped = format!("{} -n -t -- ask </dev/null; read", sandbox.binary.display());
        let shell = Terminal::start(&sandbox, "/bin/bash".as_ref(), &["-c", &piped]);
        assert_only_the_copy_and_the_image_arrive(&shell);
    }

    #[slow(docker)]
    fn a_pipe_gets_every_byte_and_the_terminals_answer_does_not_come_back(sandbox) {
        let script = r#"printf "\033]52;c;?\a\235"; touch up; head -n1 >typed"#;
        let piped = format!("{} -n -t -- -c '{script}' | tee ~/log", sandbox.binary.display());
        let mut shell = Terminal::start(&sandbox, "/bin/bash".as_ref(), &["-c", &piped]);
        wait_until("the session reads", || sandbox.has("up"));
        shell.send("\x1b]52;c;c2VjcmV0\x07by hand\r");
        assert_eq!(shell.finish(), Some(0));
        assert_eq!(sandbox.read("typed"), "by hand\n");
        assert_eq!(std::fs::read(sandbox.path("~/log")).unwrap(), b"\x1b]52;c;?\x07\x9d");
    }

    #[slow(docker)]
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

    #[slow(docker)]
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

    #[slow(docker)]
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
