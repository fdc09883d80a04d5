//! Two profiles compared: by kernel, and within a kernel by class, opcode and source line.
//!
//! Each [`Side`] is read on its own. Kernels are paired by name, never by the order of launches. A kernel's figures are
//! per launch, so that a changed number of launches shows only in that number and in the totals.

mod breakdown;
mod change;
mod doubts;
mod gate;
mod lines;
mod names;
mod pairing;
mod side;

use std::collections::HashMap;

pub use breakdown::{Breakdown, Place, Places};
pub use change::{Amount, Change};
pub use doubts::{Doubt, DoubtKind, architecture_names};
pub use gate::{Gate, Regression, Ruling, Verdict};
pub use pairing::MatchError;
pub use side::{Group, Side};
use warpcount_metrics::{
    ACTIVE, EFFICIENCY, INST_EXECUTED, LAUNCHES, LOST_LANES, Measure, Metric, Series, THREAD_INST_EXECUTED,
    THREAD_INST_EXECUTED_TRUE, Unavailable,
};
use warpcount_profile::{Selection, Statistic};

pub struct Request {
    pub selection: Selection,
    /// At least one.
    pub measures: Vec<Measure>,
    /// Renamed kernels, each as `OLD=NEW`.
    pub matches: Vec<String>,
}

impl Request {
    /// The count that kernels are broken down by: the first that was asked for, or that explains what was.
    fn detailed(&self) -> &'static Metric {
        let counts = [&INST_EXECUTED, &THREAD_INST_EXECUTED, &THREAD_INST_EXECUTED_TRUE, &LOST_LANES];
        let asked = self.measures.iter().filter_map(|measure| measure.metric);
        let mut explaining =
            asked.map(|metric| if [&ACTIVE, &EFFICIENCY].contains(&metric) { &LOST_LANES } else { metric });
        explaining.find(|metric| counts.contains(metric)).unwrap_or(&INST_EXECUTED)
    }
}

pub struct Diff {
    pub old: Side,
    pub new: Side,
    pub measures: Vec<Measure>,
    /// What the figures of a [`Breakdown`] are.
    pub detailed: &'static Metric,
    /// By measure, over all launches, those of new and vanished kernels too. Left out is a kernel that either profile
    /// could not count at all.
    pub totals: Vec<Change>,
    /// Those whose first measure has changed most come first.
    pub kernels: Vec<KernelDiff>,
    pub doubts: Vec<Doubt>,
}

pub struct KernelDiff {
    /// The newer one, as short as tells it from the others.
    pub name: String,
    /// The older one, if the user has paired two names.
    pub former_name: Option<String>,
    pub old: Option<Group>,
    pub new: Option<Group>,
    /// By measure, per launch.
    pub changes: Vec<Change>,
    pub breakdown: Breakdown,
}

impl KernelDiff {
    /// Whether both profiles have figures for it.
    pub fn is_compared(&self) -> bool {
        [&self.old, &self.new].iter().all(|group| group.as_ref().is_some_and(|group| group.known_launches() != 0))
    }

    /// Before and after.
    pub fn launches(&self) -> [u64; 2] {
        [&self.old, &self.new].map(|group| group.as_ref().map_or(0, |group| group.launches))
    }
}

impl Diff {
    pub fn of(mut old: Side, mut new: Side, request: &Request) -> Result<Self, MatchError> {
        let pairs = pairing::pair(std::mem::take(&mut old.groups), std::mem::take(&mut new.groups), &request.matches)?;
        let mut namesakes = HashMap::<_, usize>::new();
        for (name, _) in pairs.iter().filter_map(|(before, after)| after.as_ref().or(before.as_ref())) {
            *namesakes.entry(name.short.clone()).or_default() += 1;
        }
        let measures = request.measures.clone();
        let compare = |(before, after): pairing::Pair| {
            let ((old_name, old), (new_name, new)) = (before.unzip(), after.unzip());
            let name = new_name.or(old_name.clone())?;
            let series = [&old, &new].map(|group| group.as_ref().map(|group| &group.series));
            Some(KernelDiff {
                former_name: old_name.map(|it| it.short).filter(|former| *former != name.short),
                name: if namesakes[&name.short] == 1 { name.short } else { name.signature },
                changes: changes(&measures, series, Basis::PerLaunch),
                breakdown: old.as_ref().zip(new.as_ref()).map(|(old, new)| Breakdown::of(old, new)).unwrap_or_default(),
                old,
                new,
            })
        };
        let mut kernels: Vec<_> = pairs.into_iter().filter_map(compare).collect();
        let weight = |it: &KernelDiff| it.changes[0].difference().unwrap_or(0.0).abs() * it.launches()[1] as f64;
        kernels.sort_by(|left, right| weight(right).total_cmp(&weight(left)).then_with(|| left.name.cmp(&right.name)));

        let totals = totals(&measures, &kernels);
        let mut diff = Self { old, new, measures, detailed: request.detailed(), totals, kernels, doubts: Vec::new() };
        diff.doubts = doubts::find(&diff);
        Ok(diff)
    }
}

/// Whether more launches make it larger.
fn is_sum(measure: &Measure) -> bool {
    measure.statistic == Statistic::Value && measure.is_additive()
}

/// What sums are compared as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    PerLaunch,
    Whole,
}

/// `sides` are before and after.
fn changes(measures: &[Measure], sides: [Option<&Series>; 2], basis: Basis) -> Vec<Change> {
    let [old, new] = sides.map(|series| {
        let Some(series) = series.filter(|series| series.sum.launches() != 0) else {
            return vec![Err(Unavailable::Uncounted); measures.len()];
        };
        let amounts = measures.iter().zip(series.values(measures)).map(|(measure, value)| {
            let is_shared = basis == Basis::PerLaunch && is_sum(measure) && measure.metric != Some(&LAUNCHES);
            Ok(Amount { sum: value?, launches: if is_shared { series.sum.launches() } else { 1 } })
        });
        amounts.collect()
    });
    old.into_iter().zip(new).map(|(old, new)| Change { old, new }).collect()
}

fn totals(measures: &[Measure], kernels: &[KernelDiff]) -> Vec<Change> {
    let mut sums = [Series::default(), Series::default()];
    for kernel in kernels.iter().filter(|it| it.is_compared() || it.old.is_none() || it.new.is_none()) {
        for (sum, group) in sums.iter_mut().zip([&kernel.old, &kernel.new]) {
            group.iter().for_each(|group| sum.sum.add(&group.series.sum));
        }
    }
    changes(measures, sums.each_ref().map(Some), Basis::Whole)
}
