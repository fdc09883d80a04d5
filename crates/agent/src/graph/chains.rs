//! Plans the counters and drains of a graph whose kernels are too many for one drain.
//!
//! Kernels that each depend on the one before form a *chain*, which gets a region of the slot. Its batches use the two
//! halves of that in turn, so each drain runs on a side branch while the next batch does. A chain of any length needs
//! only room for its largest kernel, and no two of the program's nodes are ordered that were not before.

use std::ops::Range;

use super::layout::{Kind, Layout};
use super::twins::Twins;
use crate::drain::{MOST_AT_RISK, MOST_PARTS, SLOT_ALIGNMENT};
use crate::slots::Need;

/// A child graph with no more counters than this is one step of a chain, so that its end need not wait for a drain.
const SMALL_CHILD_BYTES: u64 = 32 << 20;

/// A kernel node, or a small child graph.
struct Step {
    node: usize,
    is_overtaken: bool,
    kernels: Vec<usize>,
    bytes: u64,
    parts: usize,
}

pub struct Chains(Vec<Vec<Step>>);

/// Nodes are named by their places.
pub struct PlannedBatch {
    pub kernels: Vec<usize>,
    /// Where their counters begin in the slot.
    pub offset: u64,
    /// The nodes that its drain must follow.
    pub last_nodes: Vec<usize>,
    /// This node must wait for the drains of the batches that had the same memory, which are named by their indices.
    pub first_node: usize,
    pub earlier_batches: Vec<usize>,
}

/// Whether one drain can take these kernels, and a crash would not lose too many.
pub fn fit_one_drain(kernels: usize, parts: usize) -> bool {
    kernels <= MOST_AT_RISK && parts <= MOST_PARTS
}

impl Chains {
    pub fn new(layout: &Layout, twins: &Twins) -> Self {
        let mut chains = Self(Vec::new());
        chains.add(layout, twins);
        chains
    }

    fn add(&mut self, layout: &Layout, twins: &Twins) {
        // For each node, the chains that end before it and that nobody has continued yet.
        let mut offered: Vec<Vec<usize>> = Vec::with_capacity(layout.nodes.len());
        let mut successors_left: Vec<_> = layout.nodes.iter().map(|node| node.successor_count).collect();
        for node in &layout.nodes {
            let mut free = Vec::new();
            for &predecessor in &node.predecessors {
                successors_left[predecessor] -= 1;
                if successors_left[predecessor] == 0 {
                    free.append(&mut offered[predecessor]);
                } else if free.is_empty() {
                    free.extend(offered[predecessor].pop());
                }
            }
            let mut kernels = node.own_kernels();
            kernels.retain(|&place| twins.get(place).is_some());
            let bytes = twins.bytes(&kernels);
            let parts = twins.parts(&kernels);
            match &node.kind {
                _ if kernels.is_empty() => {}
                Kind::Child(child) if bytes > SMALL_CHILD_BYTES || !fit_one_drain(kernels.len(), parts) => {
                    self.add(child, twins);
                }
                _ => {
                    let chain = free.pop().unwrap_or_else(|| {
                        self.0.push(Vec::new());
                        self.0.len() - 1
                    });
                    self.0[chain].push(Step {
                        node: node.place,
                        is_overtaken: node.is_overtaken,
                        kernels,
                        bytes,
                        parts,
                    });
                    free.push(chain);
                }
            }
            offered.push(free);
        }
    }

    pub fn need(&self) -> Need {
        let needs = || self.0.iter().map(|chain| need(chain));
        Need { least: needs().map(|need| need.least).sum(), wanted: needs().map(|need| need.wanted).sum() }
    }

    /// The batches for a slot of this size, which is at least what [`Self::need`] says.
    pub fn batches(&self, slot_bytes: u64) -> Vec<PlannedBatch> {
        let all = self.need();
        let spare = u128::from(slot_bytes.min(all.wanted) - all.least);
        let mut batches = Vec::new();
        let mut start = 0;
        for chain in &self.0 {
            let own = need(chain);
            let share = spare * u128::from(own.wanted - own.least) / u128::from(all.wanted - all.least).max(1);
            let end = start + aligned_down(own.least + share as u64);
            plan_chain(chain, start..end, &mut batches);
            start = end;
        }
        batches
    }
}

fn aligned_down(bytes: u64) -> u64 {
    bytes / SLOT_ALIGNMENT * SLOT_ALIGNMENT
}

fn total_bytes(steps: &[Step]) -> u64 {
    steps.iter().map(|step| step.bytes).sum()
}

fn need(chain: &[Step]) -> Need {
    let batches: Vec<_> = split(chain, u64::MAX).map(total_bytes).collect();
    let halves = batches.len().min(2) as u64;
    Need {
        least: chain.iter().map(|step| step.bytes).max().unwrap_or(0),
        wanted: halves * batches.into_iter().max().unwrap_or(0),
    }
}

/// Runs of steps that fit one drain and, unless a run is a single step, so many bytes.
fn split(mut chain: &[Step], most_bytes: u64) -> impl Iterator<Item = &[Step]> {
    std::iter::from_fn(move || {
        let mut kernels = 0;
        let mut parts = 0;
        let mut bytes = 0;
        let fits = |step: &&Step| {
            kernels += step.kernels.len();
            parts += step.parts;
            bytes += step.bytes;
            fit_one_drain(kernels, parts) && bytes <= most_bytes
        };
        chain.split_off(..chain.iter().take_while(fits).count().max(1))
    })
}

fn plan_chain(chain: &[Step], region: Range<u64>, batches: &mut Vec<PlannedBatch>) {
    let bytes = region.end - region.start;
    let is_one_batch = split(chain, bytes).count() == 1;
    let half_bytes = if is_one_batch { bytes } else { aligned_down(bytes / 2) };
    // The batch that had each half last.
    let mut users = [None; 2];
    for (turn, steps) in split(chain, half_bytes).enumerate() {
        let halves = if total_bytes(steps) > half_bytes { 0..2 } else { turn % 2..turn % 2 + 1 };
        let offset = region.start + halves.start as u64 * half_bytes;
        let mut earlier_batches: Vec<_> = halves.filter_map(|half| users[half].replace(batches.len())).collect();
        earlier_batches.dedup();
        // A step has finished when a later one starts, unless it can be overtaken.
        let last_steps = steps.iter().enumerate().filter(|&(at, step)| step.is_overtaken || at + 1 == steps.len());
        batches.push(PlannedBatch {
            kernels: steps.iter().flat_map(|step| &step.kernels).copied().collect(),
            offset,
            last_nodes: last_steps.map(|(_, step)| step.node).collect(),
            first_node: steps[0].node,
            earlier_batches,
        });
    }
}
