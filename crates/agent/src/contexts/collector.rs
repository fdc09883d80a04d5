//! The threads that bring results to the spool, and the waits for them when something ends.
//!
//! One thread reads the rings, and the other drains the launches that were left waiting. The first never calls the
//! driver for that: the program may hold the driver's lock while it waits for a drain that waits for room in a ring.
//! Further threads help the first while a ring fills faster than it can read.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use warpcount_recorder::Recorder;

use super::context::ContextState;
use super::pause::Pause;
use super::table::Contexts;
use crate::counters::aside::Urgency;
use crate::counters::pipeline::Pipeline;
use crate::counters::results::DECODERS;
use crate::driver::{self, Current};
use crate::error::{Error, Result, status_name};
use crate::targets::tuner::Tuner;
use crate::worker::{POLL, Worker};

/// Alone, a program may end while a kernel runs for ever. So we wait only while results keep coming.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// How long `_exit` is held up for results.
const HASTE: Duration = Duration::from_millis(500);
/// Settling may take one part in so many of the program's time, of which it can save up no more than the credit.
const SETTLING_SHARE: u32 = 200;
const SETTLING_CREDIT: Duration = Duration::from_millis(2);

/// The ways to end a program without its exit handlers.
#[derive(Clone, Copy)]
pub enum Leaving {
    Exit = 1,
    Exec = 2,
}

const STAYING: u8 = 0;

/// Results that reach the spool by another way than the counters do.
pub trait Measurements: Sync {
    /// Writes what has arrived, and gives whether more was due. `in_haste` says that the process is about to end.
    fn collect(&self, in_haste: bool) -> bool;

    /// Waits for what is due, as the process ends.
    fn finish(&self);
}

pub struct Collector {
    pub recorder: &'static Recorder,
    pub contexts: &'static Contexts,
    /// It holds up the thread that drains the launches that were left waiting.
    pub pause: Pause,
    pub tuner: &'static Tuner,
    /// The exit handler, which must call [`Self::finish_all`] on the collector of the process that is ending.
    at_exit: extern "C" fn(),
    measurements: OnceLock<&'static dyn Measurements>,
    reader: Worker,
    sweeper: Worker,
    measurer: Worker,
    /// Whether the measurements have all been written since the program began to leave.
    has_measured: AtomicBool,
    helpers: [Worker; DECODERS - 1],
    /// The process that the threads run in, or 0. A child of `vfork` sees our memory, but is another.
    process: AtomicU32,
    /// Whether the threads for counting have been started.
    is_counting: AtomicBool,
    started: OnceLock<Instant>,
    failure: OnceLock<Error>,
    /// When the time that settling has taken will have been earned, in nanoseconds from `started`.
    settling_earned_at: AtomicU64,
    exiting: AtomicBool,
    /// A [`Leaving`], until the reader has written all that there is.
    leaving: AtomicU8,
}

impl Collector {
    pub fn new(
        recorder: &'static Recorder,
        contexts: &'static Contexts,
        tuner: &'static Tuner,
        at_exit: extern "C" fn(),
    ) -> Self {
        Self {
            recorder,
            contexts,
            pause: Pause::default(),
            tuner,
            at_exit,
            measurements: OnceLock::new(),
            reader: Worker::default(),
            sweeper: Worker::default(),
            measurer: Worker::default(),
            has_measured: AtomicBool::new(false),
            helpers: Default::default(),
            process: AtomicU32::new(0),
            is_counting: AtomicBool::new(false),
            started: OnceLock::new(),
            failure: OnceLock::new(),
            settling_earned_at: AtomicU64::new(0),
            exiting: AtomicBool::new(false),
            leaving: AtomicU8::new(STAYING),
        }
    }

