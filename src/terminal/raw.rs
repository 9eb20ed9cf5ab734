//! Raw mode, undone on every way out.

use std::io::{self, Write, stdin, stdout};

use rustix::process::{Signal, kill_current_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};

use crate::protocol::process::Size;
use crate::tty::modes::Modes;

pub fn size() -> Size {
    let known = tcgetwinsize(stdout()).ok().filter(|size| size.ws_row > 0 && size.ws_col > 0);
    known.map_or(Size::USUAL, |size| Size { rows: size.ws_row, columns: size.ws_col })
}

pub struct RawTerminal {
    saved: Termios,
    pub modes: Modes,
}

impl RawTerminal {
    pub fn enter() -> io::Result<Self> {
        let terminal = Self { saved: tcgetattr(stdin())?, modes: Modes::default() };
        terminal.make_raw()?;
        Ok(terminal)
    }

    pub fn make_raw(&self) -> io::Result<()> {
        let mut raw = self.saved.clone();
        raw.make_raw();
        Ok(tcsetattr(stdin(), OptionalActions::Now, &raw)?)
    }

    fn restore(&mut self) {
        // These fail only if the terminal has gone.
        let undo = self.modes.undo();
        if !undo.is_empty() {
            stdout().write_all(undo.as_bytes()).and_then(|()| stdout().flush()).ok();
        }
        tcsetattr(stdin(), OptionalActions::Now, &self.saved).ok();
    }

    /// Returns when the user's shell resumes this job, or at once if there is no such shell.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.restore();
        kill_current_process_group(Signal::TSTP)?;
        self.make_raw()
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        self.restore();
    }
}
