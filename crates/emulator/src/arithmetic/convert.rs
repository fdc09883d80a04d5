//! Conversions between floating-point formats and integer types.

use super::format::{Finite, Format, Number, Rounding};

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub const S32: Integer = Integer::signed(32);
    pub const U32: Integer = Integer::unsigned(32);

    pub const fn signed(bits: u32) -> Integer {
        Integer { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Integer {
        Integer { bits, signed: false }
    }

    /// The value in the low bits of a word.
    #[inline(always)]
    pub fn read(self, word: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.signed { ((word << unused) as i64 >> unused).into() } else { (word << unused >> unused).into() }
    }

    /// The nearest value that the type holds, extended to 64 bits.
    #[inline(always)]
    pub fn clamp(self, value: i128) -> u64 {
        let limit = 1i128 << (self.bits - u32::from(self.signed));
        value.max(if self.signed { -limit } else { 0 }).min(limit - 1) as u64
    }
}

/// Converts between two formats. A NaN keeps its sign and payload only on its way to or from a double.
#[inline(always)]
pub fn float_to_float(from: Format, to: Format, bits: u64, rounding: Rounding) -> u64 {
    let value = from.value(bits);
    if value.is_nan() && (from == Format::F64 || to == Format::F64) {
        let payload = bits << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
        to.infinity(from.is_negative(bits)) | payload | 1 << (to.fraction_bits - 1)
    } else {
        to.round(value, rounding)
    }
}

/// `.SATFINITE`: the largest finite number stands in for an infinity or an overflow.
pub fn float_to_finite(from: Format, to: Format, bits: u64, rounding: Rounding) -> u64 {
    if from.is_nan(bits) {
        return to.nan();
    }
    let result = to.encode(from.decode(bits), rounding);
    to.signed(to.is_negative(result), to.magnitude(result).min(to.largest()))
}

#[inline(always)]
pub fn integer_to_float(from: Integer, to: Format, word: u64, rounding: Rounding) -> u64 {
    let value = from.read(word);
    match from {
        Integer { bits: 64, .. } => {
            let finite = Finite { negative: value < 0, significand: value.unsigned_abs() as u64, exponent: 0 };
            to.encode(Number::Finite(finite), rounding)
        }
        Integer { signed: true, .. } => to.round((value as i32).into(), rounding),
        Integer { signed: false, .. } => to.round((value as u32).into(), rounding),
    }
}

/// Rounds to an integer and clamps it to its type. NaN becomes 0 with `nan_to_zero` (`.NTZ`), else the top bit alone.
#[inline(always)]
pub fn float_to_integer(from: Format, to: Integer, bits: u64, rounding: Rounding, nan_to_zero: bool) -> u64 {
    let value = rounding.integral(from.value(bits));
    match to.signed {
        _ if value.is_nan() => u64::from(!nan_to_zero) << (to.bits - 1),
        // Adding this number leaves a small integer in the low bits. Unlike a cast, that vectorizes.
        _ if to.bits <= 32 => {
            let (lowest, highest) = (to.clamp(i128::MIN) as i64 as f64, to.clamp(i128::MAX) as f64);
            let anchor = 1.5 * (1u64 << 52) as f64;
            (value.max(lowest).min(highest) + anchor).to_bits().wrapping_sub(anchor.to_bits())
        }
        true => to.clamp((value as i64).into()),
        false => to.clamp((value as u64).into()),
    }
}

/// `FRND`: rounds to an integer in the same format.
#[inline(always)]
pub fn round_to_integral(format: Format, bits: u64, rounding: Rounding) -> u64 {
    let integral = format.round(rounding.integral(format.value(bits)), Rounding::Nearest);
    if format.is_nan(bits) { float_to_float(format, format, bits, rounding) } else { integral }
}
