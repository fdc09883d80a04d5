//! Conversions of one number: `F2F`, `F2I`, `I2F`, `I2I` and `FRND`.
//!
//! The conversions that ordinary code is full of are compiled for their own types; the others share a general step.

use warpcount_sass::listing::Value;

use super::{FORMATS, INTEGERS};
use crate::arithmetic::convert::{self, Integer};
use crate::arithmetic::format::{Format, Rounding};
use crate::arithmetic::single;
use crate::lower::{Lowered, Lowering, float};
use crate::rows::{Destination, Source, join, split};

/// A conversion's rows. A value of 32 bits or fewer has no second word.
struct Rows {
    input: [Source; 2],
    output: [Destination; 2],
}

impl Rows {
    fn from_float(l: &mut Lowering, from: Format, result_bits: u32) -> Lowered<Rows> {
        let output = output(l, result_bits)?;
        let mut input = l.source_in(from)?;
        if from == Format::F32 && l.flag("FTZ") {
            input[0] = l.derive([input[0]], |[bits]| single::flush(bits));
        }
        Ok(Rows { input, output })
    }

    fn from_integer(l: &mut Lowering, from: Integer, result_bits: u32) -> Lowered<Rows> {
        let output = output(l, result_bits)?;
        if from.bits == 64 && matches!(l.peek(), Some(Value::Integer(_))) {
            return Err("a 64-bit immediate".into());
        }
        let input = if from.bits == 64 { l.source_pair()? } else { [l.part_source()?, Source::ZERO] };
        Ok(Rows { input, output })
    }

    fn common(self, l: &mut Lowering, convert: impl Fn(u64) -> u64 + Send + Sync + Copy + 'static) {
        l.vectorized(
            self.input,
            self.output,
            #[inline(always)]
            move |[low, high]| split(convert(join(low, high))),
        );
    }

    fn general(self, l: &mut Lowering, convert: impl Fn(u64) -> u64 + Send + Sync + 'static) {
        l.lanewise(self.input, self.output, move |[low, high]| split(convert(join(low, high))));
    }
}

fn output(l: &mut Lowering, bits: u32) -> Lowered<[Destination; 2]> {
    if bits == 64 { l.destination_pair() } else { Ok([l.destination()?, Destination::DISCARD]) }
}

pub fn float_to_float(l: &mut Lowering) -> Lowered {
    use convert::float_to_float as apply;
    let (to, from, rounding) = (l.required(&FORMATS)?, l.required(&FORMATS)?, float::rounding(l));
    let rows = Rows::from_float(l, from, to.width())?;
    match (from, to) {
        (Format::F32, Format::F64) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Format::F32, Format::F64, x, rounding),
        ),
        (Format::F64, Format::F32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Format::F64, Format::F32, x, rounding),
        ),
        _ => rows.general(l, move |x| apply(from, to, x, rounding)),
    }
    Ok(())
}

/// The direction in which `F2I`, `F2IP` and `FRND` round.
pub fn integral_rounding(l: &mut Lowering) -> Rounding {
    l.choice(&[("FLOOR", Rounding::Down), ("CEIL", Rounding::Up), ("TRUNC", Rounding::Zero)]).unwrap_or_default()
}

pub fn float_to_integer(l: &mut Lowering) -> Lowered {
    use convert::float_to_integer as apply;
    let (to, from) = (l.choice(&INTEGERS).unwrap_or(Integer::S32), l.choice(&FORMATS).unwrap_or(Format::F32));
    let (rounding, ntz) = (integral_rounding(l), l.flag("NTZ"));
    let rows = Rows::from_float(l, from, to.bits)?;
    match (from, to) {
        (Format::F32, Integer::S32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Format::F32, Integer::S32, x, rounding, ntz),
        ),
        (Format::F32, Integer::U32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Format::F32, Integer::U32, x, rounding, ntz),
        ),
        (Format::F64, Integer::S32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Format::F64, Integer::S32, x, rounding, ntz),
        ),
        _ => rows.general(l, move |x| apply(from, to, x, rounding, ntz)),
    }
    Ok(())
}

pub fn integer_to_float(l: &mut Lowering) -> Lowered {
    use convert::integer_to_float as apply;
    let (to, from) = (l.choice(&FORMATS).unwrap_or(Format::F32), l.choice(&INTEGERS).unwrap_or(Integer::S32));
    let rounding = float::rounding(l);
    let rows = Rows::from_integer(l, from, to.width())?;
    match (from, to) {
        (Integer::S32, Format::F32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Integer::S32, Format::F32, x, rounding),
        ),
        (Integer::U32, Format::F32) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Integer::U32, Format::F32, x, rounding),
        ),
        (Integer::S32, Format::F64) => rows.common(
            l,
            #[inline(always)]
            move |x| apply(Integer::S32, Format::F64, x, rounding),
        ),
        _ => rows.general(l, move |x| apply(from, to, x, rounding)),
    }
    Ok(())
}

pub fn integer_to_integer(l: &mut Lowering) -> Lowered {
    let (to, from) = (l.required(&INTEGERS)?, l.required(&INTEGERS)?);
    l.required(&[("SAT", ())])?;
    Rows::from_integer(l, from, to.bits)?.general(l, move |x| to.clamp(from.read(x)));
    Ok(())
}

pub fn round(l: &mut Lowering) -> Lowered {
    let (format, rounding) = (l.choice(&FORMATS).unwrap_or(Format::F32), integral_rounding(l));
    let rows = Rows::from_float(l, format, format.width())?;
    match format {
        Format::F32 => rows.common(
            l,
            #[inline(always)]
            move |x| convert::round_to_integral(Format::F32, x, rounding),
        ),
        _ => rows.general(l, move |x| convert::round_to_integral(format, x, rounding)),
    }
    Ok(())
}
