//! Moves and selections between the register files.

use warpcount_sass::listing::{File, Value};

use super::{Lowered, Lowering};
use crate::rows::{Destination, Row, Source, first_lane, truth};
use crate::simd::{Action, vectorize};

/// `P0` to `P6`.
const PREDICATES: u8 = 7;
const BYTES: [(&str, u32); 4] = [("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24)];

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "MOV" => plain_move(l),
        "SEL" => select(l),
        "R2UR" => to_uniform(l),
        "P2R" | "UP2UR" => from_predicates(l),
        "R2P" | "UR2UP" => to_predicates(l),
        "RPCMOV" => saved_address(l),
        _ => return None,
    })
}

pub fn copy(from: Source, to: Destination) -> Action {
    vectorize(
        #[inline(always)]
        move |machine, mask| {
            let value = *machine.registers.read(from);
            machine.registers.write(to, &value, mask);
            Ok(())
        },
    )
}

impl Lowering<'_> {
    pub fn copy(&mut self, from: Source, to: Destination) {
        // Unoptimized code is full of `MOV R4, R4`.
        if from != to.source() && to != Destination::DISCARD {
            self.effects.steps.push(copy(from, to));
            if from.constant && self.data_registers.contains(&to) {
                self.effects.constant_moves.push((to, from));
            }
        }
    }

    /// The first of `choices` where `condition` holds, or with `flip` where it does not.
    pub fn select(&mut self, condition: Source, flip: u32, choices: [Source; 2], result: Destination) {
        let [a, b] = if flip == 0 { choices } else { [choices[1], choices[0]] };
        self.vectorized([condition, a, b], [result], |[condition, a, b]| [b ^ (a ^ b) & condition]);
    }
}

fn width(l: &mut Lowering) -> u8 {
    l.choice(&[("32", 1), ("64", 2)]).unwrap_or(1)
}

fn plain_move(l: &mut Lowering) -> Lowered {
    let width = width(l);
    for (to, from) in l.destinations(width)?.into_iter().zip(l.sources(width)?) {
        l.copy(from, to);
    }
    Ok(())
}

fn select(l: &mut Lowering) -> Lowered {
    let width = width(l);
    let (results, a, b, (condition, flip)) =
        (l.destinations(width)?, l.sources(width)?, l.sources(width)?, l.invertible()?);
    for (part, result) in results.into_iter().enumerate() {
        l.select(condition, flip, [a[part], b[part]], result);
    }
    Ok(())
}

/// Takes the first enabled lane's value. The predicate tells the lanes that had another; with `.OR` it adds them.
fn to_uniform(l: &mut Lowering) -> Lowered {
    // The compiler asks for this where just one lane is enabled.
    l.ignore(&["BROADCAST"]);
    let accumulate = l.flag("OR");
    let (differs, result, source) = (l.optional_predicate_destination()?, l.destination()?, l.source()?);
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            let registers = &mut machine.registers;
            let value = registers.read(source)[first_lane(mask)];
            if differs != Destination::DISCARD {
                let before = if accumulate { registers.read(differs.source()).mask() } else { 0 };
                let others = Row::of_mask(before | !registers.read(source).lanes_equal(value));
                registers.write(differs, &others, mask);
            }
            registers.write(result, &Row::splat(value), mask);
            Ok(())
        },
    );
    Ok(())
}

fn predicate_file(l: &mut Lowering) -> Lowered<File> {
    match l.plain()? {
        Value::Name("PR") => Ok(File::Predicate),
        Value::Name("UPR") => Ok(File::UniformPredicate),
        _ => Err("this kind of operand".into()),
    }
}

/// The listing leaves out a mask that has them all.
fn chosen_predicates(l: &mut Lowering) -> Lowered<u8> {
    Ok(if l.peek().is_some() { l.integer()? as u8 } else { u8::MAX })
}

/// `P2R d, PR, a, mask` is `a` with the chosen predicates in the bits of one byte.
fn from_predicates(l: &mut Lowering) -> Lowered {
    let shift = l.choice(&BYTES).unwrap_or(0);
    let (result, file) = (l.destination()?, predicate_file(l)?);
    let (mut value, chosen) = (if l.peek().is_some() { l.source()? } else { Source::ZERO }, chosen_predicates(l)?);
    for number in (0..8).filter(|number| chosen >> number & 1 != 0) {
        let predicate = if number < PREDICATES { l.layout.register(file, number, 0).source() } else { Source::ZERO };
        let bit = 1 << number << shift;
        value = l.derive([value, predicate], move |[value, predicate]| value & !bit | predicate & bit);
    }
    l.copy(value, result);
    Ok(())
}

fn to_predicates(l: &mut Lowering) -> Lowered {
    let (file, (value, shift)) = (predicate_file(l)?, l.suffixed_source(&BYTES, Some(0))?);
    let chosen = chosen_predicates(l)?;
    for number in (0..PREDICATES).filter(|number| chosen >> number & 1 != 0) {
        let (predicate, bit) = (l.written_register(file, number, 0), 1 << number << shift);
        l.vectorized([value], [predicate], move |[value]| [truth(value & bit != 0)]);
    }
    Ok(())
}

/// A running lane has no use for its saved program counter, so the compiler borrows it as a spare register.
fn saved_address(l: &mut Lowering) -> Lowered {
    l.required(&[("32", ())])?;
    let half = |l: &mut Lowering| match l.plain()? {
        Value::Name("Rpc.LO") => Ok(l.layout.saved_address(0)),
        Value::Name("Rpc.HI") => Ok(l.layout.saved_address(1)),
        _ => Lowered::Err("this kind of operand".into()),
    };
    let (to, from) = if let Some(Value::Name(_)) = l.peek() {
        (half(l)?, l.source()?)
    } else {
        (l.destination()?, half(l)?.source())
    };
    l.copy(from, to);
    Ok(())
}
