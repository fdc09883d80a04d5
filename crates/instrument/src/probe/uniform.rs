//! Hopper's probe, which finds its counter on the uniform datapath.
//!
//! Where the kernel has registers to spare, the row of the active lanes and the lane that adds are kept from probe to
//! probe. A probe of the active lanes is then one instruction, and one of a guard four.

use warpcount_sass::encode::{self, Condition, hopper};
use warpcount_sass::{Guard, Word};
use warpcount_spool::BINS;

use super::timeline::Timeline;
use super::{PREDICATE_REST, Probe, RESULT, SCOREBOARD, SLOW_RESULT, load_one, rounds};
use crate::budget::Uniforms;
use crate::plan::{Counted, Refresh};

/// From `ELECT` to a use of its predicate.
const ELECTED: u8 = 15;

impl Probe<'_, '_> {
    /// The kernel's general registers may be touched from the cycle `settled` on.
    pub(super) fn count_with_uniforms(&self, uniforms: Uniforms, settled: u8, out: &mut Vec<Word>) {
        let scratch = &self.site.scratch;
        let own = 1 << scratch.scoreboard;
        let value = scratch.value;
        let elected = Condition::is(scratch.predicate);
        let is_kept = self.plan.budget.one.is_some();
        let mut line = Timeline::new(out);

        let (row, mut ready) = self.find_row(uniforms, &mut line);
        // This late, whatever last used the predicate is done with it.
        let mut predicate_is_free = PREDICATE_REST;
        if let Some(register) = scratch.predicate_kept_in {
            let save = encode::save_predicate(register, scratch.predicate).waiting(scratch.wait);
            predicate_is_free += line.at(settled, save);
        }
        if self.plan.budget.elected.is_none() || self.site.refresh != Refresh::Nothing {
            ready = ready.max(line.at(predicate_is_free, hopper::elect(scratch.predicate)) + ELECTED);
        }
        if let Some(kept) = scratch.value_kept_in {
            let keep = |half| hopper::to_uniform(kept + half, value + half).guarded(elected);
            line.at(ready.max(settled), keep(0).waiting(scratch.wait).stalling(2));
            line.push(keep(1).stalling(RESULT));
        }
        if !is_kept || self.site.refresh >= Refresh::Everything {
            let only = if scratch.value_kept_in.is_some() { elected } else { Condition::TRUE };
            let [low, high] = load_one(value, only);
            line.at(if is_kept { 0 } else { settled }, low);
            line.push(high);
        }

        for offset in self.offsets() {
            let add = hopper::add_to_memory(row, offset, value).guarded(elected);
            line.at(ready, if is_kept { add } else { add.holding_until_read(scratch.scoreboard).stalling(SCOREBOARD) });
        }
        if let Some(kept) = scratch.value_kept_in {
            line.push(hopper::from_uniform(value, kept).guarded(elected).waiting(own).stalling(2));
            line.push(hopper::from_uniform(value + 1, kept + 1).guarded(elected).stalling(RESULT));
        }
        if let Some(register) = scratch.predicate_kept_in {
            line.push(encode::restore_predicate(scratch.predicate, register).stalling(SLOW_RESULT));
        }
    }

    /// Gives the pair that holds the row's address, and the cycle from which it does.
    fn find_row(&self, uniforms: Uniforms, line: &mut Timeline<'_>) -> (u8, u8) {
        let site = self.site;
        let Uniforms { address, base, active_row, .. } = uniforms;
        let guard = if let Counted::Guard(guard) = site.counted { guard } else { Guard::Always };
        let kept_row = active_row.filter(|_| guard == Guard::Always);
        if let Some(row) = kept_row.filter(|_| site.refresh == Refresh::Nothing) {
            return (row, 0);
        }

        let (row, sm) = (kept_row.unwrap_or(address), address + 1);
        if site.refresh >= Refresh::Uniforms {
            line.push(
                hopper::read_special(sm, self.unit.planes.number()).holding_until_written(site.scratch.scoreboard),
            );
            line.push(hopper::load_constant_pair(base, self.unit.parameter.in_bank));
        }
        let lane_guard = if let Guard::Lane { .. } = guard { Condition::of(guard) } else { Condition::TRUE };
        line.push(hopper::ballot(row, lane_guard).waiting(site.wait).stalling(3));
        // UMOV works earlier in the pipeline than UPOPC does, and would overtake it if it came second.
        if let Guard::Uniform { .. } = guard {
            line.push(hopper::clear(row).guarded(Condition::of(guard).negation()).stalling(4));
        }
        line.push(hopper::count_bits(row, row).stalling(5));
        if let Some(rounds) = (site.refresh == Refresh::Start).then(|| self.plan.rounds()).flatten() {
            rounds::set_up(rounds).into_iter().for_each(|word| _ = line.push(word));
        }
        if site.refresh >= Refresh::Uniforms {
            let own_counters = hopper::index_pair(base, sm, self.row_bytes() * BINS, base);
            line.push(own_counters.waiting(1 << site.scratch.scoreboard).stalling(6));
        }
        (row, line.push(hopper::index_pair(row, row, self.row_bytes(), base)) + SLOW_RESULT)
    }
}
