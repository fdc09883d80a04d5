//! Finds a moment at which loading a module, or stopping a sampler, cannot hold the program up.
//!
//! A load waits for all work in its context, and meanwhile no thread can launch. If some of that work waited for a later
//! launch, the program would hang. So a module is loaded only while the context is idle and nothing is being launched.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

use warpcount_driver_api::cuda::Context;
use warpcount_recorder::lock;

use crate::driver::captures::Captures;
use crate::driver::{self, RelaxedCapture};
use crate::worker::poll;

/// This much time passes between two looks at a context, unless the program has waited for it since.
const PAUSE: Duration = Duration::from_millis(2);
/// When the program has waited, a drain of ours may still be running for about this long.
const LAST_DRAIN: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Quiet {
    /// The calls that must not run beside a load hold this for reading.
    calls: RwLock<()>,
    has_waited: AtomicBool,
    looked: Mutex<Option<Instant>>,
}

impl Quiet {
    /// No twin is loaded or replaced, and no sampler of ours is stopped, until this is dropped.
    pub fn hold_off(&self) -> RwLockReadGuard<'_, ()> {
        self.calls.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Holds back the program's launches until this is dropped. `None` if some are still being made after `limit`.
    pub fn exclude(&self, limit: Duration) -> Option<RwLockWriteGuard<'_, ()>> {
        // A writer that queued would hold up the launch that a reader may be waiting for.
        poll(limit, || self.calls.try_write().ok())
    }

    /// The program has waited for the device.
    pub fn waited(&self) {
        self.has_waited.store(true, Ordering::Relaxed);
    }

    /// Runs `load` if the context, which is current, has nothing to do. It never waits for the program.
    pub fn run_if_idle(&self, context: Context, captures: &Captures, load: impl FnOnce()) {
        let has_waited = self.has_waited.swap(false, Ordering::Relaxed);
        {
            let mut looked = lock(&self.looked);
            if !has_waited && looked.is_some_and(|looked| looked.elapsed() < PAUSE) {
                return;
            }
            *looked = Some(Instant::now());
        }
        let Ok(_alone) = self.calls.try_write() else { return };
        let _relaxed = RelaxedCapture::new();
        let patience = if has_waited { LAST_DRAIN } else { Duration::ZERO };
        if !captures.are_open() && driver::is_context_idle(context, patience) {
            load();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excluding_gives_up_beside_a_launch_and_holds_back_later_ones() {
        let quiet = Quiet::default();
        let launching = quiet.hold_off();
        assert!(quiet.exclude(Duration::from_millis(1)).is_none());
        drop(launching);
        let alone = quiet.exclude(Duration::ZERO);
        assert!(alone.is_some() && quiet.calls.try_read().is_err());
    }
}
