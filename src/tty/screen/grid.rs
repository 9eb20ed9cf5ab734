//! The rows of a screen and its cursor, and what can be done to them.

use std::ops::Range;

use super::cell::{self, Allowance, Cell, Content, Pen};
use super::row::Row;

pub struct Grid {
    pub rows: Vec<Row>,
    pub width: usize,
    pub row: usize,
    /// It is `width` after text has filled the row, until the next character wraps.
    pub column: usize,
    pub pen: Pen,
    /// The number of the stroke that the next text continues.
    pub stroke: u32,
    /// The rows that scroll.
    pub region: Range<usize>,
    pub wraps: bool,
    pub inserts: bool,
    /// The main screen's rows, while the other screen is shown.
    pub covered: Option<Vec<Row>>,
    /// How many of the main screen's rows are in the terminal's scrollback.
    pub scrolled_off: usize,
    clusters: Allowance,
}

impl Grid {
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            rows: vec![Row::default(); height],
            width,
            row: 0,
            column: 0,
            pen: Pen::default(),
            stroke: 0,
            region: 0..height,
            wraps: true,
            inserts: false,
            covered: None,
            scrolled_off: 0,
            clusters: Allowance::default(),
        }
    }

    /// `covered_row` is where the main screen's cursor is while the other screen is shown.
    pub fn resize(&mut self, height: usize, width: usize, covered_row: &mut usize) {
        match &mut self.covered {
            Some(main) => {
                fit_height(main, covered_row, height, &mut self.scrolled_off);
                fit_height(&mut self.rows, &mut self.row, height, &mut 0);
            }
            None => fit_height(&mut self.rows, &mut self.row, height, &mut self.scrolled_off),
        }
        for rows in [Some(&mut self.rows), self.covered.as_mut()].into_iter().flatten() {
            for row in rows {
                row.truncate(width);
                row.wraps &= width == self.width;
            }
        }
        (self.width, self.region) = (width, 0..height);
        self.move_to(self.row, self.column);
    }

    pub fn move_to(&mut self, row: usize, column: usize) {
        (self.row, self.column) = (row.min(self.rows.len() - 1), column.min(self.width - 1));
        self.end_stroke();
    }

    fn end_stroke(&mut self) {
        self.column = self.column.min(self.width - 1);
        self.stroke = self.stroke.wrapping_add(1);
    }

    pub fn write_ascii(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            self.make_room(1);
            let (part, rest) = text.split_at(text.len().min(self.width - self.column));
            let (row, pen, stroke) = (&mut self.rows[self.row], &self.pen, self.stroke);
            if self.inserts {
                row.open_gap(self.column, part.len(), self.width);
            }
            for (cell, byte) in row.span(self.column..self.column + part.len()).iter_mut().zip(part)
            {
                cell.write(Content::Narrow, char::from(*byte), pen, stroke);
            }
            self.column += part.len();
            text = rest;
        }
    }

    pub fn write(&mut self, character: char) {
        let width = cell::width(character).min(self.width);
        if let Some(column) = self.column_of_last_text() {
            let last = &self.rows[self.row].cells[column];
            if width == 0 || (last.stroke == self.stroke && last.is_continued_by(character)) {
                return self.join(column, character);
            }
        }
        let contents: &[_] = match width {
            0 => return,
            1 => &[Content::Narrow],
            _ => &[Content::Wide, Content::SecondHalf],
        };
        self.make_room(width);
        let (row, pen, stroke) = (&mut self.rows[self.row], &self.pen, self.stroke);
        if self.inserts {
            row.open_gap(self.column, width, self.width);
        }
        for (cell, content) in row.span(self.column..self.column + width).iter_mut().zip(contents) {
            cell.write(*content, character, pen, stroke);
        }
        self.column += width;
    }

    /// Of the character that ends at the cursor.
    fn column_of_last_text(&self) -> Option<usize> {
        let column = self.column.checked_sub(1)?;
        match self.rows[self.row].cells.get(column)?.content {
            Content::Narrow => Some(column),
            Content::SecondHalf => Some(column - 1),
            Content::Untouched | Content::Erased | Content::Wide => None,
        }
    }

    fn join(&mut self, column: usize, character: char) {
        let row = &mut self.rows[self.row];
        for half in &mut row.cells[column..self.column] {
            half.stroke = self.stroke;
        }
        let cell = &mut row.cells[column];
        let is_emoji = cell.join(character, &self.clusters);
        if is_emoji && cell.content == Content::Narrow && self.column < self.width {
            cell.content = Content::Wide;
            let half = Cell { content: Content::SecondHalf, cluster: None, ..cell.clone() };
            row.span(self.column..self.column + 1)[0] = half;
            self.column += 1;
        }
    }

    fn make_room(&mut self, width: usize) {
        if self.column + width <= self.width {
            return;
        }
        if self.wraps {
            self.rows[self.row].wraps = true;
            self.next_row();
            self.column = 0;
        } else {
            self.column = self.width - width;
        }
    }

    pub fn line_feed(&mut self) {
        self.end_stroke();
        self.next_row();
    }

    fn next_row(&mut self) {
        if self.row + 1 == self.region.end {
            self.scrolled_off += usize::from(self.covered.is_none());
            self.rotate_up(self.region.clone(), 1);
        } else if self.row + 1 < self.rows.len() {
            self.row += 1;
        }
    }

    pub fn reverse_line_feed(&mut self) {
        if self.row == self.region.start {
            self.scroll_down(self.row, 1);
        } else {
            self.move_to(self.row.saturating_sub(1), self.column);
        }
    }

    /// Scrolls the part of the region that begins at `top`, as does [`Self::scroll_down`].
    pub fn scroll_up(&mut self, top: usize, count: usize) {
        self.end_stroke();
        self.rotate_up(top..self.region.end, count);
    }

    fn rotate_up(&mut self, rows: Range<usize>, count: usize) {
        let count = count.min(rows.len());
        self.rows[rows.clone()].rotate_left(count);
        self.clear_rows(rows.end - count..rows.end);
        self.unwrap_above(rows.start);
    }

    pub fn scroll_down(&mut self, top: usize, count: usize) {
        self.end_stroke();
        let count = count.min(self.region.end - top);
        self.rows[top..self.region.end].rotate_right(count);
        self.clear_rows(top..top + count);
        self.unwrap_above(top);
        self.unwrap_above(self.region.end);
    }

    fn unwrap_above(&mut self, row: usize) {
        if row > 0 {
            self.rows[row - 1].wraps = false;
        }
    }

    pub fn clear_rows(&mut self, rows: Range<usize>) {
        // The current stroke must be the last to be drawn again, since it ends at the cursor.
        let earlier = self.stroke.wrapping_sub(1);
        for row in &mut self.rows[rows] {
            row.clear(self.width, self.pen.style, earlier);
        }
    }

    /// It is part of the stroke, since it begins wherever the terminal thinks that the text ends.
    pub fn erase_from_cursor(&mut self, count: usize) {
        let end = self.width.min(self.column + count);
        if self.column == 0 && end == self.width {
            self.clear_rows(self.row..self.row + 1);
        } else if self.column < end {
            let row = &mut self.rows[self.row];
            row.erase(self.column..end, self.pen.style, self.stroke);
            row.wraps &= end < self.width;
        }
    }

    pub fn erase_to_cursor(&mut self) {
        self.end_stroke();
        self.rows[self.row].erase(0..self.column + 1, self.pen.style, self.stroke);
        self.end_stroke();
    }

    pub fn insert_cells(&mut self, count: usize) {
        self.end_stroke();
        let (row, count) = (&mut self.rows[self.row], count.min(self.width - self.column));
        row.open_gap(self.column, count, self.width);
        row.erase(self.column..self.column + count, self.pen.style, self.stroke);
    }

    pub fn delete_cells(&mut self, count: usize) {
        self.end_stroke();
        let (row, count) = (&mut self.rows[self.row], count.min(self.width - self.column));
        row.remove(self.column..self.column + count);
        row.erase(self.width - count..self.width, self.pen.style, self.stroke);
        self.end_stroke();
    }

    /// The other screen is empty each time that it is shown.
    pub fn show_other_screen(&mut self, is_shown: bool) {
        self.end_stroke();
        if is_shown {
            let empty = vec![Row::default(); self.rows.len()];
            let rows = std::mem::replace(&mut self.rows, empty);
            self.covered.get_or_insert(rows);
        } else if let Some(rows) = self.covered.take() {
            self.rows = rows;
        }
    }

    /// A line that wraps is one line.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for row in &self.rows {
            text += &row.text();
            if !row.wraps {
                text.push('\n');
            }
        }
        text
    }
}

/// As on a terminal, the rows that go are those above the cursor, if it would go too. Rows that
/// have scrolled off come back, though the model has not kept their text.
fn fit_height(rows: &mut Vec<Row>, cursor: &mut usize, height: usize, scrolled_off: &mut usize) {
    let lost = (*cursor + 1).saturating_sub(height).min(rows.len());
    let back = height.saturating_sub(rows.len()).min(*scrolled_off);
    rows.splice(..lost, std::iter::repeat_n(Row::default(), back));
    rows.resize_with(height, Row::default);
    *cursor = *cursor + back - lost;
    *scrolled_off = *scrolled_off + lost - back;
}
