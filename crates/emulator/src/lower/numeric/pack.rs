//! Conversions that pack two numbers into one register: `F2FP`, `F2IP` and `I2IP`.
//!
//! The first operand's result goes above the second's. What room is left is filled from a third operand.

use super::convert::integral_rounding;
use super::{FORMATS, INTEGERS};
use crate::arithmetic::convert::{self, Integer};
use crate::arithmetic::format::{Format, Rounding};
use crate::lower::{Lowered, Lowering, float};
use crate::rows::Source;

/// `low` in the lowest `bits`, `high` in the next, and `rest` above them.
#[inline(always)]
fn pack(bits: u32, high: u32, low: u32, rest: u32) -> u32 {
    let mask = (1 << bits) - 1;
    low & mask | (high & mask) << bits | rest.unbounded_shl(2 * bits)
}

/// Where `F2FP` finds its numbers and puts its results.
#[derive(Clone, Copy, PartialEq)]
enum Arrangement {
    /// Two operands. With `merge`, a third fills the upper half.
    Two { merge: bool },
    /// Two numbers packed in one operand. With `merge`, a second fills the upper half.
    Packed { merge: bool },
    /// One number in the low half, and the low half of a second operand above it.
    Merged,
    /// One number in the upper bits.
    Alone,
}

pub fn floats(l: &mut Lowering) -> Lowered {
    let arrangement = l.required(&[
        ("PACK_AB", Arrangement::Two { merge: false }),
        ("PACK_AB_MERGE_C", Arrangement::Two { merge: true }),
        ("UNPACK_B", Arrangement::Packed { merge: false }),
        ("UNPACK_B_MERGE_C", Arrangement::Packed { merge: true }),
        ("MERGE_C", Arrangement::Merged),
        ("PACK_B", Arrangement::Alone),
    ])?;
    let (to, from) = (l.choice(&FORMATS).unwrap_or(Format::F16), l.choice(&FORMATS).unwrap_or(Format::F32));
    let (rounding, finite, rectify) = (float::rounding(l), l.flag("SATFINITE"), l.flag("RELU"));
    let convert = move |bits: u32| {
        let convert = if finite { convert::float_to_finite } else { convert::float_to_float };
        let result = convert(from, to, bits.into(), rounding);
        (if rectify { to.rectify(result) } else { result }) as u32
    };
    let result = [l.destination()?];
    let rest = |l: &mut Lowering, merge| if merge { l.source() } else { Ok(Source::ZERO) };
    let is_plain = (from, to.width(), rounding) == (Format::F32, 16, Rounding::Nearest) && !finite && !rectify;
    match arrangement {
        Arrangement::Two { merge: false } if is_plain => {
            let inputs = [l.float_source()?, l.float_source()?];
            let narrow = move |bits| to.narrow(f32::from_bits(bits));
            l.vectorized(
                inputs,
                result,
                #[inline(always)]
                move |[a, b]| [pack(16, narrow(a), narrow(b), 0)],
            );
        }
        Arrangement::Two { merge } => {
            let inputs = [l.float_source()?, l.float_source()?, rest(l, merge)?];
            l.lanewise(inputs, result, move |[a, b, rest]| [pack(to.width(), convert(a), convert(b), rest)]);
        }
        Arrangement::Packed { merge } => {
            let inputs = [l.part_source()?, rest(l, merge)?];
            l.lanewise(inputs, result, move |[pair, rest]| {
                [pack(to.width(), convert(pair >> from.width()), convert(pair), rest)]
            });
        }
        Arrangement::Merged => {
            let inputs = [l.float_source()?, l.source()?];
            l.lanewise(inputs, result, move |[b, rest]| [pack(16, rest, convert(b), 0)]);
        }
        Arrangement::Alone => {
            let input = l.float_source()?;
            l.lanewise([input], result, move |[b]| [convert(b) << (32 - to.width())]);
        }
    }
    Ok(())
}

pub fn floats_to_integers(l: &mut Lowering) -> Lowered {
    let to = l.required(&[("S8", Integer::signed(8)), ("U8", Integer::unsigned(8))])?;
    l.required(&[("F32", ())])?;
    let (rounding, nan_to_zero) = (integral_rounding(l), l.flag("NTZ"));
    let convert =
        move |bits: u32| convert::float_to_integer(Format::F32, to, bits.into(), rounding, nan_to_zero) as u32;
    let (result, inputs) = (l.destination()?, [l.float_source()?, l.float_source()?, l.source()?]);
    l.lanewise(inputs, [result], move |[a, b, rest]| [pack(to.bits, convert(a), convert(b), rest)]);
    Ok(())
}

pub fn integers(l: &mut Lowering) -> Lowered {
    let to = l.choice(&INTEGERS).filter(|to| to.bits <= 16).ok_or("this variant")?;
    l.required(&[("S32", ())])?;
    l.required(&[("SAT", ())])?;
    let (result, a, b) = (l.destination()?, l.source()?, l.source()?);
    // The listing notes how many bits of the third operand are left.
    l.suffix(&[(&(32 - 2 * to.bits).to_string(), ())]);
    let inputs = [a, b, l.source()?];
    let clamp = move |word: u32| to.clamp(Integer::S32.read(word.into())) as u32;
    l.lanewise(inputs, [result], move |[a, b, rest]| [pack(to.bits, clamp(a), clamp(b), rest)]);
    Ok(())
}
