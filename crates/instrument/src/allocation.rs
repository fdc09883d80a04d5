//! Which general registers exist at each instruction.
//!
//! A twin never needs a larger register allocation than its kernel, so the same launches fit, cooperative ones too.

use std::ops::Range;

use warpcount_sass::{Register, RegisterSet};

use crate::blocks::Blocks;
use crate::unit::Unit;

/// A function's register count is this much above the registers that it may use.
pub const HARDWARE_REGISTERS: u32 = 2;
const ALLOCATION_STEP: u32 = 8;
/// Up to here registers never limit how many threads an SM holds.
const FREE_ALLOCATION: u32 = 32;
const MOST_REGISTERS: u32 = 255;
/// `USETMAXREG` can shrink a warp to this many.
const SMALLEST_RESIZE: u32 = 24;

/// The largest register count that takes no more of an SM than the kernel's.
pub fn allocation(unit: &Unit<'_>) -> u32 {
    unit.kernel().registers.min(MOST_REGISTERS).next_multiple_of(ALLOCATION_STEP).clamp(FREE_ALLOCATION, MOST_REGISTERS)
}

/// How many general registers exist at every instruction.
pub fn usable_everywhere(unit: &Unit<'_>) -> u8 {
    ((if unit.resizes { SMALLEST_RESIZE } else { allocation(unit) }) - HARDWARE_REGISTERS) as u8
}

/// How many general registers exist, instruction by instruction.
///
/// `USETMAXREG` changes that number, and may fail. So after one we rely only on what the kernel shows: a register
/// exists if every path since then has named it or a higher one.
pub struct Usable {
    everywhere: u8,
    /// Empty unless the kernel resizes.
    by_instruction: Vec<u8>,
}

impl Usable {
    pub fn new(unit: &Unit<'_>, blocks: &Blocks) -> Self {
        let everywhere = usable_everywhere(unit);
        if !unit.resizes {
            return Self { everywhere, by_instruction: Vec::new() };
        }
        // For each block, whether it resizes, and what it shows after its last resize.
        let summary = |range: Range<usize>| {
            let resize = range.clone().rfind(|&index| unit.decoded[index].mnemonic == "USETMAXREG");
            (resize.is_some(), shown_by(unit, resize.unwrap_or(range.start)..range.end).max(everywhere))
        };
        let summaries: Vec<_> = blocks.all.iter().map(|block| summary(block.range.clone())).collect();
        let mut on_entry = vec![None; blocks.all.len()];
        let mut todo = vec![(0, below_hardware(unit.kernel().registers.saturating_sub(HARDWARE_REGISTERS)))];
        while let Some((number, usable)) = todo.pop() {
            if on_entry[number].is_none_or(|known| usable < known) {
                on_entry[number] = Some(usable);
                let (resizes, shown) = summaries[number];
                let on_exit = if resizes { shown } else { usable.max(shown) };
                todo.extend(blocks.successors(number).iter().map(|&successor| (successor, on_exit)));
            }
        }
        let mut by_instruction = Vec::with_capacity(unit.len());
        for ((block, usable), (resizes, shown)) in blocks.real().iter().zip(on_entry).zip(summaries) {
            let usable = if resizes { everywhere } else { usable.unwrap_or_default().max(shown) };
            by_instruction.resize(block.range.end, usable);
        }
        Self { everywhere, by_instruction }
    }

    pub fn before(&self, index: usize) -> RegisterSet {
        RegisterSet::general_below(self.by_instruction.get(index).copied().unwrap_or(self.everywhere))
    }
}

/// How many registers these instructions prove to exist.
fn shown_by(unit: &Unit<'_>, range: Range<usize>) -> u8 {
    let named = unit.decoded[range].iter().fold(RegisterSet::EMPTY, |all, each| all | each.reads | each.writes);
    match (named & RegisterSet::GENERAL).iter().last() {
        Some(Register::General(highest)) => below_hardware(u32::from(highest) + 1),
        _ => 0,
    }
}

/// Leaves out the top of the last allocation step, which may be the hardware's.
fn below_hardware(count: u32) -> u8 {
    count.min(count.next_multiple_of(ALLOCATION_STEP).min(MOST_REGISTERS).saturating_sub(HARDWARE_REGISTERS)) as u8
}
