//! Cuts a command's output into text and sequences.

use crate::tty::modes::is_parameter;
use crate::tty::{ESCAPE, whole_characters};

/// A longer sequence, such as an image, is passed over. Terminals allow a link half of this.
pub const MAX_SEQUENCE: usize = 4096;
const BELL: u8 = 0x07;
/// CAN and SUB, which cancel any sequence.
const CANCELS: [u8; 2] = [0x18, 0x1a];

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// A run of printable characters.
    Ascii(&'a [u8]),
    Character(char),
    Control(u8),
    /// What follows the `ESC`.
    Escape(&'a [u8]),
    /// A control sequence: what lies between `ESC [` and the last byte, and that byte.
    Sequence(&'a [u8], u8),
    /// The body of an operating system command.
    Command(&'a [u8]),
    Ignored,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Escape,
    Sequence,
    Command,
    DeviceString,
    OtherString,
}

/// It keeps no bytes. The caller offers a token that is not yet whole again, with what follows.
#[derive(Default)]
pub struct Tokenizer {
    /// The sequence whose rest is being passed over.
    overlong: Option<Kind>,
}

impl Tokenizer {
    pub fn is_passing_over(&self) -> bool {
        self.overlong.is_some()
    }

    /// The first token and its length, if it is whole.
    pub fn next<'a>(&mut self, output: &'a [u8]) -> Option<(Token<'a>, usize)> {
        let first = *output.first()?;
        if let Some(kind) = self.overlong {
            let Some(end) = body_length(kind, output) else {
                return Some((Token::Ignored, output.len()));
            };
            self.overlong = None;
            return Some((Token::Ignored, end + usize::from(is_last_byte(output[end]))));
        }
        match first {
            b' '..=b'~' => {
                let end = output.iter().position(|byte| !matches!(byte, b' '..=b'~'));
                let length = end.unwrap_or(output.len());
                Some((Token::Ascii(&output[..length]), length))
            }
            ESCAPE => self.escape(output),
            0x80.. => character(output),
            _ => Some((Token::Control(first), 1)),
        }
    }

    fn escape<'a>(&mut self, output: &'a [u8]) -> Option<(Token<'a>, usize)> {
        let (kind, start) = match output.get(1)? {
            b'[' => (Kind::Sequence, 2),
            b']' => (Kind::Command, 2),
            b'P' => (Kind::DeviceString, 2),
            b'X' | b'^' | b'_' => (Kind::OtherString, 2),
            _ => (Kind::Escape, 1),
        };
        let rest = &output[start..output.len().min(MAX_SEQUENCE)];
        let Some(length) = body_length(kind, rest) else {
            if output.len() < MAX_SEQUENCE {
                return None;
            }
            self.overlong = Some(kind);
            // The text of a link that is too long must not get the address of the one before it.
            let is_link = kind == Kind::Command && rest.starts_with(b"8;");
            let token = if is_link { Token::Command(b"8;;") } else { Token::Ignored };
            return Some((token, MAX_SEQUENCE));
        };
        let (body, last, end) = (&rest[..length], rest[length], start + length);
        Some(match (kind, last) {
            (Kind::Escape, b'0'..=b'~') => (Token::Escape(&rest[..=length]), end + 1),
            (Kind::Sequence, b'@'..=b'~') => (Token::Sequence(body, last), end + 1),
            (Kind::Escape | Kind::Sequence, _) => (Token::Ignored, end),
            (Kind::Command, BELL) => (Token::Command(body), end + 1),
            (_, ESCAPE) => match output.get(end + 1)? {
                b'\\' if kind == Kind::Command => (Token::Command(body), end + 2),
                _ => (Token::Ignored, end),
            },
            _ => (Token::Ignored, end + 1),
        })
    }
}

/// Where the byte is that ends such a sequence, or breaks it off.
fn body_length(kind: Kind, bytes: &[u8]) -> Option<usize> {
    let [can, sub] = CANCELS;
    match kind {
        Kind::Escape => bytes.iter().position(|byte| !matches!(byte, b' '..=b'/')),
        Kind::Sequence => bytes.iter().position(|byte| !is_parameter(*byte)),
        Kind::DeviceString => memchr::memchr3(ESCAPE, can, sub, bytes),
        Kind::Command | Kind::OtherString => {
            bytes.iter().position(|byte| matches!(*byte, ESCAPE | BELL) || CANCELS.contains(byte))
        }
    }
}

/// Any other byte that stops a sequence begins the next token.
fn is_last_byte(byte: u8) -> bool {
    matches!(byte, b'0'..=b'~')
}

/// A C1 control and a byte that is not UTF-8 both become the mark that the filter shows for them.
fn character(output: &[u8]) -> Option<(Token<'static>, usize)> {
    let start = &output[..output.len().min(char::MAX.len_utf8())];
    let chunk = start.utf8_chunks().next()?;
    let unknown = Token::Character(char::REPLACEMENT_CHARACTER);
    match chunk.valid().chars().next() {
        Some(character) if character.is_control() => Some((unknown, character.len_utf8())),
        Some(character) => Some((Token::Character(character), character.len_utf8())),
        None if whole_characters(start) == 0 => None,
        None => Some((unknown, chunk.invalid().len())),
    }
}

/// A parameter of a control sequence. One that is left out is 0.
pub fn number(digits: &[u8]) -> u16 {
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |sum: u16, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}
