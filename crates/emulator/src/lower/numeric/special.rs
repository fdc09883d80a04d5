//! `MUFU`, and `FCHK`, which tells when its reciprocal is not enough for a division.

use crate::arithmetic::format::Format;
use crate::arithmetic::{single, special};
use crate::lower::{Lowered, Lowering};
use crate::rows::truth;

pub fn approximate(l: &mut Lowering) -> Lowered {
    match l.named(|name| Some(name.to_owned())).as_deref() {
        Some("RCP") => apply(l, special::reciprocal),
        Some("RSQ") => apply(l, special::reciprocal_square_root),
        Some("SQRT") => apply(l, special::square_root),
        Some("EX2") => apply(l, special::exp2),
        Some("LG2") => apply(l, special::log2),
        Some("SIN") => apply(l, special::sine),
        Some("COS") => apply(l, special::cosine),
        Some("TANH") => apply(l, special::tanh),
        Some("RCP64H") => apply(l, special::reciprocal_of_double),
        Some("RSQ64H") => apply(l, special::reciprocal_square_root_of_double),
        _ => Err("this function".into()),
    }
}

fn apply(l: &mut Lowering, function: impl Fn(u32) -> u32 + Send + Sync + Copy + 'static) -> Lowered {
    let result = [l.destination()?];
    if let Some(format) = l.choice(&[("F16", Format::F16), ("BF16", Format::BF16)]) {
        let [input, _] = l.source_in(format)?;
        l.lanewise([input], result, move |[bits]| [special::of_half(function, format, bits)]);
    } else {
        // An immediate is a single or the upper word of a double, depending on the function.
        let input = if l.take_decimal() { l.immediate(l.immediate_bits()) } else { l.float_source()? };
        l.vectorized(
            [input],
            result,
            #[inline(always)]
            move |[bits]| [function(bits)],
        );
    }
    Ok(())
}

pub fn check_division(l: &mut Lowering) -> Lowered {
    let (result, inputs) = (l.destination()?, [l.float_source()?, l.float_source()?]);
    l.vectorized(inputs, [result], |[a, b]| [truth(single::division_needs_care(a, b))]);
    Ok(())
}
