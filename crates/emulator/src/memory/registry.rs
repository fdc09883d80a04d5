//! The allocations that kernels may touch.
//!
//! A device address is the host address of the same byte, so managed and pinned memory need no copies. Allocations
//! never overlap. One that is freed while a kernel uses it stays mapped until that launch ends.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: MemoryKind,
}

/// Kernels treat all kinds alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    Managed,
    Pinned,
    /// The program's own memory, from [`Memory::register`].
    Registered,
    /// A module's variables and constant banks, or the heap of kernels.
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    #[error("the host has no {0} bytes of memory to spare")]
    Exhausted(u64),
    #[error("no allocation starts at {0:#x}")]
    NotAllocated(u64),
    #[error("the {size} bytes at {address:#x} are not inside one allocation")]
    OutOfBounds { address: u64, size: u64 },
    #[error("the memory at {0:#x} overlaps an allocation")]
    Overlap(u64),
}

impl Allocation {
    #[inline(always)]
    pub fn contains(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset < self.size && size <= self.size - offset
    }
}

/// Keeps an allocation's bytes alive.
pub(super) struct Region {
    pub allocation: Allocation,
    /// What to give back to the host's allocator, if the bytes came from there.
    owned: Option<(usize, Layout)>,
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Some((start, layout)) = self.owned {
            // SAFETY: `allocate` got `start` with this layout, and nothing else holds the region.
            unsafe { std::alloc::dealloc(start as *mut u8, layout) };
        }
    }
}

type Regions = BTreeMap<u64, Arc<Region>>;

#[derive(Default)]
pub struct Memory {
    regions: RwLock<Regions>,
}

impl Memory {
    /// Zeroed memory, aligned as `cudaMalloc` aligns it. Pages of a large allocation cost nothing until they are used.
    pub fn allocate(&self, size: u64, kind: MemoryKind) -> Result<u64, MemoryError> {
        const ALIGNMENT: usize = 512;
        // Aligning by hand lets the allocator use calloc. The slack also keeps a small overrun out of the neighbour.
        let padded = usize::try_from(size).ok().and_then(|size| size.checked_add(2 * ALIGNMENT));
        let layout = padded.and_then(|size| Layout::array::<u8>(size).ok()).ok_or(MemoryError::Exhausted(size))?;
        // SAFETY: the layout is not empty.
        let start = unsafe { std::alloc::alloc_zeroed(layout) } as usize;
        if start == 0 {
            return Err(MemoryError::Exhausted(size));
        }
        let address = start.next_multiple_of(ALIGNMENT) as u64;
        let region = Region { allocation: Allocation { address, size, kind }, owned: Some((start, layout)) };
        self.regions_mut().insert(address, Arc::new(region));
        Ok(address)
    }

    /// Lets kernels use memory of the host program.
    ///
    /// # Safety
    /// The bytes must stay readable and writable until they are passed to [`Self::free`] and all launches have ended.
    pub unsafe fn register(&self, address: u64, size: u64, kind: MemoryKind) -> Result<(), MemoryError> {
        let end = address.checked_add(size.max(1)).ok_or(MemoryError::OutOfBounds { address, size })?;
        let mut regions = self.regions_mut();
        let before = regions.range(..end).next_back().map(|(_, region)| region.allocation);
        if before.is_some_and(|before| before.address + before.size.max(1) > address) {
            return Err(MemoryError::Overlap(address));
        }
        regions.insert(address, Arc::new(Region { allocation: Allocation { address, size, kind }, owned: None }));
        Ok(())
    }

    /// Undoes [`Self::allocate`] or [`Self::register`].
    pub fn free(&self, address: u64) -> Result<Allocation, MemoryError> {
        self.regions_mut().remove(&address).map(|region| region.allocation).ok_or(MemoryError::NotAllocated(address))
    }

    /// The allocation that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.region(address, 1).ok().map(|region| region.allocation)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        if !bytes.is_empty() {
            let _alive = self.region(address, bytes.len() as u64)?;
            // SAFETY: the range is inside a live region.
            unsafe { std::ptr::copy(address as *const u8, bytes.as_mut_ptr(), bytes.len()) };
        }
        Ok(())
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        if !bytes.is_empty() {
            let _alive = self.region(address, bytes.len() as u64)?;
            // SAFETY: the range is inside a live region.
            unsafe { std::ptr::copy(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        }
        Ok(())
    }

    pub(super) fn region(&self, address: u64, size: u64) -> Result<Arc<Region>, MemoryError> {
        let regions = self.regions();
        let before = regions.range(..=address).next_back().map(|(_, region)| region);
        let region = before.filter(|region| region.allocation.contains(address, size));
        region.cloned().ok_or(MemoryError::OutOfBounds { address, size })
    }

    /// The allocation that a stray access was most likely meant for.
    pub(super) fn nearest(&self, address: u64) -> Option<Allocation> {
        const FAR: u64 = 1 << 20;
        let regions = self.regions();
        let neighbours = [regions.range(..=address).next_back(), regions.range(address..).next()];
        let distance = |a: &Allocation| address.abs_diff(address.clamp(a.address, a.address + a.size));
        let nearest = neighbours.into_iter().flatten().map(|(_, region)| region.allocation).min_by_key(distance);
        nearest.filter(|allocation| distance(allocation) < FAR)
    }

    fn regions(&self) -> RwLockReadGuard<'_, Regions> {
        self.regions.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn regions_mut(&self) -> RwLockWriteGuard<'_, Regions> {
        self.regions.write().unwrap_or_else(PoisonError::into_inner)
    }
}
