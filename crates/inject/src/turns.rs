//! Whose turn it is under `--every N`: the first launch's of a kernel or of a graph, and then every Nth.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Counts the launches of one kernel, or the replays of one graph, that have passed the filters.
#[derive(Default)]
pub struct Turns {
    passed: AtomicU64,
    /// Whether the count has begun anew since the process withdrew its warm-up.
    is_past_warm_up: AtomicBool,
}

impl Turns {
    /// Counts a launch, and gives whether it is to be recorded.
    pub(crate) fn take(&self, every: u64, is_past_warm_up: bool) -> bool {
        if is_past_warm_up
            && !self.is_past_warm_up.load(Ordering::Relaxed)
            && !self.is_past_warm_up.swap(true, Ordering::Relaxed)
        {
            self.passed.store(0, Ordering::Relaxed);
        }
        self.passed.fetch_add(1, Ordering::Relaxed).is_multiple_of(every)
    }

    /// Undoes the count of a launch that had its turn and was then refused, so that the next one has it.
    pub fn give_back(&self) {
        let _ = self.passed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |passed| passed.checked_sub(1));
    }

    /// Whether the next launch will have its turn, unless a warm-up is withdrawn first.
    pub(crate) fn is_next(&self, every: u64) -> bool {
        self.passed.load(Ordering::Relaxed).is_multiple_of(every)
    }
}
