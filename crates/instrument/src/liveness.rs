//! Which general registers and predicates a thread may still read.
//!
//! This says nothing of uniform registers: one that is dead for these lanes may be live for lanes of the same warp that
//! wait elsewhere.

use warpcount_sass::{Decoded, Guard, RegisterSet};

use crate::blocks::{Block, Blocks};
use crate::unit::Unit;

pub struct Liveness<'l> {
    unit: &'l Unit<'l>,
    blocks: &'l Blocks,
    /// For each block, what is live at its start.
    on_entry: Vec<RegisterSet>,
    /// What is live around any collective region.
    collective: RegisterSet,
}

impl<'l> Liveness<'l> {
    pub fn new(unit: &'l Unit<'l>, blocks: &'l Blocks) -> Self {
        // A block turns `live` into `read | live - written`.
        let summary = |block: &Block| {
            let instructions = unit.decoded[block.range.clone()].iter().map(effect);
            instructions.rfold((unseen_reads(unit, block), RegisterSet::EMPTY), |(read, written), (reads, writes)| {
                ((read - writes) | reads, written | writes)
            })
        };
        let summaries: Vec<_> = blocks.all.iter().map(summary).collect();
        let on_entry = vec![RegisterSet::EMPTY; blocks.all.len()];
        let mut liveness = Liveness { unit, blocks, on_entry, collective: RegisterSet::EMPTY };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (number, &(read, written)) in summaries.iter().enumerate().rev() {
                let live = read | (liveness.on_exit(number) - written);
                changed |= std::mem::replace(&mut liveness.on_entry[number], live) != live;
            }
        }
        for number in (0..blocks.all.len()).filter(|&number| blocks.all[number].is_collective) {
            liveness.collective |= liveness.on_entry[number] | liveness.on_exit(number);
        }
        liveness
    }

    pub fn on_entry(&self, block: usize) -> RegisterSet {
        self.on_entry[block] | self.joined(block)
    }

    pub fn before_last(&self, block: usize) -> RegisterSet {
        let (reads, writes) = effect(&self.unit.decoded[self.blocks.all[block].range.end - 1]);
        (self.after_last(block) - writes) | reads | self.joined(block)
    }

    /// Fills the start of `sets` with what is live before each instruction of the block.
    pub fn within(&self, block: usize, sets: &mut Vec<RegisterSet>) {
        let (range, joined) = (self.blocks.all[block].range.clone(), self.joined(block));
        let mut live = self.after_last(block);
        sets.resize(sets.len().max(range.len()), RegisterSet::EMPTY);
        for (set, decoded) in sets.iter_mut().zip(&self.unit.decoded[range]).rev() {
            let (reads, writes) = effect(decoded);
            live = (live - writes) | reads;
            *set = live | joined;
        }
    }

    fn joined(&self, block: usize) -> RegisterSet {
        if self.blocks.all[block].is_collective { self.collective } else { RegisterSet::EMPTY }
    }

    fn after_last(&self, block: usize) -> RegisterSet {
        self.on_exit(block) | unseen_reads(self.unit, &self.blocks.all[block])
    }

    fn on_exit(&self, block: usize) -> RegisterSet {
        self.blocks.successors(block).iter().fold(RegisterSet::EMPTY, |live, &next| live | self.on_entry[next])
    }
}

/// What the instruction may read, and what it is sure to overwrite.
#[inline]
fn effect(decoded: &Decoded) -> (RegisterSet, RegisterSet) {
    (decoded.reads, if decoded.guard == Guard::Always { decoded.writes } else { RegisterSet::EMPTY })
}

/// A block may end with a call of code that we cannot see, which may take its arguments in any general register.
fn unseen_reads(unit: &Unit<'_>, block: &Block) -> RegisterSet {
    let leaves = unit.leaves && block.range.clone().next_back().is_some_and(|last| unit.may_leave(last));
    if leaves { RegisterSet::GENERAL } else { RegisterSet::EMPTY }
}
