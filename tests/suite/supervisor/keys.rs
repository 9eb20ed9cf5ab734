//! The panel's key, and a screen that no program draws again.

use super::{PANEL, Sessions, close_panel, open_panel, replace_claude};
use crate::harness::{Engine, Sandbox, Tmux, on_both_engines, wait_until};

on_both_engines! {
    fn only_the_users_key_opens_the_panel_and_the_model_redraws_a_silent_program(sandbox) {
        let script = r"seq 100; printf 'drawn once\034\033[92;5u\n'; stty raw -echo; exec cat >typed";
        replace_claude(&sandbox, "", script);
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        tmux.enter("clause -n");
        wait_until("it reads keys", || sandbox.has("typed"));
        tmux.wait_for("drawn once");
        let all = || tmux.run(&["capture-pane", "-p", "-e", "-S", "-"]);
        let (before, mut passed) = (all(), String::new());
        assert!(before.contains("1\n2\n3\n"), "{before}");
        for key in ["\x1c", "\x1b[92;5u", "\x1b[27;5;92~"] {
            let inert = format!("\x1b[200~{key}d\x1b[201~\x1b]l{key}d\x1b\\");
            tmux.send(&inert);
            tmux.send(key);
            tmux.wait_for(PANEL);
            tmux.send(&inert);
            tmux.send(key);
            passed += &(inert + key);
            wait_until("the second key is passed on", || sandbox.read("typed") == passed);
            wait_until("the screen and its scrollback are as they were", || all() == before);
        }
        open_panel(&tmux);
        close_panel(&tmux);

        let shell = Tmux::open(&sandbox);
        shell.enter("clause shell -- sh -c 'stty raw; echo $((1 + 1))-up; head -c1 | od -An -tx1'");
        shell.wait_for("2-up");
        shell.press("C-\\");
        shell.wait_for(" 1c");
        shell.enter("clause attach");
        shell.wait_for("99\n100\ndrawn once");
        tmux.wait_for("took the session over");
        drop(shell);
        sessions.wait_for_end();

        tmux.enter("clause -n -t -- -c 'stty raw; echo $((1 + 1))-up; head -c1 | od -An -tx1'");
        tmux.wait_for("2-up");
        tmux.press("C-\\");
        tmux.wait_for(" 1c");
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn the_panels_key_gets_past_a_long_paste_that_nothing_reads_yet() {
    let sandbox = Sandbox::on(Engine::Docker);
    let script = "stty raw -echo; echo ready; until [ -e go ]; do sleep 0.1; done; exec cat >typed";
    replace_claude(&sandbox, "", script);
    let terminal = sandbox.terminal(&["-n"]);
    terminal.wait_for("ready");
    let lines: String = (0..500_000).map(|number| format!("{number}\r")).collect();
    let paste = format!("\x1b[200~{lines}\x1b[201~");
    terminal.send(&paste);
    // The key counts only if it comes apart from other input.
    std::thread::sleep(std::time::Duration::from_secs(1));
    terminal.send("\x1c");
    terminal.wait_for(PANEL);
    sandbox.write("go", "");
    wait_until("the whole paste has arrived", || {
        sandbox.has("typed") && sandbox.read("typed") == paste
    });
}
