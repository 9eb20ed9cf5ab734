//! The supervisor's model of a command's screen, from which a terminal is redrawn.
//!
//! Output is only set aside as it passes, and is read when the screen is needed or much has
//! gathered, so that a key's echo never waits for it.

mod cell;
mod emulator;
mod flood;
mod grid;
mod painter;
mod row;
mod style;
#[cfg(test)]
mod tests;
mod tokens;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use self::emulator::{CharacterSets, Emulator};
use self::flood::drop_scrolled_text;
use self::tokens::Tokenizer;
use super::END_OF_LINK;
use super::modes::Modes;
use crate::protocol::process::Size;
use crate::text;

const MAX_SIDE: u16 = 1000;
/// Of the addresses in one picture. Each is sent again wherever another lies between its cells.
const MAX_LINK_BYTES: usize = 1 << 20;
/// Tokens between two looks at the clock. They are quick even if each fills the screen.
const BATCH: usize = 64;
const TURN: Duration = Duration::from_millis(5);
/// Output that takes longer than this to read was made to, and the rest of it is passed over.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct ScreenModel {
    tokenizer: Tokenizer,
    emulator: Emulator,
    modes: Modes,
    unread: Vec<u8>,
    /// The real model, while another thread reads into it. This one is blank meanwhile.
    away: Option<JoinHandle<Self>>,
}

fn side(cells: u16) -> usize {
    cells.clamp(1, MAX_SIDE).into()
}

impl ScreenModel {
    pub fn new(size: Size) -> Self {
        Self {
            tokenizer: Tokenizer::default(),
            emulator: Emulator::new(side(size.rows), side(size.columns)),
            modes: Modes::default(),
            unread: Vec::new(),
            away: None,
        }
    }

    pub fn set_aside(&mut self, output: &[u8]) {
        self.unread.extend(output);
    }

    pub fn unread(&self) -> &[u8] {
        &self.unread
    }

    /// Has another thread read what is set aside, so that a flood passes on meanwhile. The
    /// screen is known again after [`Self::take_back`] or [`Self::catch_up`].
    pub async fn read_in_background(&mut self) {
        self.take_back().await;
        let mut real = std::mem::replace(self, Self::new(self.size()));
        let runtime = tokio::runtime::Handle::current();
        self.away = Some(tokio::task::spawn_blocking(move || {
            // The terminal has answered this output's questions.
            runtime.block_on(real.read_unread());
            real
        }));
    }

    /// Waits for [`Self::read_in_background`], and reads nothing more.
    pub async fn take_back(&mut self) {
        let Some(away) = &mut self.away else { return };
        let outcome = away.await;
        self.away = None;
        if let Ok(mut real) = outcome {
            real.unread.append(&mut self.unread);
            *self = real;
        }
    }

    /// Reads all but a sequence or a character that is not yet whole. It gives the answers to the
    /// questions that programs wait on, for when no terminal was there to give them.
    pub async fn catch_up(&mut self) -> String {
        self.take_back().await;
        self.read_unread().await
    }

    async fn read_unread(&mut self) -> String {
        let mut output = std::mem::take(&mut self.unread);
        let grid = &self.emulator.grid;
        // Below a region that scrolls, lines overwrite one another and none can be left out.
        if grid.region.len() == grid.rows.len() && !self.tokenizer.is_passing_over() {
            drop_scrolled_text(&mut output, grid.rows.len());
        }
        let (started, mut turn, mut read) = (Instant::now(), Instant::now(), 0);
        loop {
            // Output that breaks the emulator costs the picture, and not the session.
            let batch = catch_unwind(AssertUnwindSafe(|| self.read_batch(&output, &mut read)));
            match batch {
                Ok(true) if turn.elapsed() < TURN => {}
                Ok(true) if started.elapsed() < PATIENCE => {
                    tokio::task::yield_now().await;
                    turn = Instant::now();
                }
                Ok(true) => read = output.len(),
                Ok(false) => break,
                Err(_) => {
                    self.emulator.reset();
                    read = output.len();
                }
            }
        }
        self.modes.scan(&output[..read]);
        self.unread = output.split_off(read);
        std::mem::take(&mut self.emulator.answers)
    }

