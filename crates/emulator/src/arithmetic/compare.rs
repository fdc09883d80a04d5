//! Floating-point comparisons, minima and maxima, in any format.

use super::format::Format;

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Comparison {
    /// Every comparison's modifier. Its position is its set of outcomes.
    const NAMES: [&str; 16] =
        ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];

    /// The comparison that a modifier such as `GEU` names.
    pub fn named(modifier: &str) -> Option<Comparison> {
        Self::NAMES.iter().position(|name| *name == modifier).map(|outcomes| Comparison(outcomes as u8))
    }

    #[inline(always)]
    pub fn holds(self, format: Format, a: u64, b: u64) -> bool {
        let value = |bits| {
            let magnitude = format.magnitude(bits) as i64;
            if format.is_negative(bits) { -magnitude } else { magnitude }
        };
        let outcome = if format.is_nan(a) || format.is_nan(b) {
            UNORDERED
        } else if value(a) < value(b) {
            LESS
        } else if value(a) > value(b) {
            GREATER
        } else {
            EQUAL
        };
        self.0 & outcome != 0
    }
}

/// How `FMNMX` and `HMNMX2` choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extreme {
    /// `.FTZ`: subnormal operands are zero.
    pub flush: bool,
    /// `.NAN`: one NaN operand makes the result NaN. Otherwise it takes two.
    pub keep_nan: bool,
    /// `.XORSIGN`: the result's sign is the product of the operands' signs before any `|x|`.
    pub xor_sign: bool,
}

impl Extreme {
    /// The smaller operand if `minimum`, else the larger. -0 is below +0.
    ///
    /// With `xor_sign`, pass the operands with their signs: their magnitudes are compared.
    #[inline(always)]
    pub fn choose(self, format: Format, a: u64, b: u64, minimum: bool) -> u64 {
        let (a_nan, b_nan) = (format.is_nan(a), format.is_nan(b));
        if a_nan && b_nan || self.keep_nan && (a_nan || b_nan) {
            return format.nan();
        }
        let (a, b) = if self.flush { (format.flush(a), format.flush(b)) } else { (a, b) };
        let sign = if self.xor_sign { (a ^ b) & format.sign_bit() } else { 0 };
        let (a, b) = if self.xor_sign { (format.magnitude(a), format.magnitude(b)) } else { (a, b) };
        sign | if prefers_first(format, a, b, minimum) { a } else { b }
    }
}

/// Whether `a` is the minimum, or the maximum, of `a` and `b`. A NaN loses to a number.
#[inline(always)]
pub fn prefers_first(format: Format, a: u64, b: u64, minimum: bool) -> bool {
    let rank = |bits| {
        let magnitude = format.magnitude(bits) as i64;
        if format.is_negative(bits) { !magnitude } else { magnitude }
    };
    !format.is_nan(a) && (format.is_nan(b) || (rank(a) <= rank(b)) == minimum)
}
