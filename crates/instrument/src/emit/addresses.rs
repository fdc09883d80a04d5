//! The instructions that depend on where code stands: calls through pointers, and `LEPC`.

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

    /// Before Hopper `LEPC` loads its own address, and the code adds constants to it. So it must run where it stood.
    pub(super) fn run_in_place(&mut self, index: usize) -> Result<(), Refusal> {
        let (after, entries) = (index + 1, &self.blocks.entries);
        if after == self.unit.len() || [index, after].iter().any(|place| entries.binary_search(place).is_ok()) {
            return Err(Refusal::at(index, "LEPC stands where a call returns"));
        }
        let position = self.code.words.len() - 1;
        self.links.retain(|link| ![index, after].contains(&(link.position as usize)));
        self.code.words[index] = self.code.words[position].without_reuse();
        self.jump_at(position, Target::Fixed(index));
        self.jump_at(after, Target::Fixed(position + 1));
        Ok(())
    }
}
