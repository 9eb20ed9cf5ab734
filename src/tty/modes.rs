//! Follows the modes that a command sets, to take them off a terminal and put them on another.

use std::collections::BTreeSet;

use super::{END_OF_LINK, ESCAPE};

const MAX_SEQUENCE: usize = 40;
const MAX_KEYBOARDS: usize = 16;
const HELD_OUTPUT: u16 = 2026;
const OTHER_SCREENS: [u16; 3] = [47, 1047, 1049];
/// Wrapping, and the cursor.
const ON_BY_DEFAULT: [u16; 2] = [7, 25];
/// Cursor keys, the mouse, focus, bracketed paste, held output, and theme and size reports.
const OFF_BY_DEFAULT: &[u16] =
    &[1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, HELD_OUTPUT, 2031, 2048];

#[derive(Default)]
pub struct Modes {
    /// A sequence that the last chunk cut short.
    partial: Vec<u8>,
    changed: BTreeSet<u16>,
    other_screen: Option<u16>,
    /// The kitty keyboard protocol's flags. The main screen and the other have a stack each.
    keyboards: [Vec<u16>; 2],
    modified_keys: u16,
    cursor_shape: u16,
    /// The first and last row that scroll.
    region: Option<(u16, u16)>,
    keypad: bool,
    inserts: bool,
    /// A link has been drawn, and the output may have stopped within one.
    has_links: bool,
}

impl Modes {
    pub fn scan(&mut self, chunk: &[u8]) {
        let mut joined = std::mem::take(&mut self.partial);
        let bytes = if joined.is_empty() {
            chunk
        } else {
            joined.extend(chunk);
            &joined
        };
        for start in memchr::memchr_iter(ESCAPE, bytes) {
            let rest = &bytes[start..bytes.len().min(start + MAX_SEQUENCE)];
            match rest {
                [_, b'[', body @ ..] => match body.iter().position(|byte| !is_parameter(*byte)) {
                    // Most sequences move the cursor, erase or set colours, which are no modes.
                    Some(end) if body[end].is_ascii_uppercase() => {}
                    Some(end) if body[end] == b'm' && body[0] != b'>' => {}
                    Some(end) => self.apply(&body[..end], body[end]),
                    None if rest.len() < MAX_SEQUENCE => self.partial = rest.to_vec(),
                    None => {}
                },
                [_, key @ (b'=' | b'>'), ..] => self.keypad = *key == b'=',
                [_, b'c', ..] => *self = Self::default(),
                [_, b']', b'0'..=b'7' | b'9', ..] => {}
                // The filter takes control characters out of a string, which may leave a link.
                [_, b']', _, ..] | [_, ..b' ' | 0x7f.., ..] => self.has_links = true,
                [_] | [_, b']'] => self.partial = rest.to_vec(),
                _ => {}
            }
        }
    }

    fn apply(&mut self, body: &[u8], action: u8) {
        let (marker, parameters) = match body {
            [marker @ b'<'..=b'?', rest @ ..] | [rest @ .., marker @ b' '] => (*marker, rest),
            _ => (0, body),
        };
        let number = |digits| str::from_utf8(digits).ok()?.parse::<u16>().ok();
        let mut numbers = parameters.split(|byte| *byte == b';').map(number);
        let mut next = || numbers.next().flatten();
        let keyboards = &mut self.keyboards[usize::from(self.other_screen.is_some())];
        match (marker, action) {
            (b'?', b'h' | b'l') => {
                numbers.flatten().for_each(|mode| self.set(mode, action == b'h'))
            }
            (b'>', b'u') if keyboards.len() < MAX_KEYBOARDS => keyboards.push(next().unwrap_or(0)),
            (b'<', b'u') => {
                keyboards.truncate(keyboards.len().saturating_sub(next().unwrap_or(1).into()));
            }
            (b'=', b'u') => {
                let (old, flags) = (keyboards.pop().unwrap_or(0), next().unwrap_or(0));
                keyboards.push(match next() {
                    Some(2) => old | flags,
                    Some(3) => old & !flags,
                    _ => flags,
                });
            }
            (b'>', b'm') if next().is_none_or(|resource| resource == 4) => {
                self.modified_keys = next().unwrap_or(0);
            }
            (b' ', b'q') => self.cursor_shape = next().unwrap_or(0),
            (0, b'h' | b'l') if next() == Some(4) => self.inserts = action == b'h',
            (0, b'r') => {
                let top = next().unwrap_or(1);
                self.region = next().map(|bottom| (top, bottom));
            }
            _ => {}
        }
    }

    fn set(&mut self, mode: u16, on: bool) {
        let is_unusual = if on { OFF_BY_DEFAULT } else { &ON_BY_DEFAULT }.contains(&mode);
        if OTHER_SCREENS.contains(&mode) {
            self.other_screen = on.then_some(mode);
            if !on {
                self.keyboards[1].clear();
            }
        } else if is_unusual {
            self.changed.insert(mode);
        } else {
            self.changed.remove(&mode);
        }
    }

