//! The words in which a row describes its operands: each call adds the registers that one field names.
//!
//! Plain `read`, `write`, `test` and `set` use the instruction's own datapath, so an operation and its uniform twin
//! share one shape. A count is a number of consecutive registers. `RZ`, `URZ`, `PT` and `UPT` add nothing.

use super::table::Row;
use crate::{Decoded, Family, Field, Flow, Guard, Register, RegisterSet, Timing, Word};

/// Describes the operands of an opcode.
pub type Shape = fn(&mut Operands) -> &mut Operands;

// Where the usual register fields start: the destination and three sources.
pub const D: u32 = 16;
pub const A: u32 = 24;
pub const B: u32 = 32;
pub const C: u32 = 64;
// The usual predicate fields: two results and three inputs. The bit after an input negates it.
pub const P_OUT: u32 = 81;
pub const Q_OUT: u32 = 84;
pub const P_IN: u32 = 87;
pub const Q_IN: u32 = 77;
pub const R_IN: u32 = 68;

/// In a table of counts, a modifier value that has no known meaning.
pub const RESERVED: u32 = u32::MAX;

pub const TRUE_PREDICATE: u8 = 7;
pub const ZERO_REGISTER: u8 = 255;

pub struct Operands {
    word: Word,
    pub family: Family,
    shape: Shape,
    uniform: bool,
    known: bool,
    pub(super) decoded: Decoded,
}

/// By whether the datapath is the uniform one, and by the guard's field.
static GUARDS: [[Guard; 16]; 2] = {
    let (mut guards, mut predicate) = ([[Guard::Always; 16]; 2], 0);
    while predicate < TRUE_PREDICATE {
        let (plain, negation) = (predicate as usize, predicate as usize + 8);
        guards[0][plain] = Guard::Lane { predicate, negated: false };
        guards[0][negation] = Guard::Lane { predicate, negated: true };
        guards[1][plain] = Guard::Uniform { predicate, negated: false };
        guards[1][negation] = Guard::Uniform { predicate, negated: true };
        predicate += 1;
    }
    (guards[0][15], guards[1][15]) = (Guard::Never, Guard::Never);
    guards
};

impl Operands {
    #[inline]
    pub(super) fn new(family: Family) -> Self {
        let (reads, writes) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        let decoded =
            Decoded { mnemonic: "", guard: Guard::Always, flow: Flow::Next, timing: Timing::Fixed, reads, writes };
        Self { word: Word(0), family, shape: none, uniform: false, known: true, decoded }
    }

    /// Starts on another instruction, in place.
    #[inline]
    pub(super) fn begin(&mut self, word: Word, row: &Row) {
        (self.word, self.shape, self.uniform, self.known) = (word, row.shape, row.uniform, true);
        let decoded = &mut self.decoded;
        (decoded.mnemonic, decoded.flow, decoded.timing) = (row.mnemonic, Flow::Next, row.timing(self.family));
        decoded.guard = GUARDS[usize::from(row.uniform)][word.get(Field::GUARD) as usize];
        (decoded.reads, decoded.writes) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        self.test(Field::GUARD.start);
    }

    /// Adds the operands. False if the word is of no known form.
    #[inline]
    pub(super) fn follow_shape(&mut self) -> bool {
        (self.shape)(self).known
    }

    pub fn word(&self) -> Word {
        self.word
    }

    pub fn is_uniform(&self) -> bool {
        self.uniform
    }

    #[inline]
    pub fn bit(&self, position: u32) -> bool {
        self.word.bit(position)
    }

    #[inline]
    pub fn bits(&self, start: u32, width: u32) -> u32 {
        self.word.get(Field::new(start, width)) as u32
    }

    /// 2 if the bit is set, else 1.
    pub fn pair_if(&self, position: u32) -> u32 {
        1 + self.bits(position, 1)
    }

    /// The entry of a table of counts that a modifier selects. One that is missing or [`RESERVED`] fails the decoding.
    pub fn choose(&mut self, modifier: u32, counts: &[u32]) -> u32 {
        let count = counts.get(modifier as usize).copied().filter(|&count| count != RESERVED);
        self.require(count.is_some());
        count.unwrap_or(0)
    }

    /// Fails the decoding unless the word is of a known form.
    pub fn require(&mut self, known: bool) -> &mut Self {
        self.known &= known;
        self
    }

    pub fn when(&mut self, condition: bool, shape: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if condition { shape(self) } else { self }
    }

    pub fn when_bit(&mut self, position: u32, shape: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.when(self.bit(position), shape)
    }

    /// For the few opcodes whose name depends on a modifier.
    pub fn named(&mut self, mnemonic: &'static str) -> &mut Self {
        self.decoded.mnemonic = mnemonic;
        self
    }

    pub fn flow(&mut self, flow: Flow) -> &mut Self {
        self.decoded.flow = flow;
        self
    }

    #[inline]
    pub fn read(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(false, self.uniform, field, count)
    }

    #[inline]
    pub fn write(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(true, self.uniform, field, count)
    }

    pub fn read_uniform(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(false, true, field, count)
    }

    /// For a register whose number is spread over the word.
    pub fn read_uniform_number(&mut self, number: u32) -> &mut Self {
        self.add_from(false, true, number, 1)
    }

