//! The barriers between warps. They count warps, however many lanes each has left.

use crate::convergence::{Group, Wait};
use crate::program::BarrierKind;
use crate::registers::Registers;
use crate::rows::{LANES, first_lane, lanes};

const BARRIERS: usize = 16;

/// A whole warp at a `BAR`.
pub struct Arrival {
    pub number: usize,
    pub kind: BarrierKind,
    /// `None` for all warps of the block.
    expected_warps: Option<u32>,
    threads: u32,
    votes: u32,
}

impl Arrival {
    /// `None` unless all groups wait at the same barrier.
    pub fn of(waiting: &[(Group, Wait)], registers: &Registers) -> Option<Self> {
        let mut arrival: Option<Self> = None;
        for &(group, wait) in waiting {
            let Wait::Barrier(barrier) = wait else { return None };
            let value = |source| registers.read(source)[first_lane(group.lanes)];
            let number = value(barrier.number) as usize % BARRIERS;
            let expected_warps =
                barrier.threads.map(|threads| value(threads).div_ceil(LANES as u32)).filter(|&n| n > 0);
            let sum = arrival.get_or_insert(Self { number, kind: barrier.kind, expected_warps, threads: 0, votes: 0 });
            if sum.number != number {
                return None;
            }
            if matches!(barrier.kind, BarrierKind::All | BarrierKind::Any) {
                sum.threads += group.lanes.count_ones();
                sum.votes += ((registers.read(barrier.vote).mask() ^ barrier.flip) & group.lanes).count_ones();
            }
        }
        arrival
    }
}

/// The outcome of a barrier that takes votes.
#[derive(Clone, Copy, Default)]
pub struct Poll {
    pub in_favour: u32,
    /// Their `AND` or `OR`.
    pub passed: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    warps: u32,
    expected_warps: Option<u32>,
    threads: u32,
    votes: u32,
    needs_all: bool,
}

#[derive(Clone, Default)]
pub struct BlockBarriers {
    live_warps: u32,
    /// A bit for each barrier that a warp has arrived at.
    in_use: u32,
    tallies: [Tally; BARRIERS],
}

impl BlockBarriers {
    pub fn start(&mut self, warps: u32) {
        lanes(self.in_use).for_each(|number| self.tallies[number] = Tally::default());
        (self.live_warps, self.in_use) = (warps, 0);
    }

    pub fn retire(&mut self) {
        self.live_warps -= 1;
    }

    pub fn arrive(&mut self, arrival: &Arrival) {
        self.in_use |= 1 << arrival.number;
        let tally = &mut self.tallies[arrival.number];
        tally.warps += 1;
        tally.expected_warps = arrival.expected_warps;
        tally.threads += arrival.threads;
        tally.votes += arrival.votes;
        tally.needs_all = arrival.kind == BarrierKind::All;
    }

    /// Resets a barrier that has all its warps. Gives its number and, if it took votes, their outcome.
    pub fn take_complete(&mut self) -> Option<(usize, Option<Poll>)> {
        let is_complete = |tally: &Tally| tally.warps >= tally.expected_warps.unwrap_or(self.live_warps);
        let number = lanes(self.in_use).find(|&number| is_complete(&self.tallies[number]))?;
        self.in_use &= !(1 << number);
        let Tally { threads, votes, needs_all, .. } = std::mem::take(&mut self.tallies[number]);
        let poll = Poll { in_favour: votes, passed: if needs_all { votes == threads } else { votes > 0 } };
        Some((number, (threads > 0).then_some(poll)))
    }
}

/// Arriving and waiting are separate here, so a wait is for the end of the phase that the warp arrived in.
#[derive(Default)]
pub struct ClusterBarrier {
    live_warps: u32,
    arrived: u32,
    phase: u64,
}

impl ClusterBarrier {
    pub fn new(warps: u32) -> Self {
        Self { live_warps: warps, arrived: 0, phase: 0 }
    }

    /// Returns the phase of the arrival.
    pub fn arrive(&mut self) -> u64 {
        let phase = self.phase;
        self.arrived += 1;
        self.advance();
        phase
    }

    pub fn retire(&mut self, arrived_in: Option<u64>) {
        self.live_warps -= 1;
        self.arrived -= u32::from(arrived_in == Some(self.phase));
        self.advance();
    }

    fn advance(&mut self) {
        if self.arrived >= self.live_warps.max(1) {
            (self.arrived, self.phase) = (0, self.phase + 1);
        }
    }

    /// The current phase, once one has ended.
    pub fn phase_if_used(&self) -> Option<u64> {
        (self.phase > 0).then_some(self.phase)
    }
}
