//! `DADD`, `DMUL`, `DFMA` and `DSETP`.

use crate::arithmetic::format::Rounding;
use crate::arithmetic::{compare, double};
use crate::lower::compare::Logic;
use crate::lower::{Lowered, Lowering, float};
use crate::rows::{Source, join, split, truth};

pub fn add(l: &mut Lowering) -> Lowered {
    arithmetic(
        l,
        2,
        #[inline(always)]
        |[a, b, _], rounding| double::add(a, b, rounding),
    )
}

pub fn multiply(l: &mut Lowering) -> Lowered {
    arithmetic(
        l,
        2,
        #[inline(always)]
        |[a, b, _], rounding| double::multiply(a, b, rounding),
    )
}

pub fn multiply_add(l: &mut Lowering) -> Lowered {
    arithmetic(
        l,
        3,
        #[inline(always)]
        |[a, b, c], rounding| double::multiply_add(a, b, c, rounding),
    )
}

fn arithmetic(
    l: &mut Lowering,
    operands: usize,
    operation: impl Fn([u64; 3], Rounding) -> u64 + Send + Sync + Copy + 'static,
) -> Lowered {
    let rounding = float::rounding(l);
    let result = l.destination_pair()?;
    let mut inputs = [Source::ZERO; 6];
    for pair in inputs.chunks_mut(2).take(operands) {
        pair.copy_from_slice(&l.double_source()?);
    }
    let doubles = |[a0, a1, b0, b1, c0, c1]: [u32; 6]| [join(a0, a1), join(b0, b1), join(c0, c1)];
    if rounding == Rounding::Nearest {
        l.vectorized(
            inputs,
            result,
            #[inline(always)]
            move |words| split(operation(doubles(words), Rounding::Nearest)),
        );
    } else {
        l.lanewise(inputs, result, move |words| split(operation(doubles(words), rounding)));
    }
    Ok(())
}

pub fn compare(l: &mut Lowering) -> Lowered {
    let minimum = l.choice(&[("MIN", true), ("MAX", false)]);
    let comparison = if minimum.is_none() { Some(float::comparison(l)?) } else { None };
    let logic = Logic::take(l)?;
    let results = [l.destination()?, l.destination()?];
    let ([a0, a1], [b0, b1]) = (l.double_source()?, l.double_source()?);
    let inputs = [a0, a1, b0, b1, l.predicate()?];
    let value = |low, high| f64::from_bits(join(low, high));
    match comparison {
        Some(comparison) => l.vectorized(
            inputs,
            results,
            #[inline(always)]
            move |[a0, a1, b0, b1, other]| {
                let holds = comparison.apply(value(a0, a1), value(b0, b1));
                [logic.apply(holds, other), logic.apply(!holds, other)]
            },
        ),
        // There is no minimum of doubles: these tell which operand to select, and whether to make it a quiet NaN.
        None => l.vectorized(
            inputs,
            results,
            #[inline(always)]
            move |[a0, a1, b0, b1, other]| {
                let (a, b) = (value(a0, a1), value(b0, b1));
                let first = compare::prefers_first(a, b, minimum == Some(true));
                [logic.apply(truth(first), other), truth(a.is_nan() & b.is_nan())]
            },
        ),
    }
    Ok(())
}
