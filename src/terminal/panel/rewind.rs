//! The panel's pages for a rewind: the list of turns, and then the plan. Pure.

use super::style::{keys, wrapped};
use crate::checkpoint::Keep;
use crate::control::{RewindPreview, RewindRequest};
use crate::protocol::process::Size;
use crate::tty::decoder::Key;

/// More would hide too much of the conversation behind them.
const MAX_LISTED: usize = 12;

/// Line N is turn N. The first is the session's start.
pub struct TurnList {
    lines: Vec<String>,
    chosen: usize,
    /// The digits typed so far.
    typed: usize,
}

impl TurnList {
    pub fn new(lines: Vec<String>) -> Self {
        Self { chosen: lines.len().saturating_sub(2), lines, typed: 0 }
    }

    /// Returns the turn, once the user has picked it.
    pub fn press(&mut self, key: Key) -> Option<u32> {
        let typed = std::mem::take(&mut self.typed);
        let chosen = match key {
            Key::Enter => return Some(self.chosen as u32),
            Key::Char(letter @ '0'..='9') => {
                let digit = usize::from(letter as u8 - b'0');
                let longer = typed * 10 + digit;
                self.typed = if longer < self.lines.len() { longer } else { digit };
                self.typed
            }
            Key::Up | Key::Char('k') => self.chosen.saturating_sub(1),
            Key::Down | Key::Char('j') => self.chosen + 1,
            Key::PageUp => self.chosen.saturating_sub(MAX_LISTED),
            Key::PageDown => self.chosen + MAX_LISTED,
            _ => self.chosen,
        };
        self.chosen = chosen.min(self.lines.len().saturating_sub(1));
        None
    }

    /// `room` is how many lines they may take.
    pub fn lines(&self, room: usize) -> Vec<String> {
        let shown = room.saturating_sub(2).clamp(1, MAX_LISTED);
        let first =
            self.chosen.saturating_sub(shown / 2).min(self.lines.len().saturating_sub(shown));
        let mut lines = vec![" Go back to the end of which turn?".to_owned()];
        for (turn, line) in self.lines.iter().enumerate().skip(first).take(shown) {
            let mark = if turn == self.chosen { "\x1b[7m>" } else { " " };
            lines.push(format!(" {mark} {line}"));
        }
        lines.push(keys(&[
            ("arrows or number", "pick"),
            ("Enter", "see the plan"),
            ("Esc", "back"),
        ]));
        lines
    }
}

pub struct RewindPage {
    pub request: RewindRequest,
    pub preview: RewindPreview,
    /// The first line that is shown.
    pub top: usize,
}

impl RewindPage {
    pub fn scroll(&mut self, key: Key, size: Size) {
        let top = match key {
            Key::Up => self.top.saturating_sub(1),
            Key::Down => self.top + 1,
            _ => self.top,
        };
        self.top = top.min(self.plan(size).len().saturating_sub(room(size)));
    }

    /// Whole, since it is a line's end that says why a file is left or reverted.
    fn plan(&self, size: Size) -> Vec<String> {
        self.preview.plan.lines().flat_map(|line| wrapped(line, size.columns.into())).collect()
    }

    pub fn lines(&self, size: Size) -> Vec<String> {
        let (plan, shown) = (self.plan(size), room(size));
        let mut choices = vec![("y", "rewind")];
        match (self.preview.has_warned, self.request.keep == Keep::All) {
            (true, false) => choices.push(("k", "keep what changed between turns")),
            (true, true) => choices.push(("k", "revert what your machine may run")),
            (false, _) => {}
        }
        if plan.len() > shown {
            choices.push(("arrows", "see the rest"));
        }
        choices.push(("Esc", "back"));
        plan.into_iter().skip(self.top).take(shown).chain([keys(&choices)]).collect()
    }
}

/// Beside the panel's first line and its keys.
fn room(size: Size) -> usize {
    size.rows.saturating_sub(2).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_make_the_longest_number_that_is_a_turn() {
        for (typed, wanted) in [("", 14), ("4", 4), ("12", 12), ("19", 9), ("0", 0), ("1j1", 1)] {
            let mut list = TurnList::new(vec![String::new(); 16]);
            typed.chars().for_each(|key| assert_eq!(list.press(Key::Char(key)), None));
            assert_eq!(list.press(Key::Enter), Some(wanted), "{typed}");
        }
    }
}
