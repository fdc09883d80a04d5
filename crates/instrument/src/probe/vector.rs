//! The probe that keeps no state, and uses only instructions that every architecture has.

use warpcount_sass::encode::{self, Condition, Special};
use warpcount_sass::{Guard, Word};
use warpcount_spool::BINS;

use super::{Probe, RESULT, SCOREBOARD, SETTLE, SLOW_RESULT, load_one};
use crate::plan::Counted;

/// Stands for the next instruction among addresses, which are all multiples of 16.
const NOT_TAKEN: u32 = 1;

impl Probe<'_, '_> {
    pub(super) fn count_with_vectors(&self, address: u8, out: &mut Vec<Word>) {
        let scratch = &self.site.scratch;
        let (predicate, scoreboard, own) = (scratch.predicate, scratch.scoreboard, 1 << scratch.scoreboard);
        let (lower_lanes, sm, active, counted) = (scratch.value, scratch.value + 1, address, address + 1);
        let index = lower_lanes;

        if let Some(register) = scratch.predicate_kept_in {
            out.push(encode::save_predicate(register, predicate).waiting(scratch.wait).stalling(SCOREBOARD));
        }
        let read = |to, special| encode::read_special(to, special).holding_until_written(scoreboard);
        out.push(read(lower_lanes, Special::LowerLanes).waiting(self.site.wait).stalling(4));
        out.push(read(sm, self.unit.planes.number()).stalling(2));
        let condition = self.condition(lower_lanes, address, out);
        let mask = if condition == Condition::TRUE { active } else { counted };
        if mask != active {
            out.push(encode::ballot(active, Condition::TRUE).stalling(2));
        }
        out.extend([
            encode::ballot(mask, condition).stalling(SLOW_RESULT),
            encode::count_bits(counted, mask).holding_until_written(scoreboard).stalling(SCOREBOARD),
            // The lowest active lane is the one with no active lane below it.
            encode::test_bits(predicate, active, lower_lanes).waiting(own).stalling(2),
            encode::multiply_add(index, sm, BINS, counted).stalling(6),
            encode::load_constant_pair(address, self.unit.parameter.in_bank)
                .holding_until_written(scoreboard)
                .stalling(SCOREBOARD),
            encode::advance_pair(address, index, self.row_bytes()).waiting(own).stalling(4),
        ]);
        out.extend(load_one(scratch.value, Condition::TRUE));
        out.extend(self.offsets().map(|offset| {
            let add = encode::add_to_memory(self.unit.family, address, offset, scratch.value);
            add.guarded(Condition::is_not(predicate)).holding_until_read(scoreboard).stalling(SCOREBOARD)
        }));
        if let Some(register) = scratch.predicate_kept_in {
            out.push(encode::restore_predicate(predicate, register).stalling(SETTLE));
        }
    }

    /// Gives a condition that holds in as many lanes as the probe counts. `spare` is a pair.
    fn condition(&self, lower_lanes: u8, spare: u8, out: &mut Vec<Word>) -> Condition {
        let scratch = &self.site.scratch;
        let predicate = scratch.predicate;
        match self.site.counted {
            Counted::Active | Counted::Round | Counted::Rounds => Condition::TRUE,
            Counted::Guard(Guard::Uniform { predicate: uniform, negated }) => {
                out.push(encode::copy_uniform_predicate(predicate, uniform).stalling(SLOW_RESULT));
                Condition { predicate, negated }
            }
            Counted::Guard(guard) => Condition::of(guard),
            Counted::Both { taking, negated } => {
                out.push(encode::both(predicate, taking.0).stalling(SLOW_RESULT));
                Condition { predicate, negated }
            }
            // Of the lanes that go to one address, the lowest counts.
            Counted::Ways { registers: [low, high], taking } => {
                let condition = taking.single().unwrap_or_else(|| {
                    out.push(encode::both(predicate, taking.0).stalling(SLOW_RESULT));
                    Condition::is(predicate)
                });
                out.extend([
                    encode::select(spare, low, NOT_TAKEN, condition).stalling(2),
                    encode::select(spare + 1, high, 0, condition).stalling(RESULT),
                    encode::match_pairs(spare, spare).holding_until_written(scratch.scoreboard).stalling(SCOREBOARD),
                    encode::test_bits(predicate, spare, lower_lanes)
                        .waiting(1 << scratch.scoreboard)
                        .stalling(SLOW_RESULT),
                ]);
                Condition::is_not(predicate)
            }
        }
    }
}
