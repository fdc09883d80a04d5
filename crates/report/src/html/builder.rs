//! What is gathered about a profile before any of it is written: its kernels in their order, and their sums.

use std::collections::{BTreeMap, HashMap};

use warpcount_analysis::join::{Join, with_result};
use warpcount_metrics::{DURATION, Evaluator, Figures, INST_EXECUTED, INST_ISSUED, INST_PER_SECOND, Metric};
use warpcount_profile::{Function, KernelId, Launch, Outcome, Profile, Readings, Selection};

use super::chunks::{Chunk, Chunks};
use super::code::Files;
use super::figures::number;
use super::model::Measure;
use crate::{Context, Error};

/// How many metrics get a column beside the usual counts, or in their place.
const MOST_MEASURES: usize = 4;
/// No GPU comes near it. A damaged profile might.
const MOST_SMS: u32 = 4096;

pub(super) struct Builder<'a, 'out> {
    pub profile: &'a Profile,
    pub selection: &'a Selection,
    pub chunks: &'a mut Chunks<'out>,
    pub files: Files<'a>,
    /// The busiest first.
    pub kernels: Vec<Kernel>,
    positions: HashMap<KernelId, usize>,
    /// The sum of all kernels.
    pub whole: Figures,
    /// What tables show beside the counts, such as time.
    pub measures: Vec<&'static Metric>,
}

pub(super) struct Kernel {
    pub id: KernelId,
    /// `None` if none of its launches was counted.
    pub figures: Option<Figures>,
    pub functions: Vec<Function>,
    pub sums: Sums,
    pub code: Option<Chunk>,
    pub detail: Option<Chunk>,
}

/// What the catalogue does not add up.
#[derive(Default)]
pub(super) struct Sums {
    /// The launches and summaries that have figures.
    pub rows: u64,
    pub readings: Option<Readings>,
    /// Warp instructions by SM.
    pub sms: Vec<u64>,
}

impl Kernel {
    pub fn instructions(&self) -> usize {
        self.functions.iter().map(|function| function.instructions.len()).sum()
    }
}

impl Sums {
    /// Named values are kept only while there is one row, since nothing says which of them can be added.
    fn add_readings(&mut self, more: Readings) {
        let Some(sum) = &mut self.readings else { return self.readings = Some(more) };
        sum.values.clear();
        let mut opcodes = BTreeMap::from_iter(std::mem::take(&mut sum.opcodes));
        more.opcodes.into_iter().for_each(|(opcode, counts)| opcodes.entry(opcode).or_default().add(&counts));
        sum.opcodes = opcodes.into_iter().collect();
        sum.instructions.truncate(more.instructions.len());
        sum.instructions.iter_mut().zip(&more.instructions).for_each(|(sum, counts)| sum.add(counts));
    }

    fn add_sms(&mut self, sms: Vec<u64>) {
        self.sms.resize(self.sms.len().max(sms.len()), 0);
        self.sms.iter_mut().zip(sms).for_each(|(sum, count)| *sum = sum.saturating_add(count));
    }
}

impl<'a, 'out> Builder<'a, 'out> {
    pub fn new(context: &Context<'a>, partners: &[&Profile], chunks: &'a mut Chunks<'out>) -> Result<Self, Error> {
        let (profile, selection) = (context.profile, &context.options.selection);
        let (mut figures, mut whole) = (Evaluator::complete(profile).kernels(selection)?, Figures::default());
        figures.values().for_each(|figures| whole.add(figures));
        partners.iter().try_for_each(|partner| join(&mut figures, profile, partner, selection))?;
        let mut kernels = Vec::new();
        for &id in context.overview.kernels.keys() {
            let (figures, functions) = (figures.remove(&id), profile.functions(id)?);
            kernels.push(Kernel { id, figures, functions, sums: Sums::default(), code: None, detail: None });
        }

        let measures = choose_measures(&kernels);
        let weight = |kernel: &Kernel| {
            let mut metrics = [&INST_EXECUTED].into_iter().chain(measures.first().copied());
            metrics.find_map(|metric| number(kernel.figures.as_ref()?, metric)).unwrap_or(-1.0)
        };
        kernels.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
        let positions = kernels.iter().enumerate().map(|(position, kernel)| (kernel.id, position)).collect();
        let files = Files::new(profile);
        let mut builder = Self { profile, selection, chunks, files, kernels, positions, whole, measures };
        profile.for_each_launch(selection, |launch| builder.add_launch(launch))?;
        Ok(builder)
    }

