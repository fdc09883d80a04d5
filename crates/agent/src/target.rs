//! A kernel as one context knows it: the program's handle, and the twin to launch in its place.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use warpcount_inject::cuda::{Function, Stream};
use warpcount_inject::{KernelEntry, LaunchShape, lock};
use warpcount_instrument::Twin;
use warpcount_spool::Outcome;

use crate::agent::Agent;
use crate::context::ContextState;
use crate::driver::{self, Address, RelaxedCapture};
use crate::error::{Error, Result};
use crate::image::Kernel;

/// What a program can set: dynamic shared memory, the carve-out, the cluster's shape, its portability and its policy.
const SETTABLE_ATTRIBUTES: [c_int; 7] = [8, 9, 11, 12, 13, 14, 15];

/// Tells twins when the program has changed something about any function.
#[derive(Default)]
pub struct Preferences {
    changes: AtomicU64,
    /// The driver has no call that reads these back.
    cache_configs: Mutex<HashMap<Function, c_int>>,
}

impl Preferences {
    pub fn attribute_changed(&self) {
        self.changes.fetch_add(1, Ordering::Release);
    }

    pub fn cache_config_changed(&self, handle: Function, config: c_int) {
        lock(&self.cache_configs).insert(handle, config);
        self.attribute_changed();
    }
}

pub enum Target {
    Countable(Countable),
    Uncountable { entry: KernelEntry, reason: Error },
}

pub struct Countable {
    kernel: Arc<Kernel>,
    /// The program's handle, and the `CUfunction` behind it, which may be the same.
    original: [Function; 2],
    pub twin: Function,
    /// [`Preferences::changes`] when the twin last took the kernel's attributes.
    forwarded: AtomicU64,
    weights: OnceLock<Result<Address>>,
    /// Until one launch has finished, none can rely on another's upload.
    weights_arrived: AtomicBool,
}

impl Target {
    pub fn find(agent: &Agent, handle: Function) -> Result<Self> {
        let _relaxed = RelaxedCapture::new();
        let (name, is_kernel) = driver::name(handle)?;
        let function = if is_kernel { driver::kernel_function(handle)? } else { handle };
        let module = driver::function_module(function)?;
        let owner =
            if is_kernel { driver::kernel_library(handle).map(|library| library.0).ok() } else { Some(module.0) };

        let home = agent.registry.home_of_twins(module);
        let mut reason = owner.and_then(|owner| agent.registry.failure(owner));
        for kernel in agent.registry.kernels_named(&name) {
            match kernel.twin.as_ref().map(|twin| driver::module_function(home, &twin.name)) {
                Ok(Ok(twin)) => {
                    let (weights, weights_arrived) = Default::default();
                    let (original, forwarded) = ([handle, function], AtomicU64::new(u64::MAX));
                    return Ok(Target::Countable(Countable {
                        kernel,
                        original,
                        twin,
                        forwarded,
                        weights,
                        weights_arrived,
                    }));
                }
                // A namesake in another module.
                Ok(Err(Error::Driver { status: warpcount_inject::cuda::Status::NOT_FOUND, .. })) => {}
                Ok(Err(error)) => reason = Some(error),
                Err(refusal) => _ = reason.get_or_insert_with(|| refusal.clone()),
            }
        }
        Ok(Target::Uncountable { entry: agent.recorder.kernel(&name), reason: reason.unwrap_or(Error::UnknownModule) })
    }

    pub fn entry(&self) -> &KernelEntry {
        match self {
            Target::Countable(countable) => &countable.kernel.entry,
            Target::Uncountable { entry, .. } => entry,
        }
    }

    /// The twin, verified and with the kernel's present attributes.
    pub fn ready(&self, agent: &Agent) -> Result<(&Countable, &Twin)> {
        match self {
            Target::Countable(countable) => {
                let twin = countable.kernel.verified_twin()?;
                countable.forward_attributes(&agent.preferences)?;
                Ok((countable, twin))
            }
            Target::Uncountable { reason, .. } => Err(reason.clone()),
        }
    }

    pub fn has_been_drained(&self) {
        if let Target::Countable(countable) = self {
            countable.weights_arrived.store(true, Ordering::Relaxed);
        }
    }

    /// Writes a selected launch to the spool.
    pub fn record(&self, agent: &Agent, context: &ContextState, number: u64, shape: LaunchShape) {
        let code = || if let Target::Countable(countable) = self { countable.kernel.code() } else { None };
        agent.recorder.launch(number, self.entry(), code, &context.device, shape);
    }
}

pub fn uncounted(reason: &Error) -> Outcome {
    Outcome::Uncounted { reason: reason.to_string() }
}

impl Countable {
    /// Where the drain finds what each probe stands for.
    pub fn weights(&self, context: &ContextState, twin: &Twin) -> Result<Address> {
        self.weights.get_or_init(|| context.slots.allocate(twin.probe_count as u64 * 8)).clone()
    }

    /// Makes sure that the weights are there for what follows on the stream.
    pub fn upload_weights(&self, context: &ContextState, twin: &Twin, stream: Stream) -> Result<()> {
        if self.weights_arrived.load(Ordering::Relaxed) {
            return Ok(());
        }
        let words = twin.weights().into_iter().flat_map(|weight| [weight.executed, weight.predicated_on]);
        driver::upload(self.weights(context, twin)?, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>(), stream)
    }

    fn forward_attributes(&self, preferences: &Preferences) -> Result<()> {
        let changes = preferences.changes.load(Ordering::Acquire);
        if self.forwarded.load(Ordering::Acquire) == changes {
            return Ok(());
        }
        for attribute in SETTABLE_ATTRIBUTES {
            // Older devices lack some.
            let Ok(value) = driver::function_attribute(self.original[1], attribute) else { continue };
            if driver::function_attribute(self.twin, attribute)? != value {
                driver::set_function_attribute(self.twin, attribute, value)?;
            }
        }
        let config =
            self.original.iter().rev().find_map(|handle| lock(&preferences.cache_configs).get(handle).copied());
        if let Some(config) = config {
            driver::set_cache_config(self.twin, config)?;
        }
        self.forwarded.store(changes, Ordering::Release);
        Ok(())
    }
}
