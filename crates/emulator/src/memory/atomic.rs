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

/// Replaces a lane's 16 bytes with `new`, unless they differ from `expected`, and returns their old value.
pub fn exchange_wide(
    machine: &mut Machine,
    pointer: &Pointer,
    lane: usize,
    expected: Option<u128>,
    new: u128,
) -> Step<u128> {
    let place = pointer.locate(machine, lane, pointer.address(machine, lane), 16, Operation::Atomic)?;
    let mut guess = expected.unwrap_or(0);
    loop {
        // SAFETY: `locate` has checked bounds and alignment, and lowering that the processor has the instruction.
        let old = unsafe { compare_and_swap(place.cast(), guess, new) };
        if old == guess || expected.is_some() {
            return Ok(old);
        }
        guess = old;
    }
}

/// The standard library's `cmpxchg16b` would need libatomic.
///
/// # Safety
/// `place` must be valid and aligned, and the processor must have the instruction.
unsafe fn compare_and_swap(place: *mut u128, expected: u128, new: u128) -> u128 {
    let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
    // SAFETY: the caller's promise. `rbx`, which the compiler reserves, is restored.
    unsafe {
        std::arch::asm!(
            "xchg rsi, rbx",
            "lock cmpxchg16b [rdi]",
            "mov rbx, rsi",
            in("rdi") place,
            inout("rsi") new as u64 => _,
            in("rcx") (new >> 64) as u64,
            inout("rax") low,
            inout("rdx") high,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}
