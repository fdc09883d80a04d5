//! Instructions on pairs of 16-bit floats.

use crate::arithmetic::compare::Extreme;
use crate::arithmetic::format::{Format, Rounding};
use crate::arithmetic::half::{self, Mode, both};
use crate::arithmetic::single;
use crate::lower::compare::Logic;
use crate::lower::{Lowered, Lowering, float};
use crate::rows::{Destination, Source, truth};

const SIGNS: u32 = 0x8000_8000;

fn format(l: &mut Lowering) -> Format {
    if l.flag("BF16_V2") { Format::BF16 } else { Format::F16 }
}

/// A pair, swizzled and with its signs applied.
fn source(l: &mut Lowering) -> Lowered<Source> {
    // The listing shows an immediate pair as two numbers.
    if l.take_decimal() {
        l.take_decimal();
        return Ok(l.immediate(l.immediate_bits()));
    }
    let (clear, flip) = l.signs(SIGNS);
    let row = if l.suffix(&[("F32", ())]).is_some() {
        let row = l.source()?;
        l.derive([row], |[single]| Format::F16.round(f32::from_bits(single).into(), Rounding::Zero) as u32 * 0x1_0001)
    } else {
        // Where the low and the high half come from, and the sign that changes. The names give the high half first.
        let swizzle = l.suffix(&[("H0_H0", (0, 0, 0)), ("H1_H1", (16, 16, 0)), ("H0_NH1", (16, 0, 0x8000))]);
        match (l.source()?, swizzle) {
            (row, None) | (row @ Source::ZERO, Some((_, _, 0))) => row,
            (row, Some((low, high, sign))) => {
                l.derive([row], move |[pair]| (pair >> low & 0xffff ^ sign) | pair >> high << 16)
            }
        }
    };
    Ok(l.change_bits(row, clear, flip))
}

pub fn arithmetic(l: &mut Lowering) -> Lowered {
    // `.MMA` only names the unit that does the work.
    l.ignore(&["MMA"]);
    let mode = Mode { format: format(l), flush: l.flag("FTZ"), saturate: l.flag("SAT"), rectify: l.flag("RELU") };
    let result = l.destination()?;
    let (a, b) = (source(l)?, source(l)?);
    let (opcode, widens) = (l.opcode, l.flag("F32"));
    let is_zero = |row| l.layout.immediate_value(row).is_some_and(|pair| pair & !SIGNS == 0);
    let inputs = match opcode {
        "HADD2" if widens && !mode.rectify && (is_zero(a) || is_zero(b)) => {
            widen(l, mode, result, [a, b]);
            return Ok(());
        }
        "HADD2" => [a, l.immediate(mode.format.one() as u32 * 0x1_0001), b],
        "HMUL2" => [a, b, l.immediate(SIGNS)],
        _ => [a, b, source(l)?],
    };
    if widens {
        // For Turing the compiler folds a conversion into the operation before it, which still rounds to a half.
        let half = l.temporary();
        compute(l, mode, half, inputs);
        let zero = l.immediate(SIGNS);
        widen(l, Mode::plain(mode.format), result, [half.source(), zero]);
    } else {
        compute(l, mode, result, inputs);
    }
    Ok(())
}

fn compute(l: &mut Lowering, mode: Mode, result: Destination, inputs: [Source; 3]) {
    // The compiler often loads a constant this way, to spare the integer units.
    if let [Some(a), Some(b), Some(c)] = inputs.map(|input| l.layout.immediate_value(input)) {
        let constant = l.immediate(multiply_add([a, b, c], mode));
        l.copy(constant, result);
    } else {
        l.vectorized(
            inputs,
            [result],
            #[inline(always)]
            move |pairs| [multiply_add(pairs, mode)],
        );
    }
}

#[inline(always)]
fn multiply_add(pairs: [u32; 3], mode: Mode) -> u32 {
    both(
        pairs,
        #[inline(always)]
        |[a, b, c]| half::multiply_add(a, b, c, mode),
    )
}

/// Converts a half to a single. The other operand is a zero, which is added to it.
fn widen(l: &mut Lowering, mode: Mode, result: Destination, operands: [Source; 2]) {
    let wide_mode = single::Mode { saturate: mode.saturate, ..single::Mode::PLAIN };
    l.vectorized(
        operands,
        [result],
        #[inline(always)]
        move |[a, b]| {
            let wide = |pair: u32| mode.value(pair).to_bits();
            [single::add(wide(a), wide(b), wide_mode)]
        },
    );
}

/// `FHADD` and `FHFMA`: a half, or the product of two, added to a single.
pub fn into_single(l: &mut Lowering) -> Lowered {
    let format = if l.flag("BF16") { Format::BF16 } else { Format::F16 };
    let mode = single::Mode { rounding: float::rounding(l), flush: false, saturate: l.flag("SAT") };
    let (result, [a, _]) = (l.destination()?, l.source_in(format)?);
    let b = if l.opcode == "FHFMA" { l.source_in(format)?[0] } else { l.immediate(format.one() as u32) };
    let inputs = [a, b, l.float_source()?];
    l.lanewise(inputs, [result], move |[a, b, c]| {
        [single::multiply_add(format.widen(a).to_bits(), format.widen(b).to_bits(), c, mode)]
    });
    Ok(())
}

pub fn extreme(l: &mut Lowering) -> Lowered {
    let format = format(l);
    let mode = Mode { flush: l.flag("FTZ"), ..Mode::plain(format) };
    let extreme = Extreme { keep_nan: l.flag("NAN"), xor_sign: l.flag("XORSIGN") };
    let result = l.destination()?;
    let mut operand = || {
        if extreme.xor_sign && l.signs(SIGNS) != (SIGNS, 0) {
            return Err("an operand of .XORSIGN other than |x|".into());
        }
        source(l)
    };
    let inputs = [operand()?, operand()?, l.predicate()?];
    l.lanewise(inputs, [result], move |[a, b, minimum]| {
        [both([a, b], |[a, b]| half::choose(a, b, extreme, minimum != 0, mode))]
    });
    Ok(())
}

/// Consumes the rest of `HSET2` or `HSETP2`, and gives a row in which each half is all ones or all zeros.
fn outcomes(l: &mut Lowering, format: Format) -> Lowered<Source> {
    let mode = Mode { flush: l.flag("FTZ"), ..Mode::plain(format) };
    let (comparison, logic) = (float::comparison(l)?, Logic::take(l)?);
    let inputs = [source(l)?, source(l)?, l.predicate()?];
    Ok(l.derive(inputs, move |[a, b, other]| {
        let holds = |[a, b]: [u32; 2]| comparison.apply(mode.value(a), mode.value(b));
        logic.apply(both([a, b], holds), other)
    }))
}

pub fn set(l: &mut Lowering) -> Lowered {
    let format = format(l);
    let truths = if l.flag("BF") { format.one() as u32 * 0x1_0001 } else { u32::MAX };
    let result = l.destination()?;
    let outcomes = outcomes(l, format)?;
    l.vectorized([outcomes], [result], move |[outcomes]| [outcomes & truths]);
    Ok(())
}

pub fn compare(l: &mut Lowering) -> Lowered {
    let format = format(l);
    let results = [l.destination()?, l.destination()?];
    let outcomes = outcomes(l, format)?;
    l.vectorized([outcomes], results, |[outcomes]| [truth(outcomes & 1 != 0), truth(outcomes >> 16 != 0)]);
    Ok(())
}