    /// Says whether there may be more.
    fn read_batch(&mut self, output: &[u8], read: &mut usize) -> bool {
        for _ in 0..BATCH {
            let Some((token, length)) = self.tokenizer.next(&output[*read..]) else { return false };
            *read += length;
            self.emulator.obey(token);
        }
        true
    }

    pub async fn resize(&mut self, size: Size) {
        self.catch_up().await;
        self.emulator.resize(side(size.rows), side(size.columns));
    }

    pub fn size(&self) -> Size {
        let grid = &self.emulator.grid;
        Size { rows: grid.rows.len() as u16, columns: grid.width as u16 }
    }

    /// Clears a screen and draws this one. It holds only text, styles, links, erasures and moves
    /// of the cursor, and leaves no style or link set.
    fn picture(&self) -> String {
        painter::picture(&self.emulator.grid, MAX_LINK_BYTES)
    }

    /// The same for behind the panel, where a link could pass for clause's own.
    pub fn picture_without_links(&self) -> String {
        painter::picture(&self.emulator.grid, 0)
    }

    /// Takes a terminal with no modes to where the command is. With `repaint` false, its main
    /// screen must still be as it was when the model last caught up.
    pub fn redraw(&self, repaint: bool) -> Vec<u8> {
        let Emulator { grid, title, character_sets, .. } = &self.emulator;
        let picture =
            if repaint || !self.on_main_screen() { self.picture() } else { String::new() };
        let mut drawn = self.modes.around(&picture);
        drawn += &painter::pen(&grid.pen);
        drawn += &character_sets.sequence();
        if !title.is_empty() {
            drawn += &format!("\x1b]2;{title}\x07");
        }
        [drawn.as_bytes(), &self.unread].concat()
    }

    pub fn on_main_screen(&self) -> bool {
        self.emulator.grid.covered.is_none()
    }

    /// Whether it has filled a terminal, whatever row the command began at.
    pub fn fills_terminal(&self) -> bool {
        !self.on_main_screen() || self.emulator.grid.scrolled_off > 0
    }

    /// Draws that row where it is empty. The caller saves the cursor and restores it.
    pub fn top_row(&self) -> String {
        let mut row = painter::top_row(&self.emulator.grid);
        if self.emulator.character_sets != CharacterSets::default() {
            row.insert_str(0, "\x1b(B\x0f");
        }
        if self.emulator.grid.inserts {
            row = format!("\x1b[4l{row}\x1b[4h");
        }
        self.outside_link(row)
    }

    /// Keeps what is drawn amid the command's output out of a link that the command has left open.
    pub fn outside_link(&self, drawn: String) -> String {
        if drawn.is_empty() {
            return drawn;
        }
        // The terminal may have a link open that the model has refused to keep.
        let again = self.emulator.grid.pen.link.as_deref().map(painter::start_of_link);
        format!("{END_OF_LINK}{drawn}{}", again.unwrap_or_default())
    }

    /// Erases a terminal from the last row above the cursor that has just this text. The move is
    /// relative, since the command may have begun at any row of the terminal.
    pub fn erase_from(&self, text: &str) -> Option<String> {
        let grid = &self.emulator.grid;
        let row = grid.rows[..grid.row].iter().rposition(|row| row.text() == text)?;
        Some(format!("\r\x1b[{}A\x1b[J", grid.row - row))
    }

    /// The last lines that are not empty, safe to print.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let contents = self.emulator.grid.text();
        let lines = contents.lines().rev().filter(|line| !line.trim().is_empty()).take(count);
        let mut lines: Vec<_> = lines.map(|line| text::printable(line.trim_end())).collect();
        lines.reverse();
        lines
    }
}
