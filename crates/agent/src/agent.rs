//! The agent's state in one process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use warpcount_inject::cuda::{Context, Status, Stream};
use warpcount_inject::{PerProcess, Recorder, lock};
use warpcount_spool::Engine;

use crate::apart::Recent;
use crate::batch::Choice;
use crate::children::Children;
use crate::collector::{self, Collector};
use crate::compare::Checker;
use crate::context::ContextState;
use crate::driver::{self, Current};
use crate::error::Result;
use crate::graph::Graphs;
use crate::image::Image;
use crate::measure::Meter;
use crate::preferences::Preferences;
use crate::registry::Registry;

static AGENT: PerProcess<Agent> = PerProcess::new();

pub struct Agent {
    pub recorder: &'static Recorder,
    pub registry: Registry,
    pub recent: Recent,
    pub preferences: Preferences,
    pub graphs: Graphs,
    pub children: Children,
    pub collector: Collector,
    /// With `--time` or `--hardware` it takes every launch, and no kernel has a twin.
    pub meter: Option<Meter>,
    /// With `warpcount check` it takes every launch, and nothing is counted.
    pub checker: Option<Checker>,
    /// By the driver's id, which unlike a handle is never reused.
    contexts: Mutex<HashMap<u64, Arc<ContextState>>>,
}

/// A stream, with its context made current.
pub struct Place {
    pub stream: Stream,
    pub stream_id: u64,
    pub context: Arc<ContextState>,
    _current: Current,
}

impl Agent {
    /// `None` outside `warpcount run`.
    pub fn get() -> Option<&'static Agent> {
        let agent = AGENT.get_or_make(|_| {
            let (registry, recent, preferences, graphs, collector, contexts) = Default::default();
            let recorder = Recorder::global(Engine::Gpu);
            let meter = recorder.settings().and_then(|settings| settings.measure).map(Meter::new);
            let checker = recorder.settings().and_then(|settings| settings.check).map(Checker::new);
            let children = Children::default();
            Agent { recorder, children, registry, recent, preferences, graphs, collector, meter, checker, contexts }
        });
        agent.recorder.settings().map(|_| agent)
    }

    /// `None` also if this process has not used the driver.
    pub fn existing() -> Option<&'static Agent> {
        AGENT.get()
    }

    /// `None` if work for this stream does not run now, because it is being captured or the driver will refuse it.
    pub fn place(&self, stream: Stream) -> Option<Place> {
        if driver::is_capturing(stream).ok()? {
            return None;
        }
        let handle = driver::stream_context(stream).ok()?;
        let _current = Current::new(handle).ok()?;
        Some(Place {
            stream,
            stream_id: driver::stream_id(stream).ok()?,
            context: self.context(handle).ok()?,
            _current,
        })
    }

    /// `handle` is current.
    pub fn context(&self, handle: Context) -> Result<Arc<ContextState>> {
        let id = driver::context_id(handle)?;
        let mut contexts = lock(&self.contexts);
        if let Some(context) = contexts.get(&id) {
            return Ok(Arc::clone(context));
        }
        let context = Arc::new(ContextState::new(handle)?);
        self.recorder.device(&context.device);
        contexts.insert(id, Arc::clone(&context));
        Ok(context)
    }

    pub fn contexts(&self) -> Vec<Arc<ContextState>> {
        lock(&self.contexts).values().cloned().collect()
    }

    /// Collects what a context still owes, before it is destroyed.
    pub fn finish_context(&self, handle: Context) {
        self.meter.iter().for_each(|meter| meter.release(handle));
        for context in self.contexts().iter().filter(|context| context.handle == handle) {
            collector::finish(self, context);
        }
    }

    /// Enqueues the drain of all that a context has launched, in case it is about to end. Waits for no launch.
    pub fn drain_context(&self, handle: Context) {
        for context in self.contexts().iter().filter(|context| context.handle == handle) {
            self.children.collect_finished(self, context);
            context.collect_finished(self.recorder);
            context.drain_aside(self.recorder, Choice::All);
        }
    }

    pub fn forget_context(&self, handle: Context) {
        let gone: Vec<_> = lock(&self.contexts).extract_if(|_, context| context.handle == handle).collect();
        gone.iter().for_each(|(_, context)| self.children.forget(context));
        gone.iter().for_each(|(_, context)| context.close(self.recorder));
        self.recorder.flush();
    }

    /// Unloads a module or library. We forget it first, as another thread may be given the same handles right after.
    pub fn unload(&self, handle: usize, real: impl FnOnce() -> Status) -> Status {
        let image = self.registry.remove(handle);
        self.contexts().iter().for_each(|context| context.forget_targets());
        let status = real();
        match image {
            Some(image) if status != Status::SUCCESS => self.registry.insert(handle, image),
            Some(Ok(Image { apart: Some(apart), .. })) => {
                self.contexts().iter().for_each(|context| context.companions.unload(context.handle, &apart));
            }
            _ => {}
        }
        status
    }
}
