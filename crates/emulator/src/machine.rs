//! Everything that a step of one warp can reach.

use std::ops::{Index, IndexMut};

use warpcount_sass::Guard;
use warpcount_spool::BINS;

use crate::barrier::Poll;
use crate::convergence::Members;
use crate::launch::Context;
use crate::memory::global::Global;
use crate::memory::local::Local;
use crate::memory::shared::Shared;
use crate::registers::Registers;
use crate::rows::{Mask, Row};

pub type Histogram = [u64; BINS as usize];

pub struct Machine<'a> {
    pub registers: Registers<'a>,
    pub masks: &'a mut Masks,
    /// The lanes that take a transfer with a condition of its own, as its steps have found.
    pub chosen: Mask,
    /// The lanes that have not exited.
    pub live: Mask,
    pub histograms: &'a mut [Histogram],
    pub scratch: &'a mut Vec<Row>,
    pub global: &'a mut Global,
    pub shared: &'a mut Shared,
    pub local: &'a mut Local,
    pub status: &'a mut Status,
    pub context: &'a Context<'a>,
}

/// For each guard, the active lanes in which it held when it was last tested. Those are called enabled.
#[derive(Default)]
pub struct Masks([Mask; MASKS]);

const MASKS: usize = 32;

#[derive(Clone, Copy)]
pub struct MaskIndex(u8);

impl MaskIndex {
    /// The lanes that run the instruction, whatever its guard.
    pub const ACTIVE: MaskIndex = MaskIndex(7);

    /// The constant guards take the places of predicate 7.
    pub fn of(guard: Guard) -> Self {
        Self(match guard {
            Guard::Always => Self::ACTIVE.0,
            Guard::Never => Self::ACTIVE.0 + 8,
            Guard::Lane { predicate, negated } => predicate % 7 + 8 * u8::from(negated),
            Guard::Uniform { predicate, negated } => 16 + predicate % 7 + 8 * u8::from(negated),
        })
    }
}

impl Index<MaskIndex> for Masks {
    type Output = Mask;

    #[inline(always)]
    fn index(&self, index: MaskIndex) -> &Mask {
        &self.0[usize::from(index.0) % MASKS]
    }
}

impl IndexMut<MaskIndex> for Masks {
    #[inline(always)]
    fn index_mut(&mut self, index: MaskIndex) -> &mut Mask {
        &mut self.0[usize::from(index.0) % MASKS]
    }
}

/// A warp's state besides its rows and its place in the program.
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
    pub members: Members,
    /// That of the last barrier that took votes.
    pub barrier_result: Poll,
}

impl Machine<'_> {
    pub fn thread_index(&self, lane: usize) -> [u32; 3] {
        self.context.thread_indices[self.status.warp as usize].each_ref().map(|row| row[lane])
    }
}
