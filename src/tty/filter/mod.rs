//! Keeps a container from asking the user's terminal for the host's clipboard or files.
//!
//! Such requests are control strings, and terminals disagree on how to read a malformed one. So a
//! string is held until it is whole, and goes on only in a form that they all read alike. What comes
//! out is valid UTF-8 with no C1 control, and never stops in the middle of a string.

mod allowed;
pub mod copies;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(super) use self::allowed::allows_command;
use self::copies::{Copied, Copies};
use super::ESCAPE;

/// An inline image can be one string. A longer one is dropped.
const MAX_STRING: usize = 64 << 20;
const SCREEN: &str = "\x1bP\x1b]";

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    /// An `ESC` is held.
    Escape,
    /// In `ESC % @` or its like, which would take the terminal out of UTF-8.
    Encoding,
    String,
    /// An `ESC` is held in a string, where it may begin the terminator.
    StringEscape,
}

#[derive(Default)]
pub struct StringFilter {
    /// Whether even harmless strings are dropped.
    drops_all: bool,
    state: State,
    /// The start of a character that the last chunk cut short.
    partial: Vec<u8>,
    /// The string so far, from its `ESC`.
    held: String,
    is_too_long: bool,
    /// The start of a command that comes in several of GNU screen's wrappers.
    screen_command: String,
    /// The text so far ends in a character whose last byte is that of the C1 control OSC.
    ends_like_command: bool,
    copies: Copies,
}

impl StringFilter {
    /// For what a terminal sends, where a string is an answer that nobody typed.
    pub fn dropping_all() -> Self {
        Self { drops_all: true, ..Self::default() }
    }

    /// What may go on now. It is the same however the stream is cut into chunks.
    pub fn pass(&mut self, chunk: &[u8]) -> String {
        let text = self.decode(chunk);
        let (mut passed, mut rest) = (String::with_capacity(text.len()), text.as_str());
        while !rest.is_empty() {
            let (run, after) = rest.split_at(self.plain_length(rest.as_bytes()));
            match self.state {
                State::Text => self.pass_text(run, &mut passed),
                State::String => self.hold(run),
                State::Escape | State::Encoding | State::StringEscape => {}
            }
            let mut characters = after.chars();
            if let Some(character) = characters.next() {
                self.step(character, &mut passed);
            }
            rest = characters.as_str();
        }
        passed
    }

    /// What has gone on to the clipboard since the last call, and may lead to an image.
    pub fn take_copied(&mut self) -> BTreeSet<Copied> {
        std::mem::take(&mut self.copies.found)
    }

