//! A kernel as one context knows it: the program's handle, and the twin to launch in its place.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use warpcount_inject::cuda::{Function, Module, Status};
use warpcount_inject::{KernelEntry, LaunchShape, lock};
use warpcount_instrument::{Twin, Weight};
use warpcount_spool::{Counts, Outcome};

use crate::agent::{Agent, Place};
use crate::context::ContextState;
use crate::driver::{self, Address, RelaxedCapture};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::preferences::Forwarded;
use crate::ring::Drained;

/// The distinct results of a kernel whose histograms are remembered.
const REMEMBERED_RESULTS: usize = 16;
/// In place of a stream's id.
const NOWHERE: u64 = u64::MAX;
const EVERYWHERE: u64 = u64::MAX - 1;

type Cells = Vec<(u32, u64)>;

pub enum Target {
    Countable(Countable),
    Uncountable { entry: KernelEntry, reason: Error },
}

pub struct Countable {
    pub kernel: Arc<Kernel>,
    /// The program's handle, and the `CUfunction` behind it, which may be the same.
    pub original: [Function; 2],
    pub twin: Function,
    forwarded: Forwarded,
    weights: OnceLock<Result<Address>>,
    /// The stream that can rely on the weights. Until one launch has finished, none can rely on another's upload.
    weights_sent: AtomicU64,
    has_run: AtomicBool,
    /// Most launches repeat an earlier one's counts.
    histograms: Mutex<HashMap<Cells, Cells>>,
}

impl Target {
    pub fn find(agent: &Agent, context: &ContextState, handle: Function) -> Result<Self> {
        let _relaxed = RelaxedCapture::new();
        let (name, is_kernel) = driver::name(handle)?;
        let function = if is_kernel { driver::kernel_function(handle)? } else { handle };
        let module = driver::function_module(function)?;
        let owner =
            if is_kernel { driver::kernel_library(handle).map(|library| library.0).ok() } else { Some(module.0) };

        let found = match agent.registry.apart(owner, module, &name) {
            Some(apart) => context.companions.twin(agent, apart, module, &name),
            None => twin_within(agent, owner, module, &name),
        };
        Ok(match found {
            Ok((kernel, twin)) => Target::Countable(Countable::new(kernel, [handle, function], twin)),
            Err(reason) => Target::Uncountable { entry: agent.recorder.kernel(&name), reason },
        })
    }

    pub fn entry(&self) -> &KernelEntry {
        match self {
            Target::Countable(countable) => &countable.kernel.entry,
            Target::Uncountable { entry, .. } => entry,
        }
    }

    /// The twin, verified and with the kernel's present attributes.
    pub fn ready(&self, agent: &Agent) -> Result<(&Countable, &Twin)> {
        let (countable, twin) = self.ready_for_pool(agent)?;
        match countable.kernel.cubin.family.table_for(self.entry().name()) {
            Some(_) => Err(Error::NoPool),
            None => Ok((countable, twin)),
        }
    }

    /// The same for a kernel that may launch from the device, whose twin would fault without a pool.
    pub fn ready_for_pool(&self, agent: &Agent) -> Result<(&Countable, &Twin)> {
        match self {
            Target::Countable(countable) => {
                let twin = countable.kernel.verified_twin()?;
                agent.preferences.forward(countable.original, countable.twin, &countable.forwarded)?;
                Ok((countable, twin))
            }
            Target::Uncountable { reason, .. } => Err(reason.clone()),
        }
    }

    /// What one of its launches counted.
    pub fn counts(&self, drained: Drained) -> Result<Counts> {
        match self {
            Target::Countable(countable) => {
                countable.weights_sent.store(EVERYWHERE, Ordering::Relaxed);
                Ok(Counts { bins: countable.histograms(drained.cells)?, per_sm: drained.per_sm })
            }
            Target::Uncountable { reason, .. } => Err(reason.clone()),
        }
    }

    /// Writes a selected launch to the spool.
    pub fn record(&self, agent: &Agent, context: &ContextState, number: u64, shape: LaunchShape) {
        let code = || if let Target::Countable(countable) = self { countable.kernel.code() } else { None };
        let block = if let Target::Countable(it) = self { it.kernel.block_for(shape.block) } else { shape.block };
        agent.recorder.launch(number, self.entry(), code, &context.device, LaunchShape { block, ..shape });
    }
}

/// The kernel of this name and its twin, where that stands in the same module.
fn twin_within(agent: &Agent, owner: Option<usize>, module: Module, name: &str) -> Result<(Arc<Kernel>, Function)> {
    let mut reason = owner.and_then(|owner| agent.registry.failure(owner));
    for kernel in agent.registry.kernels_named(name) {
        match kernel.twin.as_ref().map(|twin| driver::module_function(module, &twin.name)) {
            Ok(Ok(twin)) => return Ok((kernel, twin)),
            // A namesake in another module.
            Ok(Err(Error::Driver { status: Status::NOT_FOUND, .. })) => {}
            Ok(Err(error)) => reason = Some(error),
            Err(refusal) => _ = reason.get_or_insert_with(|| refusal.clone()),
        }
    }
    Err(reason.unwrap_or(Error::UnknownModule))
}

pub fn uncounted(reason: &Error) -> Outcome {
    Outcome::Uncounted { reason: reason.to_string() }
}

impl Countable {
    fn new(kernel: Arc<Kernel>, original: [Function; 2], twin: Function) -> Self {
        let (forwarded, weights, has_run, histograms) = Default::default();
        Self { kernel, original, twin, forwarded, weights, weights_sent: AtomicU64::new(NOWHERE), has_run, histograms }
    }

    /// True for one caller.
    pub fn is_first_launch(&self) -> bool {
        !self.has_run.load(Ordering::Relaxed) && !self.has_run.swap(true, Ordering::Relaxed)
    }

    /// Where the drain finds what each probe stands for.
    pub fn weights(&self, context: &ContextState, twin: &Twin) -> Result<Address> {
        self.weights.get_or_init(|| context.slots.allocate((twin.probe_count * size_of::<Weight>()) as u64)).clone()
    }

    /// Makes sure that the weights are there for what follows on the stream.
    pub fn upload_weights(&self, context: &ContextState, twin: &Twin, place: &Place) -> Result<Address> {
        let (address, sent) = (self.weights(context, twin)?, self.weights_sent.load(Ordering::Acquire));
        if sent != EVERYWHERE && sent != place.stream_id {
            let words = twin.weights().into_iter().flat_map(|it| [it.executed, it.predicated_on, it.true_lanes]);
            driver::upload(address, &words.flat_map(i64::to_le_bytes).collect::<Vec<_>>(), place.stream)?;
            // If a result has come meanwhile, that says more.
            let _ = self.weights_sent.compare_exchange(sent, place.stream_id, Ordering::Release, Ordering::Relaxed);
        }
        Ok(address)
    }

    fn histograms(&self, cells: Cells) -> Result<Cells> {
        let mut known = lock(&self.histograms);
        if let Some(bins) = known.get(&cells) {
            return Ok(bins.clone());
        }
        let bins = self.kernel.verified_twin()?.histograms(&cells)?;
        if known.len() == REMEMBERED_RESULTS {
            known.clear();
        }
        known.insert(cells, bins.clone());
        Ok(bins)
    }
}
