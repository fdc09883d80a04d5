//! Integer and bit operations that have no one-line equivalent in Rust.

use super::convert::Integer;

/// `LOP3.LUT` and `PLOP3.LUT`: bit `4a + 2b + c` of `table`, for every bit position.
#[inline(always)]
pub fn lookup(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let entry = |index: u8| 0u32.wrapping_sub(u32::from(table >> index & 1));
    let select = |by: u32, clear: u32, set: u32| clear ^ (by & (clear ^ set));
    let pair = |index: u8| select(c, entry(index), entry(index + 1));
    select(a, select(b, pair(0), pair(2)), select(b, pair(4), pair(6)))
}

/// How `PRMT` reads its selector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Permutation {
    /// Each nibble picks a byte, and its top bit asks for that byte's sign instead.
    #[default]
    Indexed,
    /// The selector's two lowest bits pick one of four fixed selectors.
    Fixed([u16; 4]),
}

impl Permutation {
    /// The permutation that a modifier such as `F4E` names.
    pub fn named(modifier: &str) -> Option<Permutation> {
        Some(Permutation::Fixed(match modifier {
            "F4E" => [0x3210, 0x4321, 0x5432, 0x6543],
            "B4E" => [0x5670, 0x6701, 0x7012, 0x0123],
            "RC8" => [0x0000, 0x1111, 0x2222, 0x3333],
            "ECL" => [0x3210, 0x3211, 0x3222, 0x3333],
            "ECR" => [0x0000, 0x1110, 0x2210, 0x3210],
            "RC16" => [0x1010, 0x3232, 0x1010, 0x3232],
            _ => return None,
        }))
    }

    /// Picks four of the eight bytes of `high:low`. The arguments are in the order of the instruction's operands.
    #[inline(always)]
    pub fn apply(self, low: u32, selector: u32, high: u32) -> u32 {
        let selector = match self {
            Permutation::Indexed => selector,
            Permutation::Fixed(selectors) => selectors[selector as usize & 3].into(),
        };
        (0..4).fold(0, |result, place| {
            let nibble = selector >> (4 * place);
            let byte = (if nibble & 4 == 0 { low } else { high }) >> (8 * (nibble & 3)) & 0xff;
            result | (if nibble & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * place)
        })
    }
}

/// The modifiers of `SHF`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunnelShift {
    pub right: bool,
    /// `.S32` or `.S64`.
    pub signed: bool,
    /// `.U64` or `.S64`: the distance goes up to 64, not 32.
    pub wide: bool,
    /// `.W`: the distance wraps around instead of being clamped.
    pub wrap: bool,
    /// `.HI`: the result is the upper word.
    pub high: bool,
}

impl FunnelShift {
    /// Shifts `high:low`. The arguments are in the order of the instruction's operands.
    #[inline(always)]
    pub fn apply(self, low: u32, distance: u32, high: u32) -> u32 {
        let limit = if self.wide { 64 } else { 32 };
        let distance = if self.wrap { distance & (limit - 1) } else { distance.min(limit) };
        let pair = u64::from(high) << 32 | u64::from(low);
        let shifted = match (self.right, self.signed) {
            (false, _) => pair.unbounded_shl(distance),
            (true, false) => pair.unbounded_shr(distance),
            (true, true) => (pair as i64).unbounded_shr(distance) as u64,
        };
        (if self.high { shifted >> 32 } else { shifted }) as u32
    }
}

/// `FLO`: the position of the highest bit that is set or, if `signed`, that differs from the sign.
///
/// With `as_shift` (`.SH`) it counts from the top. With no such bit, the result is all ones.
#[inline(always)]
pub fn find_leading_one(value: u32, signed: bool, as_shift: bool) -> u32 {
    let value = if signed && (value as i32) < 0 { !value } else { value };
    value.checked_ilog2().map_or(u32::MAX, |position| if as_shift { 31 - position } else { position })
}

/// `BMSK`: `width` ones from bit `start`. With `wrap` both are taken modulo 32.
#[inline(always)]
pub fn bit_mask(start: u32, width: u32, wrap: bool) -> u32 {
    let (start, width) = if wrap { (start & 31, width & 31) } else { (start, width) };
    (!u32::MAX.unbounded_shl(width)).unbounded_shl(start)
}

/// `SGXT`: extends the lowest `width` bits to 32. With `wrap` the width is taken modulo 32.
#[inline(always)]
pub fn extend(value: u32, width: u32, signed: bool, wrap: bool) -> u32 {
    let unused = 32 - if wrap { width & 31 } else { width.min(32) };
    let top = value.unbounded_shl(unused);
    if signed { (top as i32).unbounded_shr(unused) as u32 } else { top.unbounded_shr(unused) }
}

/// Element `index` of a word of packed integers.
#[inline(always)]
pub fn element(elements: Integer, word: u32, index: u32) -> i64 {
    elements.read(u64::from(word) >> (elements.bits * index)) as i64
}

/// Applies `function` to each pair of elements, and packs the low bits of its results.
pub fn elementwise(elements: Integer, a: u32, b: u32, function: impl Fn(i64, i64) -> i64) -> u32 {
    (0..32 / elements.bits).fold(0, |packed, index| {
        let result = function(element(elements, a, index), element(elements, b, index)) as u32;
        packed | extend(result, elements.bits, false, false) << (elements.bits * index)
    })
}
