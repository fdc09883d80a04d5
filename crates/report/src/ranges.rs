//! The tree of NVTX ranges, with the kernels launched in each as its leaves. A range includes all below it.

use std::collections::BTreeMap;
use std::io::Write;

use warpcount_metrics::Tally;
use warpcount_profile::{KernelId, Outcome};

use crate::context::COUNT_COLUMNS;
use crate::table::{Column, Table, grouped};
use crate::{Context, Error};

const NO_RANGE: &str = "(outside any range)";
const INDENT: &str = "  ";
/// A program that pushes ranges and never pops them must not overflow our stack. Deeper ones join their ancestor.
const DEEPEST: usize = 100;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Range(String),
    Kernel(KernelId),
}

#[derive(Default)]
struct Node {
    tally: Tally,
    children: BTreeMap<Label, Node>,
}

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let mut root = Node::default();
    context.profile.for_each_launch(&context.options.selection, |launch| {
        if let Outcome::Counted { .. } = launch.outcome {
            let path = context.profile.range_path(launch.range)?;
            let names =
                path.iter().take(DEEPEST).map(|name| without_serials(name)).chain(path.is_empty().then_some(NO_RANGE));
            let mut node = &mut root;
            for label in names.map(|name| Label::Range(name.to_owned())).chain([Label::Kernel(launch.kernel)]) {
                node = node.children.entry(label).or_default();
                node.tally.add(&launch.outcome);
            }
        }
        Ok::<_, Error>(())
    })?;
    let columns = [&[Column::right("launches")], &COUNT_COLUMNS[..], &[Column::left("range, * kernel")]].concat();
    let mut table = Table::new(out, &columns, context.options.width);
    write_children(context, &root, 0, &mut table)?;
    Ok(table.finish(0)?)
}

fn write_children(context: &Context<'_>, node: &Node, depth: usize, table: &mut Table<'_>) -> Result<(), Error> {
    let indent = INDENT.repeat(depth);
    let mut children = Vec::from_iter(&node.children);
    let left_out = context.rank(&mut children, |(_, child)| child.tally.totals);
    for (label, child) in children {
        let name = match label {
            Label::Range(name) => format!("{indent}{name}"),
            Label::Kernel(kernel) => format!("{indent}* {}", context.name(*kernel)),
        };
        table.row(
            [grouped(child.tally.counted)].into_iter().chain(context.count_cells(&child.tally.totals)).chain([name]),
        )?;
        write_children(context, child, depth + 1, table)?;
    }
    if left_out != 0 {
        table.row(
            std::iter::repeat_n(String::new(), COUNT_COLUMNS.len() + 1).chain([format!("{indent}and {left_out} more")]),
        )?;
    }
    Ok(())
}

/// PyTorch's `emit_nvtx` numbers every call: `aten::linear, seq = 12, op_id = 345`. They belong in one row.
fn without_serials(name: &str) -> &str {
    [", seq = ", ", op_id = "].iter().fold(name, |name, marker| name.split(marker).next().unwrap_or(name))
}