    pub fn write_uniform(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(true, true, field, count)
    }

    pub fn read_general(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(false, false, field, count)
    }

    pub fn write_general(&mut self, field: u32, count: u32) -> &mut Self {
        self.add(true, false, field, count)
    }

    /// Reads a predicate.
    #[inline]
    pub fn test(&mut self, field: u32) -> &mut Self {
        self.add_predicates(false, self.uniform, 1 << self.bits(field, 3))
    }

    /// Writes a predicate.
    #[inline]
    pub fn set(&mut self, field: u32) -> &mut Self {
        self.add_predicates(true, self.uniform, 1 << self.bits(field, 3))
    }

    pub fn test_uniform(&mut self, field: u32) -> &mut Self {
        self.add_predicates(false, true, 1 << self.bits(field, 3))
    }

    pub fn set_uniform(&mut self, field: u32) -> &mut Self {
        self.add_predicates(true, true, 1 << self.bits(field, 3))
    }

    /// Reads a predicate whose number is stored complemented, so that zeros mean `PT`.
    pub fn test_complemented(&mut self, field: u32, uniform: bool) -> &mut Self {
        self.add_predicates(false, uniform, 1 << (self.bits(field, 3) ^ 7))
    }

    /// Reads the predicates that have a bit in the mask.
    pub fn test_all(&mut self, mask: u32) -> &mut Self {
        self.add_predicates(false, self.uniform, mask)
    }

    pub fn set_all(&mut self, mask: u32) -> &mut Self {
        self.add_predicates(true, self.uniform, mask)
    }

    /// Bits 9 to 11 of the opcode.
    pub fn form(&self) -> u32 {
        self.bits(9, 3)
    }

    /// Whether the opcode is a form with a uniform register among its operands.
    pub fn has_uniform(&self) -> bool {
        self.bit(91)
    }

    /// The source in bits 32 to 63 of an arithmetic instruction, whose kind the [form](super::table::form) gives.
    pub fn source(&mut self, count: u32) -> &mut Self {
        match self.form() {
            1 => self.read(B, count),
            3 | 5 if self.has_uniform() => self.read_uniform(B, 2),
            6 | 7 => self.read_uniform(B, count),
            _ => self,
        }
    }

    /// The second source. It moves to the third's field when the third is not a register of the own datapath.
    pub fn b(&mut self, count: u32) -> &mut Self {
        if self.sources_swapped() { self.read(C, count) } else { self.source(count) }
    }

    /// The third source.
    pub fn c(&mut self, count: u32) -> &mut Self {
        if self.sources_swapped() { self.source(count) } else { self.read(C, count) }
    }

    fn sources_swapped(&self) -> bool {
        matches!(self.form(), 2 | 3 | 7)
    }

    fn side(&mut self, written: bool) -> &mut RegisterSet {
        if written { &mut self.decoded.writes } else { &mut self.decoded.reads }
    }

    #[inline]
    fn add(&mut self, written: bool, uniform: bool, field: u32, count: u32) -> &mut Self {
        let number = self.bits(field, 8);
        if uniform || number % u64::BITS + count > u64::BITS || count == 0 {
            return self.add_from(written, uniform, number, count);
        }
        self.side(written).insert_general(number as u8, u64::MAX >> (u64::BITS - count));
        self
    }

    #[inline(never)]
    fn add_from(&mut self, written: bool, uniform: bool, number: u32, count: u32) -> &mut Self {
        let zero = u32::from(if uniform { self.family.uniform_zero() } else { ZERO_REGISTER });
        let first = number & zero;
        let count = count.min(zero - first);
        self.require(!uniform | (count == 0) | (first + count <= Register::UNIFORM_LIMIT.into()));
        let file =
            |number: u32| if uniform { Register::Uniform(number as u8) } else { Register::General(number as u8) };
        // Without a loop, whose length the processor could not predict.
        let run = |count: u32| u64::MAX.unbounded_shr(u64::BITS.saturating_sub(count));
        self.side(written).insert_bits(file(first), run(count));
        if count > u64::BITS {
            self.side(written).insert_bits(file(first + u64::BITS), run(count - u64::BITS));
        }
        self
    }

    #[inline]
    fn add_predicates(&mut self, written: bool, uniform: bool, mask: u32) -> &mut Self {
        let first = if uniform { Register::UniformPredicate(0) } else { Register::Predicate(0) };
        self.side(written).insert_bits(first, (mask & !(u32::MAX << TRUE_PREDICATE)).into());
        self
    }
}

/// No operands.
pub fn none(o: &mut Operands) -> &mut Operands {
    o
}

pub fn unary(o: &mut Operands) -> &mut Operands {
    o.write(D, 1).source(1)
}

pub fn binary(o: &mut Operands) -> &mut Operands {
    unary(o).read(A, 1)
}

pub fn ternary(o: &mut Operands) -> &mut Operands {
    binary(o).read(C, 1)
}

/// The registers that the data of a load or store fills: `.U8` to `.128`, and Turing's `.U.128`.
pub fn data_size(o: &mut Operands) -> u32 {
    o.choose(o.bits(73, 3), &[1, 1, 1, 1, 1, 2, 4, 4])
}
