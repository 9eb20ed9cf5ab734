//! Leaving a session, coming back to it and steering it, in tmux.

mod asking;
mod background;
mod claude_terminal;
mod detaching;
mod keys;
mod notices;
mod offers;
mod receipts;
mod redrawing;
mod rewind;
mod slow;
mod stopping;
mod tasks;

use serde_json::Value;

use crate::harness::{Sandbox, Tmux, wait_until};

const PROMPT: &str = "bypass permissions on";
const PANEL: &str = "d detach";

/// Stops a sandbox's sessions, which would outlive a test that fails.
struct Sessions<'a>(&'a Sandbox);

impl Sessions<'_> {
    fn all(&self) -> Vec<Value> {
        serde_json::from_str(&self.0.run(&["ps", "--json"]).stdout).unwrap_or_default()
    }

    fn only(&self) -> Value {
        let [session] = self.all().try_into().unwrap();
        session
    }

    #[track_caller]
    fn wait_for(&self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        let holds = || self.all().iter().any(|session| session[key] == value);
        wait_until(&format!("a session's {key} is {value}"), holds);
    }

    /// Those of this sandbox, by their home folder.
    fn supervisors(&self) -> Vec<u32> {
        let script = "for pid in $(pgrep -f internal/supervisor); do
            if grep -qsxz \"HOME=$HOME\" /proc/$pid/environ && grep -qsxz internal/supervisor /proc/$pid/cmdline
            then echo $pid; fi; done";
        self.0.sh(script).lines().map(|pid| pid.parse().unwrap()).collect()
    }

    #[track_caller]
    fn wait_for_end(&self) {
        wait_until("the supervisors have ended", || self.supervisors().is_empty());
        self.0.wait_for_no_containers();
    }
}

impl Drop for Sessions<'_> {
    fn drop(&mut self) {
        for session in self.all() {
            let _ = self.0.run(&["stop", session["name"].as_str().unwrap()]);
        }
    }
}

#[track_caller]
fn open_panel(tmux: &Tmux) {
    tmux.press("C-\\");
    tmux.wait_for(PANEL);
}

#[track_caller]
fn close_panel(tmux: &Tmux) {
    tmux.press("Escape");
    tmux.wait_for_screen("the panel's end", |screen| !screen.contains(PANEL));
}

/// Puts a script in Claude's place, for what the real one never does.
fn replace_claude(sandbox: &Sandbox, settings: &str, script: &str) {
    sandbox.write("bin/claude", format!("#!/bin/bash\n{script}"));
    sandbox.sh("chmod +x bin/claude");
    let path = format!("{}:/workspace/bin:/usr/bin:/bin", sandbox.path("bin").display());
    sandbox.configure(&format!("container.env.PATH = '{path}'\n{settings}"));
}
