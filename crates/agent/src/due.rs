//! A result that a drain will deliver, and where it goes.

use std::sync::{Arc, Mutex};

use warpcount_inject::{Recorder, lock};
use warpcount_spool::{Counts, Outcome};

use crate::slots::InFlight;
use crate::target::Target;

pub struct Due {
    /// `None` for a node that runs as a twin only because other nodes of its graph are recorded.
    pub receiver: Option<Receiver>,
    pub target: Arc<Target>,
    pub _slot: InFlight,
}

/// The launch of this number.
pub enum Receiver {
    Launch(u64),
    /// A graph's launches are recorded once the driver has accepted it, and by then it may have run.
    Graph(u64, Arc<Unrecorded>),
}

/// Keeps results back until their launches are in the spool.
pub struct Unrecorded(Mutex<Option<Vec<(u64, Counts)>>>);

impl Default for Unrecorded {
    fn default() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }
}

impl Unrecorded {
    pub fn release(&self, recorder: &Recorder) {
        for (launch, counts) in lock(&self.0).take().unwrap_or_default() {
            recorder.outcome(launch, Outcome::Counted(counts));
        }
    }
}

impl Due {
    pub fn deliver(self, recorder: &Recorder, counts: Counts) {
        self.target.has_been_drained();
        match &self.receiver {
            Some(Receiver::Launch(launch)) => recorder.outcome(*launch, Outcome::Counted(counts)),
            Some(Receiver::Graph(launch, unrecorded)) => match &mut *lock(&unrecorded.0) {
                Some(early) => early.push((*launch, counts)),
                None => recorder.outcome(*launch, Outcome::Counted(counts)),
            },
            None => {}
        }
    }
}
