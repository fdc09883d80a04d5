//! The threads that bring results to the spool, and the waits for them when something ends.
//!
//! One thread reads the rings, and the other drains the launches that were left waiting. The first never calls the
//! driver for that: the program may hold the driver's lock while it waits for a drain that waits for room in a ring.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{process, thread};

use warpcount_inject::guard;

use crate::agent::Agent;
use crate::batch::Choice;
use crate::context::ContextState;
use crate::driver::{self, Current};
use crate::error::{Error, Result};
use crate::worker::{POLL, Worker};

/// How long a batch may fill before what has finished of it is drained.
const LINGER: Duration = Duration::from_millis(5);
/// Alone, a program may end while a kernel runs for ever. So we wait only while results keep coming.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// How long `_exit` is held up for results.
const HASTE: Duration = Duration::from_millis(500);
/// Settling may take this much of the program's time, and one part in [`SETTLING_SHARE`] of all that passes.
const SETTLING_CREDIT: Duration = Duration::from_millis(20);
const SETTLING_SHARE: u32 = 32;

/// The ways to end a program without its exit handlers.
#[derive(Clone, Copy)]
pub enum Leaving {
    Exit = 1,
    Exec = 2,
}

const STAYING: u8 = 0;

#[derive(Default)]
pub struct Collector {
    reader: Worker,
    sweeper: Worker,
    /// The process that the threads run in, or 0. A child of `vfork` sees our memory, but is another.
    process: AtomicU32,
    started: OnceLock<Instant>,
    failure: OnceLock<Error>,
    nanoseconds_settling: AtomicU64,
    exiting: AtomicBool,
    /// A [`Leaving`], until the reader has written all that there is.
    leaving: AtomicU8,
}

impl Collector {
    /// Starting a thread takes the loader's lock, so no second caller waits for the first.
    pub fn start(&self, agent: &'static Agent) -> Result<()> {
        if self.process.load(Ordering::Relaxed) == 0 && self.process.swap(process::id(), Ordering::Relaxed) == 0 {
            let own = &agent.collector;
            match own.reader.spawn(move || own.read(agent)).and_then(|()| own.sweeper.spawn(move || own.sweep(agent))) {
                Ok(()) => _ = self.started.set(Instant::now()),
                Err(error) => _ = self.failure.set(error.into()),
            }
            // SAFETY: the library is never unloaded. Registered after the CUDA runtime's own handler, this one runs
            // while the contexts still exist.
            unsafe { libc::atexit(at_exit) };
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Call it after each recorded launch.
    pub fn launched(&self, agent: &Agent, context: &ContextState) {
        if self.exiting.load(Ordering::Relaxed) {
            return finish(agent, context);
        }
        if self.started.get().is_none() {
            agent.recorder.flush();
        }
        self.wake();
    }

    /// Writes the results of the launches that have finished, unless that has taken too much of the program's time.
    pub fn settle(&self, agent: &Agent) {
        let Some(&started) = self.started.get() else { return };
        let (now, spent) = (Instant::now(), Duration::from_nanos(self.nanoseconds_settling.load(Ordering::Relaxed)));
        if spent > SETTLING_CREDIT + (now - started) / SETTLING_SHARE {
            return;
        }
        for context in agent.contexts().iter().filter(|context| context.results_due() > 0) {
            context.collect_finished(agent.recorder);
            agent.recorder.flush();
        }
        self.nanoseconds_settling.fetch_add(now.elapsed().as_nanos() as u64, Ordering::Relaxed);
    }

    /// Gives the threads time to write what is due. Takes no lock, so a signal handler may call it.
    pub fn leave(&self, how: Leaving) {
        if self.started.get().is_none() || self.process.load(Ordering::Relaxed) != process::id() {
            return;
        }
        let (since, limit) = (Instant::now(), if let Leaving::Exec = how { PATIENCE } else { HASTE });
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
    }

    fn read(&self, agent: &Agent) -> bool {
        let (contexts, leaving) = (agent.contexts(), self.leaving.load(Ordering::Acquire));
        let is_measuring = agent.meter.as_ref().is_some_and(|meter| meter.collect(leaving != STAYING));
        let is_busy = is_measuring || contexts.iter().any(|context| context.results_due() > 0);
        contexts.iter().for_each(|context| context.collect(agent.recorder));
        agent.recorder.flush();
        if !is_busy && leaving != STAYING {
            if leaving == Leaving::Exec as u8 {
                agent.recorder.end()
            } else {
                agent.recorder.end_if_forked()
            }
            self.leaving.store(STAYING, Ordering::Release);
        }
        is_busy
    }

    fn sweep(&self, agent: &Agent) -> bool {
        let age = if self.leaving.load(Ordering::Acquire) == STAYING { LINGER } else { Duration::ZERO };
        let mut is_busy = false;
        for context in agent.contexts() {
            context.drain_aside(agent.recorder, Choice::Finished(age));
            is_busy |= context.batches.retire_idle();
        }
        is_busy
    }
}

/// Waits for a context's results, unless it has failed or nothing comes.
pub fn finish(agent: &Agent, context: &ContextState) {
    agent.children.finish(agent, context);
    let (mut due, mut since) = (usize::MAX, Instant::now());
    // With nothing due the driver is not asked, since the context may have ended in a way that we do not see.
    while context.results_due() > 0 {
        let fault = Current::new(context.handle).map(|_current| driver::context_fault());
        context.collect_finished(agent.recorder);
        match context.results_due() {
            0 => break,
            fewer if fewer < due => (due, since) = (fewer, Instant::now()),
            _ => {}
        }
        let problem = match fault {
            Ok(None) if since.elapsed() < PATIENCE => {
                thread::sleep(POLL);
                continue;
            }
            Ok(Some(status)) => format!("a kernel failed with {}", driver::status_name(status)),
            _ => "the program did not wait for its last launches".to_owned(),
        };
        agent.recorder.problem(format!("on device {}, {problem}", context.device.ordinal));
        context.give_up();
        break;
    }
    agent.recorder.flush();
}

extern "C" fn at_exit() {
    // A forked child inherits the handler, but has no agent unless it made one.
    let _ = guard(|| {
        if let Some(agent) = Agent::existing() {
            agent.collector.exiting.store(true, Ordering::Relaxed);
            agent.meter.iter().for_each(|meter| meter.finish(agent));
            agent.contexts().iter().for_each(|context| finish(agent, context));
        }
    });
}
