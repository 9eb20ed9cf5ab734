//! Draws a grid on a terminal, with only text, styles, links, erasures and moves of the cursor.
//!
//! Terminals disagree on widths: 👩‍💻 takes two cells in some and four in others. So the painter
//! repeats the command's own strokes, in their order. It moves the cursor where the command did
//! and nowhere else, and each terminal then shows what it would have made of the command's output.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::cell::{Cell, Content, Pen, SharedText};
use super::grid::Grid;
use super::style::Style;
use crate::tty::END_OF_LINK;

/// Only a screen that was made to be large reaches this, and it loses its latest strokes.
pub const MAX_PICTURE: usize = 8 << 20;
/// The top row is drawn again with each piece of output, while the banner is up.
const MAX_LINK_BYTES_IN_ROW: usize = 8 << 10;

/// Neighbours in a row that one stroke has written, or has erased.
struct Piece {
    stroke: u32,
    row: usize,
    columns: Range<usize>,
}

struct Painter<'a> {
    grid: &'a Grid,
    drawn: String,
    style: Style,
    link: Option<&'a Arc<SharedText>>,
    /// The stroke that was drawn last, with the row and the column at which it left the cursor.
    end: Option<(u32, usize, usize)>,
    /// How far right of that column a terminal's cursor may be.
    excess: usize,
    /// Whether the terminal wraps.
    wraps: bool,
    /// Once these bytes are spent, text is drawn without its links.
    room_for_links: usize,
}

/// Clears a terminal that wraps and draws the grid. It leaves no style or link set.
pub fn picture(grid: &Grid, room_for_links: usize) -> String {
    let mut painter = Painter::new(grid, true, room_for_links);
    painter.drawn += "\x1b[0m\x1b[H\x1b[J";
    for row in 0..grid.rows.len() - 1 {
        // A terminal learns that two rows are one line only by wrapping there.
        if grid.rows[row].wraps && !painter.runs_on(row) {
            painter.move_to(row, grid.width - 1);
            painter.drawn += "  ";
        }
    }
    painter.draw_rows(0..grid.rows.len());
    if painter.end != Some((grid.stroke, grid.row, grid.column)) {
        painter.move_to(grid.row, grid.column);
    }
    painter.finish()
}

/// Draws only that row, where it is empty, on a terminal with the command's modes and no style.
pub fn top_row(grid: &Grid) -> String {
    let mut painter = Painter::new(grid, grid.wraps, MAX_LINK_BYTES_IN_ROW);
    painter.draw_rows(0..1);
    painter.finish()
}

/// What gives this pen to a terminal with no link open.
pub fn pen(pen: &Pen) -> String {
    pen.style.sequence() + &pen.link.as_deref().map(start_of_link).unwrap_or_default()
}

pub fn start_of_link(link: &SharedText) -> String {
    format!("\x1b]8;{}\x07", link.text)
}

impl<'a> Painter<'a> {
    fn new(grid: &'a Grid, wraps: bool, room_for_links: usize) -> Self {
        let (drawn, style) = (String::new(), Style::default());
        Self { grid, drawn, style, link: None, end: None, excess: 0, wraps, room_for_links }
    }

    fn finish(mut self) -> String {
        self.set_style(Style::default());
        self.set_link(None);
        self.drawn
    }

    fn draw_rows(&mut self, rows: Range<usize>) {
        let mut pieces = Vec::new();
        let belong_together = |left: &Cell, right: &Cell| {
            let are_erased_alike = left.content == right.content && left.style == right.style;
            let are_text = left.has_text() && right.has_text();
            left.stroke == right.stroke && (are_text || are_erased_alike)
        };
        for row in rows.clone() {
            let mut start = 0;
            for cells in self.grid.rows[row].cells.chunk_by(belong_together) {
                let columns = start..start + cells.len();
                start = columns.end;
                if cells[0].content != Content::Untouched {
                    pieces.push(Piece { stroke: cells[0].stroke, row, columns });
                }
            }
        }
        pieces.sort_by_key(|piece| Reverse(self.grid.stroke.wrapping_sub(piece.stroke)));
        for piece in pieces {
            if self.drawn.len() > MAX_PICTURE {
                return;
            }
            let may_wrap = piece.row + 1 < rows.end && self.runs_on(piece.row);
            self.draw(piece, may_wrap);
        }
    }

