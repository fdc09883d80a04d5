//! `MUFU`, and `FCHK`, which tells when its reciprocal is not enough for a division.

use crate::arithmetic::format::Format;
use crate::arithmetic::single;
use crate::arithmetic::special::Function;
use crate::lower::{Lowered, Lowering};
use crate::rows::truth;

pub fn approximate(l: &mut Lowering) -> Lowered {
    let function = l.required(&[
        ("RCP", Function::Reciprocal),
        ("SQRT", Function::SquareRoot),
        ("RSQ", Function::ReciprocalSquareRoot),
        ("EX2", Function::Exp2),
        ("LG2", Function::Log2),
        ("SIN", Function::Sine),
        ("COS", Function::Cosine),
        ("TANH", Function::Tanh),
        ("RCP64H", Function::ReciprocalOfDouble),
        ("RSQ64H", Function::ReciprocalSquareRootOfDouble),
    ])?;
    let result = [l.destination()?];
    if let Some(format) = l.choice(&[("F16", Format::F16), ("BF16", Format::BF16)]) {
        let [input, _] = l.source_in(format)?;
        l.lanewise([input], result, move |[bits]| [function.of_half(format, bits)]);
    } else {
        // An immediate is a single or the upper word of a double, depending on the function.
        let input = if l.take_decimal() { l.immediate(l.immediate_bits()) } else { l.float_source()? };
        l.lanewise([input], result, move |[bits]| [function.of_word(bits)]);
    }
    Ok(())
}

pub fn check_division(l: &mut Lowering) -> Lowered {
    let (result, inputs) = (l.destination()?, [l.float_source()?, l.float_source()?]);
    l.vectorized(inputs, [result], |[a, b]| [truth(single::division_needs_care(a, b))]);
    Ok(())
}
