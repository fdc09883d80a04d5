//! Atomic updates, made with the host's own atomic instructions so that they hold between all threads of the process.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use super::locate::Pointer;
use crate::Operation;
use crate::fault::Step;
use crate::machine::Machine;

/// Replaces the 4 or 8 bytes at `address` with `change` of their old value, which it returns.
pub fn update(
    machine: &mut Machine,
    pointer: &Pointer,
    lane: usize,
    address: u64,
    bytes: u32,
    change: impl Fn(u64) -> u64,
) -> Step<u64> {
    let place = pointer.locate(machine, lane, address, bytes, Operation::Atomic)?;
    // SAFETY: `locate` has checked bounds and alignment.
    Ok(unsafe {
        match bytes {
            4 => AtomicU32::from_ptr(place.cast()).update(SeqCst, SeqCst, |old| change(old.into()) as u32).into(),
            _ => AtomicU64::from_ptr(place.cast()).update(SeqCst, SeqCst, change),
        }
    })
}
