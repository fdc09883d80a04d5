//! Any view with the metrics that the user chose for its columns or its order, on counts and readings alike.

mod code;
mod launches;

use std::collections::BTreeSet;
use std::io::Write;

use warpcount_metrics::{Measure, Series, Unavailable, Value};

use crate::context::cell;
use crate::table::{Column, Table};
use crate::{Context, Error, Options, View};

/// With more metrics than this, each gets a line of its own.
const MOST_COLUMNS: usize = 12;
pub(crate) const NOT_AVAILABLE: &str = "n/a";

struct Row {
    /// The cells before the figures, and last the one behind them.
    labels: Vec<String>,
    /// By measure.
    values: Vec<Result<Value, Unavailable>>,
}

/// A table whose rows are ranked, if they are to be, and otherwise streamed.
pub(crate) struct Sheet<'a> {
    pub measures: Vec<Measure>,
    options: &'a Options,
    table: Table<'a>,
    is_wide: bool,
    /// Those that wait to be ranked.
    rows: Option<Vec<Row>>,
    left_out: usize,
    /// By the position of the measure.
    unavailable: BTreeSet<(usize, Unavailable)>,
}

impl<'a> Sheet<'a> {
    /// `labels` are the columns before the figures, and last the one behind them. Rows that have an order of their
    /// own keep it, unless the options ask for a ranking.
    pub fn new(options: &'a Options, labels: &[Column], has_order: bool, out: &'a mut dyn Write) -> Self {
        let (measures, (before, last)) = (options.measures(), labels.split_at(labels.len() - 1));
        let is_wide = measures.len() > MOST_COLUMNS + 1;
        let (figures, titles) = match &measures[..measures.len() - 1] {
            _ if is_wide => (vec![Column::left("metric"), Column::right("value")], Vec::new()),
            shown => (vec![Column::right(""); shown.len()], shown.iter().map(Measure::to_string).collect()),
        };
        let table = Table::new(out, &[before, &figures, last].concat(), options.width);
        let table = table.titled(before.len(), &titles).coloured(options.colour);
        let rows = (!has_order || options.is_ranked()).then(Vec::new);
        Self { measures, options, table, is_wide, rows, left_out: 0, unavailable: BTreeSet::new() }
    }

    pub fn add(&mut self, labels: Vec<String>, series: &Series) -> Result<(), Error> {
        let row = Row { labels, values: series.values(&self.measures).collect() };
        let Some(rows) = &mut self.rows else { return self.write(&row) };
        rows.push(row);
        if self.options.is_batch_full(rows.len()) {
            self.rank();
        }
        Ok(())
    }

    /// Ends the table, and says why any figure in it is missing.
    pub fn finish(mut self) -> Result<Vec<String>, Error> {
        self.rank();
        self.rows.take().iter().flatten().try_for_each(|row| self.write(row))?;
        self.table.finish(self.left_out)?;
        Ok(Unavailable::explain(self.unavailable.iter().map(|&(position, why)| (&self.measures[position], why))))
    }

    fn rank(&mut self) {
        let Some(rows) = &mut self.rows else { return };
        self.left_out += self.options.rank_by(rows, |row| row.values.last()?.ok());
    }

    fn write(&mut self, Row { labels, values }: &Row) -> Result<(), Error> {
        let (before, last) = labels.split_at(labels.len() - 1);
        let values = &values[..values.len() - 1];
        self.unavailable.extend(values.iter().enumerate().filter_map(|(at, value)| Some((at, value.err()?))));
        let cells = values.iter().map(|value| value.map_or_else(|_| NOT_AVAILABLE.to_owned(), cell));
        let mut line = |figures: &[String]| self.table.row([before, figures, last].concat());
        if self.is_wide {
            Ok(self.measures.iter().zip(cells).try_for_each(|(measure, cell)| line(&[measure.to_string(), cell]))?)
        } else {
            Ok(line(&Vec::from_iter(cells))?)
        }
    }
}

/// Gives the reasons for the figures that are missing.
pub(crate) fn write(context: &Context<'_>, view: View, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    match view {
        View::Kernels | View::Findings => launches::by_kernel(context, out),
        View::Launches => launches::one_by_one(context, out),
        View::Ranges => launches::by_range(context, out),
        View::Ranks => launches::by_rank(context, out),
        View::Opcodes | View::Classes => code::by_kind(context, view, out),
        View::Branches | View::Sass | View::Source | View::Ptx => code::by_place(context, view, out),
    }
}
