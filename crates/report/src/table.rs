//! Aligned columns of text that is safe for a terminal, fitted to its width.

use std::io::{self, Write};

use warpcount_metrics::figures::grouped;

use crate::fit::{cut_end, shorten};
use crate::paint::{BOLD, Painted};

/// Rows are written in batches, so that a million need no more memory than this many. Columns never narrow.
const BATCH_ROWS: usize = 10_000;
const GAP: usize = 2;
/// The last column is never cut shorter, however narrow the terminal.
const SHORTEST_CUT: usize = 16;
/// Optional columns give way until a last column of names, or of code, has this much room.
const NAME_ROOM: usize = 56;
const CODE_ROOM: usize = 48;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    content: Content,
    optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Number,
    Name,
    Code,
}

impl Column {
    /// As the last column, it is shortened as a C++ name is.
    pub const fn left(title: &'static str) -> Self {
        Self { title, content: Content::Name, optional: false }
    }

    pub const fn right(title: &'static str) -> Self {
        Self { title, content: Content::Number, optional: false }
    }

    /// As the last column, it loses its end.
    pub const fn code(title: &'static str) -> Self {
        Self { title, content: Content::Code, optional: false }
    }

    /// It is left out where the width is short. The rightmost goes first.
    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

enum Row {
    Cells(Vec<Painted>),
    Text(Painted),
}

/// A column as it is laid out.
struct Slot {
    column: Column,
    width: usize,
    hidden: bool,
}

pub struct Table<'a> {
    out: &'a mut dyn Write,
    slots: Vec<Slot>,
    rows: Vec<Row>,
    width: Option<usize>,
    colour: bool,
    begun: bool,
}

impl<'a> Table<'a> {
    /// The last column is cut to fit `width`.
    pub fn new(out: &'a mut dyn Write, columns: &[Column], width: Option<usize>) -> Self {
        let titles = Row::Cells(columns.iter().map(|column| Painted::new(BOLD, column.title)).collect());
        let slots = columns.iter().map(|&column| Slot { column, width: column.title.len(), hidden: false }).collect();
        Self { out, slots, rows: vec![titles], width, colour: false, begun: false }
    }

    /// Gives the columns from `first` on titles that are known only now.
    pub(crate) fn titled(mut self, first: usize, titles: &[String]) -> Self {
        if let Some(Row::Cells(cells)) = self.rows.first_mut() {
            for ((cell, slot), title) in cells.iter_mut().zip(&mut self.slots).skip(first).zip(titles) {
                *cell = Painted::new(BOLD, title);
                slot.width = cell.width();
            }
        }
        self
    }

    pub fn coloured(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) -> io::Result<()> {
        self.painted_row(cells.into_iter().map(Painted::from))
    }

    pub(crate) fn painted_row(&mut self, cells: impl IntoIterator<Item = Painted>) -> io::Result<()> {
        let cells: Vec<_> = cells.into_iter().collect();
        for (cell, slot) in cells.iter().zip(&mut self.slots) {
            slot.width = cell.width().max(slot.width);
        }
        self.rows.push(Row::Cells(cells));
        if self.rows.len() >= BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    /// A row whose other cells are empty.
    pub(crate) fn last_cells<const N: usize>(&mut self, cells: [Painted; N]) -> io::Result<()> {
        self.painted_row(std::iter::repeat_n(Painted::default(), self.slots.len().saturating_sub(N)).chain(cells))
    }

    /// A line between rows that ignores the columns and the width.
    pub fn text(&mut self, text: &str) {
        self.rows.push(Row::Text(text.to_owned().into()));
    }

    /// A line between rows that is cut to the width.
    pub(crate) fn note(&mut self, text: Painted) {
        self.rows.push(Row::Text(text.fitted(self.width.unwrap_or(usize::MAX), cut_end)));
    }

    /// Ends the table, saying how many rows were left out.
    pub fn finish(mut self, left_out: usize) -> io::Result<()> {
        if left_out != 0 {
            self.text(&format!("and {} more", grouped(left_out as u64)));
        }
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(width) = self.width.filter(|_| !self.begun) {
            self.hide_optional(width);
        }
        self.begun = true;
        for row in std::mem::take(&mut self.rows) {
            let line = match row {
                Row::Cells(cells) => self.line(cells),
                Row::Text(text) => text.render(self.colour),
            };
            writeln!(self.out, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn hide_optional(&mut self, width: usize) {
        let Some((last, others)) = self.slots.split_last_mut() else { return };
        let room = last.width.min(if last.column.content == Content::Code { CODE_ROOM } else { NAME_ROOM });
        let mut needed = room + others.iter().map(|slot| slot.width + GAP).sum::<usize>();
        for slot in others.iter_mut().rev().filter(|slot| slot.column.optional) {
            slot.hidden = needed > width;
            needed -= if slot.hidden { slot.width + GAP } else { 0 };
        }
    }

    fn line(&self, cells: Vec<Painted>) -> String {
        let (mut line, mut used) = (String::new(), 0);
        for (position, (cell, slot)) in cells.into_iter().zip(&self.slots).enumerate().filter(|it| !it.1.1.hidden) {
            let (content, padding) = (slot.column.content, slot.width - cell.width());
            if position + 1 == self.slots.len() && content != Content::Number {
                let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(used).max(SHORTEST_CUT));
                line +=
                    &cell.fitted(room, if content == Content::Code { cut_end } else { shorten }).render(self.colour);
            } else {
                let before = if content == Content::Number { padding } else { 0 };
                line.extend(std::iter::repeat_n(' ', before));
                line += &cell.render(self.colour);
                line.extend(std::iter::repeat_n(' ', padding - before + GAP));
            }
            used += slot.width + GAP;
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_names_are_cut_and_escaped() {
        let mut out = Vec::new();
        let mut table = Table::new(&mut out, &[Column::right("n"), Column::left("name")], Some(37));
        table.row(["100".into(), "\x1b[2J".into()]).unwrap();
        table.row(["7".into(), "a".repeat(30) + &"é".repeat(30)]).unwrap();
        table.finish(2).unwrap();
        let cut = "a".repeat(21) + "…" + &"é".repeat(10);
        assert_eq!(String::from_utf8(out).unwrap(), format!("  n  name\n100  \\u{{1b}}[2J\n  7  {cut}\nand 2 more\n"));
    }

    #[test]
    fn optional_columns_give_way_to_the_last() {
        let titles = |width| {
            let columns = [Column::right("a").optional(), Column::right("b").optional(), Column::left("name")];
            let mut out = Vec::new();
            Table::new(&mut out, &columns, width).finish(0).unwrap();
            String::from_utf8(out).unwrap()
        };
        assert_eq!(
            [None, Some(10), Some(9), Some(6)].map(titles),
            ["a  b  name\n", "a  b  name\n", "a  name\n", "name\n"]
        );
    }
}
