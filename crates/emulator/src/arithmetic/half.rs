//! Arithmetic on 16-bit floats, fp16 or bf16. It always rounds to nearest, and every NaN result is `0x7fff`.
//!
//! A half travels in the low bits of a `u32`. No function branches, so loops over them vectorize.

use super::format::Format;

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

    #[inline(always)]
    pub fn operand(self, half: u32) -> u32 {
        if self.flush { self.format.flush(half.into()) as u32 } else { half }
    }
}

#[inline(always)]
pub fn add(a: u32, b: u32, mode: Mode) -> u32 {
    multiply_add(a, mode.format.one() as u32, b, mode)
}

#[inline(always)]
pub fn multiply_add(a: u32, b: u32, c: u32, mode: Mode) -> u32 {
    let format = mode.format;
    let value = |half| f64::from(widen(format, mode.operand(half)));
    let sum = sum_rounded_to_odd(value(a) * value(b), value(c), format.fraction_bits + 2);
    // As for singles, `.FTZ` rounds as if the exponent had no lower limit.
    let smallest_kept = power_of_two(1 - format.bias()) * (1.0 - power_of_two(-2 - format.fraction_bits as i32));
    let sum = if mode.flush && sum.abs() < smallest_kept.into() { 0f64.copysign(sum) } else { sum };
    let result = u64::from(narrow(format, sum as f32));
    let result = if mode.saturate { format.saturate(result) } else { result };
    (if mode.rectify { format.rectify(result) } else { result }) as u32
}

/// `a + b` truncated to `fraction_bits`, with the last of them set if anything was lost. Rounding that once more, to at
/// least two bits fewer, gives what rounding the exact sum would.
#[inline(always)]
fn sum_rounded_to_odd(a: f64, b: f64, fraction_bits: u32) -> f64 {
    let sum = a + b;
    let b_taken = sum - a;
    let error = (a - (sum - b_taken)) + (b - b_taken);
    let truncated = sum.to_bits() - u64::from(error * sum < 0.0);
    let last = 1 << (52 - fraction_bits);
    let inexact = error.abs() > 0.0 || truncated & (last - 1) != 0;
    f64::from_bits(truncated & !(last - 1) | if inexact { last } else { 0 })
}

/// The value of a number in a format that has infinities and is no wider than `f32`. Higher bits are ignored.
#[inline(always)]
pub fn widen(format: Format, bits: u32) -> f32 {
    let magnitude = bits & format.nan() as u32;
    let aligned = magnitude << (23 - format.fraction_bits);
    let finite = f32::from_bits(aligned) * power_of_two(127 - format.bias());
    let wide = if magnitude > format.largest() as u32 { aligned | f32::INFINITY.to_bits() } else { finite.to_bits() };
    f32::from_bits(wide | bits >> (format.width() - 1) << 31)
}

/// Rounds to the nearest half.
#[inline(always)]
pub fn narrow(format: Format, value: f32) -> u32 {
    let (dropped, magnitude) = (23 - format.fraction_bits, value.abs().to_bits());
    let rebiased = magnitude.wrapping_sub((127 - format.bias() as u32) << 23);
    let normal = rebiased.wrapping_add((1 << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped;
    // The last place of this number is worth the smallest subnormal half, so the host's addition does the rounding.
    let anchor = power_of_two(1 - format.bias() + dropped as i32);
    let subnormal = (value.abs() + anchor).to_bits() - anchor.to_bits();
    let is_normal = value.abs() >= power_of_two(1 - format.bias());
    let result = if is_normal { normal.min(format.infinity(false) as u32) } else { subnormal };
    if value.is_nan() { format.nan() as u32 } else { result | value.to_bits() >> 31 << 15 }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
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
