//! One row of cells. No change leaves half of a wide character in it.

use std::ops::Range;

use super::cell::{Cell, Content, Pen};
use super::style::Style;

#[derive(Clone, Default)]
pub struct Row {
    /// Those past its end are untouched.
    pub cells: Vec<Cell>,
    /// Its text ran over into the next row.
    pub wraps: bool,
}

impl Row {
    pub fn text(&self) -> String {
        let mut text = String::new();
        let end = self.cells.iter().rposition(Cell::has_text).map_or(0, |last| last + 1);
        self.cells[..end].iter().for_each(|cell| cell.push_text(&mut text));
        text
    }

    /// These cells, to be written over.
    pub fn span(&mut self, columns: Range<usize>) -> &mut [Cell] {
        self.part_at(columns.start);
        self.part_at(columns.end);
        if self.cells.len() < columns.end {
            self.cells.resize_with(columns.end, Cell::default);
        }
        &mut self.cells[columns]
    }

    pub fn erase(&mut self, columns: Range<usize>, style: Style, stroke: u32) {
        let eraser = Pen::eraser(style);
        for cell in self.span(columns) {
            cell.write(Content::Erased, ' ', &eraser, stroke);
        }
    }

    pub fn clear(&mut self, width: usize, style: Style, stroke: u32) {
        // To write over the cells is much quicker than to drop them and make them again.
        let plain = Pen::default();
        for cell in &mut self.cells {
            cell.write(Content::Untouched, ' ', &plain, stroke);
        }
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
                half.write(Content::Erased, ' ', &Pen::eraser(half.style), half.stroke);
            }
        }
    }
}
