//! A real pty, with a screen that follows its output.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use rustix::termios::{LocalModes, tcgetattr};

use super::{Sandbox, patience};

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}

pub struct Terminal {
    pty: Arc<Pty>,
    parser: Arc<Mutex<vt100::Parser>>,
    received: Arc<Mutex<Vec<u8>>>,
    child: Child,
}

impl Terminal {
    pub fn start(sandbox: &Sandbox, program: &Path, args: &[&str]) -> Self {
        let (pty, child_end) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(50, 132)).unwrap();
        let mut command = Command::new(program).args(args).env_clear().envs(&sandbox.variables);
        if let Some((uid, gid)) = sandbox.user {
            command = command.uid(uid).gid(gid);
        }
        let child = command.current_dir(&sandbox.project).spawn(child_end).unwrap();
        let parser = vt100::Parser::new(cells(50), cells(132), 0);
        let (pty, parser) = (Arc::new(pty), Arc::new(Mutex::new(parser)));
        let received = Arc::<Mutex<Vec<u8>>>::default();
        let (reader, screen, kept) = (pty.clone(), parser.clone(), received.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = (&*reader).read(&mut buffer) {
                kept.lock().unwrap().extend(&buffer[..length]);
                screen.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self { pty, parser, received, child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    /// All that was written to it, with its escape sequences.
    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.received.lock().unwrap()).into()
    }

    pub fn send(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn wait_for_screen(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) {
        let started = Instant::now();
        while !holds(&self.screen()) {
            assert!(
                started.elapsed() < patience(),
                "no {what:?} on:\n{}",
                self.screen().contents()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_for_screen(text, |screen| screen.contents().contains(text));
    }

    /// Enter comes apart from the text, or Claude takes the two for a paste.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        self.send(text);
        self.wait_for(text);
        self.send("\r");
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.parser.lock().unwrap().screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    pub fn is_raw(&self) -> bool {
        !tcgetattr(&*self.pty).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }

    /// The exit code.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        let started = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < patience(), "still running:\n{}", self.screen().contents());
            std::thread::sleep(Duration::from_millis(20));
        }
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
