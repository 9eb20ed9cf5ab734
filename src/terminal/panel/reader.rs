//! A page of text that fills the screen and scrolls. Pure.

use super::style::bar;
use crate::protocol::process::Size;
use crate::tty::decoder::Key;

pub struct Reader {
    lines: Vec<String>,
    /// The first that is shown.
    top: usize,
}

impl Reader {
    pub fn new(lines: Vec<String>) -> Self {
        Self { lines, top: 0 }
    }

    pub fn scroll(&mut self, key: Key, size: Size) {
        let height = usize::from(size.rows.saturating_sub(1));
        let top = match key {
            Key::Down | Key::Enter | Key::Char('j') => self.top + 1,
            Key::Up | Key::Char('k') => self.top.saturating_sub(1),
            Key::PageDown | Key::Char(' ') => self.top + height,
            Key::PageUp | Key::Char('b') => self.top.saturating_sub(height),
            Key::Char('g') => 0,
            Key::Char('G') => self.lines.len(),
            _ => self.top,
        };
        self.top = top.min(self.lines.len().saturating_sub(height));
    }

    pub fn lines(&self, size: Size) -> Vec<String> {
        let (height, count) = (usize::from(size.rows.saturating_sub(1)), self.lines.len());
        let shown = self.lines.iter().skip(self.top).map(|line| line.replace('\t', "    "));
        let mut lines: Vec<_> =
            shown.chain(std::iter::repeat(String::new())).take(height).collect();
        let place = format!("{} of {count}", count.min(self.top + height));
        let help = format!("{place} · arrows, Space and b scroll · q goes back");
        lines.push(bar(&help, size.columns.into()));
        lines
    }
}
