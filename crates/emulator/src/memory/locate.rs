//! From an instruction's address to host memory, or to the reason why there is none.

use super::{LOCAL_WINDOW, OFFSET_BITS, OFFSET_MASK, SHARED_WINDOW};
use crate::fault::{Step, Trap};
use crate::machine::Machine;
use crate::rows::{Source, split};
use crate::{Access, Cause, Operation, Space};

/// How an instruction's addresses are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    Global,
    /// Global, unless they fall in the window of shared or local memory.
    Generic,
    /// In the block's own shared memory.
    Shared,
    /// In the shared memory of the block that they name.
    Cluster,
    Local,
    Constant(u8),
}

/// The memory operand of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub addressing: Addressing,
    pub base: [Source; 2],
    pub offset: i64,
    /// The instruction's place in [`Global`](super::global::Global).
    pub site: usize,
}

impl Pointer {
    #[inline(always)]
    pub fn address(&self, machine: &Machine, lane: usize) -> u64 {
        machine.registers.wide(self.base, lane).wrapping_add_signed(self.offset)
    }

    /// Replaces generic addressing with the kind that `address` calls for.
    #[inline(always)]
    pub fn resolve(&self, address: u64) -> Addressing {
        match (self.addressing, split(address)[1]) {
            (Addressing::Generic, SHARED_WINDOW) => Addressing::Cluster,
            (Addressing::Generic, LOCAL_WINDOW) => Addressing::Local,
            (Addressing::Generic, _) => Addressing::Global,
            (addressing, _) => addressing,
        }
    }

    /// Where `size` bytes at `address` are in host memory, valid until the step ends.
    ///
    /// `None` if they are out of bounds, local and so not contiguous, or the tiles' state.
    #[inline(always)]
    pub fn span(&self, machine: &mut Machine, address: u64, size: u64) -> Option<*mut u8> {
        let global = |machine: &mut Machine, address: u64| {
            let covered = machine.global.covers(machine.context.device.memory(), self.site, address, size);
            covered.then_some(address as *mut u8)
        };
        let low = address as u32;
        match self.resolve(address) {
            Addressing::Global | Addressing::Generic => global(machine, address),
            addressing @ (Addressing::Shared | Addressing::Cluster) => {
                machine.shared.span(owner(machine, addressing, low), low & OFFSET_MASK, size)
            }
            Addressing::Constant(bank) => {
                let bank = machine.context.banks.get(bank)?;
                let address = bank.address + u64::from(low);
                if bank.contains(address, size) { global(machine, address) } else { None }
            }
            Addressing::Local => None,
        }
    }

    /// The checked host address of one lane's access, which is not to local memory.
    #[inline(always)]
    pub fn locate(
        &self,
        machine: &mut Machine,
        lane: usize,
        address: u64,
        bytes: u32,
        why: Operation,
    ) -> Step<*mut u8> {
        let place = if address.is_multiple_of(bytes.into()) { self.span(machine, address, bytes.into()) } else { None };
        place
            .or_else(|| self.in_tile_state(machine, address, bytes))
            .ok_or_else(|| self.fault(machine, lane, address, bytes, why))
    }

    #[cold]
    fn in_tile_state(&self, machine: &mut Machine, address: u64, bytes: u32) -> Option<*mut u8> {
        let (addressing, low) = (self.resolve(address), address as u32);
        if !matches!(addressing, Addressing::Shared | Addressing::Cluster) || !low.is_multiple_of(bytes) {
            return None;
        }
        machine.shared.span_of_tile_state(owner(machine, addressing, low), low & OFFSET_MASK, bytes.into())
    }

    /// Explains why an access has failed.
    #[cold]
    pub fn fault(&self, machine: &Machine, lane: usize, address: u64, bytes: u32, operation: Operation) -> Box<Trap> {
        let low = address as u32;
        let (space, address) = match self.resolve(address) {
            Addressing::Global | Addressing::Generic => (Space::Global, address),
            Addressing::Shared | Addressing::Cluster => (Space::Shared, low.into()),
            Addressing::Local => (Space::Local, low.into()),
            Addressing::Constant(_) => (Space::Constant, low.into()),
        };
        let access = Access { operation, space, address, bytes };
        let out_of_bounds = |nearest| Cause::OutOfBounds { access, nearest };
        let cause = match space {
            _ if !address.is_multiple_of(bytes.into()) => Cause::Misaligned(access),
            Space::Global => out_of_bounds(machine.context.device.memory().nearest(address)),
            Space::Local => machine.local.overflow(low).unwrap_or(out_of_bounds(None)),
            Space::Shared | Space::Constant => out_of_bounds(None),
        };
        cause.in_lane(lane)
    }
}

/// The rank of the block whose shared memory an address is in.
#[inline(always)]
fn owner(machine: &Machine, addressing: Addressing, address: u32) -> u32 {
    if addressing == Addressing::Shared { machine.status.rank } else { address >> OFFSET_BITS }
}
