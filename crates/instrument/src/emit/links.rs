//! Branches and other relative operands, whose targets are named before they have a place.

use warpcount_sass::encode::BRANCH_STALL;
use warpcount_sass::{Flow, INSTRUCTION_BYTES, Word, encode, with_distance_of};

use super::{Code, Emitter};
use crate::Refusal;

/// Instruction fetch runs ahead of the last instruction.
const TRAILING_NOPS: usize = 16;
const WORDS_PER_LINE: usize = 8;

/// A place in a block's code.
#[derive(Clone, Copy)]
pub(super) enum Label {
    /// Where whole groups come in.
    Body,
    /// Where the others do.
    Arrival,
    /// The detour of a taken branch that has a probe.
    Detour,
    Missed,
    /// The kernel's own instruction, after the probes of the groups that missed.
    Original,
}

pub(super) const LABELS: usize = Label::Original as usize + 1;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Block(usize, Label),
    /// The probes of the filter of this number, and where they lead back to.
    Aside(usize),
    BehindFilter(usize),
    /// The part out of line of the memory probe of this number, and where that leads back to.
    Call(usize),
    BehindScreen(usize),
    Routine(usize),
    /// Where the instruction of this index stands in the table.
    Table(usize),
    /// This position in the twin.
    Fixed(usize),
}

/// A relative operand, which is set once everything has its place.
pub(super) struct Link {
    pub position: u32,
    /// The index of the kernel's instruction, where that may be other than a `BRA`.
    pub other: Option<u32>,
    pub target: Target,
}

impl Emitter<'_, '_> {
    /// The word is a `BRA`, or keeps its distance as one does.
    pub(super) fn link(&mut self, position: usize, target: Target) {
        self.links.push(Link { position: position as u32, other: None, target });
    }

    pub(super) fn link_last(&mut self, target: Target) {
        self.link(self.code.words.len() - 1, target);
    }

    /// Inserts a branch before the instruction `next`.
    pub(super) fn jump(&mut self, word: Word, target: Target, next: usize) {
        self.quick_jump(word.stalling(word.control().stall.max(BRANCH_STALL)), target, next);
    }

    /// The same with the word's own stall. A `BRA.U` needs none: nothing behind it runs if it is taken.
    pub(super) fn quick_jump(&mut self, word: Word, target: Target, next: usize) {
        self.interrupt();
        self.code.words.push(word);
        self.link_last(target);
        self.claim(next);
    }

    pub(super) fn jump_at(&mut self, position: usize, target: Target) {
        self.code.words[position] = encode::branch().stalling(BRANCH_STALL);
        self.link(position, target);
    }

    /// Sets the relative operands, and pads the code.
    pub(super) fn finish(mut self) -> Result<Code, Refusal> {
        for Link { position, other, target } in self.links {
            let position = position as usize;
            let target = match target {
                Target::Block(block, label) => self.labels[block][label as usize] as usize,
                Target::Aside(filter) => self.asides[filter] as usize,
                Target::BehindFilter(filter) => self.code.filters[filter] as usize + 1,
                Target::Call(probe) => self.code.memory[probe].out_of_line.start,
                Target::BehindScreen(probe) => self.code.memory[probe].in_line.end,
                Target::Routine(routine) => self.routines[routine],
                Target::Table(index) => self.code.table + index,
                Target::Fixed(position) => position,
            };
            let distance = (target as i64 - position as i64 - 1) * INSTRUCTION_BYTES as i64;
            let branch = Flow::Branch { distance, conditional: false };
            let flow = other.map_or(branch, |index| self.unit.decoded[index as usize].flow);
            let word = &mut self.code.words[position];
            *word = with_distance_of(flow, *word, self.unit.family, distance)
                .ok_or(Refusal::at(position, "a target is out of reach"))?;
        }
        let length = (self.code.words.len() + TRAILING_NOPS).next_multiple_of(WORDS_PER_LINE);
        self.code.words.resize(length, encode::nop());
        Ok(self.code)
    }
}
