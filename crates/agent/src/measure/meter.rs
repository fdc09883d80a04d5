//! Starts the instruments that the user asked for, and hands them the launches that run unmodified.

use std::sync::OnceLock;

use warpcount_driver_api::cuda::{Context, Status};
use warpcount_recorder::Turns;
use warpcount_spool::{Measure, Settings};

use super::call::{Call, Source, Started};
use super::counters::Counters;
use super::cupti::Cupti;
use super::error::{Error, Result};
use super::sampler::Sampler;
use super::timer::{self, Timer};
use crate::contexts::collector::{Collector, Measurements};
use crate::contexts::context::ContextState;
use crate::contexts::table::Place;
use crate::driver::{self, RelaxedCapture};

pub struct Meter {
    measure: Measure,
    settings: &'static Settings,
    collector: &'static Collector,
    /// It holds `None` if the instrument could not be made.
    instrument: OnceLock<Option<Instrument>>,
}

enum Instrument {
    Timing(&'static Timing),
    Counters(Counters),
}

/// The instruments whose results come later, in batches.
struct Timing {
    timer: &'static Timer,
    sampler: Option<Sampler>,
}

impl Meter {
    /// Gives `None` if nothing is to be measured.
    pub fn new(settings: &'static Settings, collector: &'static Collector) -> Option<Self> {
        Some(Self { measure: settings.measure?, settings, collector, instrument: OnceLock::new() })
    }

    /// Whether every launch is for [`Self::launch`]. Otherwise those that are not counted are for [`Self::measure`].
    pub fn takes_all(&self) -> bool {
        !self.settings.counts()
    }

    /// Call it before the context, which is current, loads or launches anything. CUPTI cannot place the samples of a graph
    /// that was made before it began to sample, and it must be there before the first twin, for the order of exit
    /// handlers. In other cases it is loaded for the first selected launch.
    pub fn prepare(&self, context: &ContextState) {
        if (self.measure == Measure::Stalls || !self.takes_all()) && self.start_once().is_some() {
            self.sampler().into_iter().for_each(|sampler| sampler.open(context));
        }
    }

    /// Prepares the current context, if there is one.
    pub fn prepare_current(&self) {
        if let Some(Ok(context)) = driver::current_context().map(|handle| self.collector.contexts.get(handle)) {
            self.prepare(context);
        }
    }

    /// Numbers, selects and measures the kernels. `issue` makes the program's call, which `turns` count.
    pub fn launch(
        &self,
        place: &Place,
        source: Source,
        kernels: &mut [Started<'_>],
        turns: &Turns,
        issue: &dyn Fn() -> Status,
    ) -> Status {
        let recorder = self.collector.recorder;
        let taken = recorder.take_numbers(kernels.len() as u64);
        for (kernel, number) in kernels.iter_mut().zip(taken.clone()) {
            kernel.number = recorder.selects(kernel.target.entry(), number).then_some(number);
        }
        let has_turn = kernels.iter().any(|kernel| kernel.number.is_some()) && recorder.takes_turn(turns);
        if !has_turn {
            kernels.iter_mut().for_each(|kernel| kernel.number = None);
        }
        let status = self.measure(place, source, kernels, issue);
        if status != Status::SUCCESS {
            recorder.return_numbers(taken);
            if has_turn {
                turns.give_back();
            }
        }
        status
    }

    /// Makes the program's call, and measures and records those of its kernels that have numbers.
    pub fn measure(
        &self,
        place: &Place,
        source: Source,
        kernels: &[Started<'_>],
        issue: &dyn Fn() -> Status,
    ) -> Status {
        let call = Call { recorder: self.collector.recorder, place, source, kernels, issue };
        let status = match if call.is_selected() { self.start_once() } else { self.instrument() } {
            Some(Instrument::Timing(timing)) => timing.measure(&call),
            Some(Instrument::Counters(counters)) => counters.measure(&call, |error| self.tell(error)),
            None => issue(),
        };
        if status == Status::SUCCESS && call.is_selected() {
            self.collector.launched(place.context);
        }
        status
    }

    /// A module has been loaded, or is about to be unloaded. Its addresses may be another's before or afterwards.
    pub fn code_changes(&self) {
        self.sampler().into_iter().for_each(Sampler::fetch);
    }

    /// The context may be about to end. If it does not, its next launch is measured like any other.
    pub fn release(&self, context: Context) {
        match self.instrument() {
            Some(Instrument::Counters(counters)) => counters.release(context),
            // CUPTI keeps times in memory of the context.
            Some(Instrument::Timing(timing)) => _ = timing.timer.collect(true),
            None => {}
        }
        self.sampler().into_iter().for_each(|sampler| sampler.release(context));
    }

    fn instrument(&self) -> Option<&Instrument> {
        self.instrument.get()?.as_ref()
    }

    fn sampler(&self) -> Option<&Sampler> {
        let Instrument::Timing(timing) = self.instrument()? else { return None };
        timing.sampler.as_ref()
    }

    fn start_once(&self) -> Option<&Instrument> {
        self.instrument.get_or_init(|| self.start().inspect_err(|error| self.tell(error)).ok()).as_ref()
    }

    fn start(&self) -> Result<Instrument> {
        let _relaxed = RelaxedCapture::new();
        let cupti = Cupti::load(&self.settings.cupti)?;
        let subscriber = cupti.subscribe(timer::on_driver_call)?;
        let instrument = if self.measure.is_timing() {
            // CUPTI refuses to time kernels once it is sampling, but not the reverse.
            let timer = Timer::start(cupti, subscriber, self.collector)?;
            let sampler = (self.measure == Measure::Stalls).then(|| Sampler::new(cupti, self.collector, self.settings));
            // The sampler's first session comes now, since it too may register exit handlers.
            if let Some((sampler, handle)) = sampler.as_ref().zip(driver::current_context()) {
                sampler.open(self.collector.contexts.get(handle)?);
            }
            let timing = Box::leak(Box::new(Timing { timer, sampler }));
            self.collector.attach(timing)?;
            Instrument::Timing(timing)
        } else {
            Instrument::Counters(Counters::start(cupti)?)
        };
        // The collector starts only now, so that its exit handler runs before CUPTI's own.
        self.collector.start()?;
        Ok(instrument)
    }

    fn tell(&self, error: &Error) {
        self.collector.recorder.problem(format!("{} cannot measure: {error}", self.measure.flag()));
    }
}

impl Timing {
    fn measure(&self, call: &Call<'_>) -> Status {
        let Some(sampler) = &self.sampler else { return self.timer.measure(call) };
        sampler.around(call, || self.timer.measure(call))
    }
}

impl Measurements for Timing {
    fn collect(&self, in_haste: bool) -> bool {
        let is_due = self.timer.collect(in_haste);
        match &self.sampler {
            Some(sampler) if in_haste && !is_due => sampler.finish(),
            Some(sampler) => return sampler.collect() | is_due,
            None => {}
        }
        is_due
    }

    fn finish(&self) {
        self.timer.finish();
        self.sampler.iter().for_each(Sampler::finish);
    }
}
