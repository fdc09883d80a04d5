//! One host thread's view of global memory during a launch. It finds allocations without taking a lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::registry::Region;
use crate::{Allocation, Memory, MemoryKind};

pub struct Global {
    /// For each instruction that accesses memory, the allocation that it used last. All are in `held`.
    last: Vec<Allocation>,
    /// Every allocation used so far. Holding them keeps their bytes mapped.
    held: BTreeMap<u64, Arc<Region>>,
}

impl Global {
    pub fn new(sites: usize) -> Self {
        Self { last: vec![Allocation { address: 0, size: 0, kind: MemoryKind::Device }; sites], held: BTreeMap::new() }
    }

    /// Whether the bytes are in one allocation. If so, they stay valid as long as this value lives.
    #[inline(always)]
    pub fn covers(&mut self, memory: &Memory, site: usize, address: u64, size: u64) -> bool {
        self.last[site].contains(address, size) || self.search(memory, site, address, size)
    }

    #[inline(never)]
    fn search(&mut self, memory: &Memory, site: usize, address: u64, size: u64) -> bool {
        let held = self.held.range(..=address).next_back().map(|(_, region)| region.allocation);
        self.last[site] = match held {
            Some(allocation) if allocation.contains(address, 1) => allocation,
            _ => match memory.region(address, 1) {
                Ok(region) => self.held.entry(region.allocation.address).or_insert(region).allocation,
                Err(_) => return false,
            },
        };
        self.last[site].contains(address, size)
    }
}
