//! Integer comparisons, minima and maxima, and the predicate logic that all `*SETP` instructions share.

use super::{Lowered, Lowering};
use crate::rows::{Destination, Source, TRUE, join, split, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "ISETP" => compare(l),
        "IMNMX" => extreme(l),
        _ => return None,
    })
}

/// `.AND`, `.OR` or `.XOR`.
#[derive(Clone, Copy)]
pub struct Logic {
    /// Whether the result holds where both operands hold, and where just one does.
    both: u32,
    one: u32,
}

impl Logic {
    pub fn take(l: &mut Lowering) -> Lowered<Self> {
        let (both, one) = l.required(&[("AND", (TRUE, 0)), ("OR", (TRUE, TRUE)), ("XOR", (0, TRUE))])?;
        Ok(Self { both, one })
    }

    #[inline(always)]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        a & b & self.both | (a ^ b) & self.one
    }
}

/// What `p, q, …, other` mean: `p` is the test combined with `other`, and `q` is its negation combined likewise.
pub struct Combination {
    results: [Destination; 2],
    other: Source,
    logic: Logic,
}

impl Combination {
    /// Consumes `.AND`, `.OR` or `.XOR` and the next operand.
    pub fn take(l: &mut Lowering, results: [Destination; 2]) -> Lowered<Self> {
        Ok(Self { results, logic: Logic::take(l)?, other: l.predicate()? })
    }

    /// `test` adds the steps that write the test's outcome to the destination that it is given.
    pub fn apply(self, l: &mut Lowering, test: impl FnOnce(&mut Lowering, Destination)) {
        let Self { results, other, logic } = self;
        if (results[1], other, logic.one) == (Destination::DISCARD, Source::TRUE, 0) {
            return test(l, results[0]);
        }
        let outcome = l.temporary();
        test(l, outcome);
        Self::combine(l, [outcome.source(), other], results, logic);
    }

    fn combine(l: &mut Lowering, inputs: [Source; 2], results: [Destination; 2], logic: Logic) {
        let combine = move |a: u32, b: u32| logic.apply(a, b);
        if results[1] == Destination::DISCARD {
            l.vectorized(inputs, [results[0]], move |[outcome, other]| [combine(outcome, other)]);
        } else {
            l.lanewise(inputs, results, move |[outcome, other]| [combine(outcome, other), combine(!outcome, other)]);
        }
    }
}

/// Whether the operands are 64 bits wide, and what to flip in their upper word so that they compare as signed.
fn integer_type(l: &mut Lowering) -> (bool, u32) {
    let types = [("S32", (false, 0)), ("U32", (false, 1 << 31)), ("S64", (true, 0)), ("U64", (true, 1 << 31))];
    l.choice(&types).unwrap_or((false, 0))
}

/// With `.EX` the operands are upper words, and a last predicate has the outcome for the lower words.
fn compare(l: &mut Lowering) -> Lowered {
    let outcomes = [("F", 0), ("LT", 1), ("EQ", 2), ("LE", 3), ("GT", 4), ("NE", 5), ("GE", 6), ("T", 7)];
    let outcomes = l.required(&outcomes)?;
    let [less, equal, greater] = [1, 2, 4].map(|outcome| truth(outcomes & outcome != 0));
    let ((wide, bias), extended) = (integer_type(l), l.flag("EX"));
    let results = [l.destination()?, l.destination()?];
    let (a, b) = (l.sources(1 + u8::from(wide))?, l.sources(1 + u8::from(wide))?);
    let combination = Combination::take(l, results)?;
    let mut if_equal = if extended { l.predicate()? } else { l.immediate(equal) };

    let test = |l: &mut Lowering, inputs, bias: u32, result| {
        l.vectorized(inputs, [result], move |[a, b, if_equal]| {
            let (a, b) = ((a ^ bias) as i32, (b ^ bias) as i32);
            [if a == b {
                if_equal
            } else if a < b {
                less
            } else {
                greater
            }]
        });
    };
    if wide {
        let lower = l.temporary();
        test(l, [a[0], b[0], if_equal], 1 << 31, lower);
        if_equal = lower.source();
    }
    combination.apply(l, |l, result| test(l, [a[a.len() - 1], b[b.len() - 1], if_equal], bias, result));
    Ok(())
}

/// The minimum where the predicate holds, else the maximum. Blackwell adds predicates that compilers leave unused.
fn extreme(l: &mut Lowering) -> Lowered {
    let (wide, bias) = integer_type(l);
    let unused = |l: &mut Lowering| {
        let predicates = [l.optional_predicate_destination()?, l.optional_predicate_destination()?];
        if predicates == [Destination::DISCARD; 2] { Lowered::Ok(()) } else { Err("a predicate result".into()) }
    };
    unused(l)?;
    let result = l.destinations(1 + u8::from(wide))?;
    unused(l)?;
    let (a, b, minimum) = (l.sources(1 + u8::from(wide))?, l.sources(1 + u8::from(wide))?, l.predicate()?);
    if l.predicate_or(Source::ZERO)? != Source::ZERO {
        return Err("a second predicate".into());
    }
    if wide {
        l.lanewise([a[0], a[1], b[0], b[1], minimum], [result[0], result[1]], move |[a0, a1, b0, b1, minimum]| {
            let less = (join(a0, a1 ^ bias) as i64) < join(b0, b1 ^ bias) as i64;
            split(if less == (minimum != 0) { join(a0, a1) } else { join(b0, b1) })
        });
    } else {
        l.vectorized([a[0], b[0], minimum], [result[0]], move |[a, b, minimum]| {
            [if truth(((a ^ bias) as i32) < (b ^ bias) as i32) == minimum { a } else { b }]
        });
    }
    Ok(())
}
