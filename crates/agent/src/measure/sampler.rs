//! `--stalls`: samples each context from its first use to its end, and tells the reader what became of the samples.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{mem, process};

use warpcount_driver_api::cuda::{Context, Status};
use warpcount_recorder::{Recorder, lock};
use warpcount_spool::Settings;

use super::attribution::{Attribution, SampledKernel, Tally};
use super::call::{Call, Started};
use super::cupti::Cupti;
use super::cupti::sampling::{Batch, Session};
use super::error::{Error, Result};
use crate::contexts::collector::Collector;
use crate::contexts::context::ContextState;
use crate::contexts::pause::Pause;
use crate::driver::{self, Current, RelaxedCapture};
use crate::targets::quiet::Quiet;

/// A sample is taken in every 2 to this power of cycles. A busy H100 then gives 4,000 in a millisecond, and at four times
/// that rate CUPTI's threads fall behind. A long job, which `--every` is for, needs fewer.
const USUAL_PERIOD: u32 = 16;
const LONG_JOB_PERIOD: u32 = 18;
/// Each fetch slows the program's launches, so between two writes they come only often enough to keep CUPTI's store small.
const FETCH_INTERVAL: Duration = Duration::from_secs(1);
/// Samples are written once they have waited for a tenth of the time so far, which bounds both the spool and what a crash
/// loses. The wait stays between these two.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Stopping may wait for the device, so a context that is still busy this long after the program's end is left alone.
const LAST_KERNELS: Duration = Duration::from_millis(300);

pub struct Sampler {
    cupti: &'static Cupti,
    recorder: &'static Recorder,
    pause: &'static Pause,
    quiet: &'static Quiet,
    period: u32,
    /// The contexts for which a session has been tried, with their ids. Launches need only this lock and the next.
    tried: Mutex<Vec<(Context, u64)>>,
    attribution: Mutex<Attribution>,
    state: Mutex<State>,
}

struct State {
    sessions: Vec<Session>,
    started: Instant,
    fetched: Instant,
    written: Instant,
    /// These three are the sums of all batches so far.
    taken: u64,
    in_foreign_code: u64,
    has_overflowed: bool,
    /// Whether some session ended without giving up its last samples.
    is_cut_short: bool,
    has_sampled: bool,
    has_finished: bool,
    /// The notes that have been written, none of which is written again.
    told: Vec<String>,
}

impl Sampler {
    pub fn new(cupti: &'static Cupti, collector: &'static Collector, settings: &Settings) -> Self {
        let period =
            settings.sample_period.unwrap_or(if settings.every.is_some() { LONG_JOB_PERIOD } else { USUAL_PERIOD });
        let now = Instant::now();
        let state = State {
            sessions: Vec::new(),
            started: now,
            fetched: now,
            written: now,
            taken: 0,
            in_foreign_code: 0,
            has_overflowed: false,
            is_cut_short: false,
            has_sampled: false,
            has_finished: false,
            told: Vec::new(),
        };
        Self {
            cupti,
            recorder: collector.recorder,
            pause: &collector.pause,
            quiet: &collector.tuner.quiet,
            period,
            tried: Mutex::default(),
            attribution: Mutex::default(),
            state: Mutex::new(state),
        }
    }

    /// Begins to sample the context, which is current, unless that has been tried.
    pub fn open(&self, context: &ContextState) {
        {
            let mut tried = lock(&self.tried);
            if tried.iter().any(|&(_, id)| id == context.id) {
                return;
            }
            tried.push((context.handle, context.id));
        }
        let _relaxed = RelaxedCapture::new();
        let state = &mut *lock(&self.state);
        let ordinal = context.device.ordinal;
        // CUPTI agrees to sample two contexts of one device, but then fails, and can crash the program.
        if state.sessions.iter().any(|session| session.device == ordinal) {
            let words = format!(
                "timed the kernels of a further context on device {ordinal}, but could not sample them: only one \
                 context of a GPU can be sampled at a time"
            );
            return self.tell(state, words);
        }
        match (!state.has_finished).then(|| Session::open(self.cupti, context.handle, ordinal, self.period)) {
            Some(Ok(session)) => {
                log::info!("context {} is sampled in every 2^{} cycles", context.id, self.period);
                if let Err(error) = session.place_separate_functions() {
                    self.tell(state, format!("has no samples in separate functions: {error}"));
                }
                state.sessions.push(session);
                state.has_sampled = true;
            }
            Some(Err(error)) => {
                let which = if state.sessions.is_empty() { "its kernels" } else { "the kernels of a further context" };
                let advice =
                    if let Error::Cupti { .. } = error { format!(". {}", Error::NoSampling) } else { String::new() };
                self.tell(
                    state,
                    format!("timed {which} on device {ordinal}, but could not sample them: {error}{advice}"),
                );
            }
            None => {}
        }
    }

    /// Notes the kernels of the call, which `make` makes and records.
    pub fn around(&self, call: &Call<'_>, make: impl FnOnce() -> Status) -> Status {
        // The call may last until its first samples have come.
        self.for_each_kernel(call, |kernel, started| kernel.launched(started.number));
        let status = make();
        self.for_each_kernel(call, |kernel, started| {
            kernel.id = started.number.and_then(|_| started.target.entry().id()).or(kernel.id);
        });
        status
    }

