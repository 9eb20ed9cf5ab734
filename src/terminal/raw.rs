//! Raw mode, undone on every way out.

use std::io::{self, Write, stdin, stdout};

use rustix::process::{Signal, kill_current_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};

use super::modes::Modes;
use crate::protocol::process::Size;

pub fn size() -> Size {
    let known = tcgetwinsize(stdout()).ok().filter(|size| size.ws_row > 0 && size.ws_col > 0);
    let (rows, columns) = known.map_or((24, 80), |size| (size.ws_row, size.ws_col));
    Size { rows, columns }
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
