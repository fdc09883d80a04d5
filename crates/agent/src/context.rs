//! What the agent keeps for one CUDA context: its kernels' twins, its memory, and the results that are due.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use warpcount_inject::cuda::{Context, Function};
use warpcount_inject::{Recorder, lock};
use warpcount_spool::{Device, Totals};

use crate::agent::Agent;
use crate::drain::{CURSOR_BYTES, Drain};
use crate::driver::{self, RelaxedCapture};
use crate::due::Due;
use crate::error::Result;
use crate::ring::Ring;
use crate::slots::Slots;
use crate::target::Target;

pub struct ContextState {
    pub handle: Context,
    pub device: Device,
    pub slots: Slots,
    targets: Mutex<HashMap<Function, Arc<Target>>>,
    /// Made for the first launch that is counted.
    results: OnceLock<Result<(Ring, Drain)>>,
    /// By tag. A graph node has one tag for all its replays, whose results come in order.
    due: Mutex<HashMap<u64, VecDeque<Due>>>,
    next_tag: AtomicU64,
}

impl ContextState {
    /// `handle` is current, here and in the other functions that call the driver.
    pub fn new(handle: Context) -> Result<Self> {
        let (slots, targets, results, due, next_tag) = Default::default();
        Ok(Self { handle, device: driver::current_device()?, slots, targets, results, due, next_tag })
    }

    /// Fails only for a handle that the driver does not know.
    pub fn target(&self, agent: &Agent, handle: Function) -> Result<Arc<Target>> {
        if let Some(target) = lock(&self.targets).get(&handle) {
            return Ok(Arc::clone(target));
        }
        // Finding a twin may load it, which may wait for the device; other threads must be able to launch meanwhile.
        let target = Arc::new(Target::find(agent, handle)?);
        Ok(Arc::clone(lock(&self.targets).entry(handle).or_insert(target)))
    }

    /// After an unload, the driver may reuse handles.
    pub fn forget_targets(&self) {
        lock(&self.targets).clear();
    }

    pub fn drain(&self, agent: &'static Agent) -> Result<&Drain> {
        let make = || {
            let _relaxed = RelaxedCapture::new();
            agent.collector.start(agent)?;
            let ring = Ring::new()?;
            let drain = Drain::new(&ring, self.slots.allocate(CURSOR_BYTES)?)?;
            Ok((ring, drain))
        };
        self.results.get_or_init(make).as_ref().map(|(_, drain)| drain).map_err(Clone::clone)
    }

    pub fn new_tag(&self) -> u64 {
        self.next_tag.fetch_add(1, Ordering::Relaxed)
    }

    /// Call it before the drain is enqueued.
    pub fn expect(&self, tag: u64, due: Due) {
        lock(&self.due).entry(tag).or_default().push_back(due);
    }

    /// Undoes [`Self::expect`].
    pub fn withdraw(&self, tag: u64) {
        self.take(tag, VecDeque::pop_back);
    }

    pub fn results_due(&self) -> usize {
        lock(&self.due).values().map(VecDeque::len).sum()
    }

    /// Records the results that have arrived.
    pub fn collect(&self, recorder: &Recorder) {
        let Some(Ok((ring, drain))) = self.results.get() else { return };
        ring.read(drain.sm_limit as usize, |tag, mut counts| {
            let Some(due) = self.take(tag, VecDeque::pop_front) else { return };
            // Numbers that no SM has would count as idle SMs.
            while counts.per_sm.len() > self.device.sm_count as usize
                && counts.per_sm.last() == Some(&Totals::default())
            {
                counts.per_sm.pop();
            }
            due.deliver(recorder, counts);
        });
    }

    /// Stops expecting the results that are due. Their slots stay out of use, since the device may yet write to them.
    pub fn give_up(&self) {
        std::mem::forget(std::mem::take(&mut *lock(&self.due)));
    }

    /// The context is gone.
    pub fn close(&self, recorder: &Recorder) {
        self.collect(recorder);
        if let Some(Ok((ring, _))) = self.results.get() {
            ring.release();
        }
    }

    fn take(&self, tag: u64, pop: fn(&mut VecDeque<Due>) -> Option<Due>) -> Option<Due> {
        let mut all = lock(&self.due);
        let queue = all.get_mut(&tag)?;
        let due = pop(queue);
        if queue.is_empty() {
            all.remove(&tag);
        }
        due
    }
}
