//! The figures of a profile's launches and kernels. Only what the measures need is read.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use warpcount_profile::{CountsId, Error, KernelId, Launch, Outcome, Profile, Selection, Statistic, Totals};

use crate::evaluation::{Entry, Subject};
use crate::instruction::Traits;
use crate::quantity::{Quantities, Quantity};
use crate::{
    Figures, INST_EXECUTED, Measure, Part, Rollup, THREAD_INST_EXECUTED, THREAD_INST_EXECUTED_TRUE, Unavailable, Value,
    WARP_LANES,
};

/// Bounds the memory for launches that all differ.
const REMEMBERED_COUNTS: usize = 1 << 12;

pub struct Evaluator<'a> {
    profile: &'a Profile,
    foreign: Vec<Measure>,
    with_code: bool,
    with_spread: bool,
    traits: HashMap<KernelId, Vec<Traits>>,
    code: HashMap<CountsId, Figures>,
}

impl<'a> Evaluator<'a> {
    /// Its figures are sure to hold what `measures` need, and may hold more.
    pub fn new(profile: &'a Profile, measures: &[Measure]) -> Self {
        Self {
            profile,
            foreign: measures.iter().filter(|it| it.metric.is_none()).cloned().collect(),
            with_code: measures.iter().any(|it| it.metric.is_some_and(|metric| metric.needs_code())),
            with_spread: measures.iter().any(|it| matches!(it.rollup, Rollup::Min(_) | Rollup::Max(_))),
            traits: HashMap::new(),
            code: HashMap::new(),
        }
    }

    /// For all metrics, but for their minima and maxima over SMs.
    pub fn complete(profile: &'a Profile) -> Self {
        Self { with_code: true, ..Self::new(profile, &[]) }
    }

    pub fn launch(&mut self, launch: &Launch) -> Result<Figures, Error> {
        let mut figures = match launch.outcome {
            Outcome::Uncounted { .. } => Figures::unknown(Unavailable::Uncounted),
            Outcome::Read { readings, .. } => Figures::of_readings(&self.profile.readings(readings)?, &self.foreign),
            Outcome::Counted { counts, .. } if self.with_code => self.code(launch.kernel, counts)?.clone(),
            Outcome::Counted { totals, .. } => totals.into(),
        };
        if !matches!(launch.outcome, Outcome::Read { .. }) {
            figures.know(Quantities::only(Quantity::Launches));
            figures.count(Quantity::Launches, 1);
        }
        count_shape(launch, &mut figures);
        let device = self.profile.device(launch)?;
        figures.sms = device.map(|device| device.sm_count).filter(|&sms| sms != 0).ok_or(Unavailable::SmCount);
        if let Outcome::Counted { sm_totals, .. } = launch.outcome {
            figures.no_spread = if sm_totals.is_some() { Unavailable::NotPerSm } else { Unavailable::NoSms };
            if self.with_spread {
                figures.read = spread(&self.profile.sm_loads(launch)?);
            }
        }
        Ok(figures)
    }

    /// Visits the launches that have counts or readings: the first of several identical ones, and how many they are.
    pub fn for_each_result<E: From<Error>>(
        &mut self,
        selection: &Selection,
        mut visit: impl FnMut(&Launch, &Figures, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        self.profile.for_each_series(selection, |launch, times| match launch.outcome {
            Outcome::Uncounted { .. } => Ok(()),
            _ => visit(launch, &self.launch(launch)?, times),
        })
    }

    /// The same in fewer visits, for a caller that does not look at ranges.
    pub(crate) fn for_each_group(
        &mut self,
        selection: &Selection,
        mut visit: impl FnMut(&Launch, &Figures, u64),
    ) -> Result<(), Error> {
        let (profile, with_spread) = (self.profile, self.with_spread);
        let evaluate = |launch: &Launch, times| {
            if !matches!(launch.outcome, Outcome::Uncounted { .. }) {
                visit(launch, &self.launch(launch)?, times);
            }
            Ok(())
        };
        // The launches of a group differ in how they fell on the SMs.
        if with_spread {
            profile.for_each_series(selection, evaluate)
        } else {
            profile.for_each_group(selection, evaluate)
        }
    }

    /// The sum of each kernel's launches that have counts or readings.
    pub fn kernels(mut self, selection: &Selection) -> Result<BTreeMap<KernelId, Figures>, Error> {
        // Adding up bins first is much faster than evaluating every launch.
        let with_code = std::mem::take(&mut self.with_code);
        let (profile, mut kernels) = (self.profile, BTreeMap::<_, Figures>::new());
        let mut read = BTreeSet::new();
        self.for_each_group(selection, |launch, figures, times| {
            kernels.entry(launch.kernel).or_default().add(&figures.clone().times(times));
            read.extend(matches!(launch.outcome, Outcome::Read { .. }).then_some(launch.kernel));
        })?;
        if with_code {
            profile.for_each_kernel_sum(selection, |kernel, counts| {
                if let Some(figures) = kernels.get_mut(&kernel).filter(|_| !read.contains(&kernel)) {
                    figures.take(Quantities::CODE, &Figures::of_code(&profile.functions(kernel)?, &counts));
                }
                Ok::<_, Error>(())
            })?;
        }
        Ok(kernels)
    }

    fn code(&mut self, kernel: KernelId, counts: CountsId) -> Result<&Figures, Error> {
        if self.code.len() == REMEMBERED_COUNTS {
            self.code.clear();
        }
        let new = match self.code.entry(counts) {
            Slot::Occupied(known) => return Ok(known.into_mut()),
            Slot::Vacant(new) => new,
        };
        let traits = match self.traits.entry(kernel) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(new) => new.insert(Traits::of_code(&self.profile.functions(kernel)?)),
        };
        Ok(new.insert(Figures::of_traits(traits, &self.profile.launch_counts(counts)?)))
    }
}

/// An import may lack the block or the grid.
fn count_shape(launch: &Launch, figures: &mut Figures) {
    let volume = |sides: [u32; 3]| sides.into_iter().fold(1u64, |volume, side| volume.saturating_mul(side.into()));
    let (blocks, threads) = (volume(launch.grid).saturating_mul(figures.launches()), volume(launch.block));
    let each = [(Quantity::Blocks, 1), (Quantity::Warps, threads.div_ceil(WARP_LANES)), (Quantity::Threads, threads)];
    for (quantity, count) in each.map(|(quantity, per_block)| (quantity, blocks.saturating_mul(per_block))) {
        if count != 0 {
            figures.know(Quantities::only(quantity));
            figures.count(quantity, count);
        }
    }
}

/// The least and the most of each of the three counts.
fn spread(sms: &[Totals]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (position, metric) in
        [&INST_EXECUTED, &THREAD_INST_EXECUTED, &THREAD_INST_EXECUTED_TRUE].into_iter().enumerate()
    {
        let counts =
            sms.iter().map(|sm| [sm.inst_executed, sm.thread_inst_executed, sm.thread_inst_executed_true][position]);
        for (rollup, count) in [(Rollup::Min(Part::Sm), counts.clone().min()), (Rollup::Max(Part::Sm), counts.max())] {
            let (subject, statistic) = (Subject::Known(metric, rollup), Statistic::Value);
            entries.extend(count.map(|count| Entry { subject, statistic, value: Ok(Value::Count(count)) }));
        }
    }
    entries
}