    /// Starts the thread that writes the spool. That takes the loader's lock, so no second caller waits for the first.
    pub fn start(&'static self) -> Result<()> {
        if self.process.load(Ordering::Relaxed) == 0 && self.process.swap(process::id(), Ordering::Relaxed) == 0 {
            match self.reader.spawn(move || self.read()) {
                Ok(()) => _ = self.started.set(Instant::now()),
                Err(error) => _ = self.failure.set(error.into()),
            }
            // SAFETY: the library is never unloaded. Registered after the CUDA runtime's own handler, this one runs
            // while the contexts still exist.
            unsafe { libc::atexit(self.at_exit) };
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Has a thread of their own, and the end of the process, see to these measurements. CUPTI may call the driver, so
    /// the reading thread must not.
    pub fn attach(&'static self, measurements: &'static dyn Measurements) -> Result<()> {
        self.measurer.spawn(move || self.measure(measurements))?;
        self.measurements.get_or_init(|| measurements);
        Ok(())
    }

    /// Gives the context's pipeline. The first one to be made starts the threads that only counting needs.
    pub fn pipeline<'a>(&'static self, context: &'a ContextState) -> Result<&'a Pipeline> {
        context.pipeline(self.recorder, self.tuner, || {
            if !self.is_counting.swap(true, Ordering::Relaxed)
                && let Err(error) = self.spawn_counting_threads()
            {
                self.failure.get_or_init(|| error.into());
            }
            self.start()
        })
    }

    fn spawn_counting_threads(&'static self) -> io::Result<()> {
        self.sweeper.spawn(move || self.pause.unless_wanted(|| self.sweep()).unwrap_or(true))?;
        self.tuner.spawn_threads()?;
        self.helpers.iter().zip(1..).try_for_each(|(helper, decoder)| helper.spawn(move || self.help(decoder)))
    }

    /// Call it after each recorded launch.
    pub fn launched(&self, context: &ContextState) {
        if self.exiting.load(Ordering::Relaxed) {
            return self.finish(context);
        }
        if self.started.get().is_none() {
            self.recorder.flush();
        }
        self.wake();
    }

    /// Writes the results of the launches that have finished, unless that has taken too much of the program's time.
    pub fn settle(&self) {
        let Some(&started) = self.started.get() else { return };
        let now = started.elapsed();
        let earned_at = Duration::from_nanos(self.settling_earned_at.load(Ordering::Relaxed)).max(now);
        if earned_at > now + SETTLING_CREDIT * SETTLING_SHARE {
            return;
        }
        for context in self.contexts.all().iter().filter(|context| context.results_due() > 0) {
            context.collect_finished(Urgency::Idle);
            self.recorder.flush();
        }
        let earned_at = earned_at + (started.elapsed() - now) * SETTLING_SHARE;
        self.settling_earned_at.store(earned_at.as_nanos() as u64, Ordering::Relaxed);
    }

    /// Gives the threads time to write what is due. Takes no lock, so a signal handler may call it.
    pub fn leave(&self, how: Leaving) {
        if self.started.get().is_none() || self.process.load(Ordering::Relaxed) != process::id() {
            return;
        }
        let since = Instant::now();
        let limit = if let Leaving::Exec = how { PATIENCE } else { HASTE };
        self.has_measured.store(false, Ordering::Release);
        self.leaving.store(how as u8, Ordering::Release);
        while self.leaving.load(Ordering::Acquire) != STAYING && since.elapsed() < limit {
            self.wake();
            thread::sleep(POLL);
        }
        // An `exec` may fail.
        self.leaving.store(STAYING, Ordering::Release);
    }

    fn wake(&self) {
        self.reader.wake();
        self.sweeper.wake();
        if self.measurements.get().is_some() {
            self.measurer.wake();
        }
    }

    fn read(&self) -> bool {
        let contexts = self.contexts.all();
        let leaving = self.leaving.load(Ordering::Acquire);
        let is_measuring =
            leaving != STAYING && self.measurements.get().is_some() && !self.has_measured.load(Ordering::Acquire);
        let is_due = is_measuring || contexts.iter().any(|context| context.results_due() > 0);
        let pipelines = || contexts.iter().filter_map(|context| context.existing_pipeline());
        // Every context has its turn, even while another keeps its ring full.
        while pipelines().filter(|pipeline| pipeline.collect()).count() > 0 {
            if pipelines().any(|pipeline| pipeline.ring.is_backed_up()) {
                self.helpers.iter().for_each(Worker::wake);
            }
        }
        self.recorder.flush();
        if !is_due && leaving != STAYING {
            if leaving == Leaving::Exec as u8 {
                self.recorder.end()
            } else {
                self.recorder.end_if_forked()
            }
            self.leaving.store(STAYING, Ordering::Release);
        }
        is_due || pipelines().any(Pipeline::is_busy)
    }

    fn measure(&self, measurements: &dyn Measurements) -> bool {
        let is_leaving = self.leaving.load(Ordering::Acquire) != STAYING;
        let is_due = measurements.collect(is_leaving);
        self.recorder.flush();
        self.has_measured.store(is_leaving && !is_due, Ordering::Release);
        is_due
    }

    fn sweep(&self) -> bool {
        let urgency =
            if self.leaving.load(Ordering::Acquire) == STAYING { Urgency::Overdue } else { Urgency::Finished };
        let mut is_busy = false;
        for context in self.contexts.all() {
            context.drain_aside(urgency);
            is_busy |= context.streams.release_idle() || context.results_due() > 0;
        }
        is_busy
    }

    /// A helper sleeps again once no ring is backed up. The reader flushes what it has written.
    fn help(&self, decoder: usize) -> bool {
        let contexts = self.contexts.all();
        let pipelines = || contexts.iter().filter_map(|context| context.existing_pipeline());
        while pipelines().filter(|pipeline| pipeline.help_collect(decoder)).count() > 0 {}
        false
    }

    /// Waits for a context's results, unless it has failed or nothing comes.
    pub fn finish(&self, context: &ContextState) {
        context.children.collect_overdue(PATIENCE);
        let mut due = usize::MAX;
        let mut since = Instant::now();
        // With nothing due the driver is not asked, since the context may have ended in a way that we do not see.
        while context.results_due() > 0 {
            let fault = Current::new(context.handle).map(|_current| driver::context_fault());
            context.collect_finished(Urgency::Finished);
            match context.results_due() {
                0 => break,
                fewer if fewer < due => {
                    due = fewer;
                    since = Instant::now();
                }
                _ => {}
            }
            let problem = match fault {
                Ok(None) if since.elapsed() < PATIENCE => {
                    thread::sleep(POLL);
                    continue;
                }
                Ok(Some(status)) => format!("a kernel failed with {}", status_name(status)),
                _ => "the program did not wait for its last launches".to_owned(),
            };
            self.recorder.problem(format!("on device {}, {problem}", context.device.ordinal));
            context.give_up();
            break;
        }
        self.recorder.flush();
    }

    /// Waits for all results, as the process ends.
    pub fn finish_all(&self) {
        self.exiting.store(true, Ordering::Relaxed);
        self.contexts.all().iter().for_each(|context| self.finish(context));
        self.measurements.get().into_iter().for_each(|measurements| measurements.finish());
    }
}
