//! The soak, and what takes a long wait.

use std::time::Duration;

use rustix::process::Signal;

use super::background::waiting_task;
use super::{PROMPT, Sessions, open_panel, replace_claude};
use crate::harness::{Tmux, on_both_engines, signal, wait_until};
use crate::mock::Mock;

/// Private memory in KiB, and open descriptors.
fn held(pid: u32) -> (u64, usize) {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    (crate::session::link::anonymous_kib(&status), open)
}

#[track_caller]
fn assert_flat(what: &str, before: (u64, usize), after: (u64, usize)) {
    println!("{what}: (KiB, descriptors) went from {before:?} to {after:?}");
    assert!(after.0 < before.0 + 2048 && after.1 <= before.1, "{what}: {before:?} to {after:?}");
}

on_both_engines! {
    fn two_hundred_attaches_and_detaches_leave_nothing(mut sandbox) {
        let mock = Mock::script([]);
        sandbox.use_api(&mock);
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        sandbox.run(&["-n", "--detach"]).success();
        let visit = |times| {
            for _ in 0..times {
                tmux.enter("clause attach");
                tmux.wait_for(PROMPT);
                open_panel(&tmux);
                tmux.press("d");
                tmux.wait_for("exit=0");
            }
            std::thread::sleep(Duration::from_secs(1));
            held(sessions.supervisors()[0])
        };
        assert_flat("200 attaches", visit(10), visit(200));
        assert_eq!(sandbox.containers().len(), 1);
    }

    fn ten_detached_sessions_that_never_stop_printing_stay_flat(sandbox) {
        let script = r#"while :; do seq -f $'\e[31m%g\e[0m \e]0;title\a\e[6n\e[>1u' 20000; echo >>rounds-$HOSTNAME; done"#;
        replace_claude(&sandbox, "", script);
        let sessions = Sessions(&sandbox);
        for _ in 0..10 {
            sandbox.run(&["-n", "--detach", "--no-checkpoint"]).success();
        }
        let (supervisors, mut samples) = (sessions.supervisors(), Vec::new());
        assert_eq!(supervisors.len(), 10);
        // A round is about 0.7 MB.
        for rounds in [2, 16] {
            let count = format!("find . -name 'rounds-*' -size +{}c | wc -l", rounds - 1);
            while sandbox.sh(&count) != "10" {
                assert_eq!(sessions.supervisors(), supervisors);
                std::thread::sleep(Duration::from_secs(2));
            }
            samples.push(supervisors.iter().map(|pid| held(*pid)).collect::<Vec<_>>());
        }
        for (before, after) in samples[0].iter().zip(&samples[1]) {
            assert_flat("a printing session", *before, *after);
        }
        assert_eq!(sandbox.containers().len(), 10);
        drop(sessions);
        sandbox.wait_for_no_containers();
    }

    fn a_terminal_that_hangs_is_detached_and_an_unanswered_host_is_refused(sandbox) {
        let script = "curl -sS -p http://unanswered.test/ 2>part && exit; mv part refusal; yes";
        replace_claude(&sandbox, "network.mode = 'ask'\nsession.on_hangup = 'detach'", script);
        let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
        tmux.enter("clause -n");
        tmux.wait_for("unanswered.test:80 is waiting");
        let emulator = tmux.tell("#{pid}").parse().unwrap();
        signal(emulator, Signal::STOP);
        let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_until("the connection is refused", || sandbox.has("refusal"));
            sessions.wait_for("attached", false);
        }));
        signal(emulator, Signal::CONT);
        waited.unwrap();
        assert!(sandbox.read("refusal").contains("403"));
        tmux.wait_for("Detached, because this terminal stopped taking output");
    }

    fn bg_on_the_command_line_needs_no_terminal_and_no_answer(mut sandbox) {
        let mock = waiting_task();
        sandbox.use_api(&mock);
        let sessions = Sessions(&sandbox);
        sandbox.run(&["-n", "--bg", "do the long task"]).ends(0, "`clause attach ");
        wait_until("the task runs", || sandbox.has("began"));
        sessions.wait_for("state", "working");
        sandbox.write("go", "");
        sessions.wait_for_end();
        assert_eq!(sandbox.read("result"), "42-finished\n");
    }
}
