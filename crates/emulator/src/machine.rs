//! Everything that a step of one warp can reach.

use warpcount_spool::BINS;

use crate::launch::Context;
use crate::memory::global::Global;
use crate::memory::local::Local;
use crate::rows::{Mask, Registers, Row};

pub type Histogram = [u64; BINS as usize];

pub struct Machine<'a> {
    pub registers: Registers<'a>,
    /// The active lanes whose guard is true, as the last guard left them. A branch's own conditions narrow them further.
    pub enabled: Mask,
    /// The lanes that run this instruction, whatever its guard.
    pub active: Mask,
    /// The lanes that have not exited.
    pub live: Mask,
    pub histograms: &'a mut [Histogram],
    pub scratch: &'a mut Vec<Row>,
    pub global: &'a mut Global,
    /// The shared memory of the cluster's blocks, one after another.
    pub shared: &'a mut [u8],
    pub local: &'a mut Local,
    pub status: &'a mut Status,
    pub context: &'a Context<'a>,
}

/// What special registers tell about a warp.
#[derive(Clone, Copy, Default)]
pub struct Status {
    pub block: [u32; 3],
    /// The block's number in its cluster.
    pub rank: u32,
    /// The warp's number in its block.
    pub warp: u32,
    /// The SM that the block pretends to run on.
    pub sm: u32,
    /// In cycles. It follows the warp's own work and not the host's time, so counts are repeatable.
    pub clock: u64,
    /// The outcome of the last reducing barrier: how many threads voted true, and its `AND` or `OR`.
    pub barrier_result: (u32, bool),
}

impl Machine<'_> {
    pub fn thread_index(&self, lane: usize) -> [u32; 3] {
        self.context.thread_indices[self.status.warp as usize].each_ref().map(|row| row[lane])
    }
}
