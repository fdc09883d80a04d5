//! Single-precision arithmetic. Every NaN result is `0x7fffffff`.
//!
//! Rounding to nearest uses the host's arithmetic. With a constant [`Mode`], a loop over these functions vectorizes.

use super::format::{Format, Rounding};
use super::fused;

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
        self.finish(
            #[inline(always)]
            |factor| match self.rounding {
                Rounding::Nearest => canonical(nearest(a * factor, b, c * factor)),
                directed => directed_multiply_add([a * factor, b, c * factor].map(f32::to_bits), directed),
            },
        )
    }

    /// `times` gives the rounded product of the exact result and a factor.
    ///
    /// `.FTZ` rounds as if the exponent had no lower limit, so some numbers are flushed that would otherwise round up to
    /// the smallest normal one. Doubling them tells which.
    #[inline(always)]
    fn finish(self, times: impl Fn(f32) -> u32) -> u32 {
        let (result, size) = (times(1.0), |bits| f32::from_bits(bits).abs());
        let tiny = self.flush && size(result) <= f32::MIN_POSITIVE && size(times(2.0)) < 2.0 * f32::MIN_POSITIVE;
        let result = if tiny { result & SIGN } else { self.operand(result) };
        if self.saturate { F32.saturate(result.into()) as u32 } else { result }
    }
}

#[inline(never)]
fn directed_multiply_add(operands: [u32; 3], rounding: Rounding) -> u32 {
    fused::multiply_add_in(F32, operands.map(u64::from), rounding) as u32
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
pub fn multiply_scaled(a: u32, b: u32, scale: i32, mode: Mode) -> u32 {
    let [a, b] = [a, b].map(|bits| F32.value(mode.operand(bits).into()));
    mode.finish(|factor| F32.round(a * b * 2f64.powi(scale) * f64::from(factor), mode.rounding) as u32)
}

/// `FCHK`: whether the short sequence for `a / b` might overflow, underflow or meet a special value.
#[inline]
pub fn division_needs_care(a: u32, b: u32) -> bool {
    let [a, b] = [a, b].map(|bits| i32::from((bits >> 23) as u8));
    !((25..=254).contains(&a) && (2..=251).contains(&b) && (-124..=126).contains(&(a - b)))
}