    /// Whether one stroke writes the end of this row and the start of the next.
    fn runs_on(&self, row: usize) -> bool {
        let (upper, lower) = (&self.grid.rows[row], &self.grid.rows[row + 1]);
        let Some(first) = lower.cells.first().filter(|cell| cell.has_text()) else { return false };
        let is_of_stroke = |cell: &Cell| cell.has_text() && cell.stroke == first.stroke;
        // A wide character also wraps when one cell is left.
        let from = self.grid.width - if first.content == Content::Wide { 2 } else { 1 };
        upper.wraps && upper.cells.iter().skip(from).any(is_of_stroke)
    }

    fn draw(&mut self, Piece { stroke, row, columns }: Piece, may_wrap: bool) {
        let cells = &self.grid.rows[row].cells[columns.clone()];
        let follows = match self.end {
            Some((last_stroke, ..)) if last_stroke != stroke => false,
            Some((_, last_row, column)) if last_row == row => column == columns.start,
            Some((_, last_row, _)) => {
                last_row + 1 == row && columns.start == 0 && self.runs_on(last_row)
            }
            None => false,
        };
        self.set_style(cells[0].style);
        if !follows {
            self.start_stroke(&cells[0], row, columns.start);
        }
        if cells[0].has_text() {
            self.write(cells, columns.start, may_wrap);
            self.end = Some((stroke, row, columns.end));
        } else {
            match columns.end == self.grid.width {
                true => self.drawn += "\x1b[K",
                false => self.drawn += &format!("\x1b[{}X", columns.len()),
            }
            self.end = Some((stroke, row, columns.start));
        }
    }

    fn start_stroke(&mut self, first: &'a Cell, row: usize, column: usize) {
        // Some terminals give ❤️ one cell. As Claude does, this first colours the other.
        if first.content == Content::Wide && first.cluster.is_some() {
            self.set_link(first.link.as_ref());
            self.move_to(row, column + 1);
            self.drawn.push(' ');
        }
        self.move_to(row, column);
    }

    fn write(&mut self, cells: &'a [Cell], start: usize, may_wrap: bool) {
        let mut is_clipped = false;
        for (column, cell) in (start..).zip(cells) {
            self.excess += cell.excess_width();
            // Text that is wider on the terminal must not spill into the next row, or scroll. The
            // first cell is exempt, since the row before may be wrapping into it.
            let may_spill = self.excess > 0 && column + 2 + self.excess > self.grid.width;
            if may_spill && column > 0 && self.wraps && !may_wrap && !is_clipped {
                self.drawn += "\x1b[?7l";
                is_clipped = true;
            }
            self.set_style(cell.style);
            self.set_link(cell.link.as_ref());
            cell.push_text(&mut self.drawn);
        }
        if is_clipped {
            self.drawn += "\x1b[?7h";
        }
    }

    fn move_to(&mut self, row: usize, column: usize) {
        self.drawn += &format!("\x1b[{};{}H", row + 1, column + 1);
        self.excess = 0;
    }

    fn set_style(&mut self, style: Style) {
        if style != self.style {
            self.drawn += &style.sequence();
            self.style = style;
        }
    }

    fn set_link(&mut self, link: Option<&'a Arc<SharedText>>) {
        if link.map(Arc::as_ptr) == self.link.map(Arc::as_ptr) {
            return;
        }
        let link = link.filter(|link| link.text.len() <= self.room_for_links);
        match link {
            Some(link) => {
                self.room_for_links -= link.text.len();
                self.drawn += &start_of_link(link);
            }
            None if self.link.is_some() => self.drawn += END_OF_LINK,
            None => {}
        }
        self.link = link;
    }
}
