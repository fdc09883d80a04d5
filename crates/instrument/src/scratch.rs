//! Finds one probe its registers.
//!
//! The best is a register that the kernel never uses, then a dead one, then a live one borrowed through uniform
//! registers. The last resort, which works at any register pressure, keeps live ones below the stack pointer.

use warpcount_sass::{Register, RegisterSet};

use crate::budget::{Budget, pair};
use crate::pending::{Pending, SCOREBOARDS};

/// The scoreboard given to instructions that read their registers late and had none.
pub const WATCH_SCOREBOARD: u8 = 5;
const PREDICATES: u8 = 7;

#[derive(Clone, Debug, Default)]
pub struct Scratch {
    /// Picks the lane that adds to the counter.
    pub predicate: u8,
    /// The register that keeps the predicate meanwhile, if it is live.
    pub predicate_kept_in: Option<u8>,
    /// The pair for the 1 that is added.
    pub value: u8,
    /// The pair for the counter's address, where uniform registers do not hold it.
    pub address: Option<u8>,
    /// The uniform pair that keeps the picked lane's `value` meanwhile, if that is live.
    pub value_kept_in: Option<u8>,
    /// The live pairs that are kept on the stack meanwhile.
    pub spilled: Vec<u8>,
    /// For the probe's own queued instructions.
    pub scoreboard: u8,
    /// What to wait for before touching a live register.
    pub wait: u8,
    /// Registers whose late readers must get [`WATCH_SCOREBOARD`].
    pub watch: RegisterSet,
}

impl Scratch {
    /// `None` if the kernel has no stack, or every register may be written behind our back.
    pub fn find(budget: &Budget, live: RegisterSet, pending: &Pending) -> Option<Scratch> {
        let busy = pending.all();
        let taken = live | budget.withheld | busy;
        // What it costs to take a register that is in use.
        let cost = |registers: RegisterSet| {
            let waits = pending.scoreboards_of(registers);
            let cost = (waits & pending.slow != 0, pending.unwatched_reads.intersects(registers), waits != 0);
            (!pending.unwatched_writes.intersects(registers)).then_some(cost)
        };

        let mut scratch = Scratch { scoreboard: quietest_scoreboard(pending), ..Scratch::default() };
        let mut disturbed = RegisterSet::EMPTY;
        let dead_predicate = dead_predicate(taken);
        scratch.predicate = dead_predicate.or_else(|| {
            let alone = |number| RegisterSet::from_iter([Register::Predicate(number)]);
            let (_, number) = (0..PREDICATES).filter_map(|number| Some((cost(alone(number))?, number))).min()?;
            disturbed |= alone(number);
            Some(number)
        })?;

        let needs = [budget.one.is_none(), budget.uniforms.is_none(), dead_predicate.is_none()];
        let count = needs.iter().filter(|&&needed| needed).count();
        let is_free = |&even: &u8| !taken.intersects(pair(even));
        let mut pairs: Vec<u8> = budget.pairs.iter().copied().filter(is_free).take(count).collect();
        while pairs.len() < count {
            let others = budget.pairs.iter().filter(|even| !pairs.contains(even));
            let (_, &even) = others.filter_map(|even| Some((cost(pair(*even))?, even))).min()?;
            disturbed |= pair(even);
            pairs.push(even);
            scratch.spilled.push(even);
        }
        if needs == [true, false, false] && !scratch.spilled.is_empty() {
            scratch.value_kept_in = budget.uniforms.and_then(|uniforms| uniforms.spare);
            scratch.spilled.retain(|_| scratch.value_kept_in.is_none());
        }
        if !scratch.spilled.is_empty() {
            budget.stack?;
        }

        let [value, address, kept_in] = needs.map(|needed| if needed { pairs.pop() } else { None });
        scratch.value = value.or(budget.one)?;
        scratch.address = address;
        scratch.predicate_kept_in = kept_in;
        scratch.watch = disturbed & pending.unwatched_reads;
        scratch.wait = pending.scoreboards_of(disturbed) | u8::from(!scratch.watch.is_empty()) << WATCH_SCOREBOARD;
        Some(scratch)
    }

    /// The highest general register that the probe names.
    pub fn highest_register(&self) -> u8 {
        [self.address, self.predicate_kept_in].into_iter().flatten().fold(self.value, u8::max) + 1
    }
}

pub fn dead_predicate(taken: RegisterSet) -> Option<u8> {
    (0..PREDICATES).rev().find(|&number| !taken.contains(Register::Predicate(number)))
}

/// Waiting for our own instruction also waits for whatever else holds the scoreboard.
fn quietest_scoreboard(pending: &Pending) -> u8 {
    let load = |&number: &u8| (pending.slow >> number & 1, !pending.held[usize::from(number)].is_empty());
    (0..SCOREBOARDS).rev().min_by_key(load).unwrap_or(WATCH_SCOREBOARD)
}
