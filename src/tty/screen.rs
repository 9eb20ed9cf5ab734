//! The supervisor's model of a command's screen, from which a terminal is redrawn.
//!
//! Output is only set aside as it passes, and is read when the screen is needed or much has
//! gathered, so that a key's echo never waits for it.

use std::borrow::Cow;
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use vt100::{Parser, Screen};

use super::flood::without_scrolled_text;
use super::modes::{Modes, is_parameter};
use super::{ESCAPE, whole_characters};
use crate::protocol::process::Size;
use crate::text;

const MAX_SIDE: u16 = 1000;
/// Short enough to be quick even if each sequence in it asks for 65,535 repeats.
const SLICE: usize = 256;
const TURN: Duration = Duration::from_millis(5);
/// Output that takes longer than this to read was made to, and the rest of it is passed over.
const PATIENCE: Duration = Duration::from_secs(5);
/// A longer sequence, such as an image, is not waited for.
const MAX_UNFINISHED: usize = 4096;
/// The parser keeps all of a string, such as a title, until it ends.
const MAX_STRING: usize = 1 << 20;
const MAX_TITLE: usize = 256;
const MAX_ANSWERS: usize = 256;

pub struct ScreenModel {
    parser: Parser<ParserCallbacks>,
    modes: Modes,
    unread: Vec<u8>,
    since_escape: usize,
}

#[derive(Default)]
struct ParserCallbacks {
    title: String,
    answers: String,
    scrolled: bool,
}

impl vt100::Callbacks for ParserCallbacks {
    fn set_window_title(&mut self, _: &mut Screen, title: &[u8]) {
        self.title = text::shortened(&text::printable(&String::from_utf8_lossy(title)), MAX_TITLE);
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        marker: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (marker, parameters, action) {
            _ if self.answers.len() > MAX_ANSWERS => {}
            (None, [] | [[0]], 'c') => self.answers += "\x1b[?62;22c",
            (None, [[6]], 'n') => self.answers += &format!("\x1b[{};{}R", row + 1, column + 1),
            _ => {}
        }
    }

    fn on_scroll(&mut self, _: vt100::capture::RowContents<'_>, alternate_screen: bool) {
        self.scrolled |= !alternate_screen;
    }
}

fn side(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells.min(MAX_SIDE)).unwrap_or(NonZeroU16::MIN)
}

impl ScreenModel {
    pub fn new(size: Size) -> Self {
        let (rows, columns) = (side(size.rows), side(size.columns));
        let parser = Parser::new_with_callbacks(rows, columns, 0, ParserCallbacks::default());
        Self { parser, modes: Modes::default(), unread: Vec::new(), since_escape: 0 }
    }

    pub fn set_aside(&mut self, output: &[u8]) {
        self.unread.extend(output);
    }

    pub fn unread(&self) -> &[u8] {
        &self.unread
    }

    /// Reads all but a sequence or a character that is not yet whole. It gives the answers to the
    /// questions that programs wait on, for when no terminal was there to give them.
    pub async fn catch_up(&mut self) -> String {
        let rest = self.unread.split_off(whole_length(&self.unread));
        let whole = std::mem::replace(&mut self.unread, rest);
        self.modes.scan(&whole);
        // Below a region that scrolls, lines overwrite one another and none can be left out.
        let whole = if self.modes.has_region() {
            Cow::Borrowed(&whole[..])
        } else {
            without_scrolled_text(&whole, self.size().rows.into())
        };
        let (started, mut turn) = (Instant::now(), Instant::now());
        for slice in whole.chunks(SLICE).take_while(|_| started.elapsed() < PATIENCE) {
            self.guarded(|parser| parser.process(slice));
            self.since_escape =
                if slice.contains(&ESCAPE) { 0 } else { self.since_escape + slice.len() };
            if self.since_escape > MAX_STRING {
                self.guarded(|parser| parser.process(b"\x18"));
                self.since_escape = 0;
            }
            if turn.elapsed() > TURN {
                tokio::task::yield_now().await;
                turn = Instant::now();
            }
        }
        std::mem::take(&mut self.parser.callbacks_mut().answers)
    }

    pub async fn resize(&mut self, size: Size) {
        self.catch_up().await;
        self.guarded(|parser| parser.set_size(side(size.rows), side(size.columns)));
    }

    /// Output that breaks the parser costs the picture, and not the session.
    fn guarded(&mut self, work: impl FnOnce(&mut Parser<ParserCallbacks>)) {
        let (rows, columns) = self.parser.screen().size();
        if catch_unwind(AssertUnwindSafe(|| work(&mut self.parser))).is_err() {
            self.parser = Parser::new_with_callbacks(rows, columns, 0, ParserCallbacks::default());
        }
    }

