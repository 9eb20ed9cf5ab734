//! A real terminal emulator: a tmux server of its own, with bash in one window.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Sandbox, patience};

pub struct Tmux<'a> {
    sandbox: &'a Sandbox,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// `clause` is a function in it, which prints `exit=CODE` afterwards.
    pub fn open(sandbox: &'a Sandbox) -> Self {
        let socket = sandbox.root.join(&uuid::Uuid::new_v4().to_string()[..8]);
        let function = format!("clause() {{ {} \"$@\"; echo exit=$?; }}", sandbox.binary.display());
        let start = sandbox.write("~/.tmux-bashrc", format!("{function}; PS1='host$ '"));
        let (tmux, start) = (Self { sandbox, socket }, start.to_str().unwrap());
        tmux.run(&["new", "-d", "-x", "132", "-y", "40", "/bin/bash", "--rcfile", start]);
        tmux.wait_for("host$");
        tmux
    }

    fn command(&self) -> std::process::Command {
        let mut command = self.sandbox.program("/usr/bin/tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.sandbox.finish(self.command().args(args).spawn().unwrap()).success()
    }

    /// One of tmux's formats, such as `#{alternate_on}`.
    pub fn tell(&self, format: &str) -> String {
        self.run(&["display", "-p", format])
    }

    /// As tmux names it, such as `Escape` or `C-\`.
    pub fn press(&self, key: &str) {
        self.run(&["send", key]);
    }

    pub fn send(&self, bytes: &str) {
        self.run(&["send", "-l", "--", bytes]);
    }

    /// Enter comes apart from the text, or Claude takes the two for a paste.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        self.send(text);
        self.wait_for(text);
        self.press("Enter");
    }

    /// At bash's prompt, on a cleared screen.
    #[track_caller]
    pub fn enter(&self, command: &str) {
        self.wait_for_screen("bash's prompt", |screen| screen.ends_with("host$"));
        self.press("C-l");
        self.wait_for_screen("a clear screen", |screen| screen == "host$");
        self.send(&format!("{command}\r"));
    }

    pub fn screen(&self) -> String {
        self.run(&["capture-pane", "-p", "-J"]).trim().into()
    }

    #[track_caller]
    pub fn wait_for_screen(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let started = Instant::now();
        while !holds(&self.screen()) {
            assert!(started.elapsed() < patience(), "no {what:?} on:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_for_screen(text, |screen| screen.contains(text));
    }
}

/// As closing a terminal's window does.
impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.command().arg("kill-server").output().ok();
    }
}
