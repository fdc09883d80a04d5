//! Integer addition with carries: `IADD3`, its two-operand forms, and `LEA`.
//!
//! The hardware subtracts by adding the complement and one, so a subtraction carries when it does not borrow.

use warpcount_sass::listing::Operand;

use super::operands::plain;
use super::{Lowered, Lowering};
use crate::rows::{Destination, Source, join, split, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "IADD3" => add(l, 3),
        "IADD" | "VIADD" => add(l, 2),
        "LEA" => shift_and_add(l),
        _ => return None,
    })
}

/// A term of a sum, which may be written `-x` or `~x`.
#[derive(Clone, Copy)]
pub struct Term {
    pub rows: [Source; 2],
    /// All ones to complement the value.
    pub flip: u32,
    /// 1 to add after that.
    pub increment: u32,
}

impl Term {
    pub const ZERO: Term = Term { rows: [Source::ZERO; 2], flip: 0, increment: 0 };

    pub fn take(l: &mut Lowering, wide: bool) -> Lowered<Term> {
        let operand = l.operand()?;
        let (flip, increment) = (truth(operand.negated || operand.inverted), operand.negated.into());
        let value = plain(Operand { negated: false, inverted: false, ..operand })?;
        let rows = [l.row(&value, 0)?, if wide { l.row(&value, 1)? } else { Source::ZERO }];
        Ok(Term { rows, flip, increment })
    }

    #[inline(always)]
    pub fn wide_value(self, low: u32, high: u32) -> u64 {
        join(low ^ self.flip, high ^ self.flip)
    }
}

/// The sum, and how often it carried.
#[inline(always)]
fn carrying_sum<const N: usize>(terms: [u32; N]) -> (u32, u32) {
    let (mut sum, mut carries) = (0u32, 0);
    for term in terms {
        sum = sum.wrapping_add(term);
        carries += u32::from(sum < term);
    }
    (sum, carries)
}

/// A 64-bit sum in 32-bit steps, which spares vector code from rearranging its lanes.
#[inline(always)]
pub fn add_pairs([a0, a1]: [u32; 2], [b0, b1]: [u32; 2]) -> [u32; 2] {
    let (low, carry) = carrying_sum([a0, b0]);
    [low, a1.wrapping_add(b1).wrapping_add(carry)]
}

/// A carry that only the extended form `.X` takes.
pub fn carry_in(l: &mut Lowering, extended: bool) -> Lowered<Source> {
    if extended { l.predicate_or(Source::ZERO) } else { Ok(Source::ZERO) }
}

