//! Finds the state of the context that a call of the program is about.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Mutex;

use warpcount_driver_api::cuda::{Context, Stream};
use warpcount_instrument::Twin;
use warpcount_recorder::lock;

use super::context::ContextState;
use crate::counters::aside::StreamGuard;
use crate::driver::captures::Captures;
use crate::driver::{self, Address, Current};
use crate::error::Result;
use crate::modules::loaded::Modules;
use crate::targets::target::Countable;

thread_local! {
    /// The context that this thread used last, with the driver's id for it.
    static LATEST_CONTEXT: Cell<Option<(u64, &'static ContextState)>> = const { Cell::new(None) };
}

pub struct Contexts {
    modules: &'static Modules,
    captures: &'static Captures,
    pub stream_guard: &'static StreamGuard,
    /// The key is the driver's id, which unlike a handle is never reused. A state is emptied when its context ends, but
    /// not freed, so that a launch can use it without a lock.
    states: Mutex<HashMap<u64, &'static ContextState>>,
}

/// A stream, with its context made current.
pub struct Place {
    pub stream: Stream,
    pub stream_id: u64,
    pub context: &'static ContextState,
    _current: Current,
}

impl Contexts {
    pub fn new(modules: &'static Modules, captures: &'static Captures) -> Self {
        Self { modules, captures, stream_guard: Box::leak(Box::default()), states: Mutex::default() }
    }

    /// `None` if work for this stream does not run now, because it is being captured or the driver will refuse it.
    pub fn place(&self, stream: Stream) -> Option<Place> {
        if self.captures.include(stream).ok()? {
            return None;
        }
        let (handle, _current) = if [Stream::LEGACY, Stream::PER_THREAD].contains(&stream) {
            (driver::current_context()?, Current::UNCHANGED)
        } else {
            let handle = driver::stream_context(stream).ok()?;
            (handle, Current::new(handle).ok()?)
        };
        let context = self.get(handle).ok()?;
        Some(Place { stream, stream_id: context.stream_id(stream).ok()?, context, _current })
    }

    /// `handle` is current.
    pub fn get(&self, handle: Context) -> Result<&'static ContextState> {
        let id = driver::context_id(handle)?;
        if let Some((_, context)) = LATEST_CONTEXT.get().filter(|&(known, context)| known == id && !context.is_closed())
        {
            return Ok(context);
        }
        let mut contexts = lock(&self.states);
        let context = match contexts.get(&id) {
            Some(&context) => context,
            None => {
                let context = Box::leak(Box::new(ContextState::new(self.modules, self.stream_guard, handle, id)?));
                self.modules.rewriter.recorder.device(&context.device);
                *contexts.entry(id).or_insert(context)
            }
        };
        LATEST_CONTEXT.set(Some((id, context)));
        Ok(context)
    }

    pub fn all(&self) -> Vec<&'static ContextState> {
        lock(&self.states).values().copied().collect()
    }

    /// Takes out the states of a context that has ended.
    pub fn remove(&self, handle: Context) -> Vec<&'static ContextState> {
        lock(&self.states).extract_if(|_, context| context.handle == handle).map(|(_, context)| context).collect()
    }
}

impl Place {
    /// Makes sure that the twin's weights are on the device for what follows on this stream, and gives their address.
    pub fn upload_weights(&self, countable: &Countable, twin: &Twin) -> Result<Address> {
        countable.upload_weights(&self.context.slots.arena, twin, self.stream, self.stream_id)
    }
}
