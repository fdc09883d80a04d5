//! `MUFU`, the multi-function unit's approximations.
//!
//! The unit reduces its operand to a fixed-point position, picks a quadratic by the position's upper bits, evaluates it
//! at the lower ones, and truncates. That is reproduced bit for bit, because a result's last bit can decide a branch:
//! integer division, for one, corrects an estimate of the reciprocal. Only [`tanh`] is not the GPU's.
//!
//! Subnormal operands and results are zero.

mod tables;

use super::format::{Format, Rounding};
use super::host::power_of_two;
use super::single::{SIGN, canonical, flush};

const FRACTION: u32 = (1 << 23) - 1;

/// A function as quadratics over equal segments.
struct Table<const SEGMENTS: usize> {
    /// How many of a position's bits lie within a segment.
    offset_bits: u32,
    constant_shift: u32,
    /// Added to every sum, to make up for the truncations.
    bias: i32,
    /// A sum is the result times two to this power.
    scale: i32,
    rows: [[i32; 3]; SEGMENTS],
}

impl<const SEGMENTS: usize> Table<SEGMENTS> {
    /// The sums have about 40 bits, so doubles hold them exactly.
    #[inline(always)]
    fn evaluate(&self, position: u32) -> f64 {
        let [constant, linear, square] = self.rows[(position >> self.offset_bits) as usize % SEGMENTS];
        let offset = (position & ((1 << self.offset_bits) - 1)) as i32;
        let small_terms = square * truncated_square(offset << (17 - self.offset_bits)) + self.bias;
        let constant = f64::from(constant) * f64::from(1 << self.constant_shift);
        (constant + f64::from(linear) * f64::from(offset) + f64::from(small_terms)) * power_of_two(-self.scale)
    }
}

/// The square of 17 bits over 2^19, from a multiplier that leaves out the partial products below that.
#[inline(always)]
fn truncated_square(offset: i32) -> i32 {
    let (high, low) = (offset >> 10, offset & 0x3ff);
    let mut square = 2 * high * high;
    for bit in 0..7 {
        square += -(high >> bit & 1) & low >> (8 - bit);
    }
    square
}

/// The single that `value` truncates to, or infinity if it is too large.
#[inline(always)]
fn truncate(value: f64) -> u32 {
    let normal = if value.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(value) } else { value };
    canonical(f64::from_bits(normal.to_bits() & u64::MAX << 29) as f32)
}

/// An operand as 2^`exponent` × (1 + `fraction` / 2^23), in either of the unit's two formats.
#[derive(Clone, Copy)]
struct Operand {
    value: f64,
    exponent: i32,
    fraction: u32,
}

impl Operand {
    #[inline(always)]
    fn new(value: f64) -> Operand {
        let bits = value.to_bits();
        Operand { value, exponent: (bits >> 52 & 0x7ff) as i32 - 1023, fraction: (bits >> 29) as u32 & FRACTION }
    }

    #[inline(always)]
    fn single(bits: u32) -> Operand {
        Operand::new(f32::from_bits(flush(bits)).into())
    }

    #[inline(always)]
    fn upper_word(bits: u32) -> Operand {
        Operand::new(f64::from_bits(Format::F64.flush(u64::from(bits) << 32)))
    }

    /// For a root: the position from 1 to 4, and half of what is left of the exponent.
    #[inline(always)]
    fn halved(self) -> (u32, i32) {
        ((self.exponent as u32 & 1) << 23 | self.fraction, self.exponent >> 1)
    }

    /// Whether the tables apply. Elsewhere the result is zero, infinite or NaN.
    #[inline(always)]
    fn is_positive_normal(self) -> bool {
        self.value > 0.0 && self.value < f64::INFINITY
    }

    #[inline(always)]
    fn reciprocal(self) -> f64 {
        let estimate = tables::RECIPROCAL.evaluate(self.fraction) * power_of_two(-self.exponent.min(1023));
        if Operand::new(self.value.abs()).is_positive_normal() {
            estimate.copysign(self.value)
        } else {
            self.value.recip()
        }
    }

    #[inline(always)]
    fn reciprocal_square_root(self) -> f64 {
        let (position, exponent) = self.halved();
        let estimate = if position == 0 { 1.0 } else { tables::RECIPROCAL_SQUARE_ROOT.evaluate(position) };
        if self.is_positive_normal() {
            estimate * power_of_two(-exponent)
        } else {
            self.edge(f64::INFINITY.copysign(self.value), 0.0)
        }
    }

