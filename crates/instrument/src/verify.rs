//! Checks a twin by rule, from the bytes of the rewritten cubin and without the plan that made it.
//!
//! An emulator cannot see a missing stall or scoreboard, and a GPU shows one only now and then.

mod counting;
mod hazards;
mod layout;
mod values;

use std::ops::Range;

use warpcount_cubin::{CallGraph, Cubin, Function};
use warpcount_sass::{Decoded, INSTRUCTION_BYTES, Word, decode};

use crate::blocks::Blocks;
use crate::liveness::Liveness;
use crate::pending::Pending;
use crate::unit::Unit;
use crate::{Refusal, Twin};

#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("the kernel or its twin is missing")]
    Missing,
    #[error(transparent)]
    Unreadable(#[from] Refusal),
    #[error("the twin's {0} is wrong")]
    Metadata(&'static str),
    #[error("in the twin at {offset:#06x}: {rule}")]
    Code { offset: usize, rule: &'static str },
}

fn require(holds: bool, position: usize, rule: &'static str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::Code { offset: position * INSTRUCTION_BYTES, rule }) }
}

pub struct Verifier<'c, 'a> {
    original: &'c Cubin<'a>,
    rewritten: &'c Cubin<'a>,
    calls: CallGraph,
}

/// An instruction that the rewriter put in.
struct Inserted {
    position: usize,
    word: Word,
    decoded: Decoded,
}

/// A kernel beside its twin.
struct Pair<'p, 'a> {
    unit: &'p Unit<'a>,
    blocks: &'p Blocks,
    twin: &'p Twin,
    function: &'p Function<'a>,
    words: Vec<Word>,
}

impl Pair<'_, '_> {
    fn position(&self, index: usize) -> usize {
        self.twin.positions[index] as usize
    }

    /// Where the instructions inserted before an original one stand. The first one's include the prologue.
    fn gap(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(self.unit.len(), |last| self.position(last) + 1)..self.position(index)
    }

    fn decode(&self, position: usize) -> Result<Decoded, Violation> {
        let offset = position * INSTRUCTION_BYTES;
        decode(self.words[position], self.unit.family).map_err(|error| Refusal::Instruction { offset, error }.into())
    }

    fn inserted(&self, index: usize) -> Result<Vec<Inserted>, Violation> {
        let read = |position| Ok(Inserted { position, word: self.words[position], decoded: self.decode(position)? });
        self.gap(index).map(read).collect()
    }
}

impl<'c, 'a> Verifier<'c, 'a> {
    pub fn new(original: &'c Cubin<'a>, rewritten: &'c Cubin<'a>) -> Result<Self, warpcount_cubin::Error> {
        Ok(Self { original, rewritten, calls: CallGraph::new(original)? })
    }

    pub fn verify(&self, kernel: &str, twin: &Twin) -> Result<(), Violation> {
        let find =
            |cubin: &'c Cubin<'a>, name| cubin.kernels().find(|each| each.name == name).ok_or(Violation::Missing);
        let (kernel, function) = (find(self.original, kernel)?, find(self.rewritten, &twin.name)?);
        let unit = Unit::new(self.original, &self.calls, kernel)?;
        let blocks = Blocks::new(&unit)?;
        let words = Word::all(self.rewritten.code(function)).collect();
        let pair = Pair { unit: &unit, blocks: &blocks, twin, function, words };
        let running = layout::check_code(&pair)?;
        layout::check_metadata(&pair, self.original, self.rewritten)?;

        let liveness = Liveness::new(&unit, &blocks);
        let mut hazards = hazards::Hazards::new(&pair);
        let mut counting = counting::Counting::new(&pair)?;
        for (block, mut pending) in blocks.real().iter().zip(Pending::on_entry(&unit, &running, &blocks)) {
            counting.enter_block();
            for (index, live) in block.range.clone().zip(liveness.within(&unit, block)) {
                let inserted = pair.inserted(index)?;
                if !inserted.is_empty() {
                    values::check(&inserted, live)?;
                    hazards.check(index, &inserted, &pending)?;
                }
                counting.check(index, &inserted)?;
                pending.issue(running[index].control(), &unit.decoded[index]);
            }
        }
        counting.finish()
    }
}
