//! Which histograms describe each instruction.
//!
//! The spool wants that for every instruction. Here it is kept by block, since most twins of a module never run.

use warpcount_spool::{BranchProbes, Function, GuardProbe, Probes};

use crate::unit::Unit;

/// Instructions are named by their index in the unit.
#[derive(Clone, Debug)]
pub struct Description {
    /// Each function's name, and its number of instructions.
    functions: Vec<(String, usize)>,
    /// Where each block ends, and the histogram of its active lanes.
    blocks: Vec<(u32, u32)>,
    guards: Vec<(u32, GuardProbe)>,
    branches: Vec<(u32, BranchProbes)>,
}

impl Description {
    pub fn new(unit: &Unit<'_>, blocks: usize) -> Self {
        Self {
            functions: unit.pieces.iter().map(|piece| (piece.function.name.to_owned(), piece.range.len())).collect(),
            blocks: Vec::with_capacity(blocks),
            guards: Vec::with_capacity(unit.guarded),
            branches: Vec::with_capacity(blocks),
        }
    }

    /// The next block, in the order of the code.
    pub fn add_block(&mut self, end: usize, active: u32) {
        self.blocks.push((end as u32, active));
    }

    pub fn add_guard(&mut self, index: usize, guard: GuardProbe) {
        self.guards.push((index as u32, guard));
    }

    pub fn add_branch(&mut self, index: usize, branch: Option<BranchProbes>) {
        self.branches.extend(branch.map(|branch| (index as u32, branch)));
    }

    /// The histogram of this instruction's guard, if that was the last one added.
    pub fn last_guard(&self, index: usize) -> Option<u32> {
        match self.guards.last() {
            Some(&(at, GuardProbe::Histogram(histogram))) if at as usize == index => Some(histogram),
            _ => None,
        }
    }

    pub fn instructions(&self) -> Vec<Probes> {
        let mut all = Vec::new();
        for &(end, active) in &self.blocks {
            all.resize(end as usize, Probes::new(active, GuardProbe::Unguarded));
        }
        for &(index, guard) in &self.guards {
            all[index as usize].guard = guard;
        }
        for &(index, branch) in &self.branches {
            all[index as usize].branch = Some(branch);
        }
        all
    }

    pub fn functions(&self) -> Vec<Function> {
        let mut all = self.instructions().into_iter();
        let function = |(name, length): &(String, usize)| Function {
            name: name.clone(),
            instructions: all.by_ref().take(*length).collect(),
        };
        self.functions.iter().map(function).collect()
    }
}
