//! Offers each line of one rank to the importers, until one takes it.

use warpcount_profile::{NoticeKind, Tool};

use super::draft::Draft;
use super::table::{Header, SEPARATORS, split};
use super::text::Line;
use super::{banner, ncu_csv, ncu_source, ncu_text, nvbit, nvprof_csv, nvprof_text};

/// A header of separated values has one of these, in any case.
const HEADER_WORDS: [&str; 4] = ["kernel", "name", "address", "source"];

pub(super) struct Stream {
    nvprof: Draft,
    ncu: Draft,
    nvbit: Draft,
    /// The table of separated values that is open, with its separator.
    table: Option<(char, Table)>,
    nvprof_text: nvprof_text::Reader,
    ncu_text: ncu_text::Reader,
    ncu_source: ncu_source::Reader,
    nvbit_text: nvbit::Reader,
}

/// What counts against the limits of a file.
#[derive(Default)]
pub(super) struct Size {
    pub values: usize,
    pub runs: usize,
}

enum Table {
    Nvprof(nvprof_csv::Table),
    Ncu(ncu_csv::Table),
    Source(ncu_source::Table),
}

impl Default for Stream {
    fn default() -> Self {
        let [nvprof, ncu, nvbit] = [Tool::Nvprof, Tool::NsightCompute, Tool::Nvbit].map(Draft::new);
        let (nvprof_text, ncu_text, ncu_source, nvbit_text) = Default::default();
        Self { nvprof, ncu, nvbit, table: None, nvprof_text, ncu_text, ncu_source, nvbit_text }
    }
}

impl Stream {
    /// So far. It never falls.
    pub fn size(&self) -> Size {
        let drafts = [&self.nvprof, &self.ncu, &self.nvbit];
        Size { values: drafts.iter().map(|it| it.size).sum(), runs: drafts.iter().map(|it| it.runs.len()).sum() }
    }

    pub fn read(&mut self, line: Line<'_>) {
        if line.text.trim().is_empty() || banner::ncu(line, &mut self.ncu) {
            return;
        }
        if banner::nvprof(line, &mut self.nvprof) {
            (self.table, self.nvprof_text) = Default::default();
            return;
        }
        let _taken = self.ncu_source.read_title(line)
            || self.read_header(line)
            || self.read_row(line)
            || self.ncu_source.read_text(line, &mut self.ncu)
            || self.nvprof_text.read(line, &mut self.nvprof)
            || self.ncu_text.read(line, &mut self.ncu)
            || self.nvbit_text.read(line, &mut self.nvbit)
            || self.read_stray_row(line);
    }

    pub fn skip_long_line(&mut self, number: usize) {
        self.ncu.remarks.add(NoticeKind::Incomplete, number, "a line was left out, as it is too long", "");
    }

    pub fn finish(mut self) -> [Draft; 3] {
        self.ncu_source.finish(&mut self.ncu);
        self.nvbit_text.finish(&mut self.nvbit);
        [self.nvprof, self.ncu, self.nvbit]
    }

    fn read_header(&mut self, line: Line<'_>) -> bool {
        let lower = line.text.to_ascii_lowercase();
        if !HEADER_WORDS.iter().any(|word| lower.contains(word)) {
            return false;
        }
        let mut separators = SEPARATORS.into_iter().filter(|&separator| line.text.contains(separator));
        let table = separators.find_map(|separator| {
            let header = Header(split(line.text, separator));
            let table = nvprof_csv::Table::of(&header).map(Table::Nvprof);
            let table = table.or_else(|| ncu_source::Table::of(&header).map(Table::Source));
            Some((separator, table.or_else(|| ncu_csv::Table::of(&header).map(Table::Ncu))?))
        });
        match &table {
            Some((_, Table::Ncu(_))) => self.ncu.begin(None, "", ""),
            Some((_, Table::Source(_))) => self.ncu_source.begin_table(),
            Some((_, Table::Nvprof(_))) => {}
            None => return false,
        }
        self.table = table;
        true
    }

    fn read_row(&mut self, line: Line<'_>) -> bool {
        let Some((separator, table)) = self.table.as_mut().filter(|(it, _)| line.text.contains(*it)) else {
            return false;
        };
        let cells = split(line.text, *separator);
        match table {
            Table::Nvprof(table) => table.read(line, &cells, &mut self.nvprof),
            Table::Ncu(table) => table.read(line, &cells, &mut self.ncu),
            Table::Source(table) => self.ncu_source.read_row(table, line.number, &cells, &mut self.ncu),
        }
    }

    /// A row whose header is missing, as `grep` leaves it.
    fn read_stray_row(&mut self, line: Line<'_>) -> bool {
        const GUESSED: &str = "a row has no header, and was read in the tool's usual order of columns";
        SEPARATORS.into_iter().filter(|&separator| line.text.contains(separator)).any(|separator| {
            let cells = split(line.text, separator);
            let taken = nvprof_csv::Table::guess(&cells).is_some_and(|mut it| it.read(line, &cells, &mut self.nvprof))
                || ncu_csv::Table::guess(&cells).is_some_and(|mut it| it.read(line, &cells, &mut self.ncu));
            if taken {
                self.ncu.remarks.note(line.number, GUESSED, "");
            }
            taken
        })
    }
}
