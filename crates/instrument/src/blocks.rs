//! Blocks: runs of instructions that the same lanes execute together, and the paths of one thread between them.
//!
//! A block ends wherever the active lanes can change, not just at branches.

use std::ops::Range;

use warpcount_sass::{Flow, Guard};

use crate::Refusal;
use crate::unit::Unit;

pub struct Block {
    pub range: Range<usize>,
    /// Indices into [`Blocks::all`].
    pub successors: Vec<usize>,
}

pub struct Blocks {
    /// In the order of the code. Two empty blocks follow: every indirect call passes through the first, and every
    /// return through the second.
    pub all: Vec<Block>,
    /// In ascending order: the instructions that a computed address may lead to.
    pub entries: Vec<usize>,
}

impl Blocks {
    pub fn new(unit: &Unit<'_>) -> Result<Self, Refusal> {
        let callees: Vec<usize> = unit.symbols.values().copied().filter(|&index| index != 0).collect();
        let is_call = |flow| matches!(flow, Flow::Call { .. } | Flow::IndexedCall { .. } | Flow::AbsoluteCall { .. });
        let mut return_sites: Vec<usize> =
            (1..unit.len()).filter(|&index| is_call(unit.decoded[index - 1].flow)).collect();
        return_sites.extend(unit.relocations.values().flatten().filter_map(|each| unit.relocated_target(each)));
        let mut entries = [&[0][..], &callees, &return_sites].concat();
        entries.extend(unit.tables.values().flatten());
        entries.sort_unstable();
        entries.dedup();

        let starts = starts(unit, &entries)?;
        let block_at = |index: usize| starts.partition_point(|&start| start < index);
        let (calls, returns) = (starts.len(), starts.len() + 1);
        let mut all = Vec::with_capacity(starts.len() + 2);
        for (&start, end) in starts.iter().zip(starts[1..].iter().copied().chain([unit.len()])) {
            let last = end - 1;
            let mut successors: Vec<usize> = match unit.decoded[last].flow {
                Flow::Branch { .. } | Flow::Call { .. } | Flow::BeginCollective { .. } => {
                    unit.relative_target(last).map(block_at).into_iter().collect()
                }
                Flow::IndexedBranch { .. } => {
                    let table =
                        unit.tables.get(&last).ok_or(Refusal::at(last, "an indexed branch lists no targets"))?;
                    table.iter().copied().map(block_at).collect()
                }
                Flow::IndexedCall { .. } | Flow::AbsoluteCall { .. } => {
                    vec![unit.relocated_callee(last).map_or(calls, block_at)]
                }
                Flow::Return { .. } => vec![returns],
                _ => Vec::new(),
            };
            if end < unit.len() && may_fall_through(unit, last) {
                successors.push(block_at(end));
            }
            all.push(Block { range: start..end, successors });
        }
        for targets in [callees, return_sites] {
            all.push(Block { range: 0..0, successors: targets.into_iter().map(block_at).collect() });
        }
        Ok(Blocks { all, entries })
    }

    /// The blocks that hold instructions.
    pub fn real(&self) -> &[Block] {
        &self.all[..self.all.len() - 2]
    }
}

pub fn may_fall_through(unit: &Unit<'_>, index: usize) -> bool {
    let decoded = &unit.decoded[index];
    match decoded.flow {
        Flow::Branch { conditional, .. }
        | Flow::IndexedBranch { conditional, .. }
        | Flow::Return { conditional, .. }
        | Flow::Exit { conditional } => conditional || decoded.guard != Guard::Always,
        _ => true,
    }
}

/// Whether the relative operand is only what a register is added to.
pub fn is_indexed(flow: Flow) -> bool {
    matches!(flow, Flow::IndexedBranch { .. } | Flow::IndexedCall { .. } | Flow::Return { .. })
}

/// Whether the block is the inside of a collective region. Lanes that wait at other regions join in there, with their
/// own live registers, and go back to their own places afterwards.
pub fn is_collective(unit: &Unit<'_>, block: &Block) -> bool {
    block.range.clone().last().is_some_and(|last| unit.decoded[last].flow == Flow::EndCollective)
}

/// The first instruction of every block, in ascending order.
fn starts(unit: &Unit<'_>, entries: &[usize]) -> Result<Vec<usize>, Refusal> {
    let mut starts = entries.to_vec();
    let mut open = None;
    for (index, decoded) in unit.decoded.iter().enumerate() {
        if !is_indexed(decoded.flow) {
            starts.extend(unit.relative_target(index));
        }
        match (decoded.flow, open) {
            (Flow::Next, _) | (Flow::Regroup, Some(_)) => continue,
            (Flow::PrepareReconvergence { .. } | Flow::LoadAddress { .. }, None) => continue,
            (Flow::BeginCollective { .. }, None) => open = Some(index),
            (Flow::EndCollective, Some(begin)) if unit.relative_target(begin) == Some(index + 1) => open = None,
            (_, Some(_)) | (Flow::EndCollective, None) => {
                return Err(Refusal::at(index, "control flow in a collective region"));
            }
            (_, None) => {}
        }
        starts.push(index + 1);
    }
    starts.retain(|&start| start < unit.len());
    starts.sort_unstable();
    starts.dedup();
    Ok(starts)
}
