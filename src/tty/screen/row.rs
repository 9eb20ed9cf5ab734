//! One row of cells. No change leaves half of a wide character in it.

use std::ops::Range;

use super::cell::{Cell, Content};
use super::style::Style;

#[derive(Clone, Default)]
pub struct Row {
    /// Those past its end are untouched.
    pub cells: Vec<Cell>,
    /// Its text ran over into the next row.
    pub wraps: bool,
}

impl Row {
    pub fn put(&mut self, column: usize, cells: impl ExactSizeIterator<Item = Cell>) {
        if column >= self.cells.len() {
            self.cells.resize_with(column, Cell::default);
            return self.cells.extend(cells);
        }
        let end = column + cells.len();
        self.part_at(column);
        self.part_at(end);
        if end >= self.cells.len() {
            self.cells.truncate(column);
            return self.cells.extend(cells);
        }
        for (old, new) in self.cells[column..end].iter_mut().zip(cells) {
            *old = new;
        }
    }

    pub fn erase(&mut self, columns: Range<usize>, style: Style, stroke: u32) {
        self.put(columns.start, columns.map(|_| Cell::erased(style, stroke)));
    }

    pub fn clear(&mut self, width: usize, style: Style, stroke: u32) {
        self.cells.clear();
        self.wraps = false;
        if style.background_only() != Style::default() {
            self.erase(0..width, style, stroke);
        }
    }

    /// Moves the cells from `column` on to the right, and leaves a gap of untouched ones.
    pub fn open_gap(&mut self, column: usize, count: usize, width: usize) {
        if column < self.cells.len() {
            self.part_at(column);
            self.cells.splice(column..column, std::iter::repeat_n(Cell::default(), count));
            self.truncate(width);
        }
    }

    pub fn remove(&mut self, columns: Range<usize>) {
        self.part_at(columns.start);
        self.part_at(columns.end);
        let length = self.cells.len();
        self.cells.drain(columns.start.min(length)..columns.end.min(length));
    }

    pub fn truncate(&mut self, width: usize) {
        self.part_at(width);
        self.cells.truncate(width);
    }

    /// Erases a wide character that lies across the left edge of this column.
    fn part_at(&mut self, column: usize) {
        if self.cells.get(column).is_some_and(|cell| cell.content == Content::SecondHalf) {
            for half in &mut self.cells[column - 1..=column] {
                *half = Cell::erased(half.style, half.stroke);
            }
        }
    }
}
