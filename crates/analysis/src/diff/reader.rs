//! Fills one side of the rows with a profile's figures, opcodes and lines.
//!
//! All that is known of a kernel takes a kilobyte, and an import may have 200,000 kernels. So a row keeps only the
//! figures that were asked for, from the moment that its last launch has been read.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use warpcount_metrics::{
    Evaluator, LAUNCHES, LOST_LANES, LineSums, Measure, Metric, Series, Sources, Unavailable, Value, by_opcode,
};
use warpcount_profile::{Error, KernelId, Origin, Outcome, Profile, Selection, Statistic, Totals};

use super::group::Line;
use super::rows::RowNumbers;
use super::{Amount, Group, KernelDiff, Place, is_sum};

pub(super) struct Reader<'a> {
    pub profile: &'a Profile,
    pub selection: &'a Selection,
    /// 0 for the old profile, and 1 for the new.
    pub side: usize,
    pub rows: RowNumbers,
}

/// What sums are compared as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    PerLaunch,
    Whole,
}

impl Reader<'_> {
    /// Marks each measure that some kernel has a figure for.
    pub fn find_available(&self, measures: &[Measure], rows: &[KernelDiff], found: &mut [bool]) -> Result<(), Error> {
        self.for_each_row(measures, &self.known_launches(rows), |_, series| {
            for (measure, found) in measures.iter().zip(&mut *found) {
                *found = *found || series.sum.value(measure).is_ok();
            }
        })
    }

    /// Gives the totals, by measure.
    pub fn read_figures(
        &self,
        measures: &[Measure],
        rows: &mut [KernelDiff],
    ) -> Result<Vec<Result<Amount, Unavailable>>, Error> {
        let mut total = Series::default();
        self.for_each_row(measures, &self.known_launches(rows), |row, series| {
            let row = &mut rows[row];
            if row.is_compared() || row.old.is_none() || row.new.is_none() {
                total.sum.add(&series.sum);
            }
            for (change, amount) in row.changes.iter_mut().zip(amounts(measures, series, Basis::PerLaunch)) {
                *[&mut change.old, &mut change.new][self.side] = amount;
            }
        })?;
        Ok(amounts(measures, &total, Basis::Whole))
    }

    /// Reads what a change of `metric` is broken down by.
    pub fn read_parts(&self, metric: &'static Metric, rows: &mut [KernelDiff]) -> Result<(), Error> {
        let mut opcodes = OpcodeNames::default();
        self.read_code(metric, &mut opcodes, rows)?;
        self.read_imported_opcodes(metric, &mut opcodes, rows)
    }

    fn known_launches(&self, rows: &[KernelDiff]) -> Vec<u64> {
        rows.iter().map(|row| [&row.old, &row.new][self.side].as_deref().map_or(0, Group::known_launches)).collect()
    }

    fn row(&self, kernel: KernelId) -> Result<usize, Error> {
        self.rows.get(&kernel).copied().ok_or(Error::Damaged("counts belong to a kernel without launches"))
    }

    fn group<'r>(&self, row: &'r mut KernelDiff) -> &'r mut Group {
        if self.side == 0 { &mut row.old } else { &mut row.new }.get_or_insert_default()
    }

    /// Visits each row that has figures, with the series of its launches. `launches` says how many those are.
    fn for_each_row(
        &self,
        measures: &[Measure],
        launches: &[u64],
        mut visit: impl FnMut(usize, &Series),
    ) -> Result<(), Error> {
        let mut unfinished = BTreeMap::<usize, Box<Series>>::new();
        let mut evaluator = Evaluator::new(self.profile, measures);
        let has_only_counts =
            self.profile.processes().all(|it| matches!(it.origin, Origin::Counted | Origin::Emulated));
        if has_only_counts && measures.iter().all(|measure| measure.statistic == Statistic::Value) {
            // Summing counts before they are evaluated is much faster.
            for (kernel, figures) in evaluator.kernels(self.selection)? {
                unfinished.entry(self.row(kernel)?).or_default().sum.add(&figures);
            }
        } else {
            evaluator.for_each_result(self.selection, |launch, figures, times| {
                let row = self.row(launch.kernel)?;
                let series = unfinished.entry(row).or_default();
                series.add_times(measures, figures, times);
                if series.sum.launches() == launches[row] {
                    visit(row, series);
                    unfinished.remove(&row);
                }
                Ok::<_, Error>(())
            })?;
        }
        unfinished.into_iter().for_each(|(row, series)| visit(row, &series));
        Ok(())
    }

    fn read_code(
        &self,
        metric: &'static Metric,
        names: &mut OpcodeNames,
        rows: &mut [KernelDiff],
    ) -> Result<(), Error> {
        let count = |totals: &Totals| if let Value::Count(count) = metric.of(totals) { count } else { 0 };
        let mut sources = Sources::new(self.profile);
        let mut sums = BTreeMap::<_, (LineSums, BTreeMap<_, _>)>::new();
        self.profile.for_each_kernel_sum(self.selection, |kernel, counts| {
            let functions = self.profile.functions(kernel)?;
            let (lines, opcodes) = sums.entry(self.row(kernel)?).or_default();
            by_opcode(&functions, &counts, opcodes);
            lines.add(&mut sources, &functions, &counts)
        })?;
        for (row, (lines, opcodes)) in sums {
            let group = self.group(&mut rows[row]);
            opcodes.iter().for_each(|(opcode, totals)| group.add_opcode(names.shared(opcode), count(totals)));
            group.unplaced = count(&lines.unplaced.totals);
            for (line, counts) in lines.lines.into_iter().filter(|(_, counts)| counts.charged.instructions != 0) {
                let text = sources.line(line.file, line.line)?.map(|text| text.trim().to_owned());
                group.lines.push(Line {
                    place: Place { path: line.path, line: line.line, text },
                    instructions: counts.charged.instructions,
                    count: count(&counts.charged.totals),
                });
            }
        }
        Ok(())
    }

    fn read_imported_opcodes(
        &self,
        metric: &'static Metric,
        names: &mut OpcodeNames,
        rows: &mut [KernelDiff],
    ) -> Result<(), Error> {
        // Other tools list counts by opcode, but not lost lanes.
        let Some(level) = metric.level.filter(|_| *metric != LOST_LANES) else { return Ok(()) };
        self.profile.for_each_group(self.selection, |launch, times| {
            let Outcome::Read { readings, .. } = launch.outcome else { return Ok(()) };
            let group = self.group(&mut rows[self.row(launch.kernel)?]);
            for (opcode, counts) in self.profile.readings(readings)?.opcodes {
                if let Some(count) = counts[level] {
                    group.add_opcode(names.shared(&opcode), count.saturating_mul(times));
                }
            }
            Ok(())
        })
    }
}

/// Keeps one copy of each opcode for all rows.
#[derive(Default)]
struct OpcodeNames(HashSet<Rc<str>>);

impl OpcodeNames {
    fn shared(&mut self, opcode: &str) -> Rc<str> {
        let shared = self.0.get(opcode).cloned().unwrap_or_else(|| opcode.into());
        self.0.insert(Rc::clone(&shared));
        shared
    }
}

fn amounts(measures: &[Measure], series: &Series, basis: Basis) -> Vec<Result<Amount, Unavailable>> {
    let launches = series.sum.launches();
    if launches == 0 {
        return vec![Err(Unavailable::Uncounted); measures.len()];
    }
    let amounts = measures.iter().zip(series.values(measures)).map(|(measure, value)| {
        let is_shared = basis == Basis::PerLaunch && is_sum(measure) && measure.metric != Some(&LAUNCHES);
        Ok(Amount { sum: value?, launches: if is_shared { launches } else { 1 } })
    });
    amounts.collect()
}
