//! Memory of our own that is kept from one comparison to the next, and grows when it must.
//!
//! Neither kind is freed when it is dropped: it goes with its context.

use std::{ptr, slice};

use warpcount_inject::cuda::Stream;

use crate::driver::{self, Address, memory};
use crate::error::Result;

#[derive(Default)]
pub struct DeviceBuffer {
    address: Address,
    bytes: u64,
}

/// Pinned words, which the device fills.
#[derive(Default)]
pub struct HostBuffer {
    address: usize,
    capacity: usize,
    /// How many the latest download asked for.
    length: usize,
}

impl DeviceBuffer {
    /// Growing loses the contents, and waits for the device.
    pub fn reserve(&mut self, bytes: u64) -> Result<Address> {
        if bytes > self.bytes {
            self.release()?;
            // Programs allocate bit by bit, and growing each time would be slow.
            let ample = bytes + (bytes / 4).min(256 << 20);
            *self = Self { address: driver::allocate(ample)?, bytes: ample };
        }
        Ok(self.address)
    }

    pub fn release(&mut self) -> Result<()> {
        let old = std::mem::take(self);
        if old.bytes == 0 { Ok(()) } else { memory::free(old.address) }
    }

    pub fn contains(&self, address: Address) -> bool {
        (self.address..self.address + self.bytes).contains(&address)
    }
}

impl HostBuffer {
    /// Growing waits for the device, so this comes before a launch that may never end.
    pub fn reserve(&mut self, words: usize) -> Result<()> {
        if words > self.capacity {
            let old = std::mem::take(self);
            if old.capacity > 0 {
                // SAFETY: we allocated it, and have just forgotten it.
                unsafe { memory::free_pinned(ptr::with_exposed_provenance_mut(old.address)) }?;
            }
            let capacity = words.next_power_of_two();
            let address = memory::allocate_pinned(capacity * size_of::<u64>())?.expose_provenance();
            *self = Self { address, capacity, length: 0 };
        }
        Ok(())
    }

    /// Enqueues a copy of so many words from the device.
    pub fn download(&mut self, from: Address, words: usize, stream: Stream) -> Result<()> {
        self.reserve(words)?;
        self.length = words;
        let to = ptr::with_exposed_provenance_mut(self.address);
        // SAFETY: there is room, and freeing the buffer waits for the device.
        unsafe { memory::download(to, from, words * size_of::<u64>(), stream) }
    }

    /// # Safety
    /// A download has been made, and has finished.
    pub unsafe fn words(&self) -> &[u64] {
        // SAFETY: the driver aligns the buffer, and nothing writes to it until the next download.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address), self.length) }
    }
}
