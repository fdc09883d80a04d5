//! Binary floating-point formats: taking a number apart, and rounding one back into bits.

/// The direction in which an inexact result is rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, ties to even.
    #[default]
    Nearest,
    Down,
    Up,
    Zero,
}

impl Rounding {
    /// Whether this direction moves a number of the given sign away from zero.
    #[inline(always)]
    pub(super) fn is_outward(self, negative: bool) -> bool {
        self == if negative { Rounding::Down } else { Rounding::Up }
    }

    /// Drops the lowest `places` bits of a magnitude. `places` is at least 1.
    #[inline]
    fn shift(self, negative: bool, magnitude: u64, places: u32) -> u64 {
        let wide = (u128::from(magnitude) << 63) >> (places - 1).min(65);
        let (kept, rest) = ((wide >> 64) as u64, wide as u64 | u64::from(places > 64 && magnitude != 0));
        let increment = match self {
            Rounding::Nearest => rest | (kept & 1) > 1 << 63,
            directed => rest != 0 && directed.is_outward(negative),
        };
        kept + u64::from(increment)
    }
}

/// The number ±`significand` × 2^`exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finite {
    pub negative: bool,
    pub significand: u64,
    pub exponent: i32,
}

/// What a bit pattern stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Finite(Finite),
    Infinite { negative: bool },
    Nan,
}

/// A sign bit, an exponent and a fraction, in the low bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    /// Without infinities, the top exponent holds ordinary numbers and only the all-ones pattern is NaN.
    has_infinity: bool,
}

impl Format {
    pub const F64: Format = Format::ieee(11, 52);
    pub const F32: Format = Format::ieee(8, 23);
    pub const TF32: Format = Format::ieee(8, 10);
    pub const BF16: Format = Format::ieee(8, 7);
    pub const F16: Format = Format::ieee(5, 10);
    pub const E5M2: Format = Format::ieee(5, 2);
    pub const E4M3: Format = Format { has_infinity: false, ..Format::ieee(4, 3) };

    const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Format {
        Format { exponent_bits, fraction_bits, has_infinity: true }
    }

    pub const fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The NaN that the GPU produces: positive, with every other bit set.
    pub const fn nan(self) -> u64 {
        self.sign_bit() - 1
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    /// The largest finite number.
    pub const fn largest(self) -> u64 {
        if self.has_infinity { self.nan() - (1 << self.fraction_bits) } else { self.nan() - 1 }
    }

    /// Infinity, or NaN in a format that has none.
    pub const fn infinity(self, negative: bool) -> u64 {
        self.signed(negative, self.largest() + 1)
    }

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign_bit() } else { magnitude }
    }

    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    pub const fn is_negative(self, bits: u64) -> bool {
        bits & self.sign_bit() != 0
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.largest() + self.has_infinity as u64
    }

    /// Replaces a subnormal number with the zero of its sign.
    #[inline(always)]
    pub const fn flush(self, bits: u64) -> u64 {
        if self.magnitude(bits) >> self.fraction_bits == 0 { bits & self.sign_bit() } else { bits }
    }

    /// Replaces a negative number, -0 included, with +0.
    pub const fn rectify(self, bits: u64) -> u64 {
        if self.is_negative(bits) && !self.is_nan(bits) { 0 } else { bits }
    }

    /// Takes a number apart. A subnormal number keeps the smallest exponent, and so lacks its leading bit.
    #[inline]
    pub fn decode(self, bits: u64) -> Number {
        let (negative, magnitude) = (self.is_negative(bits), self.magnitude(bits));
        if magnitude > self.largest() {
            return if self.is_nan(bits) { Number::Nan } else { Number::Infinite { negative } };
        }
        let field = (magnitude >> self.fraction_bits).max(1);
        let significand = magnitude - ((field - 1) << self.fraction_bits);
        let exponent = field as i32 - self.bias() - self.fraction_bits as i32;
        Number::Finite(Finite { negative, significand, exponent })
    }

    /// The bits of the number that `number` rounds to.
    #[inline]
    pub fn encode(self, number: Number, rounding: Rounding) -> u64 {
        let Finite { negative, significand, exponent } = match number {
            Number::Finite(Finite { negative, significand: 0, .. }) => return self.signed(negative, 0),
            Number::Finite(finite) => finite,
            Number::Infinite { negative } => return self.infinity(negative),
            Number::Nan => return self.nan(),
        };
        let smallest = 1 - self.bias();
        let leading = (significand.ilog2() as i32 + exponent).max(smallest);
        let excess = leading - self.fraction_bits as i32 - exponent;
        let kept =
            if excess > 0 { rounding.shift(negative, significand, excess as u32) } else { significand << -excess };
        // The leading bit of `kept` carries into the exponent field, as does a rounding overflow.
        let field = (leading - smallest).min(1 << self.exponent_bits) as u64;
        let magnitude = (field << self.fraction_bits) + kept;
        let overflows = rounding == Rounding::Nearest || rounding.is_outward(negative);
        self.signed(negative, magnitude.min(self.largest() + u64::from(overflows)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_number_survives_a_trip_through_f64() {
        for format in [Format::F16, Format::BF16, Format::E5M2, Format::E4M3] {
            for bits in (0..1 << format.width()).filter(|&bits| !format.is_nan(bits)) {
                let wide = Format::F64.encode(format.decode(bits), Rounding::Zero);
                assert_eq!(format.encode(Format::F64.decode(wide), Rounding::Up), bits, "{format:?}");
            }
        }
    }

    #[test]
    fn overflow_and_underflow_follow_the_direction() {
        let narrow = |value: f64, rounding| {
            let bits = Format::F32.encode(Format::F64.decode(value.to_bits()), rounding);
            assert_eq!(bits, Format::F32.round(value, rounding));
            f32::from_bits(bits as u32)
        };
        assert_eq!(narrow(1e300, Rounding::Nearest), f32::INFINITY);
        assert_eq!(narrow(1e300, Rounding::Down), f32::MAX);
        assert_eq!(narrow(-1e300, Rounding::Down), f32::NEG_INFINITY);
        assert_eq!(narrow(1e-300, Rounding::Nearest), 0.0);
        assert_eq!(narrow(1e-300, Rounding::Up), f32::from_bits(1));
    }
}