fn add(l: &mut Lowering, terms: usize) -> Lowered {
    let (wide, extended) = (l.flag("64"), l.flag("X"));
    let result = l.destinations(if wide { 2 } else { 1 })?;
    let carries_out = [l.optional_predicate_destination()?, l.optional_predicate_destination()?];
    let (a, b) = (Term::take(l, wide)?, Term::take(l, wide)?);
    let c = if terms == 3 { Term::take(l, wide)? } else { Term::ZERO };
    let carries_in = [carry_in(l, extended)?, carry_in(l, extended)?];
    let increment = a.increment + b.increment + c.increment;
    let ([a_flip, b_flip, c_flip], [x, y, z]) = ([a, b, c].map(|term| term.flip), [a, b, c].map(|term| term.rows[0]));

    match (carries_out == [Destination::DISCARD; 2], carries_in) {
        (true, [Source::ZERO, Source::ZERO]) if wide && c.rows == [Source::ZERO; 2] && a_flip | c_flip == 0 => {
            l.vectorized([x, a.rows[1], y, b.rows[1]], [result[0], result[1]], move |[x0, x1, y0, y1]| {
                add_pairs([x0, x1], add_pairs([y0 ^ b_flip, y1 ^ b_flip], [increment, 0]))
            });
        }
        (_, [p, q]) if wide => {
            let results = [result[0], result[1], carries_out[0], carries_out[1]];
            l.lanewise(
                [x, a.rows[1], y, b.rows[1], z, c.rows[1], p, q],
                results,
                move |[x0, x1, y0, y1, z0, z1, p, q]| {
                    let small = u64::from(increment + (p & 1) + (q & 1));
                    let terms = [a.wide_value(x0, x1), b.wide_value(y0, y1), c.wide_value(z0, z1), small];
                    let sum: u128 = terms.into_iter().map(u128::from).sum();
                    let [low, high] = split(sum as u64);
                    [low, high, truth(sum >> 64 > 0), truth(sum >> 64 > 1)]
                },
            );
        }
        (true, [Source::ZERO, Source::ZERO]) if increment | a_flip | b_flip | c_flip == 0 => {
            l.vectorized([x, y, z], [result[0]], |[x, y, z]| [x.wrapping_add(y).wrapping_add(z)]);
        }
        (true, [p, Source::ZERO]) => l.vectorized([x, y, z, p], [result[0]], move |[x, y, z, p]| {
            [carrying_sum([x ^ a_flip, y ^ b_flip, z ^ c_flip, increment + (p & 1)]).0]
        }),
        (_, [Source::ZERO, Source::ZERO]) if carries_out[1] == Destination::DISCARD => {
            l.vectorized([x, y, z], [result[0], carries_out[0]], move |[x, y, z]| {
                let (sum, carries) = carrying_sum([x ^ a_flip, y ^ b_flip, z ^ c_flip, increment]);
                [sum, truth(carries > 0)]
            });
        }
        (_, [p, q]) => {
            l.vectorized([x, y, z, p, q], [result[0], carries_out[0], carries_out[1]], move |[x, y, z, p, q]| {
                let (sum, carries) = carrying_sum([x ^ a_flip, y ^ b_flip, z ^ c_flip, increment + (p & 1) + (q & 1)]);
                [sum, truth(carries > 0), truth(carries > 1)]
            });
        }
    }
    Ok(())
}

/// The upper word of `upper:lower` shifted left by less than 32.
#[inline(always)]
pub fn funnel(upper: u32, lower: u32, distance: u32) -> u32 {
    upper << (distance & 31) | lower >> 1 >> (!distance & 31)
}

/// `LEA d, carry, a, b, distance` is `(a << distance) + b`. With `.HI` it takes the upper word of a shifted pair.
/// A sign on `a` applies after the shift.
fn shift_and_add(l: &mut Lowering) -> Lowered {
    let (high, extended, sign_extended) = (l.flag("HI"), l.flag("X"), l.flag("SX32"));
    let (result, carry_out) = (l.destination()?, l.optional_predicate_destination()?);
    let (a, b) = (Term::take(l, false)?, Term::take(l, false)?);
    let [upper, lower] = match (high, sign_extended) {
        (false, _) => [a.rows[0], Source::ZERO],
        (true, false) => [l.source()?, a.rows[0]],
        (true, true) => [l.derive([a.rows[0]], |[a]| (a as i32 >> 31) as u32), a.rows[0]],
    };
    let distance = l.integer()? as u32;
    let inputs = [upper, lower, b.rows[0], carry_in(l, extended)?];
    let (a_flip, b_flip, increment) = (a.flip, b.flip, a.increment + b.increment);
    let sum = move |[upper, lower, b, carry]: [u32; 4]| {
        carrying_sum([funnel(upper, lower, distance) ^ a_flip, b ^ b_flip, increment + (carry & 1)])
    };
    if carry_out != Destination::DISCARD {
        l.vectorized(inputs, [result, carry_out], move |inputs| [sum(inputs).0, truth(sum(inputs).1 > 0)]);
    } else if high || extended || a_flip | b_flip != 0 {
        l.vectorized(inputs, [result], move |inputs| [sum(inputs).0]);
    } else {
        l.vectorized([upper, b.rows[0]], [result], move |[a, b]| [a.wrapping_shl(distance).wrapping_add(b)]);
    }
    Ok(())
}
