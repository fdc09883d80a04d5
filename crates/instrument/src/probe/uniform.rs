//! Hopper's probe, which finds its counter on the uniform datapath.
//!
//! Where the kernel has registers to spare, the row of the active lanes and the lane that adds are kept from probe to
//! probe. A probe of the active lanes is then one instruction, and one of a guard five.

use warpcount_sass::encode::{self, Condition, Special, hopper};
use warpcount_sass::{Guard, Word};
use warpcount_spool::BINS;

use super::{PREDICATE_REST, Probe, RESULT, SCOREBOARD, SETTLE, SLOW_RESULT, load_one, rounds};
use crate::budget::Uniforms;
use crate::plan::{Counted, Refresh};

impl Probe<'_, '_> {
    pub(super) fn count_with_uniforms(&self, uniforms: Uniforms, out: &mut Vec<Word>) {
        let (site, budget) = (self.site, &self.plan.budget);
        if let (Counted::Guard(guard), Some(adder)) = (site.counted, site.unless_full) {
            return self.count_unless_full(guard, adder, uniforms, out);
        }
        let (scratch, own) = (&site.scratch, 1 << site.scratch.scoreboard);
        let (value, elected) = (scratch.value, Condition::is(scratch.predicate));
        let row = self.find_row(uniforms, out);
        let adds = || self.offsets().map(|offset| hopper::add_to_memory(row, offset, value).guarded(elected));
        let watched_adds = || adds().map(|add| add.holding_until_read(scratch.scoreboard).stalling(SCOREBOARD));

        if budget.one.is_some() {
            out.extend(adds());
        } else if let Some(kept) = scratch.value_kept_in {
            out.push(hopper::to_uniform(kept, value).guarded(elected).waiting(scratch.wait).stalling(2));
            out.push(hopper::to_uniform(kept + 1, value + 1).guarded(elected).stalling(RESULT));
            out.extend(load_one(value, elected));
            out.extend(watched_adds());
            out.push(hopper::from_uniform(value, kept).guarded(elected).waiting(own).stalling(2));
            out.push(hopper::from_uniform(value + 1, kept + 1).guarded(elected).stalling(RESULT));
        } else {
            out.extend(load_one(value, Condition::TRUE));
            out.extend(watched_adds());
        }
    }

    /// Most guards hold in all 32 lanes, and a short kernel with several is limited by the rate of atomics.
    fn count_unless_full(&self, guard: Guard, adder: u8, uniforms: Uniforms, out: &mut Vec<Word>) {
        let (site, row) = (self.site, uniforms.address);
        let (mask, lanes) = (row, row + 1);
        out.extend([
            hopper::ballot(mask, Condition::of(guard)).waiting(site.wait).stalling(3),
            hopper::count_bits(lanes, mask).stalling(SLOW_RESULT - 3),
            hopper::test_not_full(adder, mask, Condition::is(site.scratch.predicate)).stalling(2),
            hopper::index_pair(row, lanes, self.row_bytes(), uniforms.base).stalling(SLOW_RESULT),
        ]);
        let add = |offset| hopper::add_to_memory(row, offset, site.scratch.value).guarded(Condition::is(adder));
        out.extend(self.offsets().map(add));
    }

    /// Gives the pair that holds the row's address. Afterwards that and the elected lane are ready, and the kernel's
    /// general registers are at rest if the probe must touch them.
    fn find_row(&self, uniforms: Uniforms, out: &mut Vec<Word>) -> u8 {
        let (site, budget) = (self.site, &self.plan.budget);
        let Uniforms { address, base, active_row, .. } = uniforms;
        let guard = if let Counted::Guard(guard) = site.counted { guard } else { Guard::Always };
        let kept_row = active_row.filter(|_| guard == Guard::Always);
        let elect = (budget.elected.is_none() || site.refresh != Refresh::Nothing)
            .then(|| hopper::elect(site.scratch.predicate));

        if let Some(row) = kept_row.filter(|_| site.refresh == Refresh::Nothing) {
            match elect {
                Some(elect) => out.extend([encode::nop().stalling(PREDICATE_REST), elect.stalling(SETTLE)]),
                None if budget.one.is_none() => out.push(encode::nop().stalling(SETTLE)),
                None => {}
            }
            return row;
        }

        let (row, sm) = (kept_row.unwrap_or(address), address + 1);
        if site.refresh >= Refresh::Uniforms {
            let read = hopper::read_special(sm, Special::Sm).holding_until_written(site.scratch.scoreboard);
            out.extend([read, hopper::load_constant_pair(base, self.unit.parameter.in_bank)]);
        }
        let lane_guard = if let Guard::Lane { .. } = guard { Condition::of(guard) } else { Condition::TRUE };
        out.push(hopper::ballot(row, lane_guard).waiting(site.wait).stalling(3));
        // UMOV works earlier in the pipeline than UPOPC does, and would overtake it if it came second.
        if let Guard::Uniform { .. } = guard {
            out.push(hopper::clear(row).guarded(Condition::of(guard).negation()).stalling(4));
        }
        out.push(hopper::count_bits(row, row).stalling(5));
        // This late, whatever last wrote the predicate is done.
        out.extend(elect.map(|elect| elect.stalling(2)));
        if let Some(one) = budget.one.filter(|_| site.refresh >= Refresh::Everything) {
            out.extend(load_one(one, Condition::TRUE).map(|word| word.stalling(1)));
        }
        if let Some(rounds) = (site.refresh == Refresh::Start).then(|| self.plan.rounds()).flatten() {
            out.extend(rounds::set_up(rounds));
        }
        if site.refresh >= Refresh::Uniforms {
            let own_counters = hopper::index_pair(base, sm, self.row_bytes() * BINS, base);
            out.push(own_counters.waiting(1 << site.scratch.scoreboard).stalling(6));
        }
        out.push(hopper::index_pair(row, row, self.row_bytes(), base).stalling(SLOW_RESULT));
        row
    }
}
