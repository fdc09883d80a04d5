//! For callers that go launch by launch, and need the code of each.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::{Error, Function, KernelId, Profile};

/// The code of a profile's kernels, each read once.
pub struct CodeCache<'a> {
    profile: &'a Profile,
    functions: HashMap<KernelId, Vec<Function>>,
}

impl<'a> CodeCache<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, functions: HashMap::new() }
    }

    /// As [`Profile::functions`].
    pub fn functions(&mut self, kernel: KernelId) -> Result<&[Function], Error> {
        Ok(match self.functions.entry(kernel) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.profile.functions(kernel)?),
        })
    }
}
