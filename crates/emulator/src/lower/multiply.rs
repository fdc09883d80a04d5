//! `IMAD`: integer multiply and add, which the compiler also uses to move, shift and add.

use super::add::{Term, add_pairs, carry_in, funnel};
use super::{Lowered, Lowering};
use crate::rows::{Destination, Source, split, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    matches!(l.opcode, "IMAD" | "IMUL").then(|| multiply_add(l))
}

fn multiply_add(l: &mut Lowering) -> Lowered {
    // These only name what the operands amount to.
    l.ignore(&["MOV", "SHL", "IADD"]);
    let (wide, high, unsigned, extended) = (l.flag("WIDE"), l.flag("HI"), l.flag("U32"), l.flag("X"));
    let result = match (wide, high) {
        (true, _) => l.destination_pair()?,
        (_, true) => [Destination::DISCARD, l.destination()?],
        _ => [l.destination()?, Destination::DISCARD],
    };
    let carry_out = if wide || high { l.optional_predicate_destination()? } else { Destination::DISCARD };
    let (a, b) = (l.source()?, l.source()?);
    let c = if l.opcode == "IMUL" { Term::ZERO } else { Term::take(l, wide || high)? };
    let carry = carry_in(l, extended)?;
    let ([c_low, c_high], is_plain) = (c.rows, c.flip == 0 && carry == Source::ZERO);

    if !(wide || high) {
        let (flip, increment, result) = (c.flip, c.increment, [result[0]]);
        match is_plain {
            true if a == Source::ZERO => l.copy(c_low, result[0]),
            true => l.vectorized([a, b, c_low], result, |[a, b, c]| [a.wrapping_mul(b).wrapping_add(c)]),
            false => l.vectorized([a, b, c_low, carry], result, move |[a, b, c, carry]| {
                [a.wrapping_mul(b).wrapping_add(c ^ flip).wrapping_add(increment + (carry & 1))]
            }),
        }
    } else if !is_plain || carry_out != Destination::DISCARD {
        l.lanewise([a, b, c_low, c_high, carry], [result[0], result[1], carry_out], move |[a, b, c0, c1, carry]| {
            let terms = [product(a, b, unsigned), c.wide_value(c0, c1), (c.increment + (carry & 1)).into()];
            let sum: u128 = terms.into_iter().map(u128::from).sum();
            let [low, high] = split(sum as u64);
            [low, high, truth(sum >> 64 != 0)]
        });
    } else if let Some(shift @ 1..31) = l.layout.immediate_value(b).filter(|b| b.is_power_of_two()).map(u32::ilog2) {
        // An index times the size of an element.
        let signed = truth(!unsigned);
        l.vectorized([a, c_low, c_high], result, move |[a, c0, c1]| {
            add_pairs([a.wrapping_shl(shift), funnel((a as i32 >> 31) as u32 & signed, a, shift)], [c0, c1])
        });
    } else if unsigned {
        l.vectorized([a, b, c_low, c_high], result, |[a, b, c0, c1]| multiply_and_add(a, b, [c0, c1], true));
    } else {
        l.vectorized([a, b, c_low, c_high], result, |[a, b, c0, c1]| multiply_and_add(a, b, [c0, c1], false));
    }
    Ok(())
}

#[inline(always)]
fn multiply_and_add(a: u32, b: u32, c: [u32; 2], unsigned: bool) -> [u32; 2] {
    add_pairs([a.wrapping_mul(b), split(product(a, b, unsigned))[1]], c)
}

#[inline(always)]
fn product(a: u32, b: u32, unsigned: bool) -> u64 {
    if unsigned { u64::from(a) * u64::from(b) } else { (i64::from(a as i32) * i64::from(b as i32)) as u64 }
}
