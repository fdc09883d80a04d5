//! Puts the agent's parts together, once in each process. Only the hooks see the whole.

use std::time::Duration;

use warpcount_driver_api::cuda::{Context, Status};
use warpcount_recorder::{PerProcess, Recorder, guard};
use warpcount_spool::Engine;

use crate::compare::Checker;
use crate::contexts::collector::Collector;
use crate::contexts::table::Contexts;
use crate::counters::aside::Urgency;
use crate::driver::captures::Captures;
use crate::graphs::Graphs;
use crate::launches::launcher::Launcher;
use crate::measure::meter::Meter;
use crate::modules::loaded::Modules;
use crate::targets::tuner::Tuner;

static AGENT: PerProcess<Agent> = PerProcess::new();

pub struct Agent {
    pub recorder: &'static Recorder,
    pub modules: &'static Modules,
    pub tuner: &'static Tuner,
    pub captures: &'static Captures,
    pub contexts: &'static Contexts,
    pub collector: &'static Collector,
    pub launcher: Launcher,
    pub graphs: Graphs,
}

impl Agent {
    /// Gives `None` outside `warpcount run`.
    pub fn get() -> Option<&'static Agent> {
        let agent = AGENT.get_or_make(|_| Self::new(Recorder::global(Engine::Gpu)));
        agent.recorder.settings().map(|_| agent)
    }

    /// Gives `None` also if this process has not used the driver.
    pub fn existing() -> Option<&'static Agent> {
        AGENT.get()
    }

    fn new(recorder: &'static Recorder) -> Self {
        let modules = forever(Modules::new(recorder));
        let tuner = forever(Tuner::new(recorder));
        let captures = forever(Captures::default());
        let contexts = forever(Contexts::new(modules, captures));
        let collector = forever(Collector::new(recorder, contexts, tuner, at_exit));
        let settings = recorder.settings();
        let meter = settings.and_then(|settings| Meter::new(settings, collector));
        let checker = settings.and_then(|settings| settings.check).map(|check| Checker::new(check, recorder, captures));
        let launcher = Launcher { recorder, tuner, captures, contexts, collector, meter, checker };
        Self { recorder, modules, tuner, captures, contexts, collector, launcher, graphs: Graphs::default() }
    }

    pub fn meter(&self) -> Option<&Meter> {
        self.launcher.meter.as_ref()
    }

    /// Call it before anything that may load code into the current context, since sampling must have begun by then.
    pub fn prepare_meter(&self) {
        self.meter().into_iter().for_each(Meter::prepare_current);
    }

    pub fn checker(&self) -> Option<&Checker> {
        self.launcher.checker.as_ref()
    }

    /// Makes a call of the program's at a time when no launch is being compared, and no sampler of ours is stopping.
    pub fn between_comparisons<T>(&self, call: impl FnOnce() -> T) -> T {
        let _open = self.checker().map(Checker::hold_off);
        // The driver may launch a kernel of its own to copy or fill.
        let _still_sampling = self.meter().map(|_| self.tuner.quiet.hold_off());
        call()
    }

    /// Collects what a context still owes, before it is destroyed.
    pub fn finish_context(&self, handle: Context) {
        for context in self.contexts.all().iter().filter(|context| context.handle == handle) {
            self.collector.finish(context);
        }
        self.meter().into_iter().for_each(|meter| meter.release(handle));
    }

    /// Enqueues the drain of all that a context has launched, in case it is about to end. Waits for no launch.
    pub fn drain_context(&self, handle: Context) {
        for context in self.contexts.all().iter().filter(|context| context.handle == handle) {
            context.children.collect_overdue(Duration::ZERO);
            context.collect_finished(Urgency::Idle);
            context.drain_aside(Urgency::All);
        }
        self.meter().into_iter().for_each(|meter| meter.release(handle));
    }

    pub fn forget_context(&self, handle: Context) {
        for context in self.contexts.remove(handle) {
            log::info!("context {} has ended", context.id);
            context.close();
            self.tuner.forget(context.id);
        }
        self.recorder.flush();
    }

    /// Unloads a module or library. We forget it first, as another thread may be given the same handles right after.
    pub fn unload(&self, handle: usize, real: impl FnOnce() -> Status) -> Status {
        let _same_twins = self.tuner.quiet.hold_off();
        self.meter().into_iter().for_each(Meter::code_changes);
        let image = self.modules.registry.remove(handle);
        self.contexts.all().iter().for_each(|context| context.targets.forget());
        let status = real();
        match image {
            Some(image) if status != Status::SUCCESS => self.modules.registry.insert(handle, image),
            Some(Ok(image)) => self.contexts.all().iter().for_each(|context| context.targets.unload_twins(&image)),
            _ => {}
        }
        status
    }
}

/// Our threads use the parts until the process ends, so none is ever freed.
fn forever<T>(part: T) -> &'static T {
    Box::leak(Box::new(part))
}

extern "C" fn at_exit() {
    // A forked child inherits the handler, but has no agent unless it made one.
    let _ = guard(|| Agent::existing().map(|agent| agent.collector.finish_all()));
}