    fn for_each_kernel(&self, call: &Call<'_>, action: impl Fn(&mut SampledKernel, &Started<'_>)) {
        let mut attribution = lock(&self.attribution);
        for started in call.kernels {
            if let Some(code) = started.target.plain_code() {
                let checksum = || code.loaded.checksum(|cubin| self.cupti.checksum(cubin).ok());
                action(attribution.kernel(code, checksum), started);
            }
        }
    }

    /// Fetches and writes samples when that is due. Gives whether more may come.
    pub fn collect(&self) -> bool {
        let state = &mut *lock(&self.state);
        if state.written.elapsed() >= (state.started.elapsed() / 10).clamp(SHORTEST_WAIT, LONGEST_WAIT) {
            self.fetch_all(state);
            self.write(state);
        } else if state.fetched.elapsed() >= FETCH_INTERVAL {
            self.fetch_all(state);
        }
        !state.sessions.is_empty()
    }

    /// Fetches the samples that CUPTI has, at once.
    pub fn fetch(&self) {
        self.fetch_all(&mut lock(&self.state));
    }

    /// Takes the last samples of a context that may be about to end.
    pub fn release(&self, context: Context) {
        let state = &mut *lock(&self.state);
        if let Some(index) = state.sessions.iter().position(|session| session.context == context) {
            let session = state.sessions.remove(index);
            self.close(state, session, true);
            self.write(state);
            lock(&self.tried).retain(|&(handle, _)| handle != context);
        }
    }

    /// Takes the last samples of all contexts, and writes the note about them.
    pub fn finish(&self) {
        let state = &mut *lock(&self.state);
        if mem::replace(&mut state.has_finished, true) || !state.has_sampled {
            return;
        }
        for session in mem::take(&mut state.sessions) {
            self.close(state, session, false);
        }
        self.write(state);
        let tally = lock(&self.attribution).tally(self.recorder.first_launch());
        // A process that only loaded code has nothing to explain.
        if state.taken > 0 || lock(&self.attribution).has_selected_launch() {
            let summary = self.summary(state, tally);
            self.tell(state, summary);
        }
    }

    fn fetch_all(&self, state: &mut State) {
        let _relaxed = RelaxedCapture::new();
        let mut batch = Batch::default();
        let results = Vec::from_iter(state.sessions.iter_mut().map(|session| session.fetch(&mut batch)));
        self.take(state, batch, results.into_iter().collect());
        state.fetched = Instant::now();
    }

    /// With `is_ending` the program is about to end the context, and so to wait for it anyway.
    fn close(&self, state: &mut State, mut session: Session, is_ending: bool) {
        let _relaxed = RelaxedCapture::new();
        let context = session.context;
        let current = Current::new(context);
        let is_idle = || driver::is_context_idle(context, LAST_KERNELS) || driver::context_fault().is_some();
        // Stopping deadlocks with a launch into the context, which the program's other threads may still make as it exits.
        let alone = if is_ending { None } else { self.quiet.exclude(LAST_KERNELS) };
        let is_over = is_ending || alone.is_some() && current.is_ok() && is_idle();
        let mut batch = Batch::default();
        let result = if is_over { self.pause.around(|| session.close(&mut batch)) } else { session.fetch(&mut batch) };
        state.is_cut_short |= !is_over;
        self.take(state, batch, result);
    }

    fn take(&self, state: &mut State, batch: Batch, result: Result<()>) {
        if let Err(error) = result {
            self.tell(state, format!("lost some samples: {error}"));
        }
        if batch.taken > 0 {
            log::debug!(
                "fetched {} samples, {} of them outside the program's code",
                batch.taken,
                batch.in_foreign_code
            );
        }
        state.taken += batch.taken;
        state.in_foreign_code += batch.in_foreign_code;
        state.has_overflowed |= batch.has_overflowed;
        // Launches wait for this lock, so it is given up after each function.
        batch.functions.into_iter().for_each(|function| lock(&self.attribution).add(function));
    }

    fn write(&self, state: &mut State) {
        let records = lock(&self.attribution).take_records();
        // This is said before the samples are written, so that not even a crash leaves them without it.
        if lock(&self.attribution).includes_other_launches(self.recorder.first_launch()) {
            let words = "cannot tell a kernel's launches apart, so the samples of some kernels include launches that \
                         were left out by a filter, a region or cudaProfilerStart";
            self.tell(state, words.to_owned());
        }
        records.into_iter().for_each(|samples| self.recorder.samples(samples));
        self.recorder.flush();
        state.written = Instant::now();
    }

    fn summary(&self, state: &State, Tally { recorded, outside, ours, shared }: Tally) -> String {
        let outside = outside + state.in_foreign_code;
        // That is what the hardware dropped, and what found no room as sampling ended.
        let dropped = state.taken.saturating_sub(recorded + outside + ours + shared);
        let mut text = format!(
            "took {} samples, one on each busy SM in every {} cycles: {recorded} are in the profile, {dropped} were \
             dropped, and {outside} fell outside the recorded kernels or in CUPTI's code for timing them",
            state.taken,
            1u64 << self.period,
        );
        let may_lack_callees = state.in_foreign_code > 0 && lock(&self.attribution).has_only_unsampled_callees();
        let unplaced = "none is in a separate function, where CUPTI cannot place them if modules are loaded eagerly";
        let remarks = [
            (may_lack_callees, unplaced.to_owned()),
            (ours > 0, format!("{ours} in twins and in warpcount's own kernels are left out")),
            (shared > 0, format!("{shared} in functions that several kernels call are left out")),
            (state.has_overflowed, "CUPTI's buffer ran over, so an unknown number is missing".to_owned()),
            (state.is_cut_short, "the GPU was still busy at the end, so the last are missing".to_owned()),
        ];
        remarks.into_iter().filter(|(holds, _)| *holds).for_each(|(_, remark)| text += &format!("; {remark}"));
        text
    }

    /// `words` continue "--stalls in process N".
    fn tell(&self, state: &mut State, words: String) {
        if !state.told.contains(&words) {
            self.recorder.note(format!("--stalls in process {} {words}", process::id()));
            state.told.push(words);
        }
    }
}