    /// What puts the terminal back as it was.
    pub fn undo(&mut self) -> String {
        let was = std::mem::take(self);
        let pop = |stack: &[u16]| (!stack.is_empty()).then(|| format!("\x1b[<{}u", stack.len()));
        let mut undo = String::new();
        undo.extend(was.region.map(|_| "\x1b7\x1b[r\x1b8"));
        undo.extend(pop(&was.keyboards[1]));
        undo.extend(was.other_screen.map(|mode| format!("\x1b[?{mode}l")));
        undo.extend(pop(&was.keyboards[0]));
        if was.modified_keys > 0 {
            undo += "\x1b[>4m";
        }
        if was.cursor_shape > 0 {
            undo += "\x1b[0 q";
        }
        if was.keypad {
            undo += "\x1b>";
        }
        if was.inserts {
            undo += "\x1b[4l";
        }
        if was.has_links {
            undo += END_OF_LINK;
        }
        undo.extend(was.changed.iter().map(|mode| switch(*mode, ON_BY_DEFAULT.contains(mode))));
        if !undo.is_empty() {
            undo += "\x1b[0m";
        }
        undo
    }

    /// What gives a terminal with no modes these ones, and has `picture` drawn on the right screen.
    pub fn around(&self, picture: &str) -> String {
        let push = |flags: &u16| format!("\x1b[>{flags}u");
        let mut all: String = self.keyboards[0].iter().map(push).collect();
        all.extend(self.other_screen.map(|mode| switch(mode, true)));
        all.extend(self.keyboards[1].iter().map(push));
        all += picture;
        all.extend(self.region.map(|(top, bottom)| format!("\x1b7\x1b[{top};{bottom}r\x1b8")));
        if self.modified_keys > 0 {
            all += &format!("\x1b[>4;{}m", self.modified_keys);
        }
        if self.cursor_shape > 0 {
            all += &format!("\x1b[{} q", self.cursor_shape);
        }
        if self.keypad {
            all += "\x1b=";
        }
        if self.inserts {
            all += "\x1b[4h";
        }
        let lasting = self.changed.iter().filter(|mode| **mode != HELD_OUTPUT);
        all.extend(lasting.map(|mode| switch(*mode, !ON_BY_DEFAULT.contains(mode))));
        all
    }
}

/// Of a control sequence, or one of the bytes between those and its last.
pub fn is_parameter(byte: u8) -> bool {
    (0x20..0x40).contains(&byte)
}

fn switch(mode: u16, on: bool) -> String {
    format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_left_set_is_undone_however_the_output_is_cut() {
        let output = b"\x1b[>1u\x1b[?1049h\x1b[?25l\x1b[31mx\x1b[?2004;1004h\x1b[?1049l";
        for size in 1..output.len() {
            let mut modes = Modes::default();
            output.chunks(size).for_each(|chunk| modes.scan(chunk));
            assert_eq!(modes.undo(), "\x1b[<1u\x1b[?25h\x1b[?1004l\x1b[?2004l\x1b[0m");
        }
    }

    #[test]
    fn a_link_that_was_left_open_does_not_reach_the_users_shell() {
        let mut modes = Modes::default();
        b"\x1b]8;;https://example.com\x07text".chunks(1).for_each(|byte| modes.scan(byte));
        assert_eq!(modes.undo(), "\x1b]8;;\x07\x1b[0m");
    }

    #[test]
    fn a_region_may_leave_out_its_first_row() {
        let mut modes = Modes::default();
        modes.scan(b"\x1b[;5r");
        assert_eq!(modes.region, Some((1, 5)));
        modes.scan(b"\x1b[r");
        assert_eq!(modes.region, None);
    }

    #[test]
    fn each_screen_gets_its_own_keyboard_back_and_loses_it_again() {
        let mut modes = Modes::default();
        modes.scan(b"\x1b[<u\x1b[>5u\x1b[>4;2m\x1b[?1049h\x1b[<u\x1b[>5u\x1b[?2026h\x1b[?1006h");
        modes.scan(b"\x1b[2;9r\x1b[5 q");
        assert_eq!(
            modes.around("PICTURE"),
            "\x1b[>5u\x1b[?1049h\x1b[>5uPICTURE\x1b7\x1b[2;9r\x1b8\x1b[>4;2m\x1b[5 q\x1b[?1006h"
        );
        assert_eq!(
            modes.undo(),
            "\x1b7\x1b[r\x1b8\x1b[<1u\x1b[?1049l\x1b[<1u\x1b[>4m\x1b[0 q\x1b[?1006l\x1b[?2026l\x1b[0m"
        );
    }
}
