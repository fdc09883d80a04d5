//! Moves numbers between the GPU's formats and the host's `f32` and `f64`, whose arithmetic does most of the work.
//!
//! For a constant format, or within one function that names no other, nothing here branches, so loops vectorize.

use super::format::{Format, Rounding};

impl Format {
    /// The number as a double, which is exact.
    #[inline(always)]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::F64 => f64::from_bits(bits),
            Format::F32 => f32::from_bits(bits as u32).into(),
            _ => self.widen(bits as u32).into(),
        }
    }

    /// The number as a single, for any format but [`Format::F64`]. Bits above the format's are ignored.
    #[inline(always)]
    pub fn widen(self, bits: u32) -> f32 {
        let magnitude = bits & self.nan() as u32;
        let aligned = magnitude << (23 - self.fraction_bits);
        let finite = f32::from_bits(aligned) * power_of_two(127 - self.bias()) as f32;
        let wide = if magnitude > self.largest() as u32 { aligned | f32::INFINITY.to_bits() } else { finite.to_bits() };
        f32::from_bits(wide | bits >> (self.width() - 1) << 31)
    }

    /// The bits of the number that a double rounds to.
    #[inline(always)]
    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            _ if value.is_nan() => self.nan(),
            Format::F64 => value.to_bits(),
            Format::F32 => {
                // The nearest single is at most one step from the wanted one.
                let nearest = value as f32;
                let size = f64::from(nearest).abs();
                let outward = rounding.is_outward(value < 0.0);
                let inward = (rounding != Rounding::Nearest) & !outward;
                let step = i32::from(outward & (size < value.abs())) - i32::from(inward & (size > value.abs()));
                nearest.to_bits().wrapping_add_signed(step).into()
            }
            _ => self.encode(Format::F64.decode(value.to_bits()), rounding),
        }
    }

    /// Rounds a single to the nearest number of a 16-bit format.
    #[inline(always)]
    pub fn narrow(self, value: f32) -> u32 {
        let (dropped, magnitude) = (23 - self.fraction_bits, value.abs().to_bits());
        let rebiased = magnitude.wrapping_sub((127 - self.bias() as u32) << 23);
        let normal = rebiased.wrapping_add((1 << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped;
        // The last place of this number is worth the smallest subnormal, so the host's addition does the rounding.
        let anchor = power_of_two(1 - self.bias() + dropped as i32) as f32;
        let subnormal = (value.abs() + anchor).to_bits().wrapping_sub(anchor.to_bits());
        let is_normal = value.abs() >= power_of_two(1 - self.bias()) as f32;
        let result = if is_normal { normal.min(self.infinity(false) as u32) } else { subnormal };
        if value.is_nan() { self.nan() as u32 } else { result | value.to_bits() >> 31 << 15 }
    }

    /// A stand-in for the exact `a + b` that rounds to the same number of this format, in any direction. It is
    /// truncated to two more bits than the format has, and the last of them is set if anything was lost.
    #[inline(always)]
    pub fn sum_to_round(self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        let b_taken = sum - a;
        let error = (a - (sum - b_taken)) + (b - b_taken);
        let truncated = sum.to_bits() - u64::from(error * sum < 0.0);
        let last = 1 << (50 - self.fraction_bits);
        let inexact = (error.abs() > 0.0) | (truncated & (last - 1) != 0);
        f64::from_bits(truncated & !(last - 1) | if inexact { last } else { 0 })
    }
}

impl Rounding {
    /// The integer that `value` rounds to. Zero keeps its sign.
    #[inline(always)]
    pub fn integral(self, value: f64) -> f64 {
        let directed = if self.is_outward(value < 0.0) { value.abs().ceil() } else { value.abs().floor() };
        if self == Rounding::Nearest { value.round_ties_even() } else { directed.copysign(value) }
    }
}

/// For exponents from -1022 to 1023.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023) as u32) << 52)
}
