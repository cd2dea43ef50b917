//! Aligned columns. Nothing is cut short, because names and ids get pasted as selectors.

use crate::output::{BOLD, DIM, PLAIN, paint};
use anstyle::Style;
use devpick_core::text::one_line;
use std::fmt::{self, Display};
use unicode_width::UnicodeWidthStr;

/// One overlong cell sticks out of its row instead of widening every other.
const MAX_COLUMN_WIDTH: usize = 120;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Cell>>,
}

pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(style: Style, text: impl Display) -> Cell {
    Cell { text: one_line(&text.to_string()), style }
}

impl Table {
    pub fn with_header(titles: &[&str]) -> Self {
        Self { rows: vec![titles.iter().map(|title| cell(BOLD, title)).collect()] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A row of a two-column table of names and values.
    pub fn field(&mut self, name: &str, value: impl Display) {
        self.row([cell(DIM, name), cell(PLAIN, value)]);
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width_of = |column: usize| {
            let widths = self.rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.text.width());
            widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.rows.iter().map(Vec::len).max().unwrap_or(0)).map(width_of).collect();
        for row in &self.rows {
            let mut gap = 0;
            for (cell, width) in row.iter().zip(&widths) {
                if !cell.text.is_empty() {
                    write!(f, "{:1$}{2}", "", std::mem::take(&mut gap), paint(cell.style, &cell.text))?;
                }
                gap += width.saturating_sub(cell.text.width()) + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_and_empty_cells_keep_columns_aligned() {
        let mut table = Table::default();
        for row in [["摩尔", "a", ""], ["x", "", "b"]] {
            table.row(row.map(|text| cell(PLAIN, text)));
        }
        assert_eq!(table.to_string(), "摩尔  a\nx        b\n");
    }
}
