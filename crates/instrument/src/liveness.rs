//! Which general registers and predicates a thread may still read.
//!
//! This says nothing of uniform registers: one that is dead for these lanes may be live for lanes of the same warp that
//! wait elsewhere.

use warpcount_sass::{Guard, RegisterSet};

use crate::blocks::{Block, Blocks, is_collective};
use crate::unit::Unit;

pub struct Liveness {
    /// For each block, what is live at its start.
    on_entry: Vec<RegisterSet>,
    /// What is live around any collective region.
    collective: RegisterSet,
}

impl Liveness {
    pub fn new(unit: &Unit<'_>, blocks: &Blocks) -> Self {
        let through = |block: &Block, live| block.range.clone().rfold(live, |live, index| before(unit, index, live));
        // A block turns `live` into `read | live & kept`.
        let summaries: Vec<_> = blocks
            .all
            .iter()
            .map(|block| (through(block, RegisterSet::EMPTY), through(block, RegisterSet::ALL)))
            .collect();
        let mut liveness =
            Liveness { on_entry: vec![RegisterSet::EMPTY; blocks.all.len()], collective: RegisterSet::EMPTY };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (number, (block, &(read, kept))) in blocks.all.iter().zip(&summaries).enumerate().rev() {
                let live = read | liveness.on_exit(block) & kept;
                changed |= std::mem::replace(&mut liveness.on_entry[number], live) != live;
            }
        }
        for (number, block) in blocks.all.iter().enumerate().filter(|(_, block)| is_collective(unit, block)) {
            liveness.collective |= liveness.on_entry[number] | liveness.on_exit(block);
        }
        liveness
    }

    /// What is live before each instruction of the block.
    pub fn within(&self, unit: &Unit<'_>, block: &Block) -> Vec<RegisterSet> {
        let mut live = self.on_exit(block);
        let joined = if is_collective(unit, block) { self.collective } else { RegisterSet::EMPTY };
        let mut sets = vec![RegisterSet::EMPTY; block.range.len()];
        for (set, index) in sets.iter_mut().zip(block.range.clone()).rev() {
            live = before(unit, index, live);
            *set = live | joined;
        }
        sets
    }

    fn on_exit(&self, block: &Block) -> RegisterSet {
        block.successors.iter().fold(RegisterSet::EMPTY, |live, &successor| live | self.on_entry[successor])
    }
}

fn before(unit: &Unit<'_>, index: usize, after: RegisterSet) -> RegisterSet {
    let decoded = &unit.decoded[index];
    let live = if decoded.guard == Guard::Always { after - decoded.writes } else { after } | decoded.reads;
    // Code that we cannot see may take its arguments in any general register.
    if unit.may_leave(index) { live | RegisterSet::GENERAL } else { live }
}
