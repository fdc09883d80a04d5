//! One probe: where it stands, what it counts, and with which registers.

use warpcount_sass::{Flow, Guard, RegisterSet};

use super::Planner;
use crate::Refusal;
use crate::derivation::Histogram;
use crate::endings::Taking;
use crate::forecast::is_short_loop;
use crate::scratch::{Moment, Scratch, dead_predicate};

/// Within the code of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Before the first block, where something else leads there too.
    Prologue,
    /// On the way in of groups that do not come whole from a block.
    Arrival,
    /// Before the instruction of this index.
    Before(usize),
    /// After the shortcut for groups that all take the branch, and before the one for groups that all fall through.
    Untaken,
    Taken,
    Fell,
    /// Out of line, before the original instruction.
    Missed,
    /// Out of line, behind a filter.
    Aside,
}

impl Place {
    pub(super) fn bit(self) -> u8 {
        1 << match self {
            Place::Prologue => 0,
            Place::Arrival => 1,
            Place::Before(_) => 2,
            Place::Untaken => 3,
            Place::Taken => 4,
            Place::Fell => 5,
            Place::Missed => 6,
            Place::Aside => 7,
        }
    }
}

/// A number from 0 to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Active,
    /// The same, but only in registers, until the group leaves its loop.
    Round,
    /// What those registers hold then.
    Rounds,
    Guard(Guard),
    /// The lanes that have both conditions, or with `negated` the others.
    Both {
        taking: Taking,
        negated: bool,
    },
    /// The values of two registers among the lanes that take a jump, and one more if some do not.
    Ways {
        registers: [u8; 2],
        taking: Taking,
    },
}

impl Counted {
    pub fn is_active(self) -> bool {
        matches!(self, Counted::Active | Counted::Round | Counted::Rounds)
    }
}

/// How much of the state that probes share this one makes anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refresh {
    Nothing,
    /// What depends on the active lanes.
    Lanes,
    /// The uniform registers, which the driver's code may have changed for other lanes of the warp.
    Uniforms,
    /// All of it, after a call to the driver's code, or behind a filter that comes before the start's probe.
    Everything,
    /// All of it, for the first time.
    Start,
}

pub struct Site {
    pub place: Place,
    pub counted: Counted,
    pub refresh: Refresh,
    /// What must be waited for before the kernel's registers are read.
    pub wait: u8,
    pub scratch: Scratch,
    /// Whether it also adds to the first counter of its row, which tells the drain to read that row.
    pub marks_row: bool,
    pub histogram: Histogram,
    pub column: u32,
}

/// A call through a pointer, which holds the address of a function without probes.
pub struct PointerCall {
    pub call: usize,
    pub pointer: u8,
    /// A dead one.
    pub predicate: u8,
}

