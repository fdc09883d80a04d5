//! Arithmetic on 16-bit floats, fp16 or bf16. It always rounds to nearest, and every NaN result is `0x7fff`.
//!
//! A half travels in the low bits of a `u32`. No function branches, so loops over them vectorize.

use super::compare::Extreme;
use super::format::Format;
use super::host::power_of_two;
use super::single;

/// The modifiers that `HADD2`, `HMUL2` and `HFMA2` share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// [`Format::F16`] or [`Format::BF16`].
    pub format: Format,
    /// `.FTZ`: subnormal operands and results are zero.
    pub flush: bool,
    /// `.SAT`: results are clamped to the range from 0 to 1.
    pub saturate: bool,
    /// `.RELU`: negative results are zero.
    pub rectify: bool,
}

impl Mode {
    /// No modifiers.
    pub const fn plain(format: Format) -> Mode {
        Mode { format, flush: false, saturate: false, rectify: false }
    }

    /// The value of the half in the low bits of an operand.
    #[inline(always)]
    pub fn value(self, half: u32) -> f32 {
        let value = self.format.widen(half);
        let is_subnormal = value.abs() < power_of_two(1 - self.format.bias()) as f32;
        if self.flush & is_subnormal { 0f32.copysign(value) } else { value }
    }
}

#[inline(always)]
pub fn add(a: u32, b: u32, mode: Mode) -> u32 {
    multiply_add(a, mode.format.one() as u32, b, mode)
}

#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32, mode: Mode) -> u32 {
    let format = mode.format;
    let value = |half| f64::from(mode.value(half));
    let sum = format.sum_to_round(value(a) * value(b), value(c));
    // As for singles, `.FTZ` rounds as if the exponent had no lower limit.
    let smallest_kept = power_of_two(1 - format.bias()) * (1.0 - power_of_two(-2 - format.fraction_bits as i32));
    let sum = if mode.flush & (sum.abs() < smallest_kept) { 0f64.copysign(sum) } else { sum };
    let sum = if mode.saturate { single::saturate(sum as f32) } else { sum as f32 };
    format.narrow(if mode.rectify & (sum <= 0.0) { 0.0 } else { sum })
}

/// The smaller operand if `minimum`, else the larger.
#[inline(always)]
pub fn choose(a: u32, b: u32, extreme: Extreme, minimum: bool, mode: Mode) -> u32 {
    mode.format.narrow(f32::from_bits(extreme.choose(mode.value(a), mode.value(b), minimum)))
}

/// Applies `function` to the low halves of the registers, and to the high ones.
#[inline(always)]
pub fn both<const N: usize>(pairs: [u32; N], function: impl Fn([u32; N]) -> u32) -> u32 {
    let (mut low, mut high) = (pairs, pairs);
    for operand in 0..N {
        low[operand] &= 0xffff;
        high[operand] >>= 16;
    }
    function(low) & 0xffff | function(high) << 16
}

#[cfg(test)]
mod tests {
    use super::super::format::Rounding;
    use super::super::fused;
    use super::*;

    #[test]
    fn multiply_add_equals_the_software_implementation() {
        for format in [Format::F16, Format::BF16] {
            for case in 0..300_000u64 {
                let random = case.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                // Short fractions make for ties.
                let keep = if case % 2 == 0 { 0xffff } else { 0xfff0 };
                let [a, b, c] = [random >> 48, random >> 32 & keep, random >> 16 & keep];
                let expected = fused::multiply_add_in(format, [a, b, c], Rounding::Nearest);
                let actual = multiply_add(a as u32, b as u32, c as u32, Mode::plain(format));
                assert_eq!(u64::from(actual), expected, "{format:?}: {a:#x} × {b:#x} + {c:#x}");
            }
        }
    }
}
