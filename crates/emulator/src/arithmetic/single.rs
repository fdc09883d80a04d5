//! Single-precision arithmetic. Every NaN result is `0x7fffffff`.
//!
//! Loops over these functions vectorize, and with a constant [`Mode`] come down to the host's own instructions.

use super::format::{Format, Rounding};
use super::fused;
use super::host::power_of_two;

const F32: Format = Format::F32;
pub const SIGN: u32 = 1 << 31;

/// The modifiers that `FADD`, `FMUL` and `FFMA` share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    pub rounding: Rounding,
    /// `.FTZ`: subnormal operands and results are zero.
    pub flush: bool,
    /// `.SAT`: results are clamped to the range from 0 to 1.
    pub saturate: bool,
}

impl Mode {
    /// No modifiers.
    pub const PLAIN: Mode = Mode { rounding: Rounding::Nearest, flush: false, saturate: false };

    #[inline(always)]
    fn operand(self, bits: u32) -> u32 {
        if self.flush { flush(bits) } else { bits }
    }

    /// Computes `a × b + c`, for which `nearest` is the host's shortcut.
    #[inline(always)]
    fn apply(self, [a, b, c]: [u32; 3], nearest: impl Fn(f32, f32, f32) -> f32) -> u32 {
        let value = |bits| f32::from_bits(self.operand(bits));
        let (a, b, c) = (value(a), value(b), value(c));
        if self.rounding == Rounding::Nearest {
            return self.finish(
                #[inline(always)]
                |factor| canonical(nearest(a * factor, b, c * factor)),
            );
        }
        let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
        let sum = F32.sum_to_round(product, addend);
        // Rounding down, terms that cancel leave -0.
        let zero = 0f64.copysign(f64::from_bits(product.to_bits() | addend.to_bits()));
        self.round(if (sum == 0.0) & (self.rounding == Rounding::Down) { zero } else { sum })
    }

    #[inline(always)]
    fn round(self, exact: f64) -> u32 {
        self.finish(
            #[inline(always)]
            |factor| F32.round(exact * f64::from(factor), self.rounding) as u32,
        )
    }

    /// `times` gives the rounded product of the exact result and a factor.
    ///
    /// `.FTZ` rounds as if the exponent had no lower limit, so some numbers are flushed that would otherwise round up to
    /// the smallest normal one. Doubling them tells which.
    #[inline(always)]
    fn finish(self, times: impl Fn(f32) -> u32) -> u32 {
        let (result, size) = (times(1.0), |bits| f32::from_bits(bits).abs());
        let tiny = self.flush & (size(result) <= f32::MIN_POSITIVE) & (size(times(2.0)) < 2.0 * f32::MIN_POSITIVE);
        let result = if tiny { result & SIGN } else { self.operand(result) };
        if self.saturate { saturate(f32::from_bits(result)).to_bits() } else { result }
    }
}

/// `.SAT`: clamps to the range from +0 to 1. NaN becomes +0.
#[inline(always)]
pub fn saturate(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// The bits of a result of the host's, with the GPU's NaN for any NaN.
#[inline(always)]
pub fn canonical(value: f32) -> u32 {
    if value.is_nan() { F32.nan() as u32 } else { value.to_bits() }
}

/// Replaces a subnormal number with the zero of its sign.
#[inline(always)]
pub fn flush(bits: u32) -> u32 {
    if bits & 0x7f80_0000 == 0 { bits & SIGN } else { bits }
}

#[inline(always)]
pub fn add(a: u32, b: u32, mode: Mode) -> u32 {
    mode.apply([a, F32.one() as u32, b], |a, _, b| a + b)
}

#[inline(always)]
pub fn multiply(a: u32, b: u32, mode: Mode) -> u32 {
    mode.apply([a, b, fused::neutral_zero(F32, mode.rounding) as u32], |a, b, _| a * b)
}

#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32, mode: Mode) -> u32 {
    mode.apply([a, b, c], f32::mul_add)
}

/// `a × b × 2^scale`, rounded once: `FMUL.M2` to `.M8`, and `.D2` to `.D8`.
#[inline(always)]
pub fn multiply_scaled(a: u32, b: u32, scale: i32, mode: Mode) -> u32 {
    let (a, b) = (F32.value(mode.operand(a).into()), F32.value(mode.operand(b).into()));
    mode.round(a * b * power_of_two(scale))
}

/// `FCHK`: whether the short sequence for `a / b` might overflow, underflow or meet a special value.
#[inline]
pub fn division_needs_care(a: u32, b: u32) -> bool {
    let [a, b] = [a, b].map(|bits| i32::from((bits >> 23) as u8));
    !((25..=254).contains(&a) && (2..=251).contains(&b) && (-124..=126).contains(&(a - b)))
}
