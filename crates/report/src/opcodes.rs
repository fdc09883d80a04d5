//! One row for each opcode that ran, summed over all that is selected.

use std::collections::BTreeMap;
use std::io::Write;

use warpcount_metrics::by_opcode;

use crate::context::COUNT_COLUMNS;
use crate::table::{Column, Table};
use crate::{Context, Error};

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let mut sums = BTreeMap::new();
    context.profile.for_each_kernel_sum(&context.options.selection, |kernel, counts| {
        by_opcode(&context.profile.functions(kernel)?, &counts, &mut sums);
        Ok::<_, Error>(())
    })?;
    let mut opcodes = Vec::from_iter(sums);
    let left_out = context.rank(&mut opcodes, |&(_, totals)| totals);
    let mut table = Table::new(out, &[&[Column::left("opcode")], &COUNT_COLUMNS[..]].concat(), None);
    for (opcode, totals) in opcodes {
        table.row([opcode].into_iter().chain(context.count_cells(&totals)))?;
    }
    Ok(table.finish(left_out)?)
}
