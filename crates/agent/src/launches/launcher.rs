//! One launch: the twin, or else the program's own call.

use std::sync::Arc;

use warpcount_driver_api::cuda::Status;
use warpcount_recorder::{KernelEntry, Recorder};

use super::parent::Parent;
use super::skip;
use crate::compare::Checker;
use crate::contexts::collector::Collector;
use crate::contexts::table::{Contexts, Place};
use crate::counters::drain::Job;
use crate::counters::pending_results::{Launched, Receiver};
use crate::driver::captures::Captures;
use crate::driver::request::{Issue, Request};
use crate::error::{Error, Result, status_name};
use crate::measure::call::{Source, Started};
use crate::measure::meter::Meter;
use crate::targets::target::{Target, uncounted};
use crate::targets::tuner::Tuner;

/// What launching needs, for a kernel or for a graph.
pub struct Launcher {
    pub recorder: &'static Recorder,
    pub tuner: &'static Tuner,
    pub captures: &'static Captures,
    pub contexts: &'static Contexts,
    pub collector: &'static Collector,
    /// With `--time`, `--stalls` or `--hardware` it takes every launch that is not counted.
    pub meter: Option<Meter>,
    /// With `warpcount check` it takes every launch, and nothing is counted.
    pub checker: Option<Checker>,
}

impl Launcher {
    pub fn launch(&self, request: Request, issue: Issue<'_>) -> Status {
        let status = self.make_launch(request, issue);
        if status != Status::SUCCESS {
            let place = self.contexts.place(request.stream);
            let target = place.and_then(|place| place.context.targets.get(request.function).ok());
            let unknown = Recorder::unnamed_kernel("an unknown kernel");
            self.record_refusal(target.as_ref().map_or(&unknown, |target| target.entry()), status);
        }
        status
    }

    /// The launch's work is missing from the profile, which must not pass for a saving.
    pub fn record_refusal(&self, kernel: &KernelEntry, status: Status) {
        self.recorder.refusal(kernel, format_args!("with {}", status_name(status)));
    }

    fn make_launch(&self, request: Request, issue: Issue<'_>) -> Status {
        // A launch that `--every` leaves out takes the short way, unless it is to be measured.
        let is_sampling = self.recorder.every().is_some() && self.meter.is_none();
        let unmodified = || {
            let _no_load = self.tuner.quiet.hold_off();
            issue(None)
        };
        if is_sampling
            && let Some(status) =
                skip::try_skip(self.recorder, self.captures, request.function, request.stream, unmodified)
        {
            return status;
        }
        let Some(place) = self.contexts.place(request.stream) else { return issue(None) };
        if let Some(checker) = &self.checker {
            return checker.launch(&place, request, issue);
        }
        // Finding the target may load its module.
        self.meter.iter().for_each(|meter| meter.prepare(place.context));
        let _launching = self.tuner.before_launch(&place.context.targets, self.captures);
        let generation = place.context.targets.generation();
        let target = match place.context.targets.get(request.function) {
            Ok(target) => target,
            Err(error) => {
                let status = issue(None);
                if status == Status::SUCCESS {
                    let entry = self.recorder.kernel("(unknown kernel)");
                    let target = Target::Uncountable { entry, reason: error.clone() };
                    let number = self.recorder.take_numbers(1).start;
                    if self.recorder.selects(target.entry(), number) {
                        self.record_uncounted(&place, &target, number, request, &error);
                    }
                }
                return status;
            }
        };

        let started = |number| [Started { target: &target, shape: target.asked(&request, place.stream_id), number }];
        if let Some(meter) = self.meter.as_ref().filter(|meter| meter.takes_all()) {
            return meter.launch(&place, Source::Launch, &mut started(None), target.turns(), &|| issue(None));
        }

        if is_sampling {
            skip::remember(request.function, place.context, generation, Arc::clone(&target));
        }
        let numbers = self.recorder.take_numbers(1);
        let number = numbers.start;
        let entry = target.entry();
        let is_selected = self.recorder.selects(entry, number);
        let is_recorded = is_selected && self.recorder.takes_turn(target.turns());
        let failure = match is_recorded.then(|| self.count(&place, &target, number, request, issue)) {
            Some(Ok(())) => return Status::SUCCESS,
            Some(Err(reason)) => Some(reason),
            None => None,
        };
        place.context.before_uncounted_launch(place.stream, place.stream_id);
        let status = match self.meter.as_ref().filter(|_| !is_recorded) {
            Some(meter) => {
                meter.measure(&place, Source::Launch, &started(is_selected.then_some(number)), &|| issue(None))
            }
            None => issue(None),
        };
        if status != Status::SUCCESS {
            self.recorder.return_numbers(numbers);
        }
        match failure {
            Some(_) if status != Status::SUCCESS => target.turns().give_back(),
            Some(reason) => self.record_uncounted(&place, &target, number, request, &reason),
            None => {}
        }
        status
    }

    /// An error means that the kernel has not been launched.
    fn count(
        &self,
        place: &Place,
        target: &Arc<Target>,
        number: u64,
        request: Request,
        issue: Issue<'_>,
    ) -> Result<()> {
        if let Target::Countable(countable) = &**target
            && let Some(table) = countable.kernel.cubin.family.table_for(target.entry().name())
        {
            return Parent { target, table, number, request }.count(self.collector, place, issue);
        }
        let context = place.context;
        let arguments = request.arguments.ok_or(Error::DeprecatedLaunch)?;
        let (countable, twin) = target.ready()?;
        let pipeline = self.collector.pipeline(context)?;
        let weights = place.upload_weights(countable, twin)?;
        let job = Job::new(twin, request.grid, countable.kernel.block_for(request.block), weights)?;
        let bytes = pipeline.drain.slot_bytes(&job)?;
        let launched = context.streams.with(pipeline, place.stream, place.stream_id, |mut enqueuer| {
            // A fault takes the counters of earlier launches with it, and a kernel's first launch is the likeliest to have one.
            let counters = enqueuer.room_for(&job, bytes, countable.is_first_launch())?;
            let status =
                arguments.with_counters(twin, counters, |arguments| issue(Some((countable.twin, arguments))))?;
            status.result().map_err(|status| Error::Driver { call: "the launch of its twin", status })?;
            target.record(self.recorder, &context.device, number, target.asked(&request, place.stream_id));
            let receiver = Receiver::Launch(number, Arc::clone(target));
            enqueuer.add(Launched::new(job.at(counters), receiver, !request.may_overlap), counters + bytes);
            Ok(())
        });
        context.after_counted_launch(place.stream_id);
        self.collector.launched(context);
        launched
    }

    fn record_uncounted(&self, place: &Place, target: &Target, number: u64, request: Request, reason: &Error) {
        target.record(self.recorder, &place.context.device, number, target.asked(&request, place.stream_id));
        self.recorder.outcome(number, uncounted(reason));
        // Without the thread each record is written at once.
        let _ = self.collector.start();
        self.collector.launched(place.context);
    }
}
