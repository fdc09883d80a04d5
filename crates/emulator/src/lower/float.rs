//! The common single-precision instructions.

use super::compare::Combination;
use super::{Lowered, Lowering};
use crate::arithmetic::compare::{Comparison, Extreme};
use crate::arithmetic::format::Rounding;
use crate::arithmetic::single::{self, Mode};
use crate::rows::{Destination, Source};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "FADD" => arithmetic(
            l,
            #[inline(always)]
            |[a, b], mode| single::add(a, b, mode),
        ),
        "FMUL" => multiply(l),
        "FFMA" => arithmetic(
            l,
            #[inline(always)]
            |[a, b, c], mode| single::multiply_add(a, b, c, mode),
        ),
        "FSETP" => set_predicates(l),
        "FSET" => set(l),
        "FSEL" => select(l),
        "FMNMX" | "FMNMX3" => extreme(l),
        _ => return None,
    })
}

pub fn rounding(l: &mut Lowering) -> Rounding {
    let modes = [("RN", Rounding::Nearest), ("RM", Rounding::Down), ("RP", Rounding::Up), ("RZ", Rounding::Zero)];
    l.choice(&modes).unwrap_or_default()
}

fn operands<const N: usize>(l: &mut Lowering) -> Lowered<(Mode, Destination, [Source; N])> {
    let mode = Mode { rounding: rounding(l), flush: l.flag("FTZ"), saturate: l.flag("SAT") };
    let (result, mut inputs) = (l.destination()?, [Source::ZERO; N]);
    for input in &mut inputs {
        *input = l.float_source()?;
    }
    Ok((mode, result, inputs))
}

fn arithmetic<const N: usize>(
    l: &mut Lowering,
    function: impl Fn([u32; N], Mode) -> u32 + Send + Sync + Copy + 'static,
) -> Lowered {
    const FLUSH: Mode = Mode { flush: true, ..Mode::PLAIN };
    let (mode, result, inputs) = operands(l)?;
    match mode {
        Mode::PLAIN => l.vectorized(inputs, [result], move |inputs| [function(inputs, Mode::PLAIN)]),
        FLUSH => l.vectorized(inputs, [result], move |inputs| [function(inputs, FLUSH)]),
        Mode { rounding: Rounding::Nearest, flush, saturate } => {
            let nearest = move || Mode { rounding: Rounding::Nearest, flush, saturate };
            l.vectorized(
                inputs,
                [result],
                #[inline(always)]
                move |inputs| [function(inputs, nearest())],
            );
        }
        _ => l.vectorized(
            inputs,
            [result],
            #[inline(always)]
            move |inputs| [function(inputs, mode)],
        ),
    }
    Ok(())
}

fn multiply(l: &mut Lowering) -> Lowered {
    let Some(scale) = l.choice(&[("D8", -3), ("D4", -2), ("D2", -1), ("M2", 1), ("M4", 2), ("M8", 3)]) else {
        return arithmetic(
            l,
            #[inline(always)]
            |[a, b], mode| single::multiply(a, b, mode),
        );
    };
    let (mode, result, inputs) = operands(l)?;
    l.vectorized(
        inputs,
        [result],
        #[inline(always)]
        move |[a, b]| [single::multiply_scaled(a, b, scale, mode)],
    );
    Ok(())
}

/// The next two operands, with `.FTZ` applied.
fn flushed_pair(l: &mut Lowering) -> Lowered<[Source; 2]> {
    let flush = l.flag("FTZ");
    Ok([flushed(l, flush)?, flushed(l, flush)?])
}

fn flushed(l: &mut Lowering, flush: bool) -> Lowered<Source> {
    let row = l.float_source()?;
    Ok(if flush { l.derive([row], |[value]| single::flush(value)) } else { row })
}

pub fn comparison(l: &mut Lowering) -> Lowered<Comparison> {
    l.named(Comparison::named).ok_or_else(|| "this comparison".into())
}

fn set_predicates(l: &mut Lowering) -> Lowered {
    let results = [l.destination()?, l.destination()?];
    compare(l, results)
}

/// `FSET.BF` gives 1.0 where the comparison holds, and else 0.
fn set(l: &mut Lowering) -> Lowered {
    l.required(&[("BF", ())])?;
    let (result, outcome) = (l.destination()?, l.temporary());
    compare(l, [outcome, Destination::DISCARD])?;
    l.vectorized([outcome.source()], [result], |[outcome]| [outcome & 1f32.to_bits()]);
    Ok(())
}

fn compare(l: &mut Lowering, results: [Destination; 2]) -> Lowered {
    let comparison = comparison(l)?;
    let inputs = flushed_pair(l)?;
    Combination::take(l, results)?.apply(l, |l, result| {
        l.vectorized(inputs, [result], move |[a, b]| [comparison.apply(f32::from_bits(a), f32::from_bits(b))]);
    });
    Ok(())
}

fn select(l: &mut Lowering) -> Lowered {
    let (result, [a, b], (condition, flip)) = (l.destination()?, flushed_pair(l)?, l.invertible()?);
    l.select(condition, flip, [a, b], result);
    Ok(())
}

fn extreme(l: &mut Lowering) -> Lowered {
    let extreme = Extreme { keep_nan: l.flag("NAN"), xor_sign: l.flag("XORSIGN") };
    if extreme.xor_sign {
        // It compares magnitudes anyway, and needs the signs that `|x|` would drop.
        l.operands.iter_mut().for_each(|operand| operand.absolute = false);
    }
    let choose = move |[a, b, minimum]: [u32; 3]| [extreme.choose(f32::from_bits(a), f32::from_bits(b), minimum != 0)];
    let (result, flush) = (l.destination()?, l.flag("FTZ"));
    let (mut a, b) = (flushed(l, flush)?, flushed(l, flush)?);
    let third = if l.opcode == "FMNMX3" { Some(flushed(l, flush)?) } else { None };
    let minimum = l.predicate()?;
    if let Some(c) = third {
        let partial = l.temporary();
        l.vectorized([a, c, minimum], [partial], choose);
        a = partial.source();
    }
    l.vectorized([a, b, minimum], [result], choose);
    Ok(())
}
