//! The answer to a question that comes unasked. It ends with Enter, so that no letter of a command
//! that was typed ahead can pass for one. Pure.

use crate::tty::decoder::Key;

pub const CHOICES: &str = "[y/n] ";
const MAX_TYPED: usize = 40;

#[derive(Default)]
pub struct YesOrNo {
    typed: String,
}

#[derive(Debug, PartialEq)]
pub enum KeyOutcome {
    Echo(String),
    Yes,
    No,
}

impl YesOrNo {
    pub fn press(&mut self, key: Key) -> KeyOutcome {
        KeyOutcome::Echo(match key {
            Key::Control('c' | 'd') => return KeyOutcome::No,
            Key::Enter => match std::mem::take(&mut self.typed).to_lowercase().trim() {
                "y" | "yes" => return KeyOutcome::Yes,
                "n" | "no" => return KeyOutcome::No,
                _ => format!("\r\nType y or n, and then Enter. {CHOICES}"),
            },
            Key::Char(letter @ ' '..='~') if self.typed.len() < MAX_TYPED => {
                self.typed.push(letter);
                letter.into()
            }
            Key::Backspace if self.typed.pop().is_some() => "\x08 \x08".into(),
            _ => String::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_line_answers() {
        let answer = |typed: &str| {
            let mut question = YesOrNo::default();
            let keys = typed.chars().map(|key| match key {
                '\r' => Key::Enter,
                '\x7f' => Key::Backspace,
                '\x03' => Key::Control('c'),
                letter => Key::Char(letter),
            });
            keys.map(|key| question.press(key)).find(|done| !matches!(done, KeyOutcome::Echo(_)))
        };
        for typed in ["y", "n", "\r", "npm test\r", "yarn\r", "git log -n\r"] {
            assert_eq!(answer(typed), None, "{typed}");
        }
        for typed in ["y\r", " YES \r", "make\ry\r", "\x7fn\x7fy\r"] {
            assert_eq!(answer(typed), Some(KeyOutcome::Yes), "{typed}");
        }
        for typed in ["n\r", "No\r", "y\x03"] {
            assert_eq!(answer(typed), Some(KeyOutcome::No), "{typed}");
        }
    }
}
