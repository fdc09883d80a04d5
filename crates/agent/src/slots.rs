//! Device memory for counters. A slot is all zero whenever no launch is using it.
//!
//! Launches on one stream follow each other, so they share a slot. Another stream may take it over once all its
//! results are in. Nothing is freed before its context ends, because freeing waits for the device.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use warpcount_inject::cuda::Stream;
use warpcount_inject::lock;
use warpcount_instrument::COUNTER_ALIGNMENT;

use crate::driver::{self, Address, RelaxedCapture};
use crate::error::Result;

const SMALLEST_SLOT: u64 = 1 << 20;
/// Small requests are cut from allocations of this size.
const CHUNK_BYTES: u64 = 16 << 20;
const NO_STREAM: u64 = u64::MAX;

struct Slot {
    address: Address,
    bytes: u64,
    /// The stream of its launches in flight.
    stream: AtomicU64,
    in_flight: AtomicU32,
    claimed: AtomicBool,
    is_zero: AtomicBool,
    /// The first clearing counts as in flight, and the next launch takes that count over.
    is_clearing: AtomicBool,
}

/// The sole right to enqueue work that uses a slot.
pub struct Claim(Arc<Slot>);

/// Keeps other streams from a slot until it is dropped, with the launch's result.
pub struct InFlight(Arc<Slot>);

#[derive(Default)]
pub struct Slots {
    all: Mutex<Vec<Arc<Slot>>>,
    /// What is left of the latest chunk.
    rest: Mutex<std::ops::Range<Address>>,
}

impl Slots {
    /// Memory in the current context that lasts as long as it does.
    pub fn allocate(&self, bytes: u64) -> Result<Address> {
        let alignment = u64::from(COUNTER_ALIGNMENT);
        let bytes = bytes.next_multiple_of(alignment);
        let allocate = |bytes| {
            let _relaxed = RelaxedCapture::new();
            driver::allocate(bytes + alignment).map(|address| address.next_multiple_of(alignment))
        };
        if bytes >= CHUNK_BYTES {
            return allocate(bytes);
        }
        let mut rest = lock(&self.rest);
        if rest.end - rest.start < bytes {
            let start = allocate(CHUNK_BYTES)?;
            *rest = start..start + CHUNK_BYTES;
        }
        rest.start += bytes;
        Ok(rest.start - bytes)
    }

    /// A slot for work on the stream of this id, or with `None` on any streams, which the caller then orders itself.
    pub fn claim(&self, stream: Option<u64>, bytes: u64) -> Result<Claim> {
        let fits = |slot: &&Arc<Slot>| {
            slot.bytes >= bytes
                && !slot.claimed.load(Ordering::Acquire)
                && (Some(slot.stream.load(Ordering::Relaxed)) == stream || slot.in_flight.load(Ordering::Acquire) == 0)
        };
        let mut all = lock(&self.all);
        let slot = match all.iter().filter(fits).min_by_key(|slot| slot.bytes) {
            Some(slot) => Arc::clone(slot),
            None => {
                let bytes = bytes.next_power_of_two().max(SMALLEST_SLOT);
                let address = self.allocate(bytes)?;
                let (stream, in_flight, claimed, is_zero, is_clearing) = Default::default();
                let slot = Arc::new(Slot { address, bytes, stream, in_flight, claimed, is_zero, is_clearing });
                all.push(Arc::clone(&slot));
                slot
            }
        };
        slot.claimed.store(true, Ordering::Relaxed);
        slot.stream.store(stream.unwrap_or(NO_STREAM), Ordering::Relaxed);
        Ok(Claim(slot))
    }
}

impl Claim {
    pub fn address(&self) -> Address {
        self.0.address
    }

    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// Zeroes a new slot, in the stream's order. Other streams cannot rely on that until a result has come, so if no
    /// drain follows, the slot stays this stream's for good.
    pub fn prepare(&self, stream: Stream) -> Result<()> {
        if !self.0.is_zero.load(Ordering::Relaxed) {
            driver::clear(self.0.address, self.0.bytes, stream)?;
            self.0.is_zero.store(true, Ordering::Relaxed);
            self.0.in_flight.fetch_add(1, Ordering::Relaxed);
            self.0.is_clearing.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn in_flight(&self) -> InFlight {
        if !self.0.is_clearing.swap(false, Ordering::Relaxed) {
            self.0.in_flight.fetch_add(1, Ordering::Relaxed);
        }
        InFlight(Arc::clone(&self.0))
    }

    /// Takes the slot out of use for good, because work that no drain follows may still write to it.
    pub fn abandon(self) {
        std::mem::forget(self);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claimed.store(false, Ordering::Release);
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Ordering::Release);
    }
}
