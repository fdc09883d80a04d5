//! Each kernel's instructions with their counts and histograms, under the source lines that they came from.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;

use warpcount_metrics::EFFICIENCY;
use warpcount_profile::{FileId, InstructionCounts, KernelId, Location, LocationId, Profile, demangle};

use crate::context::cell;
use crate::table::{Column, Table, counted, grouped, printable};
use crate::{Context, Error};

const COLUMNS: [Column; 7] = [
    Column::left("offset"),
    Column::right("warp inst"),
    Column::right("thread inst"),
    Column::right("true inst"),
    Column::right("efficiency"),
    Column::left("sass"),
    Column::left("active lanes:warps | true lanes:warps"),
];

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let mut sources = Sources { profile: context.profile, lines: HashMap::new() };
    let mut separator = "";
    context.profile.for_each_kernel_sum(&context.options.selection, |kernel, counts| {
        write!(out, "{}", std::mem::replace(&mut separator, "\n"))?;
        write_kernel(context, kernel, &counts, &mut sources, out)
    })
}

fn write_kernel(
    context: &Context<'_>,
    kernel: KernelId,
    counts: &[InstructionCounts],
    sources: &mut Sources<'_>,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let tally = context.overview.kernels.get(&kernel).copied().unwrap_or_default();
    let (launches, efficiency) = (counted(tally.counted, "launch", "launches"), cell(EFFICIENCY.of(&tally.totals)));
    let executed = counted(tally.totals.inst_executed, "warp instruction", "warp instructions");
    writeln!(out, "{}: {launches}, {executed}, efficiency {efficiency}", printable(context.name(kernel)))?;

    let functions = context.profile.functions(kernel)?;
    let instructions = functions.iter().flat_map(|function| function.instructions.iter().map(move |it| (function, it)));
    let mut rows: Vec<_> = instructions.zip(counts).map(|(place, counts)| (place, counts, counts.totals())).collect();
    let ranked = context.options.sort.is_some() || context.options.top.is_some();
    let left_out = if ranked { context.rank(&mut rows, |&(_, _, totals)| totals) } else { 0 };

    let mut table = Table::new(out, &COLUMNS, None);
    let (mut last_function, mut last_location) = (None, None);
    for ((function, instruction), counts, totals) in rows {
        if functions.len() > 1 && last_function.replace(&function.name) != Some(&function.name) {
            table.text(&format!("function {}", demangle(&function.name)));
        }
        if let Some(location) = instruction.location.filter(|&it| last_location.replace(it) != Some(it)) {
            table.text(&sources.describe(location)?);
        }
        let predicate = counts.predicate.filter(|_| totals.inst_executed != 0).map(|it| format!(" | {it}"));
        table.row([
            format!("{:#06x}", instruction.offset),
            grouped(totals.inst_executed),
            grouped(totals.thread_inst_executed),
            grouped(totals.thread_inst_executed_true),
            cell(EFFICIENCY.of(&totals)),
            instruction.sass.clone(),
            format!("{}{}", counts.active, predicate.unwrap_or_default()),
        ])?;
    }
    Ok(table.finish(left_out)?)
}

struct Sources<'a> {
    profile: &'a Profile,
    lines: HashMap<FileId, Vec<String>>,
}

impl Sources<'_> {
    /// `// inner.h:7, inlined at app.cu:30: the text of inner.h's line 7`.
    fn describe(&mut self, location: LocationId) -> Result<String, Error> {
        let stack = self.profile.stack(location)?;
        let place = |it: &Location| format!("{}:{}", it.path.rsplit('/').next().unwrap_or_default(), it.line);
        let places = stack.iter().map(place).collect::<Vec<_>>().join(", inlined at ");
        let lines = match self.lines.entry(stack[0].file) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let text = self.profile.source(stack[0].file)?.unwrap_or_default();
                new.insert(text.lines().map(|line| line.trim().replace('\t', " ")).collect())
            }
        };
        let text = (stack[0].line as usize).checked_sub(1).and_then(|index| lines.get(index));
        Ok(text.map_or_else(|| format!("// {places}"), |text| format!("// {places}: {text}")))
    }
}