    pub fn size(&self) -> Size {
        let (rows, columns) = self.parser.screen().size();
        Size { rows: rows.get(), columns: columns.get() }
    }

    /// Clears a screen and draws this one. It holds only text, colours and moves of the cursor.
    pub fn picture(&self) -> String {
        self.parser.screen().contents_formatted()
    }

    /// Takes a terminal with no modes to where the command is. With `repaint` false, its main
    /// screen must still be as it was when the model last caught up.
    pub fn redraw(&self, repaint: bool) -> Vec<u8> {
        let (screen, title) = (self.parser.screen(), &self.parser.callbacks().title);
        let mut drawn = self.modes.around(&match repaint || screen.alternate_screen() {
            true => self.picture(),
            false => screen.attributes_formatted(),
        });
        if !title.is_empty() {
            drawn += &format!("\x1b]2;{title}\x07");
        }
        [drawn.as_bytes(), &self.unread].concat()
    }

    pub fn on_main_screen(&self) -> bool {
        !self.parser.screen().alternate_screen()
    }

    /// Whether it has filled a terminal, whatever row the command began at.
    pub fn fills_terminal(&self) -> bool {
        !self.on_main_screen() || self.parser.callbacks().scrolled
    }

    pub fn top_row(&self) -> String {
        self.parser.screen().rows_formatted(0, self.size().columns).next().unwrap_or_default()
    }

    /// The last lines that are not empty, safe to print.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let contents = self.parser.screen().contents();
        let lines = contents.lines().rev().filter(|line| !line.trim().is_empty()).take(count);
        let mut lines: Vec<_> = lines.map(|line| text::printable(line.trim_end())).collect();
        lines.reverse();
        lines
    }
}

/// How much of the output ends between sequences and between characters.
fn whole_length(output: &[u8]) -> usize {
    let from = output.len().saturating_sub(MAX_UNFINISHED);
    if let Some(start) = memchr::memrchr(ESCAPE, &output[from..]).map(|at| from + at) {
        let finished = match &output[start + 1..] {
            [b'[', body @ ..] => !body.iter().all(|byte| is_parameter(*byte)),
            [b']', body @ ..] => body.contains(&0x07),
            [b'P' | b'X' | b'^' | b'_', ..] => false,
            body => body.iter().any(|byte| *byte >= b'0'),
        };
        if !finished {
            return start;
        }
    }
    whole_characters(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { rows: 5, columns: 20 };

    fn shown(bytes: &[u8]) -> (String, bool) {
        let mut terminal = Parser::new(side(SIZE.rows), side(SIZE.columns), 0);
        terminal.process(bytes);
        (terminal.screen().state_formatted(), terminal.screen().alternate_screen())
    }

    #[tokio::test]
    async fn a_terminal_that_joins_at_any_byte_ends_up_the_same() {
        let output = "\x1b[?1049h\x1b[?2004h\x1b]0;né\x07\x1b[31m世界\x1b[3;4H\x1b(B\x1b[?25lend";
        for cut in 0..=output.len() {
            let (before, after) = output.as_bytes().split_at(cut);
            let mut model = ScreenModel::new(SIZE);
            model.set_aside(before);
            model.catch_up().await;
            let joined = [&model.redraw(true), after].concat();
            assert_eq!(shown(&joined), shown(output.as_bytes()), "cut at {cut}");
        }
    }

    #[tokio::test]
    async fn questions_are_answered_up_to_a_limit_and_not_drawn_again() {
        let mut model = ScreenModel::new(SIZE);
        model.set_aside(b"ab\x1b[6n\x1b[c\x1b]52;c;?\x07");
        assert_eq!(model.catch_up().await, "\x1b[1;3R\x1b[?62;22c");
        assert_eq!(model.redraw(true), b"\x1b[?25h\x1b[m\x1b[H\x1b[Jab");
        model.set_aside(&b"\x1b[c".repeat(1000));
        assert!(model.catch_up().await.len() < 2 * MAX_ANSWERS);
        model.set_aside(&[b"\x1b]0;".as_slice(), &[b'x'; 2 * MAX_UNFINISHED]].concat());
        model.catch_up().await;
        assert!(model.unread().is_empty());
    }

    #[tokio::test]
    async fn a_string_that_never_ends_is_ended() {
        let mut model = ScreenModel::new(SIZE);
        model.set_aside(&[b"\x1b]0;".as_slice(), &vec![b'x'; MAX_STRING + 2 * SLICE]].concat());
        model.set_aside(b"\r\nshown");
        model.catch_up().await;
        assert_eq!(model.last_lines(1), ["shown"]);
        assert!(model.redraw(true).len() < 4 * MAX_TITLE);
    }
}
