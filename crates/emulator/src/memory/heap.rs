//! The heap behind `malloc` and `free` in kernels: one allocation, made at first use and handed out first fit.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Memory, MemoryKind};

const DEFAULT_SIZE: u64 = 8 << 20;
const ALIGNMENT: u64 = 16;

#[derive(Default)]
pub struct Heap {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    chosen_size: Option<u64>,
    created: bool,
    /// Sizes by address. No two gaps touch.
    gaps: BTreeMap<u64, u64>,
    used: HashMap<u64, u64>,
}

impl Heap {
    pub fn size(&self) -> u64 {
        self.state().chosen_size.unwrap_or(DEFAULT_SIZE)
    }

    /// Returns whether it could, which is until a kernel has used the heap.
    pub fn resize(&self, size: u64) -> bool {
        let mut state = self.state();
        if !state.created {
            state.chosen_size = Some(size);
        }
        !state.created
    }

    pub(crate) fn allocate(&self, memory: &Memory, size: u64) -> Option<u64> {
        let mut state = self.state();
        if !state.created {
            let total = state.chosen_size.unwrap_or(DEFAULT_SIZE);
            state.gaps.insert(memory.allocate(total, MemoryKind::Internal).ok()?, total);
            state.created = true;
        }
        let size = size.max(1).checked_next_multiple_of(ALIGNMENT)?;
        let (&address, &gap) = state.gaps.iter().find(|&(_, &gap)| gap >= size)?;
        state.gaps.remove(&address);
        if gap > size {
            state.gaps.insert(address + size, gap - size);
        }
        state.used.insert(address, size);
        Some(address)
    }

    /// `None` if `address` is not in use.
    pub(crate) fn free(&self, address: u64) -> Option<()> {
        let mut state = self.state();
        let size = state.used.remove(&address)?;
        let end = address + size + state.gaps.remove(&(address + size)).unwrap_or(0);
        let touching = state.gaps.range(..address).next_back().filter(|&(start, size)| start + size == address);
        let start = touching.map_or(address, |(&start, _)| start);
        state.gaps.insert(start, end - start);
        Some(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_join() {
        let (heap, memory) = (Heap::default(), Memory::default());
        assert!(heap.resize(96));
        let [a, b, c] = [30; 3].map(|size| heap.allocate(&memory, size).unwrap());
        assert_eq!(heap.allocate(&memory, 1), None);
        assert!(!heap.resize(1000));
        for address in [a, c, b] {
            assert_eq!(heap.free(address), Some(()));
        }
        assert_eq!(heap.free(b), None);
        assert_eq!(heap.allocate(&memory, 96), Some(a));
    }
}
