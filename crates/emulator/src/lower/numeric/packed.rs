//! Integer instructions on words or on the halves and bytes packed in them, and bit fields.

use super::INTEGERS;
use crate::arithmetic::convert::Integer;
use crate::arithmetic::integer::{self, elementwise};
use crate::lower::{Lowered, Lowering};
use crate::rows::{Destination, truth};

const ELEMENTS: [(&str, Integer); 7] = [
    ("S32", Integer::S32),
    ("U32", Integer::U32),
    ("16x2", Integer::unsigned(16)),
    ("S16x2", Integer::signed(16)),
    ("U16x2", Integer::unsigned(16)),
    ("S8x4", Integer::signed(8)),
    ("U8x4", Integer::unsigned(8)),
];

/// Without a modifier, a word is one signed element.
fn element_type(l: &mut Lowering) -> Integer {
    l.choice(&ELEMENTS).unwrap_or(Integer::S32)
}

/// `IDP`: the products of `a`'s bytes or halves with `b`'s bytes, added to `c`.
pub fn dot_product(l: &mut Lowering) -> Lowered {
    let skipped = if l.required(&[("4A", false), ("2A", true)])? { l.required(&[("LO", 0), ("HI", 2)])? } else { 0 };
    let (left, right) = (l.required(&INTEGERS)?, l.required(&INTEGERS)?);
    let (result, inputs) = (l.destination()?, [l.source()?, l.source()?, l.source()?]);
    l.vectorized(
        inputs,
        [result],
        #[inline(always)]
        move |[a, b, c]| {
            // Elements past the end of a word are zero.
            let product =
                |index| integer::element(left, a, index).wrapping_mul(integer::element(right, b, skipped + index));
            [c.wrapping_add_signed((product(0) + product(1) + product(2) + product(3)) as i32)]
        },
    );
    Ok(())
}

/// `VABSDIFF` adds `|a - b|` to `c`. `VABSDIFF4` gives the difference of each byte, or with `.ACC` adds them to `c`.
pub fn absolute_difference(l: &mut Lowering) -> Lowered {
    let whole = l.opcode == "VABSDIFF";
    let elements = if whole { element_type(l) } else { l.required(&[("U8", Integer::unsigned(8))])? };
    let accumulate = whole || l.flag("ACC");
    let (result, inputs) = (l.destination()?, [l.source()?, l.source()?, l.source()?]);
    l.lanewise(inputs, [result], move |[a, b, c]| {
        let differences = elementwise(elements, a, b, |a, b| (a - b).abs());
        let total = if whole { differences } else { differences.to_le_bytes().map(u32::from).iter().sum() };
        [if accumulate { c.wrapping_add(total) } else { differences }]
    });
    Ok(())
}

/// `VIADD`, if it names a type. Otherwise it is an ordinary addition.
pub fn add(l: &mut Lowering) -> Option<Lowered> {
    let elements = l.choice(&ELEMENTS)?;
    Some(l.destination().and_then(|result| sum(l, elements, result)))
}

/// Consumes two operands that may be negated, and adds them.
fn sum(l: &mut Lowering, elements: Integer, result: Destination) -> Lowered {
    let saturate = l.flag("ISAT");
    let mut term = || {
        let negated = l.operands.front_mut().is_some_and(|next| std::mem::take(&mut next.negated));
        l.source().map(|row| (row, negated))
    };
    let ((a, negate_a), (b, negate_b)) = (term()?, term()?);
    if elements.bits == 32 && !saturate {
        let signed = |value: u32, negate| (value ^ truth(negate)).wrapping_sub(truth(negate));
        l.vectorized([a, b], [result], move |[a, b]| [signed(a, negate_a).wrapping_add(signed(b, negate_b))]);
    } else {
        let signed = |value: i64, negate| if negate { -value } else { value };
        let add = move |a, b| {
            let total = signed(a, negate_a) + signed(b, negate_b);
            if saturate { elements.clamp(total.into()) as i64 } else { total }
        };
        l.lanewise([a, b], [result], move |[a, b]| [elementwise(elements, a, b, add)]);
    }
    Ok(())
}

/// `VIMNMX`, `VIMNMX3`, and `VIADDMNMX`, whose first operand is a sum. A predicate asks for the minimum.
pub fn extreme(l: &mut Lowering) -> Lowered {
    let (elements, rectify) = (element_type(l), l.flag("RELU"));
    let result = l.destination()?;
    let winners = [l.optional_predicate_destination()?, l.optional_predicate_destination()?];
    let a = if l.opcode == "VIADDMNMX" {
        let total = l.temporary();
        sum(l, elements, total).map(|()| total.source())?
    } else {
        l.source()?
    };
    let b = l.source()?;
    let c = if l.opcode == "VIMNMX3" { l.source()? } else { b };
    let inputs = [a, b, c, l.predicate()?];
    if elements.bits == 32 && !rectify && winners == [Destination::DISCARD; 2] {
        let bias = u32::from(elements.signed) << 31;
        // Flipping bits turns the signed order into the unsigned one, and a minimum into a maximum.
        l.vectorized(inputs, [result], move |[a, b, c, minimum]| {
            let flip = bias ^ minimum;
            [(a ^ flip).max(b ^ flip).max(c ^ flip) ^ flip]
        });
        return Ok(());
    }
    if winners != [Destination::DISCARD; 2] && (elements.bits != 16 || l.opcode != "VIMNMX") {
        return Err("predicate results of this variant".into());
    }
    l.lanewise(inputs, [result, winners[0], winners[1]], move |[a, b, c, minimum]| {
        let choose = |a, b| elementwise(elements, a, b, if minimum != 0 { i64::min } else { i64::max });
        let chosen = choose(choose(a, b), c);
        let result = if rectify { elementwise(elements, chosen, 0, i64::max) } else { chosen };
        [result, truth((chosen ^ a) & 0xffff == 0), truth((chosen ^ a) >> 16 == 0)]
    });
    Ok(())
}

pub fn bit_mask(l: &mut Lowering) -> Lowered {
    let wrap = l.flag("W");
    let (result, inputs) = (l.destination()?, [l.source()?, l.source()?]);
    l.vectorized(inputs, [result], move |[start, width]| [integer::bit_mask(start, width, wrap)]);
    Ok(())
}

pub fn extend(l: &mut Lowering) -> Lowered {
    let (wrap, signed) = (l.flag("W"), !l.flag("U32"));
    let (result, inputs) = (l.destination()?, [l.source()?, l.source()?]);
    l.vectorized(inputs, [result], move |[value, width]| [integer::extend(value, width, signed, wrap)]);
    Ok(())
}