impl<'p> Planner<'p, '_> {
    /// Before the block's last instruction.
    pub(super) fn before_last(&self, block: usize) -> Moment<'p> {
        let index = self.blocks.all[block].range.end - 1;
        let live = self.liveness.before_last(block);
        Moment { index, live, pending: &self.states.before_last[block], usable: self.usable.before(index) }
    }

    pub(super) fn add_site(
        &mut self,
        place: Place,
        counted: Counted,
        histogram: Histogram,
        moment: Moment<'_>,
    ) -> Result<&mut Site, Refusal> {
        let index = moment.index;
        let operands = match counted {
            Counted::Active | Counted::Round | Counted::Rounds => RegisterSet::EMPTY,
            Counted::Guard(guard) => guard.register().into_iter().collect(),
            Counted::Both { .. } | Counted::Ways { .. } => self.unit.decoded[index].reads,
        };
        let needs_vectors = matches!(counted, Counted::Both { .. } | Counted::Ways { .. });
        let scratch =
            Scratch::find(&self.plan.budget, needs_vectors.then_some(operands), moment, &mut self.plan.watched)
                .ok_or(Refusal::at(index, "no register can be freed for a probe"))?;
        let wait = self.wait_for(operands, moment);
        let marks_row = match place {
            Place::Arrival => true,
            // The group has marked the row of its active lanes as it formed.
            _ if counted.is_active() => false,
            Place::Before(_) | Place::Untaken if self.is_hot && self.dense_left > 0 => {
                self.dense_left -= 1;
                false
            }
            _ => true,
        };
        let site = Site { place, counted, refresh: Refresh::Nothing, wait, scratch, marks_row, histogram, column: 0 };
        Ok(self.plan.sites.push_mut(site))
    }

    /// A probe with a histogram of its own, which it gives.
    pub(super) fn count(&mut self, place: Place, counted: Counted, moment: Moment<'_>) -> Result<Histogram, Refusal> {
        let histogram = self.plan.derivation.histogram();
        self.add_site(place, counted, histogram, moment)?;
        Ok(histogram)
    }

    /// The scoreboards to wait for before reading operands of the next instruction.
    pub(super) fn wait_for(&self, operands: RegisterSet, moment: Moment<'_>) -> u8 {
        if moment.pending.all().intersects(operands) { self.unit.words[moment.index].control().wait } else { 0 }
    }

    /// A probe of the lanes that are about to enter a block.
    pub(super) fn add_at_start_of(
        &mut self,
        block: usize,
        place: Place,
        histogram: Histogram,
        refresh: Refresh,
    ) -> Result<(), Refusal> {
        let (index, pending) = (self.blocks.all[block].range.start, &self.states.on_entry[block]);
        let moment = Moment { index, live: self.liveness.on_entry(block), pending, usable: self.usable.before(index) };
        self.add_site(place, Counted::Active, histogram, moment)?.refresh = refresh;
        Ok(())
    }

    pub(super) fn add_arrival(&mut self, block: usize, histogram: Histogram) -> Result<(), Refusal> {
        let start = self.blocks.all[block].range.start;
        let refresh = match (self.unit.leaves, start.checked_sub(1)) {
            (false, _) => Refresh::Lanes,
            (true, Some(call)) if self.unit.may_leave(call) => Refresh::Everything,
            (true, _) => Refresh::Uniforms,
        };
        self.add_at_start_of(block, Place::Arrival, histogram, refresh)
    }

    /// Lets a short loop of one block count its rounds in registers, which saves an atomic in each.
    /// False if the block is no such loop, or there are no registers.
    pub(super) fn add_rounds(&mut self, block: usize, histogram: Histogram) -> Result<bool, Refusal> {
        let (range, ending) = (self.blocks.all[block].range.clone(), self.plan.endings[block]);
        let is_short_loop = is_short_loop(self.blocks, &self.plan.endings, block);
        let Some(rounds) = self.plan.budget.rounds.filter(|_| is_short_loop) else { return Ok(false) };
        let moment = self.before_last(block);
        let exits = [Place::Fell].into_iter().chain(ending.has_shortcut().then_some(Place::Missed));
        for (place, counted) in
            exits.map(|exit| (exit, Counted::Rounds)).chain([(Place::Before(range.start), Counted::Round)])
        {
            self.add_site(place, counted, histogram, moment)?.scratch.value = rounds.carrier;
        }
        Ok(true)
    }

    pub(super) fn add_pointer_call(&mut self, moment: Moment<'_>) -> Result<(), Refusal> {
        let (call, budget) = (moment.index, &self.plan.budget);
        let decoded = &self.unit.decoded[call];
        let dead = dead_predicate(moment.live | moment.pending.all() | budget.reserved());
        match (decoded.flow, decoded.guard, dead) {
            // The relocation names one of the driver's functions.
            (Flow::AbsoluteCall { register: None }, ..) if self.unit.relocations.contains_key(&call) => {}
            (Flow::AbsoluteCall { register: Some(pointer) }, Guard::Always | Guard::Lane { .. }, Some(predicate)) => {
                self.plan.pointer_calls.push(PointerCall { call, pointer, predicate });
            }
            _ => return Err(Refusal::at(call, "a call through a pointer cannot be followed")),
        }
        Ok(())
    }
}
