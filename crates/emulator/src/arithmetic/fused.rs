//! Fused multiply-add in software, for any format and rounding direction. Sums and products are special cases of it.

use super::format::{Finite, Format, Number, Rounding};

/// `a × b + c` before its rounding, with the bits that do not fit folded into the significand's lowest bit.
///
/// `rounding` only decides the sign of an exact zero.
#[inline]
fn multiply_add(a: Number, b: Number, c: Number, rounding: Rounding) -> Number {
    match (a, b, c) {
        (Number::Finite(a), Number::Finite(b), Number::Finite(c)) => {
            let product = u128::from(a.significand) * u128::from(b.significand);
            let product = Term::new(a.negative != b.negative, product, a.exponent + b.exponent);
            Number::Finite(product.add(Term::new(c.negative, c.significand.into(), c.exponent), rounding))
        }
        _ => non_finite_sum(non_finite_product(a, b), c),
    }
}

/// `a × b + c` with all four numbers in one format.
#[inline]
pub fn multiply_add_in(format: Format, [a, b, c]: [u64; 3], rounding: Rounding) -> u64 {
    format.encode(multiply_add(format.decode(a), format.decode(b), format.decode(c), rounding), rounding)
}

/// The zero that changes no number to which it is added, not even another zero.
pub const fn neutral_zero(format: Format, rounding: Rounding) -> u64 {
    format.signed(!matches!(rounding, Rounding::Down), 0)
}

/// The product if it is infinite or NaN, and otherwise any finite number.
fn non_finite_product(a: Number, b: Number) -> Number {
    use Number::{Finite, Infinite, Nan};
    match (a, b) {
        (Nan, _) | (_, Nan) => Nan,
        (Finite(_), Finite(_)) => a,
        (Infinite { negative }, Infinite { negative: other }) => Infinite { negative: negative != other },
        (Infinite { negative }, Finite(other)) | (Finite(other), Infinite { negative }) => match other.significand {
            0 => Nan,
            _ => Infinite { negative: negative != other.negative },
        },
    }
}

/// The sum if it is infinite or NaN, and otherwise any finite number.
fn non_finite_sum(a: Number, b: Number) -> Number {
    match (a, b) {
        (Number::Finite(_), other) | (other, Number::Finite(_)) => other,
        _ if a == b => a,
        _ => Number::Nan,
    }
}

/// An addend whose leading bit is bit 126. The widest, a product of two doubles, leaves its lowest 21 bits clear, so a
/// sum that cancels loses nothing to alignment.
#[derive(Clone, Copy)]
struct Term {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Term {
    #[inline]
    fn new(negative: bool, significand: u128, exponent: i32) -> Term {
        if significand == 0 {
            return Term { negative, significand, exponent: i32::MIN / 2 };
        }
        let shift = significand.leading_zeros() - 1;
        Term { negative, significand: significand << shift, exponent: exponent - shift as i32 }
    }

    #[inline]
    fn add(self, other: Term, rounding: Rounding) -> Finite {
        let is_larger = (self.exponent, self.significand) >= (other.exponent, other.significand);
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        let aligned = shift_sticky(small.significand, large.exponent.abs_diff(small.exponent));
        let same_sign = large.negative == small.negative;
        let sum = if same_sign { large.significand + aligned } else { large.significand - aligned };
        let negative = if sum == 0 && !same_sign { rounding == Rounding::Down } else { large.negative };
        let excess = 64u32.saturating_sub(sum.leading_zeros());
        Finite { negative, significand: shift_sticky(sum, excess) as u64, exponent: large.exponent + excess as i32 }
    }
}

/// Shifts right, and sets the lowest bit if a set bit falls out.
#[inline]
fn shift_sticky(value: u128, places: u32) -> u128 {
    let places = places.min(127);
    let kept = value >> places;
    kept | u128::from(kept << places != value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_to_nearest_equals_the_hosts() {
        let mut state = 1u64;
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state ^ (state >> 29)
        };
        for case in 0..200_000 {
            let (a, b) = (f64::from_bits(next()), f64::from_bits(next()));
            // Half the cases cancel, or add numbers of like size.
            let c = f64::from_bits(if case % 2 == 0 { next() } else { (-a * b).to_bits() ^ (next() >> (case % 64)) });
            let ours = multiply_add_in(Format::F64, [a, b, c].map(f64::to_bits), Rounding::Nearest);
            let host = a.mul_add(b, c);
            assert!(ours == host.to_bits() || host.is_nan() && Format::F64.is_nan(ours), "{a:e} × {b:e} + {c:e}");
        }
    }
}
