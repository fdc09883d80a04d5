//! What a comparison needs of one profile. Kernels of one name, such as Triton's variants, are taken together.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use warpcount_metrics::{
    Evaluator, LOST_LANES, LineSums, Measure, Metric, Overview, Series, Sources, Value, by_opcode,
};
use warpcount_profile::{Error, KernelId, NoticeKind, Outcome, Profile, Run, Selection, Statistic, Totals};

use super::names::StableName;
use super::{Place, Request};

pub struct Side {
    pub run: Run,
    /// The words for where its numbers came from.
    pub origins: BTreeSet<&'static str>,
    /// Of its devices, as far as they are known.
    pub architectures: BTreeSet<u32>,
    /// Why launches may be missing or wrong.
    pub(super) gaps: Vec<String>,
    /// The values of `--every` that its processes were recorded with.
    pub(super) sample_periods: BTreeSet<u64>,
    pub(super) groups: BTreeMap<StableName, Group>,
}

/// The selected launches of the kernels of one name.
#[derive(Default)]
pub struct Group {
    /// As the profile has them.
    pub names: BTreeSet<String>,
    pub code_hashes: BTreeSet<String>,
    pub architectures: BTreeSet<u32>,
    pub registers: BTreeSet<u32>,
    /// Uncounted ones too.
    pub launches: u64,
    /// The number of launches by reason.
    pub uncounted: BTreeMap<String, u64>,
    pub(super) series: Series,
    pub(super) opcodes: BTreeMap<String, u64>,
    /// In the order of the source. The count of what has no line is kept apart.
    pub(super) lines: Vec<Line>,
    pub(super) unplaced: u64,
}

pub(super) struct Line {
    pub place: Place,
    pub instructions: u64,
    pub count: u64,
}

impl Group {
    pub fn uncounted_launches(&self) -> u64 {
        self.uncounted.values().fold(0, |sum, &launches| sum.saturating_add(launches))
    }

    /// Those that have figures.
    pub fn known_launches(&self) -> u64 {
        self.series.sum.launches()
    }
}

impl Side {
    pub fn read(profile: &Profile, request: &Request) -> Result<Self, Error> {
        let mut reader = Reader::new(profile, &request.selection)?;
        reader.read_figures(&request.measures)?;
        reader.read_code(request.detailed())?;
        reader.read_imported_opcodes(request.detailed())?;
        let gaps = profile.notices.iter().filter(|notice| notice.kind != NoticeKind::Note);
        let devices = profile.processes().flat_map(|process| &process.devices);
        Ok(Self {
            run: profile.run.clone(),
            origins: profile.processes().map(|process| process.origin.word()).collect(),
            architectures: devices.map(|device| device.arch).filter(|&arch| arch != 0).collect(),
            gaps: gaps.map(|notice| notice.message.clone()).collect(),
            sample_periods: profile.notices.iter().filter_map(|notice| notice.sample_period()).collect(),
            groups: reader.groups,
        })
    }
}

struct Reader<'a> {
    profile: &'a Profile,
    selection: &'a Selection,
    names: HashMap<KernelId, StableName>,
    groups: BTreeMap<StableName, Group>,
}

impl<'a> Reader<'a> {
    fn new(profile: &'a Profile, selection: &'a Selection) -> Result<Self, Error> {
        let overview = Overview::of(profile, selection)?;
        let mut reader = Self { profile, selection, names: HashMap::new(), groups: BTreeMap::new() };
        for (&id, tally) in &overview.kernels {
            let kernel = profile.kernel(id)?;
            reader.names.insert(id, StableName::of(&kernel.name));
            let group = reader.group(id)?;
            group.names.insert(kernel.name.clone());
            group.launches = group.launches.saturating_add(tally.launches);
            if let Some(code) = &kernel.code {
                group.code_hashes.insert(code.hash.clone());
                // An imported listing says neither.
                group.architectures.extend(Some(code.arch).filter(|&arch| arch != 0));
                group.registers.extend(Some(code.registers).filter(|&registers| registers != 0));
            }
        }
        for (reason, kernels) in &overview.uncounted {
            for (&kernel, &launches) in kernels {
                *reader.group(kernel)?.uncounted.entry(reason.clone()).or_default() += launches;
            }
        }
        Ok(reader)
    }

    fn group(&mut self, kernel: KernelId) -> Result<&mut Group, Error> {
        let name = self.names.get(&kernel).ok_or(Error::Damaged("counts belong to a kernel without launches"))?;
        Ok(self.groups.entry(name.clone()).or_default())
    }

    fn read_figures(&mut self, measures: &[Measure]) -> Result<(), Error> {
        let mut evaluator = Evaluator::new(self.profile, measures);
        if measures.iter().all(|measure| measure.statistic == Statistic::Value) {
            let mut sums = evaluator.kernels(self.selection)?.into_iter();
            return sums.try_for_each(|(kernel, figures)| self.group(kernel).map(|it| it.series.sum.add(&figures)));
        }
        evaluator.for_each_result(self.selection, |launch, figures, times| {
            self.group(launch.kernel).map(|group| group.series.add_times(measures, figures, times))
        })
    }

    fn read_code(&mut self, metric: &'static Metric) -> Result<(), Error> {
        let count = |totals: &Totals| if let Value::Count(count) = metric.of(totals) { count } else { 0 };
        let (profile, mut sources) = (self.profile, Sources::new(self.profile));
        let mut sums = BTreeMap::<_, (LineSums, BTreeMap<_, _>)>::new();
        profile.for_each_kernel_sum(self.selection, |kernel, counts| {
            let Some(name) = self.names.get(&kernel) else { return Ok(()) };
            let (functions, (lines, opcodes)) = (profile.functions(kernel)?, sums.entry(name).or_default());
            by_opcode(&functions, &counts, opcodes);
            lines.add(&mut sources, &functions, &counts)
        })?;
        for (name, (lines, opcodes)) in sums {
            let group = self.groups.entry(name.clone()).or_default();
            group.opcodes = opcodes.into_iter().map(|(opcode, totals)| (opcode, count(&totals))).collect();
            group.unplaced = count(&lines.unplaced.totals);
            for (line, counts) in lines.lines.into_iter().filter(|(_, counts)| counts.charged.instructions != 0) {
                let text = sources.line(line.file, line.line)?.map(|text| text.trim().to_owned());
                let place = Place { path: line.path, line: line.line, text };
                let (instructions, count) = (counts.charged.instructions, count(&counts.charged.totals));
                group.lines.push(Line { place, instructions, count });
            }
        }
        Ok(())
    }

    fn read_imported_opcodes(&mut self, metric: &'static Metric) -> Result<(), Error> {
        // Other tools list counts by opcode, but not lost lanes.
        let level = metric.level.filter(|_| *metric != LOST_LANES);
        let (Some(level), profile) = (level, self.profile) else { return Ok(()) };
        profile.for_each_group(self.selection, |launch, times| {
            let Outcome::Read { readings, .. } = launch.outcome else { return Ok(()) };
            let opcodes = &mut self.group(launch.kernel)?.opcodes;
            for (opcode, counts) in profile.readings(readings)?.opcodes {
                if let Some(count) = counts[level] {
                    let sum = opcodes.entry(opcode).or_default();
                    *sum = sum.saturating_add(count.saturating_mul(times));
                }
            }
            Ok(())
        })
    }
}
