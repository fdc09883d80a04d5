//! The instructions that depend on where code stands: the table, calls through pointers, and `LEPC`.

use warpcount_cubin::Relocation;
use warpcount_sass::INSTRUCTION_BYTES;
use warpcount_sass::encode::{self, Condition};

use super::{Emitter, Label, Target};
use crate::plan::PointerCall;
use crate::{Refusal, probe};

impl Emitter<'_, '_> {
    /// Sends the lanes whose pointer names a function of the unit to its copy. `CALL` itself only jumps: the return
    /// address is in registers already.
    pub(super) fn follow_pointer(&mut self, call: &PointerCall) {
        let (guard, found) = (Condition::of(self.unit.decoded[call.call].guard), Condition::is(call.predicate));
        self.interrupt();
        self.code.words.push(encode::nop().stalling(probe::SETTLE));
        let wait = self.unit.words[call.call].control().wait;
        for piece in self.unit.pieces.iter().filter(|piece| piece.is_pointed_at) {
            for (half, kind, also) in [(0, Relocation::LOW_32, guard), (1, Relocation::HIGH_32, found)] {
                let offset = (self.code.words.len() * INSTRUCTION_BYTES) as u64;
                self.code.relocations.push(Relocation { offset, kind, symbol: piece.function.symbol, addend: Some(0) });
                let test = encode::test_equal(call.predicate, call.pointer + half, also);
                self.code.words.push(test.waiting(wait).stalling(probe::SLOW_RESULT));
            }
            let function = Target::Block(self.blocks.at(piece.range.start), Label::Arrival);
            self.jump(encode::branch().guarded(found), function, call.call);
        }
    }

    /// Before Hopper `LEPC` loads its own address, and the code adds constants to it. So it runs in the table.
    pub(super) fn run_in_place(&mut self, index: usize) -> Result<(), Refusal> {
        let (after, entries) = (index + 1, &self.blocks.entries);
        if after == self.unit.len() || [index, after].iter().any(|place| entries.binary_search(place).is_ok()) {
            return Err(Refusal::at(index, "LEPC stands where a call returns"));
        }
        self.jump_at(self.code.words.len() - 1, Target::Table(index));
        self.in_place.push(index);
        Ok(())
    }

    /// It comes last, so that the kernel starts without a jump and its usual path stays together.
    pub(super) fn table(&mut self) {
        let table = self.code.words.len();
        self.code.table = table;
        if !self.blocks.computes_addresses {
            return;
        }
        self.code.words.extend(&self.unit.words);
        let runs_in_place = |index: usize| self.in_place.iter().any(|&own| (own..=own + 1).contains(&index));
        let starts = self.blocks.real().iter().map(|block| block.range.start).enumerate();
        let starts: Vec<_> = starts.filter(|&(_, start)| !runs_in_place(start)).collect();
        for (block, start) in starts {
            self.jump_at(table + start, Target::Block(block, Label::Arrival));
        }
        for index in std::mem::take(&mut self.in_place) {
            self.code.words[table + index] = self.unit.words[index].without_reuse();
            self.jump_at(table + index + 1, Target::Fixed(self.code.positions[index] as usize + 1));
        }
    }
}
