//! Gives twins what the program has set on their kernels.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use warpcount_inject::cuda::Function;
use warpcount_inject::lock;

use crate::driver;
use crate::error::Result;

/// What a program can set: dynamic shared memory, the carve-out, the cluster's shape, its portability and its policy,
/// and the mode of shared memory.
const ATTRIBUTES: [c_int; 9] = [8, 9, 10, 11, 12, 13, 14, 15, 17];
/// Its count of changes follows those of the attributes.
const CACHE_CONFIG: usize = ATTRIBUTES.len();

type Changes = [AtomicU64; ATTRIBUTES.len() + 1];

/// Counts the changes to any function. Libraries make one before every launch, so each setting has its own count.
#[derive(Default)]
pub struct Preferences {
    changes: Changes,
    /// The driver has no call that reads these back.
    cache_configs: Mutex<HashMap<Function, c_int>>,
}

/// For each setting, one more than the count of changes when a twin last took it.
#[derive(Default)]
pub struct Forwarded(Changes);

impl Preferences {
    pub fn attribute_changed(&self, attribute: c_int) {
        if let Some(setting) = ATTRIBUTES.iter().position(|&known| known == attribute) {
            self.changes[setting].fetch_add(1, Ordering::Release);
        }
    }

    pub fn cache_config_changed(&self, handle: Function, config: c_int) {
        lock(&self.cache_configs).insert(handle, config);
        self.changes[CACHE_CONFIG].fetch_add(1, Ordering::Release);
    }

    /// `original` is the program's handle, and the `CUfunction` behind it.
    pub fn forward(&self, original: [Function; 2], twin: Function, forwarded: &Forwarded) -> Result<()> {
        for (setting, (changes, seen)) in self.changes.iter().zip(&forwarded.0).enumerate() {
            let now = changes.load(Ordering::Acquire) + 1;
            if seen.load(Ordering::Acquire) != now {
                match ATTRIBUTES.get(setting) {
                    Some(&attribute) => copy_attribute(original[1], twin, attribute)?,
                    None => self.copy_cache_config(original, twin)?,
                }
                seen.store(now, Ordering::Release);
            }
        }
        Ok(())
    }

    fn copy_cache_config(&self, original: [Function; 2], twin: Function) -> Result<()> {
        let config = original.iter().rev().find_map(|handle| lock(&self.cache_configs).get(handle).copied());
        config.map_or(Ok(()), |config| driver::set_cache_config(twin, config))
    }
}

fn copy_attribute(kernel: Function, twin: Function, attribute: c_int) -> Result<()> {
    // Older devices and drivers lack some.
    let Ok(value) = driver::function_attribute(kernel, attribute) else { return Ok(()) };
    if driver::function_attribute(twin, attribute)? == value {
        return Ok(());
    }
    driver::set_function_attribute(twin, attribute, value)
}
