//! Instructions in which the enabled lanes of a warp see each other's values.

use super::{Lowered, Lowering};
use crate::rows::{Destination, LANES, Row, first_lane, lanes, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "VOTE" | "VOTEU" => vote(l),
        "ELECT" => elect(l),
        "SHFL" => shuffle(l),
        "MATCH" => find_matches(l),
        "REDUX" | "CREDUX" => reduce(l),
        _ => return None,
    })
}

fn vote(l: &mut Lowering) -> Lowered {
    // Whether it passes with no, some and all lanes in favour.
    let [none, some, all] =
        l.required(&[("ANY", [false, true, true]), ("ALL", [false, false, true]), ("EQ", [true, false, true])])?;
    let ballot = if l.next_is_predicate() { Destination::DISCARD } else { l.destination()? };
    let (outcome, (opinion, flip)) = (l.destination()?, l.invertible()?);
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            let ayes = (machine.registers.read(opinion).mask() ^ flip) & mask;
            let passes = if ayes == 0 {
                none
            } else if ayes == mask {
                all
            } else {
                some
            };
            machine.registers.write(ballot, &Row::splat(ayes), mask);
            machine.registers.write(outcome, &Row::splat(truth(passes)), mask);
            Ok(())
        },
    );
    Ok(())
}

/// `ELECT p, lane, candidates`, where the candidates are a predicate or a mask. The lowest lane wins.
fn elect(l: &mut Lowering) -> Lowered {
    let (results, is_predicate) = (vec![l.destination()?, l.destination()?], l.next_is_predicate());
    let candidates = l.inverted_source()?;
    l.warpwide(vec![candidates], results, move |inputs, outputs, mask| {
        let candidates = mask & if is_predicate { inputs[0].mask() } else { inputs[0][first_lane(mask)] };
        outputs[0] = Row::of_mask(candidates & candidates.wrapping_neg());
        outputs[1] = Row::splat(first_lane(candidates) as u32);
    });
    Ok(())
}

#[derive(Clone, Copy)]
enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// `SHFL p, d, value, lane, limits`. The limits are the last lane of a segment and, from bit 8, the segment's mask.
fn shuffle(l: &mut Lowering) -> Lowered {
    let modes = [("IDX", Shuffle::Index), ("UP", Shuffle::Up), ("DOWN", Shuffle::Down), ("BFLY", Shuffle::Butterfly)];
    let mode = l.required(&modes)?;
    let (in_range, result, inputs) = (l.destination()?, l.destination()?, [l.source()?, l.source()?, l.source()?]);
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            let [value, choice, limits] = inputs.map(|input| machine.registers.read(input));
            let (mut origins, mut valid) = (Row::ZERO, Row::ZERO);
            for index in 0..LANES {
                let (lane, choice, limits) = (index as i32, choice[index] as i32 & 31, limits[index] as i32);
                let segment = limits >> 8 & 31;
                let bound = lane & segment | limits & 31 & !segment;
                let origin = match mode {
                    Shuffle::Index => lane & segment | choice & !segment,
                    Shuffle::Up => lane - choice,
                    Shuffle::Down => lane + choice,
                    Shuffle::Butterfly => lane ^ choice,
                };
                let is_valid = if matches!(mode, Shuffle::Up) { origin >= bound } else { origin <= bound };
                (origins[index], valid[index]) = (if is_valid { origin } else { lane } as u32, truth(is_valid));
            }
            let shuffled = Row::from_fn(|lane| value[origins[lane] as usize % LANES]);
            machine.registers.write(result, &shuffled, mask);
            machine.registers.write(in_range, &valid, mask);
            Ok(())
        },
    );
    Ok(())
}

fn find_matches(l: &mut Lowering) -> Lowered {
    let needs_all = l.required(&[("ANY", false), ("ALL", true)])?;
    let width = l.choice(&[("U32", 1), ("U64", 2)]).unwrap_or(1);
    let (results, value) = (vec![l.optional_predicate_destination()?, l.destination()?], l.sources(width)?);
    l.warpwide(value, results, move |value, outputs, mask| {
        for lane in lanes(mask) {
            let matches = value.iter().fold(mask, |matches, word| matches & word.lanes_equal(word[lane]));
            outputs[0][lane] = truth(matches == mask);
            outputs[1][lane] = if needs_all && matches != mask { 0 } else { matches };
        }
    });
    Ok(())
}

fn reduce(l: &mut Lowering) -> Lowered {
    let signed = l.flag("S32");
    let combine: fn(u32, u32) -> u32 = match l.choice(&["OR", "XOR", "SUM", "MIN", "MAX"].map(|name| (name, name))) {
        Some("OR") => |a, b| a | b,
        Some("XOR") => |a, b| a ^ b,
        Some("SUM") => u32::wrapping_add,
        Some("MIN") if signed => |a, b| (a as i32).min(b as i32) as u32,
        Some("MAX") if signed => |a, b| (a as i32).max(b as i32) as u32,
        Some("MIN") => u32::min,
        Some("MAX") => u32::max,
        _ => |a, b| a & b,
    };
    let (result, value) = (l.destination()?, l.source()?);
    l.warpwide(vec![value], vec![result], move |inputs, outputs, mask| {
        outputs[0] = Row::splat(lanes(mask).map(|lane| inputs[0][lane]).reduce(combine).unwrap_or_default());
    });
    Ok(())
}