    /// The result outside the positive normal numbers, for a function that is undefined below zero.
    #[inline(always)]
    fn edge(self, at_zero: f64, at_infinity: f64) -> f64 {
        let elsewhere = if self.value == f64::INFINITY { at_infinity } else { f64::NAN };
        if self.value == 0.0 { at_zero } else { elsewhere }
    }
}

#[inline(always)]
pub fn reciprocal(bits: u32) -> u32 {
    truncate(Operand::single(bits).reciprocal())
}

#[inline(always)]
pub fn reciprocal_square_root(bits: u32) -> u32 {
    truncate(Operand::single(bits).reciprocal_square_root())
}

/// `RCP64H`: from and to the upper word of a double.
#[inline(always)]
pub fn reciprocal_of_double(bits: u32) -> u32 {
    upper_word(Operand::upper_word(bits).reciprocal())
}

/// `RSQ64H`, likewise.
#[inline(always)]
pub fn reciprocal_square_root_of_double(bits: u32) -> u32 {
    upper_word(Operand::upper_word(bits).reciprocal_square_root())
}

#[inline(always)]
fn upper_word(value: f64) -> u32 {
    (Format::F64.flush(Format::F64.round(value, Rounding::Zero)) >> 32) as u32
}

#[inline(always)]
pub fn square_root(bits: u32) -> u32 {
    let x = Operand::single(bits);
    let (position, exponent) = x.halved();
    let estimate = tables::SQUARE_ROOT.evaluate(position) * power_of_two(exponent);
    truncate(if x.is_positive_normal() { estimate } else { x.edge(x.value, f64::INFINITY) })
}

#[inline(always)]
pub fn exp2(bits: u32) -> u32 {
    let x = f32::from_bits(bits);
    let magnitude = (x.abs().min(200.0) * (1 << 23) as f32) as i32;
    // A negative number's fraction is complemented, which is one short of negating it.
    let fixed = if x < 0.0 { -magnitude - i32::from(magnitude as u32 & FRACTION != 0) } else { magnitude };
    let estimate = tables::EXP2.evaluate(fixed as u32 & FRACTION) * power_of_two(fixed >> 23);
    truncate(if x.is_nan() { f64::NAN } else { estimate })
}

#[inline(always)]
pub fn log2(bits: u32) -> u32 {
    let (x, unit) = (Operand::single(bits), power_of_two(-36));
    let sum = f64::from(x.exponent) + (tables::LOG2.evaluate(x.fraction) / unit).floor() * unit;
    // The magnitude of a negative sum is its complement.
    let estimate = if sum < 0.0 { sum + unit } else { sum };
    let estimate = if x.value == 1.0 { 0.0 } else { estimate };
    truncate(if x.is_positive_normal() { estimate } else { x.edge(f64::NEG_INFINITY, f64::INFINITY) })
}

/// Of an angle in turns.
#[inline(always)]
pub fn sine(bits: u32) -> u32 {
    wave(bits, 0, bits & SIGN)
}

#[inline(always)]
pub fn cosine(bits: u32) -> u32 {
    wave(bits, 1, 0)
}

/// The sine of the angle's magnitude plus some `quarters` of a turn, with `sign` flipped.
#[inline(always)]
fn wave(bits: u32, quarters: u32, sign: u32) -> u32 {
    let turns = f32::from_bits(bits).abs();
    let angle = (turns.fract() * (1 << 25) as f32) as i32 as u32 + (quarters << 23);
    let position = if angle >> 23 & 1 == 0 { angle } else { !angle } & FRACTION;
    let result = truncate(tables::SINE.evaluate(position)) ^ sign ^ angle >> 24 << 31;
    if turns.is_finite() { result } else { Format::F32.nan() as u32 }
}

/// The host's, except where the GPU's is known to be simpler. The GPU's has a relative error of up to 2^-16.
pub fn tanh(bits: u32) -> u32 {
    let x = f32::from_bits(bits);
    canonical(match x.abs() {
        ..0.00390625 => x,
        8.0.. => x.signum(),
        _ => f64::from(x).tanh() as f32,
    })
}

/// Applies one of these functions to a 16-bit float. The result is truncated once more, but may overflow.
pub fn of_half(function: impl Fn(u32) -> u32, format: Format, bits: u32) -> u32 {
    let result = f64::from(f32::from_bits(function(canonical(format.widen(bits)))));
    let overflows = result.abs() >= power_of_two(format.bias() + 1);
    format.round(result, if overflows { Rounding::Nearest } else { Rounding::Zero }) as u32
}
