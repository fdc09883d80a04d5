//! Matrix products, D = A × B + C, on the fragments that a warp's registers hold. B always has eight columns.
//!
//! Four neighbouring lanes share a row of A, a column of B and a row of C. A register holds consecutive elements, and
//! with 16 rows the registers alternate between the upper and the lower eight.

use super::convert::Integer;
use super::double;
use super::format::{Format, Rounding};

/// One register of every lane.
pub type Register = [u32; 32];

const COLUMNS: usize = 8;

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

/// A tensor core's adder. It takes several exact products and the running sum, aligns them to the largest exponent,
/// truncates each, and rounds only their total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Adder {
    pub products: usize,
    /// The bits that survive below the largest exponent.
    pub fraction_bits: i32,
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
        let a = self.factors(a, self.rows, factor_bits);
        let b = self.factors(b, COLUMNS, factor_bits);
        let sum_place = |index: usize| {
            let (row, column) = (index / COLUMNS, index % COLUMNS);
            Place { lane: row % 8 * 4 + column / 2, offset: (row / 8 * 2 + column % 2) * sum_bits, bits: sum_bits }
        };
        let mut sums: Vec<u64> = (0..self.rows * COLUMNS).map(|index| sum_place(index).read(c)).collect();
        match self.elements {
            Elements::Floats { a: a_format, b: b_format, sum, adder } => {
                // A tf32 factor is the upper part of a single.
                let unused = factor_bits as u32 - a_format.width();
                let decode = |bits: &[u64], format| bits.iter().map(|bits| Term::new(format, bits >> unused)).collect();
                let (a, b): (Vec<Term>, Vec<Term>) = (decode(&a, a_format), decode(&b, b_format));
                for (index, total) in sums.iter_mut().enumerate() {
                    let (row, column) = self.row_and_column(&a, &b, index);
                    for (row, column) in row.chunks(adder.products).zip(column.chunks(adder.products)) {
                        *total = adder.accumulate(row, column, sum, *total);
                    }
                }
            }
            Elements::Doubles(rounding) => {
                self.fold(&a, &b, &mut sums, |c, a, b| double::multiply_add(a, b, c, rounding))
            }
            Elements::Bits { xor } => self.fold(&a, &b, &mut sums, |c, a, b| c + if xor { a ^ b } else { a & b }),
            Elements::Integers { a: a_type, b: b_type, saturate } => {
                sums.iter_mut().for_each(|sum| *sum = Integer::S32.read(*sum) as u64);
                let product = |a, b| (a_type.read(a) as u64).wrapping_mul(b_type.read(b) as u64);
                self.fold(&a, &b, &mut sums, |c, a, b| c.wrapping_add(product(a, b)));
                if saturate {
                    sums.iter_mut().for_each(|sum| *sum = Integer::S32.clamp((*sum as i64).into()));
                }
            }
        }
        sums.iter().enumerate().for_each(|(index, &sum)| sum_place(index).write(d, sum));
    }

    /// The rows of A, or the columns of B, one after the other.
    #[inline(always)]
    fn factors(self, registers: &[Register], lines: usize, bits: usize) -> Vec<u64> {
        let run_bits = bits.max(32);
        let mut elements = Vec::with_capacity(lines * self.depth);
        for line in 0..lines {
            for run in 0..self.depth * bits / run_bits {
                let (lane, start) = (line % 8 * 4 + run % 4, (run / 4 * (lines / 8) + line / 8) * run_bits);
                let offsets = (start..start + run_bits).step_by(bits);
                elements.extend(offsets.map(|offset| Place { lane, offset, bits }.read(registers)));
            }
        }
        elements
    }

    #[inline(always)]
    fn row_and_column<'a, T>(self, a: &'a [T], b: &'a [T], index: usize) -> (&'a [T], &'a [T]) {
        (&a[index / COLUMNS * self.depth..][..self.depth], &b[index % COLUMNS * self.depth..][..self.depth])
    }

    /// Adds the products to each sum one at a time.
    #[inline(always)]
    fn fold(self, a: &[u64], b: &[u64], sums: &mut [u64], step: impl Fn(u64, u64, u64) -> u64) {
        for (index, sum) in sums.iter_mut().enumerate() {
            let (row, column) = self.row_and_column(a, b, index);
            *sum = row.iter().zip(column).fold(*sum, |sum, (&a, &b)| step(sum, a, b));
        }
    }
}

/// Where an element is: `offset` counts bits through one lane's registers.
struct Place {
    lane: usize,
    offset: usize,
    bits: usize,
}

impl Place {
    #[inline(always)]
    fn read(&self, registers: &[Register]) -> u64 {
        let word = |part: usize| u64::from(registers[self.offset / 32 + part][self.lane]);
        if self.bits == 64 { word(0) | word(1) << 32 } else { word(0) >> (self.offset % 32) & ((1 << self.bits) - 1) }
    }

    #[inline(always)]
    fn write(&self, registers: &mut [Register], element: u64) {
        for part in 0..self.bits.div_ceil(32) {
            registers[self.offset / 32 + part][self.lane] |= ((element >> (32 * part)) as u32) << (self.offset % 32);
        }
    }
}

/// A number, and the exponent by which the adder aligns it. A subnormal number has its format's smallest.
#[derive(Clone, Copy)]
struct Term {
    value: f64,
    exponent: i32,
}

impl Term {
    /// So low that a product with zero never decides the alignment.
    const EXPONENT_OF_ZERO: i32 = -450;

    #[inline(always)]
    fn new(format: Format, bits: u64) -> Term {
        let value = format.value(bits);
        let exponent = (format.magnitude(bits) >> format.fraction_bits).max(1) as i32 - format.bias();
        Term { value, exponent: if value == 0.0 { Term::EXPONENT_OF_ZERO } else { exponent } }
    }
}

impl Adder {
    /// Doubles hold every intermediate value exactly, and carry infinities and NaNs through.
    #[inline(always)]
    fn accumulate(self, row: &[Term], column: &[Term], format: Format, sum: u64) -> u64 {
        let sum = Term::new(format, sum);
        let pairs = row.iter().zip(column);
        let largest = pairs.clone().fold(sum.exponent, |largest, (a, b)| largest.max(a.exponent + b.exponent));
        let scale = f64::from_bits(((1023 + self.fraction_bits - largest) as u64) << 52);
        let total =
            pairs.fold((sum.value * scale).trunc(), |total, (a, b)| total + (a.value * b.value * scale).trunc());
        let total = total / scale;
        let bits = match format {
            Format::F32 if total.abs() < 2f64.powi(128) => format.round(total, Rounding::Zero),
            _ => format.round(total, Rounding::Nearest),
        };
        if format.magnitude(bits) == 0 { 0 } else { bits }
    }
}

/// `MOVM.16.MT88`: transposes a matrix of 8 × 8 halves.
pub fn transpose(register: &Register) -> Register {
    std::array::from_fn(|lane| {
        let half = |row: usize| register[row * 4 + lane / 8] >> (lane / 4 % 2 * 16) & 0xffff;
        half(lane % 4 * 2) | half(lane % 4 * 2 + 1) << 16
    })
}

/// `MOVM.U4TO8.M832`: turns a matrix of 8 × 32 nibbles into one of bytes.
pub fn widen_nibbles(register: &Register) -> [Register; 2] {
    [0, 1].map(|half| {
        std::array::from_fn(|lane| {
            let nibbles = register[lane / 4 * 4 + half * 2 + lane % 4 / 2] >> (lane % 2 * 16);
            (0..4).fold(0, |bytes, place| bytes | (nibbles >> (4 * place) & 0xf) << (8 * place))
        })
    })
}