    pub fn position(&self, kernel: KernelId) -> Result<usize, Error> {
        let missing = warpcount_profile::Error::Damaged("a kernel is missing");
        Ok(self.positions.get(&kernel).copied().ok_or(missing)?)
    }

    /// One for each of the measures, as yet without texts.
    pub fn measure_columns(&self) -> Vec<Measure> {
        let column = |&metric: &&'static Metric| {
            let unit = if *metric == DURATION { format!(" ({})", metric.unit) } else { String::new() };
            Measure { label: format!("{}{unit}", metric.name), metric: metric.name, texts: Vec::new() }
        };
        self.measures.iter().map(column).collect()
    }

    /// The warp instructions of each SM, idle ones included. Empty for a launch that was not counted on a GPU.
    pub fn sm_counts(&self, launch: &Launch) -> Result<Vec<u64>, Error> {
        let Some(totals) = self.profile.sm_totals(launch)? else { return Ok(Vec::new()) };
        let device = self.profile.device(launch)?;
        let mut counts: Vec<_> = totals.iter().map(|totals| totals.inst_executed).collect();
        let (sms, last_busy) =
            (device.map_or(0, |it| it.sm_count.min(MOST_SMS)), counts.iter().rposition(|&it| it != 0));
        counts.resize(last_busy.map_or(0, |it| it + 1).max(sms as usize), 0);
        Ok(counts)
    }

    fn add_launch(&mut self, launch: &Launch) -> Result<(), Error> {
        let (sms, position) = (self.sm_counts(launch)?, self.position(launch.kernel)?);
        let sums = &mut self.kernels[position].sums;
        match launch.outcome {
            Outcome::Uncounted { .. } => return Ok(()),
            Outcome::Read { readings, .. } => sums.add_readings(self.profile.readings(readings)?),
            Outcome::Counted { .. } => sums.add_sms(sms),
        }
        sums.rows += 1;
        Ok(())
    }
}

/// Gives a kernel the time or the hardware's counts of another recording, if that has all of its launches.
fn join(
    kernels: &mut BTreeMap<KernelId, Figures>,
    profile: &Profile,
    partner: &Profile,
    selection: &Selection,
) -> Result<(), Error> {
    let (mut evaluator, mut sums) = (Evaluator::new(partner, &[]), HashMap::<_, Figures>::new());
    for pair in Join::of(&[profile, partner], selection)?.launches {
        if let Some((own, theirs)) = with_result(&pair[0]).zip(with_result(&pair[1])) {
            sums.entry(own.kernel).or_default().add(&evaluator.launch(theirs)?);
        }
    }
    for (kernel, figures) in kernels {
        if let Some(sum) = sums.get(kernel).filter(|sum| sum.launches() == figures.launches()) {
            figures.join(sum);
        }
    }
    Ok(())
}

fn choose_measures(kernels: &[Kernel]) -> Vec<&'static Metric> {
    let is_known = |metric| kernels.iter().flat_map(|it| &it.figures).any(|it| number(it, metric).is_some());
    let (first, has_counts) = ([&DURATION, &INST_PER_SECOND, &INST_ISSUED], is_known(&INST_EXECUTED));
    let others = Metric::all().filter(|metric| !has_counts && metric.level.is_some() && !first.contains(metric));
    first.into_iter().chain(others).filter(|metric| is_known(metric)).take(MOST_MEASURES).collect()
}
