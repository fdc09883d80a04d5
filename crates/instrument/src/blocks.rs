//! Blocks: runs of instructions that the same lanes execute together, and the paths of one thread between them.
//!
//! A block ends wherever the active lanes can change, not just at branches.

use std::ops::Range;

use warpcount_sass::{Flow, Guard};

use crate::Refusal;
use crate::unit::Unit;

pub struct Block {
    pub range: Range<usize>,
    /// Whether it is the inside of a collective region. Lanes that wait at other regions join in there, with their
    /// own live registers, and go back to their own places afterwards.
    pub is_collective: bool,
    /// Its part of [`Blocks::edges`].
    edges: Range<usize>,
}

pub struct Blocks {
    /// In the order of the code. Two empty blocks follow: every indirect call passes through the first, and every
    /// return through the second.
    pub all: Vec<Block>,
    /// In ascending order: the instructions that a computed address may lead to.
    pub entries: Vec<usize>,
    /// Whether the code computes addresses, which its twin must then keep valid.
    pub computes_addresses: bool,
    edges: Vec<usize>,
    /// For each instruction that starts a block, its number.
    numbers: Vec<u32>,
}

impl Blocks {
    pub fn new(unit: &Unit<'_>) -> Result<Self, Refusal> {
        let callees: Vec<usize> = unit.symbols.values().copied().filter(|&index| index != 0).collect();
        let mut return_sites: Vec<usize> =
            unit.relocations.values().flatten().filter_map(|each| unit.relocated_target(each)).collect();
        for &index in &unit.control {
            match unit.decoded[index].flow {
                Flow::Call { .. } | Flow::IndexedCall { .. } | Flow::AbsoluteCall { .. } if index + 1 < unit.len() => {
                    return_sites.push(index + 1)
                }
                Flow::LoadAddress { .. } => return_sites.extend(unit.relative_target(index)),
                _ => {}
            }
        }
        let mut entries = [&[0][..], &callees, &return_sites].concat();
        entries.extend(unit.tables.values().flatten());
        entries.sort_unstable();
        entries.dedup();

        let starts = starts(unit, &entries)?;
        let mut numbers = vec![0; unit.len()];
        (0..).zip(&starts).for_each(|(number, &start)| numbers[start] = number);
        let block_at = |index: usize| numbers[index] as usize;
        let (calls, returns) = (starts.len(), starts.len() + 1);
        let (mut all, mut edges) = (Vec::with_capacity(starts.len() + 2), Vec::with_capacity(starts.len() * 2));
        for (&start, end) in starts.iter().zip(starts[1..].iter().copied().chain([unit.len()])) {
            let (last, first_edge) = (end - 1, edges.len());
            let flow = unit.decoded[last].flow;
            match flow {
                Flow::Branch { .. } | Flow::Call { .. } | Flow::BeginCollective { .. } => {
                    edges.extend(unit.relative_target(last).map(block_at))
                }
                Flow::IndexedBranch { .. } => {
                    let table =
                        unit.tables.get(&last).ok_or(Refusal::at(last, "an indexed branch lists no targets"))?;
                    edges.extend(table.iter().copied().map(block_at))
                }
                Flow::IndexedCall { .. } | Flow::AbsoluteCall { .. } => {
                    edges.push(unit.relocated_callee(last).map_or(calls, block_at))
                }
                Flow::Return { .. } => edges.push(returns),
                _ => {}
            }
            if end < unit.len() && may_fall_through(unit, last) {
                edges.push(block_at(end));
            }
            let is_collective = flow == Flow::EndCollective;
            all.push(Block { range: start..end, is_collective, edges: first_edge..edges.len() });
        }
        for targets in [callees, return_sites] {
            all.push(Block { range: 0..0, is_collective: false, edges: edges.len()..edges.len() + targets.len() });
            edges.extend(targets.into_iter().map(block_at));
        }
        let is_computed = |flow| is_indexed(flow) || matches!(flow, Flow::LoadAddress { .. });
        let computes_addresses = entries.len() > 1
            || !unit.tables.is_empty()
            || unit.control.iter().any(|&index| is_computed(unit.decoded[index].flow));
        Ok(Blocks { all, entries, computes_addresses, edges, numbers })
    }

    /// The block that starts at this instruction.
    pub fn at(&self, start: usize) -> usize {
        self.numbers[start] as usize
    }

    /// A branch's target comes first.
    pub fn successors(&self, block: usize) -> &[usize] {
        &self.edges[self.all[block].edges.clone()]
    }

    pub fn has_predecessor(&self, block: usize) -> bool {
        self.edges.contains(&block)
    }

    pub fn ends_block(&self, index: usize) -> bool {
        self.numbers.get(index + 1) != Some(&0)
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

/// The first instruction of every block, in ascending order.
fn starts(unit: &Unit<'_>, entries: &[usize]) -> Result<Vec<usize>, Refusal> {
    let mut starts = entries.to_vec();
    let mut open = None;
    for &index in &unit.control {
        let decoded = &unit.decoded[index];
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
