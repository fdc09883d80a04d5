//! Matrix products, D = A × B + C, on the fragments that a warp's registers hold. B always has eight columns.
//!
//! Four neighbouring lanes share a row of A, a column of B and a row of C. A register holds consecutive elements, and
//! with 16 rows the registers alternate between the upper and the lower eight.

mod adder;

use std::array::from_fn;

pub use adder::Adder;

use super::convert::Integer;
use super::double;
use super::format::{Format, Rounding};

/// One register of every lane.
pub type Register = [u32; 32];

const COLUMNS: usize = 8;

/// Eight elements side by side, each in the low bits of a word.
type Line = [u64; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// Of A, C and D: 8 or 16.
    pub rows: usize,
    /// The columns of A and the rows of B.
    pub depth: usize,
    pub elements: Elements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elements {
    Floats {
        a: Format,
        b: Format,
        sum: Format,
        adder: Adder,
    },
    Doubles(Rounding),
    Integers {
        a: Integer,
        b: Integer,
        saturate: bool,
    },
    /// Single bits, whose product is their `and` or their `xor`.
    Bits {
        xor: bool,
    },
}

impl Product {
    /// The bits that a factor and a sum take up in a register.
    fn widths(self) -> (usize, usize) {
        match self.elements {
            Elements::Floats { a, sum, .. } => (a.width().next_power_of_two() as usize, sum.width() as usize),
            Elements::Doubles(_) => (64, 64),
            Elements::Integers { a, .. } => (a.bits as usize, 32),
            Elements::Bits { .. } => (1, 32),
        }
    }

    /// How many registers hold A, B and C. D takes as many as C.
    pub fn registers(self) -> [usize; 3] {
        let (factor, sum) = self.widths();
        [self.rows * self.depth * factor, COLUMNS * self.depth * factor, self.rows * COLUMNS * sum]
            .map(|bits| bits / 1024)
    }

    /// Computes D from the registers of A, B and C, which follow each other in `inputs`. `d` must start as zeros.
    #[inline(always)]
    pub fn apply(self, inputs: &[Register], d: &mut [Register]) {
        let ([a_count, b_count, _], (factor_bits, sum_bits)) = (self.registers(), self.widths());
        let (a, rest) = inputs.split_at(a_count);
        let (b, c) = rest.split_at(b_count);
        let b = self.factors(b, factor_bits, 0, 1);
        for half in 0..self.rows / 8 {
            let a = self.factors(a, factor_bits, half, self.rows / 8);
            let place = |row: usize, column: usize| (row * 4 + column / 2, (half * 2 + column % 2) * sum_bits);
            let mut sums: [Line; 8] = from_fn(|row| from_fn(|column| read(c, place(row, column), sum_bits)));
            self.elements.accumulate(&a, &b, &mut sums);
            for (index, &sum) in sums.as_flattened().iter().enumerate() {
                write(d, place(index / 8, index % 8), sum_bits, sum);
            }
        }
    }

    /// For each step of the depth, the elements of eight rows of A or of B's columns.
    #[inline(always)]
    fn factors(self, registers: &[Register], bits: usize, half: usize, halves: usize) -> Vec<Line> {
        let run_bits = bits.max(32);
        let mut lines = Vec::with_capacity(self.depth);
        for run in 0..self.depth * bits / run_bits {
            let start = (run / 4 * halves + half) * run_bits;
            for offset in (start..start + run_bits).step_by(bits) {
                lines.push(from_fn(|line| read(registers, (line * 4 + run % 4, offset), bits)));
            }
        }
        lines
    }
}

impl Elements {
    /// Adds the product of eight rows of A with B to those rows' `sums`.
    #[inline(always)]
    fn accumulate(self, a: &[Line], b: &[Line], sums: &mut [Line; 8]) {
        match self {
            Elements::Floats { a: a_format, b: b_format, sum, adder } => {
                adder.accumulate((a_format, a), (b_format, b), (sum, sums));
            }
            Elements::Doubles(Rounding::Nearest) => {
                fold(
                    a,
                    b,
                    sums,
                    #[inline(always)]
                    |a, b, c| double::multiply_add(a, b, c, Rounding::Nearest),
                );
            }
            Elements::Doubles(rounding) => fold(a, b, sums, |a, b, c| double::multiply_add(a, b, c, rounding)),
            Elements::Bits { xor } => fold(a, b, sums, |a, b, c| c + if xor { a ^ b } else { a & b }),
            Elements::Integers { a: a_type, b: b_type, saturate } => {
                let extend = |lines: &[Line], from: Integer| -> Vec<Line> {
                    lines.iter().map(|line| line.map(|element| from.read(element) as u64)).collect()
                };
                let mut totals = extend(sums, Integer::S32);
                let step = |a: u64, b: u64, c: u64| c.wrapping_add_signed(i64::from(a as i32) * i64::from(b as i32));
                fold(&extend(a, a_type), &extend(b, b_type), &mut totals, step);
                for (sum, &total) in sums.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
                    *sum = if saturate { Integer::S32.clamp((total as i64).into()) } else { total };
                }
            }
        }
    }
}

/// Adds the products to each sum one at a time.
#[inline(always)]
fn fold(a: &[Line], b: &[Line], sums: &mut [Line], step: impl Fn(u64, u64, u64) -> u64) {
    for (a, b) in a.iter().zip(b) {
        for (sums, &a) in sums.iter_mut().zip(a) {
            for (sum, &b) in sums.iter_mut().zip(b) {
                *sum = step(a, b, *sum);
            }
        }
    }
}

/// The element that starts `offset` bits into a lane's registers.
#[inline(always)]
fn read(registers: &[Register], (lane, offset): (usize, usize), bits: usize) -> u64 {
    let word = |part: usize| u64::from(registers[offset / 32 + part][lane]);
    if bits == 64 { word(0) | word(1) << 32 } else { word(0) >> (offset % 32) & ((1 << bits) - 1) }
}

#[inline(always)]
fn write(registers: &mut [Register], (lane, offset): (usize, usize), bits: usize, element: u64) {
    registers[offset / 32][lane] |= (element as u32) << (offset % 32);
    if bits == 64 {
        registers[offset / 32 + 1][lane] = (element >> 32) as u32;
    }
}

/// `MOVM.16.MT88`: transposes a matrix of 8 × 8 halves.
pub fn transpose(register: &Register) -> Register {
    from_fn(|lane| {
        let half = |row: usize| register[row * 4 + lane / 8] >> (lane / 4 % 2 * 16) & 0xffff;
        half(lane % 4 * 2) | half(lane % 4 * 2 + 1) << 16
    })
}

/// `MOVM.U4TO8.M832`: turns a matrix of 8 × 32 nibbles into one of bytes.
pub fn widen_nibbles(register: &Register) -> [Register; 2] {
    [0, 1].map(|half| {
        from_fn(|lane| {
            let nibbles = register[lane / 4 * 4 + half * 2 + lane % 4 / 2] >> (lane % 2 * 16);
            (0..4).fold(0, |bytes, place| bytes | (nibbles >> (4 * place) & 0xf) << (8 * place))
        })
    })
}
