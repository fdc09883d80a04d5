//! The tree of NVTX ranges, with the kernels launched in each as its leaves. A range includes all below it.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use warpcount_metrics::Tally;
use warpcount_metrics::figures::grouped;
use warpcount_profile::{KernelId, Launch, Outcome, Profile, RangeId};

use crate::context::COUNT_COLUMNS;
use crate::table::{Column, Table};
use crate::{Context, Error};

const NO_RANGE: &str = "(outside any range)";
const INDENT: &str = "  ";
/// A program that pushes ranges and never pops them must not overflow our stack. Deeper ones join their ancestor.
const DEEPEST: usize = 100;

/// Launches wait here, so that a range's names are read once for many.
type Gathered = HashMap<(Option<RangeId>, KernelId), Tally>;
const MOST_GATHERED: usize = 1 << 16;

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

impl Node {
    fn absorb(&mut self, profile: &Profile, gathered: &mut Gathered) -> Result<(), Error> {
        for ((range, kernel), tally) in gathered.drain() {
            let path = profile.range_path(range)?;
            let names = path.iter().take(DEEPEST).map(|name| without_serials(name));
            let ranges = names.chain(path.is_empty().then_some(NO_RANGE)).map(|name| Label::Range(name.to_owned()));
            let mut node = &mut *self;
            for label in ranges.chain([Label::Kernel(kernel)]) {
                node = node.children.entry(label).or_default();
                node.tally.merge(&tally);
            }
        }
        Ok(())
    }
}

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let (mut root, mut gathered) = (Node::default(), Gathered::new());
    context.profile.for_each_series(&context.options.selection, |launch, length| {
        if let Outcome::Counted { .. } = launch.outcome {
            gathered.entry((launch.range, launch.kernel)).or_default().add_series(&launch.outcome, length);
        }
        if gathered.len() == MOST_GATHERED { root.absorb(context.profile, &mut gathered) } else { Ok(()) }
    })?;
    root.absorb(context.profile, &mut gathered)?;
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

/// The path of each range around a launch.
pub(crate) fn enclosing_ranges(profile: &Profile, launch: &Launch) -> Result<Vec<String>, Error> {
    let path = profile.range_path(launch.range)?;
    let names: Vec<_> = path.iter().take(DEEPEST).map(|name| without_serials(name)).collect();
    Ok(match names.len() {
        0 => vec![NO_RANGE.to_owned()],
        depth => (1..=depth).map(|depth| names[..depth].join(" > ")).collect(),
    })
}
