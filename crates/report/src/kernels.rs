//! One row for each kernel, summed over its counted launches.

use std::io::Write;

use warpcount_metrics::figures::grouped;

use crate::context::COUNT_COLUMNS;
use crate::table::{Column, Table};
use crate::{Context, Error};

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let mut kernels: Vec<_> = context.overview.kernels.iter().filter(|(_, tally)| tally.counted != 0).collect();
    let left_out = context.rank(&mut kernels, |(_, tally)| tally.totals);
    let columns = [&[Column::right("launches")], &COUNT_COLUMNS[..], &[Column::left("kernel")]].concat();
    let mut table = Table::new(out, &columns, context.options.width);
    for (&kernel, tally) in kernels {
        let cells = [grouped(tally.counted)].into_iter().chain(context.count_cells(&tally.totals));
        table.row(cells.chain([context.name(kernel).to_owned()]))?;
    }
    Ok(table.finish(left_out)?)
}
