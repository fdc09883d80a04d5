//! `FADD2`, `FMUL2` and `FFMA2`, which work on two singles at once.

use crate::arithmetic::single::{self, Mode};
use crate::lower::{Lowered, Lowering, float};
use crate::rows::Source;

type Operation = fn(u32, u32, u32, Mode) -> u32;

pub fn arithmetic(l: &mut Lowering) -> Lowered {
    let mode = Mode { rounding: float::rounding(l), flush: l.flag("FTZ"), saturate: false };
    let (results, a, b) = (l.destination_pair()?, source(l)?, source(l)?);
    let (c, function): (_, Operation) = match l.opcode {
        "FADD2" => ([Source::ZERO; 2], |a, b, _, mode| single::add(a, b, mode)),
        "FMUL2" => ([Source::ZERO; 2], |a, b, _, mode| single::multiply(a, b, mode)),
        _ => (source(l)?, single::multiply_add),
    };
    l.lanewise([a[0], a[1], b[0], b[1], c[0], c[1]], results, move |[a0, a1, b0, b1, c0, c1]| {
        [function(a0, b0, c0, mode), function(a1, b1, c1, mode)]
    });
    Ok(())
}

/// A pair of registers in either order, or one value for both places.
fn source(l: &mut Lowering) -> Lowered<[Source; 2]> {
    if l.suffix(&[("F32x2", ())]).is_none() {
        l.suffix(&[("F32", ())]);
        return Ok([l.float_source()?; 2]);
    }
    let swapped = l.suffix(&[("HI_LO", false), ("LO_HI", true)]).ok_or("this order of a pair")?;
    let (clear, flip) = l.signs(single::SIGN);
    let [low, high] = l.source_pair()?.map(|row| l.change_bits(row, clear, flip));
    Ok(if swapped { [high, low] } else { [low, high] })
}
