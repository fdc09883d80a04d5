//! Floating-point comparisons, minima and maxima.

use super::single::{SIGN, canonical};

/// A comparison, as its answers for less, equal, greater and unordered operands: each all ones or zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison([u32; 4]);

impl Comparison {
    /// Every comparison's modifier. The bits of its position are its answers.
    const NAMES: [&str; 16] =
        ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];

    /// The comparison that a modifier such as `GEU` names.
    pub fn named(modifier: &str) -> Option<Comparison> {
        let answers = Self::NAMES.iter().position(|name| *name == modifier)?;
        Some(Comparison([1, 2, 4, 8].map(|outcome| if answers & outcome != 0 { u32::MAX } else { 0 })))
    }

    /// All ones if it holds, else zero.
    #[inline(always)]
    pub fn apply<T: PartialOrd>(self, a: T, b: T) -> u32 {
        let Comparison([less, equal, greater, unordered]) = self;
        let answer = if a < b { less } else { unordered };
        let answer = if a == b { equal } else { answer };
        if a > b { greater } else { answer }
    }
}

/// How `FMNMX` and `HMNMX2` choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extreme {
    /// `.NAN`: one NaN operand makes the result NaN. Otherwise it takes two.
    pub keep_nan: bool,
    /// `.XORSIGN`: the result's sign is the product of the operands' signs before any `|x|`.
    pub xor_sign: bool,
}

impl Extreme {
    /// The bits of the smaller operand if `minimum`, else of the larger. -0 is below +0.
    ///
    /// With `xor_sign`, pass the operands with their signs: their magnitudes are compared.
    #[inline(always)]
    pub fn choose(self, a: f32, b: f32, minimum: bool) -> u32 {
        let moved = if self.xor_sign { SIGN } else { 0 };
        let (x, y) = (a.to_bits() & !moved, b.to_bits() & !moved);
        let rank = |bits: u32| (bits ^ (bits as i32 >> 31) as u32 >> 1) as i32;
        let first = if a.is_nan() | b.is_nan() { a.is_nan() == self.keep_nan } else { (rank(x) <= rank(y)) == minimum };
        canonical(f32::from_bits(if first { x } else { y } | (a.to_bits() ^ b.to_bits()) & moved))
    }
}

/// `DSETP.MIN` and `.MAX`: whether `a` is the minimum, or the maximum, of `a` and `b`. A NaN loses to a number.
#[inline(always)]
pub fn prefers_first(a: f64, b: f64, minimum: bool) -> bool {
    !a.is_nan() & (b.is_nan() | (a.total_cmp(&b).is_le() == minimum))
}
