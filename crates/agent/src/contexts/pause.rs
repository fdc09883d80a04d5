//! Keeps our thread from launching drains while CUPTI stops sampling, which deadlocks with a launch.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crate::worker::poll;

/// CUPTI's clients often stop it from a callback, under a lock that our thread may be waiting for. So no wait is endless.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pause {
    wanted: AtomicUsize,
    is_working: AtomicBool,
}

impl Pause {
    /// Runs `body` once the work under way has ended, and lets none begin meanwhile.
    pub fn around<T>(&self, body: impl FnOnce() -> T) -> T {
        self.wanted.fetch_add(1, Ordering::SeqCst);
        poll(LONGEST_WAIT, || (!self.is_working.load(Ordering::SeqCst)).then_some(()));
        let result = body();
        self.wanted.fetch_sub(1, Ordering::SeqCst);
        result
    }

    /// Runs `work` unless a pause is wanted. Only one thread may call it.
    pub fn unless_wanted<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.is_working.store(true, Ordering::SeqCst);
        let result = (self.wanted.load(Ordering::SeqCst) == 0).then(work);
        self.is_working.store(false, Ordering::SeqCst);
        result
    }
}
