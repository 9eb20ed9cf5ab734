//! Follows the modes that a command sets, so that one which is killed leaves none behind.

use std::collections::BTreeSet;

const ESCAPE: u8 = 0x1b;
const MAX_SEQUENCE: usize = 40;
const CURSOR: u16 = 25;
const WRAP: u16 = 7;
/// Cursor keys, other screens, the mouse, focus, bracketed paste, held output and theme reports.
const OFF_BY_DEFAULT: &[u16] =
    &[1, 47, 1000, 1002, 1003, 1004, 1006, 1015, 1047, 1049, 2004, 2026, 2031];

#[derive(Default)]
pub struct Modes {
    /// A sequence that the last chunk cut short.
    partial: Vec<u8>,
    changed: BTreeSet<u16>,
    /// Pushes onto the kitty keyboard protocol's stack.
    keyboards: u32,
    modifies_keys: bool,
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
            let (marker, body) = match rest {
                [_, b'[', marker @ (b'?' | b'>' | b'<'), body @ ..] => (*marker, body),
                [_] | [_, b'['] => (0, &[][..]),
                _ => continue,
            };
            match body.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';')) {
                Some(end) => self.apply(marker, &String::from_utf8_lossy(&body[..end]), body[end]),
                None if rest.len() < MAX_SEQUENCE => self.partial = rest.to_vec(),
                None => {}
            }
        }
    }

    fn apply(&mut self, marker: u8, parameters: &str, action: u8) {
        match (marker, action) {
            (b'?', b'h' | b'l') => {
                for mode in parameters.split(';').filter_map(|number| number.parse().ok()) {
                    let on = action == b'h';
                    if (on && OFF_BY_DEFAULT.contains(&mode))
                        || (!on && matches!(mode, CURSOR | WRAP))
                    {
                        self.changed.insert(mode);
                    } else {
                        self.changed.remove(&mode);
                    }
                }
            }
            (b'>', b'u') => self.keyboards = self.keyboards.saturating_add(1),
            (b'<', b'u') => {
                self.keyboards = self.keyboards.saturating_sub(parameters.parse().unwrap_or(1))
            }
            (b'>', b'm') => self.modifies_keys = matches!(parameters, "4;1" | "4;2"),
            _ => {}
        }
    }

    /// What puts the terminal back as it was.
    pub fn undo(&mut self) -> String {
        let Self { changed, keyboards, modifies_keys, .. } = std::mem::take(self);
        let mut undo = String::new();
        undo.extend((keyboards > 0).then(|| format!("\x1b[<{keyboards}u")));
        undo.extend(modifies_keys.then_some("\x1b[>4m"));
        let reset =
            |mode| format!("\x1b[?{mode}{}", if matches!(mode, CURSOR | WRAP) { 'h' } else { 'l' });
        undo.extend(changed.into_iter().map(reset));
        undo.extend((!undo.is_empty()).then_some("\x1b[0m"));
        undo
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_left_set_is_undone_however_the_output_is_cut() {
        let output = b"\x1b[?1049h\x1b[?25l\x1b[31mx\x1b[?2004;1004h\x1b[>1u\x1b[?1049l";
        for size in 1..output.len() {
            let mut modes = Modes::default();
            output.chunks(size).for_each(|chunk| modes.scan(chunk));
            assert_eq!(modes.undo(), "\x1b[<1u\x1b[?25h\x1b[?1004l\x1b[?2004l\x1b[0m");
        }
    }
}
