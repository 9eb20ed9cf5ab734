//! Does to the grid what each token asks of a terminal.

use super::cell::Allowance;
use super::grid::Grid;
use super::style::Style;
use super::tokens::{Token, number};
use crate::text;
use crate::tty::filter::allows_command;

pub const MAX_TITLE: usize = 256;
pub const MAX_ANSWERS: usize = 256;
const TAB: usize = 8;
/// What DEC's set for drawing lines has in the places from `_` to `~`.
const LINE_DRAWING: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

pub struct Emulator {
    pub grid: Grid,
    pub title: String,
    pub answers: String,
    pub character_sets: CharacterSets,
    /// Rows count from the region's first.
    is_relative: bool,
    /// The main screen and the other have one each.
    saved: [SavedCursor; 2],
    last_character: Option<char>,
    links: Allowance,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct CharacterSets {
    /// Whether each of the two is the one for drawing lines.
    draws_lines: [bool; 2],
    uses_second: bool,
}

impl CharacterSets {
    /// What gives them to a terminal that has the usual ones.
    pub fn sequence(self) -> String {
        let mut sequence = String::new();
        let [first, second] = self.draws_lines;
        for (is_set, part) in [(first, "\x1b(0"), (second, "\x1b)0"), (self.uses_second, "\x0e")] {
            if is_set {
                sequence += part;
            }
        }
        sequence
    }
}

#[derive(Clone, Copy, Default)]
struct SavedCursor {
    row: usize,
    column: usize,
    style: Style,
    character_sets: CharacterSets,
    is_relative: bool,
}

impl Emulator {
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            grid: Grid::new(height, width),
            title: String::new(),
            answers: String::new(),
            character_sets: CharacterSets::default(),
            is_relative: false,
            saved: Default::default(),
            last_character: None,
            links: Allowance::default(),
        }
    }

    pub fn resize(&mut self, height: usize, width: usize) {
        self.grid.resize(height, width, &mut self.saved[0].row);
    }

    pub fn reset(&mut self) {
        let old = std::mem::replace(self, Self::new(self.grid.rows.len(), self.grid.width));
        (self.title, self.answers) = (old.title, old.answers);
        self.grid.scrolled_off = old.grid.scrolled_off;
    }

    pub fn obey(&mut self, token: Token) {
        match token {
            Token::Ascii(text) => self.write_ascii(text),
            Token::Character(character) => self.write(character),
            Token::Control(byte) => self.control(byte),
            Token::Escape(body) => self.escape(body),
            Token::Sequence([b'?', modes @ ..], action @ (b'h' | b'l')) => {
                for mode in modes.split(|byte| *byte == b';') {
                    self.set_mode(number(mode), action == b'h');
                }
            }
            // A marker before the numbers or a byte after them makes it another sequence.
            Token::Sequence([b'<'..=b'?', ..] | [.., b' '..=b'/'], _) | Token::Ignored => {}
            Token::Sequence(parameters, b'm') => self.grid.pen.style.apply(parameters),
            Token::Sequence(parameters, action) => self.sequence(parameters, action),
            Token::Command(body) => self.command(body),
        }
    }

    fn write_ascii(&mut self, text: &[u8]) {
        if self.character_sets.draws_lines[usize::from(self.character_sets.uses_second)] {
            for byte in text {
                let line =
                    byte.checked_sub(b'_').and_then(|at| LINE_DRAWING.chars().nth(at.into()));
                self.write(line.unwrap_or(char::from(*byte)));
            }
        } else {
            self.grid.write_ascii(text);
            self.last_character = text.last().map(|byte| char::from(*byte));
        }
    }

    fn write(&mut self, character: char) {
        self.grid.write(character);
        self.last_character = Some(character);
    }

    fn control(&mut self, byte: u8) {
        let Grid { row, column, .. } = self.grid;
        match byte {
            0x08 => self.grid.move_to(row, column.saturating_sub(1)),
            b'\t' => self.grid.move_to(row, (column / TAB + 1) * TAB),
            b'\n' | 0x0b | 0x0c => self.grid.line_feed(),
            b'\r' => self.grid.move_to(row, 0),
            0x0e | 0x0f => self.character_sets.uses_second = byte == 0x0e,
            _ => {}
        }
    }

    fn escape(&mut self, body: &[u8]) {
        match body {
            b"7" => self.save_cursor(),
            b"8" => self.restore_cursor(),
            b"D" => self.grid.line_feed(),
            b"E" => b"\r\n".iter().for_each(|byte| self.control(*byte)),
            b"M" => self.grid.reverse_line_feed(),
            b"c" => self.reset(),
            [b'(', set] => self.character_sets.draws_lines[0] = *set == b'0',
            [b')', set] => self.character_sets.draws_lines[1] = *set == b'0',
            _ => {}
        }
    }

    fn sequence(&mut self, parameters: &[u8], action: u8) {
        let mut numbers = parameters.split(|byte| *byte == b';').map(number).map(usize::from);
        let (first, second) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let (grid, count) = (&mut self.grid, first.max(1));
        let (row, column, region) =
            (grid.row, grid.column.min(grid.width - 1), grid.region.clone());
        // The cursor does not leave the region by steps.
        let top = if row >= region.start { region.start } else { 0 };
        let bottom = if row < region.end { region.end } else { grid.rows.len() } - 1;
        let (up, down) = (row.saturating_sub(count).max(top), (row + count).min(bottom));
        match action {
            b'A' => grid.move_to(up, column),
            b'B' | b'e' => grid.move_to(down, column),
            b'C' | b'a' => grid.move_to(row, column + count),
            b'D' => grid.move_to(row, grid.column.saturating_sub(count)),
            b'E' => grid.move_to(down, 0),
            b'F' => grid.move_to(up, 0),
            b'G' | b'`' => grid.move_to(row, count - 1),
            b'H' | b'f' => self.place_cursor(count - 1, second.saturating_sub(1)),
            b'd' => self.place_cursor(count - 1, column),
            b'I' => grid.move_to(row, (column / TAB + count) * TAB),
            b'Z' => grid.move_to(row, column.div_ceil(TAB).saturating_sub(count) * TAB),
            b'J' => self.erase_screen(first),
            b'K' => self.erase_row(first),
            b'X' => grid.erase_from_cursor(count),
            b'@' => grid.insert_cells(count),
            b'P' => grid.delete_cells(count),
            b'L' if region.contains(&row) => grid.scroll_down(row, count),
            b'M' if region.contains(&row) => grid.scroll_up(row, count),
            b'S' => grid.scroll_up(region.start, count),
            b'T' => grid.scroll_down(region.start, count),
            b'b' => {
                if let Some(character) = self.last_character {
                    // Programs repeat within a row, and tmux too stops at that.
                    (0..count.min(grid.width)).for_each(|_| grid.write(character));
                }
            }
            b'h' | b'l' if first == 4 => grid.inserts = action == b'h',
            b'r' => self.set_region(count - 1, second),
            b's' => self.save_cursor(),
            b'u' => self.restore_cursor(),
            b'c' if first == 0 => self.answer("\x1b[?62;22c"),
            b'n' if first == 6 => self.answer(&format!("\x1b[{};{}R", row + 1, column + 1)),
            _ => {}
        }
    }

    fn answer(&mut self, answer: &str) {
        if self.answers.len() <= MAX_ANSWERS {
            self.answers += answer;
        }
    }

    fn place_cursor(&mut self, row: usize, column: usize) {
        let region = &self.grid.region;
        let row = if self.is_relative { (region.start + row).min(region.end - 1) } else { row };
        self.grid.move_to(row, column);
    }

    fn set_region(&mut self, start: usize, end: usize) {
        let height = self.grid.rows.len();
        let end = if end == 0 { height } else { end.min(height) };
        if start + 1 < end {
            self.grid.region = start..end;
            self.place_cursor(0, 0);
        }
    }

    fn erase_screen(&mut self, part: usize) {
        let (row, height) = (self.grid.row, self.grid.rows.len());
        match part {
            0 => self.grid.clear_rows(row + 1..height),
            1 => self.grid.clear_rows(0..row),
            2 => self.grid.clear_rows(0..height),
            _ => {}
        }
        self.erase_row(part);
    }

    fn erase_row(&mut self, part: usize) {
        let Grid { row, column, width, .. } = self.grid;
        match part {
            0 => self.grid.erase_from_cursor(width),
            1 => self.grid.erase_to_cursor(),
            2 => {
                self.grid.move_to(row, column);
                self.grid.clear_rows(row..row + 1);
            }
            _ => {}
        }
    }

    fn set_mode(&mut self, mode: u16, on: bool) {
        match mode {
            6 => {
                self.is_relative = on;
                self.place_cursor(0, 0);
            }
            7 => self.grid.wraps = on,
            47 | 1047 => self.grid.show_other_screen(on),
            1049 if on => {
                self.save_cursor();
                self.grid.show_other_screen(true);
            }
            1049 => {
                self.grid.show_other_screen(false);
                self.restore_cursor();
            }
            _ => {}
        }
    }

    fn save_cursor(&mut self) {
        self.saved[usize::from(self.grid.covered.is_some())] = SavedCursor {
            row: self.grid.row,
            column: self.grid.column,
            style: self.grid.pen.style,
            character_sets: self.character_sets,
            is_relative: self.is_relative,
        };
    }

    fn restore_cursor(&mut self) {
        let saved = self.saved[usize::from(self.grid.covered.is_some())];
        self.grid.move_to(saved.row, saved.column);
        // A row that was full still wraps at the next character.
        self.grid.column = saved.column.min(self.grid.width);
        self.grid.pen.style = saved.style;
        (self.character_sets, self.is_relative) = (saved.character_sets, saved.is_relative);
    }

    fn command(&mut self, body: &[u8]) {
        let body = String::from_utf8_lossy(body).replace(char::is_control, "");
        match body.split_once(';') {
            _ if !allows_command(&body) => {}
            Some(("0" | "2", title)) => {
                self.title = text::shortened(&text::printable(title), MAX_TITLE);
            }
            Some(("8", link)) => {
                self.grid.pen.link = match link.split_once(';') {
                    None | Some((_, "")) => None,
                    Some(_) => self.links.keep(link.into()),
                };
            }
            _ => {}
        }
    }
}
