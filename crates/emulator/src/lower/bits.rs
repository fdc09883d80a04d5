//! Logic, shifts and other operations on the bits of a word.

use super::add::funnel;
use super::{Lowered, Lowering};
use crate::arithmetic::integer::{FunnelShift, Permutation, find_leading_one, lookup};
use crate::rows::{Destination, Source, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "LOP3" => logic(l),
        "PLOP3" => predicate_logic(l),
        "SHF" => shift(l),
        "PRMT" => permute(l),
        "POPC" => unary(l, u32::count_ones),
        "BREV" => unary(l, u32::reverse_bits),
        "IABS" => unary(l, |value| (value as i32).unsigned_abs()),
        "FLO" => {
            let (signed, as_shift) = (!l.flag("U32"), l.flag("SH"));
            unary(l, move |value| find_leading_one(value, signed, as_shift))
        }
        _ => return None,
    })
}

fn unary(l: &mut Lowering, function: impl Fn(u32) -> u32 + Send + Sync + Copy + 'static) -> Lowered {
    let (result, value) = (l.destination()?, l.inverted_source()?);
    l.vectorized([value], [result], move |[value]| [function(value)]);
    Ok(())
}

fn truth_table(l: &mut Lowering, table: u8, [a, b, c]: [Source; 3], result: Destination) {
    match table {
        0xc0 => l.vectorized([a, b], [result], |[a, b]| [a & b]),
        0xfc => l.vectorized([a, b], [result], |[a, b]| [a | b]),
        0x3c => l.vectorized([a, b], [result], |[a, b]| [a ^ b]),
        _ => l.vectorized([a, b, c], [result], move |[a, b, c]| [lookup(table, a, b, c)]),
    }
}

/// `LOP3.LUT p, d, a, b, c, table, q`, where `p` tells whether `d` is not zero, combined with `q`.
fn logic(l: &mut Lowering) -> Lowered {
    l.required(&[("LUT", ())])?;
    let conjunction = l.flag("PAND");
    let (nonzero, result) = (l.optional_predicate_destination()?, l.destination()?);
    let inputs = [l.source()?, l.source()?, l.source()?];
    let table = l.integer()? as u8;
    let other = l.predicate_or(Source::ZERO)?;
    if nonzero == Destination::DISCARD {
        truth_table(l, table, inputs, result);
    } else {
        let value = l.temporary();
        truth_table(l, table, inputs, value);
        l.vectorized([value.source(), other], [result, nonzero], move |[value, other]| {
            [value, if conjunction { truth(value != 0) & other } else { truth(value != 0) | other }]
        });
    }
    Ok(())
}

/// `PLOP3.LUT p, q, a, b, c, table of p, table of q`. An input may also be the sign of a register.
fn predicate_logic(l: &mut Lowering) -> Lowered {
    l.required(&[("LUT", ())])?;
    let results = [l.destination()?, l.destination()?];
    let mut input = || {
        if l.next_is_predicate() {
            return l.predicate();
        }
        let (register, ()) = l.suffixed_source(&[("SIGN", ())], None)?;
        Ok(l.derive([register], |[value]| (value as i32 >> 31) as u32))
    };
    let inputs = [input()?, input()?, input()?];
    let tables = [l.integer()? as u8, l.integer()? as u8];
    if results[1] == Destination::DISCARD {
        truth_table(l, tables[0], inputs, results[0]);
    } else {
        l.lanewise(inputs, results, move |[a, b, c]| tables.map(|table| lookup(table, a, b, c)));
    }
    Ok(())
}

fn shift(l: &mut Lowering) -> Lowered {
    let right = l.required(&[("L", false), ("R", true)])?;
    let types = [("U32", (false, false)), ("S32", (true, false)), ("U64", (false, true)), ("S64", (true, true))];
    let (signed, wide) = l.required(&types)?;
    let shift = FunnelShift { right, signed, wide, wrap: l.flag("W"), high: l.flag("HI") };
    let (result, low, distance, high) = (l.destination()?, l.source()?, l.source()?, l.source()?);
    match l.layout.immediate_value(distance) {
        Some(distance @ 1..32) if right && signed && shift.high => {
            l.vectorized([high], [result], move |[high]| [(high as i32).wrapping_shr(distance) as u32]);
        }
        Some(distance @ 1..32) => {
            let (words, distance) = match (right, shift.high) {
                (false, false) => ([low, Source::ZERO], distance),
                (false, true) => ([high, low], distance),
                (true, false) => ([high, low], 32 - distance),
                (true, true) => ([Source::ZERO, high], 32 - distance),
            };
            l.vectorized(words, [result], move |[upper, lower]| [funnel(upper, lower, distance)]);
        }
        _ => l.vectorized([low, distance, high], [result], move |[low, by, high]| [shift.apply(low, by, high)]),
    }
    Ok(())
}

fn permute(l: &mut Lowering) -> Lowered {
    let mode = l.named(Permutation::named);
    let (result, inputs) = (l.destination()?, [l.source()?, l.source()?, l.source()?]);
    match mode {
        Some(mode) => l.lanewise(inputs, [result], move |[low, selector, high]| [mode.apply(low, selector, high)]),
        None => {
            l.vectorized(inputs, [result], |[low, selector, high]| [Permutation::Indexed.apply(low, selector, high)])
        }
    }
    Ok(())
}
