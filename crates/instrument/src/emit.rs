//! Lays out a twin's code: the original instructions, the prologue, then the copy with its probes.
//!
//! Relative targets stay inside the copy. Computed addresses (returns, jump tables, pointers) keep their values and lead
//! into the original part, where the first instruction of each block has become a jump into the copy.

use warpcount_cubin::Relocation;
use warpcount_sass::encode::{self, Condition};
use warpcount_sass::{Flow, INSTRUCTION_BYTES, Timing, Word, with_distance};

use crate::blocks::{Blocks, is_indexed};
use crate::plan::{Plan, PointerCall};
use crate::scratch::WATCH_SCOREBOARD;
use crate::unit::Unit;
use crate::{Refusal, probe};

/// Instruction fetch runs ahead of the last instruction.
const TRAILING_NOPS: usize = 16;
const WORDS_PER_LINE: usize = 8;

pub struct Code {
    pub words: Vec<Word>,
    /// Where each instruction stands in the copy.
    pub positions: Vec<u32>,
    /// Those of the inserted instructions.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
enum Target {
    /// The probes before this instruction, in the copy.
    Copy(usize),
    /// This position in the twin.
    Fixed(usize),
}

struct Emitter<'u, 'a> {
    unit: &'u Unit<'a>,
    code: Code,
    /// The positions of relative operands, which are set once everything has its place.
    links: Vec<(usize, Target)>,
}

pub fn emit(unit: &Unit<'_>, blocks: &Blocks, plan: &Plan) -> Result<Code, Refusal> {
    let mut words = Vec::with_capacity(unit.len() * 2 + plan.sites.len() * 8 + 64);
    words.extend(&unit.words);
    let code = Code { words, positions: Vec::with_capacity(unit.len()), relocations: Vec::new() };
    let mut emitter = Emitter { unit, code, links: Vec::new() };
    emitter.jump_at(0, Target::Fixed(unit.len()));
    for start in blocks.real()[1..].iter().map(|block| block.range.start) {
        emitter.jump_at(start, Target::Copy(start));
    }
    probe::prologue(unit, plan, &mut emitter.code.words);

    let watched = plan.watched();
    let mut sites = plan.sites.iter().enumerate().peekable();
    let mut pointer_calls = plan.pointer_calls.iter().peekable();
    let mut arrivals = Vec::with_capacity(unit.len());
    for (index, decoded) in unit.decoded.iter().enumerate() {
        let arrival = emitter.code.words.len();
        arrivals.push(arrival);
        while let Some((number, _)) = sites.next_if(|(_, site)| site.before == index) {
            probe::probe(unit, plan, number, &mut emitter.code.words);
        }
        if let Some(call) = pointer_calls.next_if(|call| call.call == index) {
            emitter.follow_pointer(call);
        }
        if emitter.code.words.len() > arrival {
            emitter.code.words[arrival - 1] = emitter.code.words[arrival - 1].without_reuse();
        }

        let mut word = unit.words[index];
        let control = word.control();
        let is_unwatched = control.read_scoreboard.or(control.write_scoreboard).is_none();
        if is_unwatched && decoded.timing == Timing::Queued && decoded.reads.intersects(watched) {
            word = word.holding_until_read(WATCH_SCOREBOARD);
        }
        let position = emitter.code.words.len();
        emitter.code.positions.push(position as u32);
        emitter.code.words.push(word);
        match unit.relative_target(index) {
            Some(base) if is_indexed(decoded.flow) => emitter.links.push((position, Target::Fixed(base))),
            Some(target) => emitter.links.push((position, Target::Copy(target))),
            None if decoded.flow == (Flow::LoadAddress { distance: None }) => emitter.run_in_place(index, blocks)?,
            None => {}
        }
    }
    emitter.finish(&arrivals)
}

impl Emitter<'_, '_> {
    fn jump_at(&mut self, position: usize, target: Target) {
        self.code.words[position] = encode::branch().stalling(5);
        self.links.push((position, target));
    }

    /// Sends the lanes whose pointer names a function of the unit to its copy. `CALL` itself only jumps: the return
    /// address is in registers already.
    fn follow_pointer(&mut self, call: &PointerCall) {
        let (guard, found) = (Condition::of(self.unit.decoded[call.call].guard), Condition::is(call.predicate));
        self.code.words.push(encode::nop().stalling(15));
        let wait = self.unit.words[call.call].control().wait;
        for piece in self.unit.pieces.iter().filter(|piece| piece.is_pointed_at) {
            for (half, kind, also) in [(0, Relocation::LOW_32, guard), (1, Relocation::HIGH_32, found)] {
                let offset = (self.code.words.len() * INSTRUCTION_BYTES) as u64;
                self.code.relocations.push(Relocation { offset, kind, symbol: piece.function.symbol, addend: Some(0) });
                self.code
                    .words
                    .push(encode::test_equal(call.predicate, call.pointer + half, also).waiting(wait).stalling(13));
            }
            self.links.push((self.code.words.len(), Target::Copy(piece.range.start)));
            self.code.words.push(encode::branch().guarded(found).stalling(5));
        }
    }

    /// Before Hopper `LEPC` loads its own address, and the code adds constants to it. So it must run where it stood.
    fn run_in_place(&mut self, index: usize, blocks: &Blocks) -> Result<(), Refusal> {
        let after = index + 1;
        if after == self.unit.len() || [index, after].iter().any(|place| blocks.entries.binary_search(place).is_ok()) {
            return Err(Refusal::at(index, "LEPC stands where a call returns"));
        }
        let position = self.code.words.len() - 1;
        self.links.retain(|&(from, _)| from != index && from != after);
        self.code.words[index] = self.code.words[position].without_reuse();
        self.jump_at(position, Target::Fixed(index));
        self.jump_at(after, Target::Copy(after));
        Ok(())
    }

    fn finish(mut self, arrivals: &[usize]) -> Result<Code, Refusal> {
        for (position, target) in self.links {
            let target = match target {
                Target::Copy(index) => arrivals[index],
                Target::Fixed(position) => position,
            };
            let distance = (target as i64 - position as i64 - 1) * INSTRUCTION_BYTES as i64;
            let word = &mut self.code.words[position];
            *word = with_distance(*word, self.unit.family, distance)
                .ok_or(Refusal::at(position, "a target is out of reach"))?;
        }
        let length = (self.code.words.len() + TRAILING_NOPS).next_multiple_of(WORDS_PER_LINE);
        self.code.words.resize(length, encode::nop());
        Ok(self.code)
    }
}