    /// A C1 control starts a string in some terminals, as a byte alone or as a character. Both
    /// become the mark for a byte that cannot be shown.
    fn decode(&mut self, chunk: &[u8]) -> String {
        let mut bytes = std::mem::take(&mut self.partial);
        bytes.extend_from_slice(chunk);
        self.partial = bytes.split_off(super::whole_characters(&bytes));
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned());
        // Each of those characters starts with this byte.
        if memchr::memchr(0xc2, text.as_bytes()).is_none() {
            return text;
        }
        text.replace(|character| matches!(character, '\u{80}'..='\u{9f}'), "\u{fffd}")
    }

    /// How many bytes leave the state as it is.
    fn plain_length(&self, bytes: &[u8]) -> usize {
        let end = match self.state {
            // A control sequence passes as text does, and a screen's output is full of them.
            State::Text => {
                memchr::memchr_iter(ESCAPE, bytes).find(|at| bytes.get(at + 1) != Some(&b'['))
            }
            State::String => bytes.iter().position(|byte| *byte < b' '),
            State::Escape | State::Encoding | State::StringEscape => Some(0),
        };
        end.unwrap_or(bytes.len())
    }

    fn step(&mut self, character: char, passed: &mut String) {
        match (self.state, character) {
            // CAN and SUB cancel any sequence.
            (_, '\x18' | '\x1a') => {
                self.abandon(State::Text);
                passed.push(character);
            }
            (State::String, '\x1b') => self.state = State::StringEscape,
            (State::String, '\x07') if !self.held.starts_with("\x1bP") => {
                self.finish(if self.held.starts_with("\x1b]") { "\x07" } else { "\x1b\\" }, passed);
            }
            (State::String, _) => self.hold(character.encode_utf8(&mut [0; 4])),
            (State::StringEscape, _) => self.step_after_escape_in_string(character, passed),
            (_, '\x1b') => self.state = State::Escape,
            // A terminal obeys a control character here, and then goes on with the sequence.
            (_, '\0'..='\x1f' | '\x7f') => passed.push(character),
            (State::Escape, ']' | 'P' | '_' | '^' | 'X') => {
                self.held = format!("\x1b{character}");
                self.state = State::String;
            }
            (State::Escape, '%') | (State::Encoding, ' '..='/') => self.state = State::Encoding,
            (State::Escape, ' '..='~') => {
                self.abandon(State::Text);
                self.ends_like_command = false;
                passed.extend(['\x1b', character]);
            }
            (State::Encoding, '0'..='~') => self.state = State::Text,
            // Some terminals would skip this character, and join the `ESC` to the next.
            (State::Text | State::Escape | State::Encoding, _) => {
                self.state = State::Text;
                self.pass_text(character.encode_utf8(&mut [0; 4]), passed);
            }
        }
    }

    fn step_after_escape_in_string(&mut self, character: char, passed: &mut String) {
        self.state = State::String;
        match character {
            '\\' => self.finish("\x1b\\", passed),
            '\x1b' if self.held.starts_with(allowed::TMUX) => self.hold("\x1b\x1b"),
            ']' if self.held == "\x1bP" => self.hold("\x1b]"),
            _ => {
                self.abandon(State::Escape);
                self.step(character, passed);
            }
        }
    }

    /// A terminal that does not read UTF-8 takes the last byte of `”` for the start of a command.
    /// If a number follows, a terminator goes between them, which any other terminal ignores.
    fn pass_text(&mut self, text: &str, passed: &mut String) {
        if !text.is_empty() {
            self.screen_command = String::new();
        }
        if self.drops_all {
            return passed.push_str(text);
        }
        let mut rest = text;
        while let Some(character) = rest.chars().next() {
            let mut length = character.len_utf8();
            if !self.ends_like_command {
                let mut ends = memchr::memchr_iter(0x9d, rest.as_bytes()).map(|at| at + 1);
                length = ends.find(|end| rest.is_char_boundary(*end)).unwrap_or(rest.len());
            } else if character.is_ascii_digit() {
                passed.push_str("\x1b\\");
            }
            let run;
            (run, rest) = rest.split_at(length);
            // A terminal would pass over a control character between the two.
            let goes_on = self.ends_like_command && character.is_control();
            self.ends_like_command = goes_on || run.as_bytes().ends_with(&[0x9d]);
            passed.push_str(run);
        }
    }

    fn hold(&mut self, text: &str) {
        self.is_too_long |= self.screen_command.len() + self.held.len() + text.len() > MAX_STRING;
        if !self.is_too_long {
            self.held += text;
        }
    }

    /// Drops whatever is held.
    fn abandon(&mut self, next: State) {
        (self.held, self.screen_command) = (String::new(), String::new());
        (self.is_too_long, self.state) = (false, next);
    }

    fn finish(&mut self, terminator: &str, passed: &mut String) {
        if self.drops_all || self.is_too_long {
            return self.abandon(State::Text);
        }
        self.state = State::Text;
        let (held, mut command) =
            (std::mem::take(&mut self.held), std::mem::take(&mut self.screen_command));
        if held.starts_with(SCREEN) {
            command.clear();
        } else if command.is_empty() || !held.starts_with("\x1bP") {
            return passed.push_str(&allowed::string(&(held + terminator), &mut self.copies));
        }
        command += &held["\x1bP".len()..];
        // The usual terminator would end the wrapper, so a command in one ends with BEL.
        if command.ends_with('\x07') {
            passed.extend(allowed::through_screen(&command, &mut self.copies));
        } else {
            self.screen_command = command;
        }
    }
}
