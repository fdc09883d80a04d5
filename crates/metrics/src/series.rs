//! Some launches: their sum, and the minimum, maximum and mean of chosen measures over them.

use std::collections::BTreeMap;

use warpcount_profile::{Error, KernelId, Profile, Selection, Statistic};

use crate::evaluation::Subject;
use crate::{Evaluator, Figures, Measure, Unavailable, Value};

/// Every call must pass the same measures.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub sum: Figures,
    /// By measure.
    statistics: Vec<Running>,
}

#[derive(Clone, Copy, Debug)]
struct Running {
    /// The least, the most or the sum so far.
    value: Result<Option<Value>, Unavailable>,
    /// Those that had a value.
    launches: u64,
}

impl From<Figures> for Series {
    /// For figures that have no statistics over launches.
    fn from(sum: Figures) -> Self {
        Self { sum, statistics: Vec::new() }
    }
}

impl Series {
    /// For each kernel, its selected launches that have counts or readings.
    pub fn by_kernel(
        profile: &Profile,
        selection: &Selection,
        measures: &[Measure],
    ) -> Result<BTreeMap<KernelId, Self>, Error> {
        let (mut evaluator, mut kernels) = (Evaluator::new(profile, measures), BTreeMap::<_, Self>::new());
        if measures.iter().all(|measure| measure.statistic == Statistic::Value) {
            return Ok(evaluator.kernels(selection)?.into_iter().map(|(kernel, sum)| (kernel, sum.into())).collect());
        }
        evaluator.for_each_group(selection, |launch, figures, times| {
            kernels.entry(launch.kernel).or_default().add_times(measures, figures, times);
        })?;
        Ok(kernels)
    }

    pub fn of_all(profile: &Profile, selection: &Selection, measures: &[Measure]) -> Result<Self, Error> {
        let mut all = Self::default();
        Evaluator::new(profile, measures).for_each_group(selection, |_, figures, times| {
            all.add_times(measures, figures, times);
        })?;
        Ok(all)
    }

    /// `row` is one launch, or an imported summary.
    pub fn add(&mut self, measures: &[Measure], row: &Figures) {
        self.add_times(measures, row, 1);
    }

    pub fn add_times(&mut self, measures: &[Measure], row: &Figures, times: u64) {
        self.sum.add(&row.clone().times(times));
        self.statistics.resize(measures.len(), Running { value: Ok(None), launches: 0 });
        for (measure, running) in measures.iter().zip(&mut self.statistics) {
            if measure.statistic != Statistic::Value {
                running.add(
                    measure.statistic,
                    row.statistic(measure, measure.statistic),
                    row.launches().saturating_mul(times),
                );
            }
        }
    }

    /// Why some of the values are missing.
    pub fn reasons(&self, measures: &[Measure]) -> Vec<String> {
        let missing = measures.iter().zip(self.values(measures)).filter_map(|(measure, it)| Some((measure, it.err()?)));
        Unavailable::explain(missing.filter(|_| self.sum.launches() != 0))
    }

    pub fn values(&self, measures: &[Measure]) -> impl Iterator<Item = Result<Value, Unavailable>> {
        measures.iter().enumerate().map(|(index, measure)| {
            if measure.statistic == Statistic::Value {
                return self.sum.value(measure);
            }
            let Some(running) = self.statistics.get(index) else {
                return self.sum.statistic(measure, measure.statistic);
            };
            let value = running.value?.unwrap_or(Value::Real(None));
            Ok(if measure.statistic == Statistic::Avg { value.divided(running.launches) } else { value })
        })
    }
}

impl Running {
    fn add(&mut self, statistic: Statistic, new: Result<Value, Unavailable>, launches: u64) {
        self.value = self.value.and_then(|old| {
            let new = new?;
            if new.number().is_none() {
                return Ok(old);
            }
            self.launches = self.launches.saturating_add(launches);
            let total = new.repeated(launches);
            Ok(Some(match (statistic, old) {
                (Statistic::Min, _) => old.filter(|old| old.is_below(new)).unwrap_or(new),
                (Statistic::Max, _) => old.filter(|&old| new.is_below(old)).unwrap_or(new),
                (_, Some(old @ Value::Percent(_))) => Value::Percent(old.plus(1, total).number()),
                _ => old.map_or(total, |old| old.plus(1, total)),
            }))
        });
    }
}

impl Figures {
    /// Over the launches of an imported summary. The statistics of one launch are its value.
    pub fn statistic(&self, measure: &Measure, statistic: Statistic) -> Result<Value, Unavailable> {
        if let Some(stated) = self.stated(&Subject::from(measure), statistic) {
            return stated;
        }
        let (value, is_additive) = (self.value(measure)?, measure.is_additive());
        match (self.launches(), statistic) {
            (_, Statistic::Value | Statistic::Total) | (1, _) => Ok(value),
            (0, _) => Err(Unavailable::NeedsLaunch),
            (launches, Statistic::Avg) => Ok(if is_additive { value.divided(launches) } else { value }),
            (_, Statistic::Min | Statistic::Max) => Err(Unavailable::NotRead),
        }
    }
}
