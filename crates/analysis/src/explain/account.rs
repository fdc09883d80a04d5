//! All that one source says about one kernel, summed over its launches.

use std::collections::{BTreeMap, BTreeSet};

use warpcount_metrics::{ACTIVE, EFFICIENCY, Metric, Rollup, WARP_LANES};
use warpcount_profile::{Level, Origin, Partial};

use super::amount::{Amount, TWO_DECIMALS};

#[derive(Clone)]
pub(super) struct Account {
    pub kernel: String,
    pub origin: Origin,
    pub launches: u64,
    /// Whether some of them are known only by their statistics.
    pub summarised: bool,
    pub archs: BTreeSet<u32>,
    /// If all launches ran on that many.
    pub sms: Option<u64>,
    /// Only those that every launch has.
    pub entries: Vec<Entry>,
    /// The metrics that some launch has no number for.
    pub gaps: BTreeSet<String>,
    pub opcodes: BTreeMap<String, Partial>,
    /// The targets beyond the first of indirect jumps and calls. Only our own counts tell.
    pub extra_targets: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// As the source spells it.
    pub name: String,
    pub metric: &'static Metric,
    pub form: Form,
    pub source: Source,
    pub sum: Amount,
    /// Of one launch.
    pub least: Amount,
    pub most: Amount,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Value(Rollup),
    /// The instructions of a metric of true lanes, counted at a coarser level.
    Coarser(Level),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// Counters, beside the unmodified kernel.
    Hardware,
    /// Patched code, or an emulator.
    Instrumented,
    /// Not in the file as such.
    Derived,
}

pub(super) struct StatedRatio {
    /// A share as a percentage. The ratio of the sums lies between those of the launches, and so within this.
    pub amount: Amount,
    pub text: String,
}

impl Account {
    pub fn add(&mut self, other: Self) {
        let known = self.entries.iter().map(|it| &it.name).collect::<BTreeSet<_>>();
        let new = other.entries.iter().filter(|it| it.source != Source::Derived && !known.contains(&it.name));
        self.gaps.extend(new.map(|it| it.name.clone()).chain(other.gaps));
        let more: BTreeMap<_, _> = other.entries.iter().map(|it| (&it.name, it)).collect();
        self.entries.retain_mut(|entry| {
            let Some(more) = more.get(&entry.name) else {
                self.gaps.extend((entry.source != Source::Derived).then(|| entry.name.clone()));
                return false;
            };
            let pick =
                |own: Amount, other: Amount, lower| if ((other - own).value() < 0.0) == lower { other } else { own };
            (entry.least, entry.most) = (pick(entry.least, more.least, true), pick(entry.most, more.most, false));
            entry.sum = entry.sum + more.sum;
            true
        });
        if self.opcodes.is_empty() || other.opcodes.is_empty() {
            self.opcodes.clear();
        } else {
            other.opcodes.into_iter().for_each(|(opcode, counts)| self.opcodes.entry(opcode).or_default().add(&counts));
        }
        self.launches = self.launches.saturating_add(other.launches);
        self.summarised |= other.summarised;
        self.archs.extend(other.archs);
        self.sms = self.sms.filter(|_| self.sms == other.sms);
        self.extra_targets = self.extra_targets.zip(other.extra_targets).map(|(own, more)| own.saturating_add(more));
    }

    pub fn all(&self, metric: &Metric, form: Form) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.metric == metric && entry.form == form)
    }

    /// From `source` if there is a choice.
    pub fn prefer(&self, metric: &Metric, source: Source) -> Option<&Entry> {
        let whole = self.entries.iter().filter(|it| it.metric == metric && it.form == Form::Value(Rollup::Whole));
        whole.min_by_key(|entry| entry.source != source)
    }

    pub fn sum(&self, metric: &Metric) -> Option<Amount> {
        self.prefer(metric, Source::Hardware).map(|entry| entry.sum)
    }

    pub fn stated_ratio(&self, metric: &Metric) -> Option<StatedRatio> {
        let entry = self.entries.iter().find(|entry| entry.metric == metric)?;
        let Entry { name, least, most, .. } = entry;
        // Nsight Compute drops the decimals of a whole number.
        let range = Amount::between(*least, *most);
        let range = if let Amount::Exact(_) = range { range.loosened(TWO_DECIMALS) } else { range };
        let full = if [&ACTIVE, &EFFICIENCY].contains(&metric) { WARP_LANES } else { 1 };
        let (amount, unit) = match entry.form {
            Form::Value(Rollup::Ratio) => (range.scaled(100.0 / full as f64), ""),
            _ => (range, if metric.unit == "%" { "%" } else { "" }),
        };
        let rest = if least == most { String::new() } else { format!(" to {most}{unit} by launch") };
        Some(StatedRatio { amount, text: format!("{name} is {least}{unit}{rest}") })
    }

    pub fn ran(&self, wanted: impl Fn(&str) -> bool) -> Option<&str> {
        self.opcodes.keys().map(String::as_str).find(|opcode| wanted(opcode))
    }
}
