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
    /// The allocation, once a kernel has used the heap.
    start: Option<u64>,
    /// Sizes by address. No two gaps touch.
    gaps: BTreeMap<u64, u64>,
    used: HashMap<u64, u64>,
}

impl Heap {
    /// Returns whether it could, which is until a kernel has used the heap.
    pub fn resize(&self, size: u64) -> bool {
        let mut state = self.state();
        if state.start.is_none() {
            state.chosen_size = Some(size);
        }
        state.start.is_none()
    }

    /// Frees everything, and returns to the default size.
    pub fn reset(&self, memory: &Memory) {
        if let Some(start) = std::mem::take(&mut *self.state()).start {
            // Nothing else frees it, so this cannot fail.
            let _ = memory.free(start);
        }
    }

    /// `None` if there is no room, or if `alignment` is not a power of two.
    pub(crate) fn allocate(&self, memory: &Memory, size: u64, alignment: u64) -> Option<u64> {
        let alignment = alignment.is_power_of_two().then(|| alignment.max(ALIGNMENT))?;
        let mut state = self.state();
        if state.start.is_none() {
            let total = state.chosen_size.unwrap_or(DEFAULT_SIZE);
            let start = memory.allocate(total, MemoryKind::Internal).ok()?;
            state.gaps.insert(start, total);
            state.start = Some(start);
        }
        let size = size.max(1).checked_next_multiple_of(ALIGNMENT)?;
        let (gap, address) = state.gaps.iter().find_map(|(&start, &room)| {
            let address = start.checked_next_multiple_of(alignment)?;
            (address.checked_add(size)? <= start + room).then_some((start..start + room, address))
        })?;
        state.gaps.remove(&gap.start);
        for rest in [gap.start..address, address + size..gap.end].into_iter().filter(|rest| !rest.is_empty()) {
            state.gaps.insert(rest.start, rest.end - rest.start);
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
        let [a, b, c] = [30; 3].map(|size| heap.allocate(&memory, size, 1).unwrap());
        assert_eq!(heap.allocate(&memory, 1, 1), None);
        assert!(!heap.resize(1000));
        for address in [a, c, b] {
            assert_eq!(heap.free(address), Some(()));
        }
        assert_eq!(heap.free(b), None);
        assert_eq!(heap.allocate(&memory, 96, 1), Some(a));
    }

    #[test]
    fn what_alignment_skips_stays_free() {
        let (heap, memory) = (Heap::default(), Memory::default());
        let [first, aligned, next] = [1, 256, 1].map(|alignment| heap.allocate(&memory, 16, alignment).unwrap());
        assert_eq!([aligned, next], [first + 256, first + 16]);
        assert_eq!(heap.allocate(&memory, 16, 48), None);
    }
}
