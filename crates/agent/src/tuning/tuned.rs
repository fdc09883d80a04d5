//! The twins that have taken the place of first ones in one context.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use warpcount_inject::cuda::{Context, Function, Module};
use warpcount_inject::lock;

use crate::driver::{self, Current};
use crate::kernel::Kernel;

/// The twin that launches of a kernel use now.
#[derive(Clone)]
pub struct Choice {
    /// The kernel as it was first rewritten.
    pub first: Arc<Kernel>,
    pub kernel: Arc<Kernel>,
    pub twin: Function,
    /// How many rounds of tuning it has been through.
    pub round: usize,
}

#[derive(Default)]
pub struct TunedTwins {
    /// By the address of the first kernel. Earlier modules stay loaded beside the choice, since graphs may launch them.
    by_kernel: Mutex<HashMap<usize, (Choice, Vec<Module>)>>,
    changes: AtomicU64,
}

fn key(first: &Arc<Kernel>) -> usize {
    Arc::as_ptr(first).addr()
}

impl TunedTwins {
    /// `twin` is that of `first`, and serves until there is a better one.
    pub fn choose(&self, first: Arc<Kernel>, twin: Function) -> Choice {
        let tuned = lock(&self.by_kernel).get(&key(&first)).map(|(choice, _)| choice.clone());
        tuned.unwrap_or_else(|| Choice { kernel: Arc::clone(&first), first, twin, round: 0 })
    }

    /// Whether another twin has taken the place of that of `kernel`.
    pub fn has_replaced(&self, first: &Arc<Kernel>, kernel: &Arc<Kernel>) -> bool {
        lock(&self.by_kernel).get(&key(first)).is_some_and(|(choice, _)| !Arc::ptr_eq(&choice.kernel, kernel))
    }

    /// It grows whenever a twin is replaced.
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    /// `module` holds the new twin.
    pub fn insert(&self, choice: Choice, module: Module) {
        let mut by_kernel = lock(&self.by_kernel);
        let mut modules = by_kernel.remove(&key(&choice.first)).map(|(_, modules)| modules).unwrap_or_default();
        modules.push(module);
        by_kernel.insert(key(&choice.first), (choice, modules));
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    /// The program has unloaded the first kernels for which `is_gone` holds.
    pub fn unload(&self, context: Context, is_gone: impl Fn(&Arc<Kernel>) -> bool) {
        let gone: Vec<_> = lock(&self.by_kernel).extract_if(|_, (choice, _)| is_gone(&choice.first)).collect();
        if let Some(Ok(_current)) = (!gone.is_empty()).then(|| Current::new(context)) {
            gone.into_iter().flat_map(|(_, (_, modules))| modules).for_each(driver::unload_module);
        }
    }

    /// The context has taken its modules with it.
    pub fn forget(&self) {
        lock(&self.by_kernel).clear();
    }
}
