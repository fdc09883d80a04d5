//! The instruction mix of all that is selected: by class, then the arithmetic and the memory accesses in it.

use std::collections::BTreeMap;
use std::io::Write;

use warpcount_metrics::{
    CONSTANT_MOVE_SHARE, CONSTANT_MOVES, Class, FLOP_COUNT_DP, FLOP_COUNT_HP, FLOP_COUNT_SP, Figures, MEMORY_METRICS,
    Measure, Metric, TENSOR_METRICS, Unavailable, Value, by_opcode,
};
use warpcount_profile::Totals;

use crate::context::{COUNT_COLUMNS, cell};
use crate::table::{Column, Table};
use crate::{Context, Error};

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let (mut opcodes, mut figures) = (BTreeMap::new(), Figures::default());
    context.profile.for_each_kernel_sum(&context.options.selection, |kernel, counts| {
        let functions = context.profile.functions(kernel)?;
        by_opcode(&functions, &counts, &mut opcodes);
        figures.add(&Figures::of_code(&functions, &counts));
        Ok::<_, Error>(())
    })?;
    if let Err(why) = figures.get(Class::Misc.metric()) {
        return Ok(writeln!(out, "No classes: {why}")?);
    }
    let mut classes = BTreeMap::<_, Totals>::new();
    opcodes.iter().for_each(|(opcode, &totals)| *classes.entry(Class::of(opcode)).or_default() += totals);
    write_classes(context, classes.into_iter().collect(), out)?;

    let scalar = [&FLOP_COUNT_SP, &FLOP_COUNT_DP, &FLOP_COUNT_HP];
    write_used(context, "operations", &[&scalar, TENSOR_METRICS].concat(), &figures, out)?;
    if let (Ok(Value::Count(1..)), Ok(share)) = (figures.get(&CONSTANT_MOVES), figures.get(&CONSTANT_MOVE_SHARE)) {
        let note = format!("Of the half-precision FMAs, {} only load a constant (HFMA2 Rd, -RZ, RZ).", cell(share));
        context.write_prose("", &note, out)?;
    }
    write_used(context, "memory", MEMORY_METRICS, &figures, out)
}

fn write_classes(context: &Context<'_>, mut classes: Vec<(Class, Totals)>, out: &mut dyn Write) -> Result<(), Error> {
    let left_out = context.rank(&mut classes, |&(_, totals)| totals);
    let last = [Column::right("true share"), Column::left("in nvprof")];
    let mut table = context.table(out, &[&[Column::left("class")], &COUNT_COLUMNS[..], &last].concat());
    for (class, totals) in classes {
        let all = context.overview.all.totals.thread_inst_executed_true;
        let last = [cell(Value::percent(totals.thread_inst_executed_true, all)), class.nvprof_metric().name.to_owned()];
        table.row([class.name().to_owned()].into_iter().chain(context.count_cells(&totals)).chain(last))?;
    }
    Ok(table.finish(left_out)?)
}

/// Those of the metrics that are not zero.
fn write_used(
    context: &Context<'_>,
    title: &'static str,
    metrics: &[&'static Metric],
    figures: &Figures,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let values = metrics.iter().map(|&metric| (metric, figures.get(metric)));
    let used: Vec<_> =
        values.clone().filter_map(|(it, value)| Some((it, value.ok().filter(|&it| it != Value::Count(0))?))).collect();
    if !used.is_empty() {
        writeln!(out)?;
        let columns = [Column::left(title), Column::right("count")];
        let mut table = Table::new(out, &columns, None).coloured(context.options.colour);
        used.into_iter().try_for_each(|(metric, value)| table.row([metric.name.to_owned(), cell(value)]))?;
        table.finish(0)?;
    }
    let missing = values.filter_map(|(metric, value)| Some((Measure::from(metric), value.err()?))).next();
    let reasons = Unavailable::explain(missing.iter().map(|(measure, why)| (measure, *why)));
    Ok(reasons.iter().try_for_each(|reason| writeln!(out, "{reason}"))?)
}
