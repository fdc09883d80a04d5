//! Division and remainder, for which a GPU has no instruction: each becomes ten to a hundred.
//!
//! The PTX says exactly which those are. Without it, each sequence is known by one of its instructions, and is taken to
//! have the usual length.

use std::collections::HashMap;

use warpcount_metrics::figures::grouped;
use warpcount_profile::{Function, is_helper};

use super::kernel::{Subject, Suspects, heaviest};
use super::step::Step;
use super::{Finding, Kind};

/// In percent.
const LEAST_SHARE: f64 = 20.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operands {
    Integer,
    Float,
    Double,
}

/// The instructions that a kernel's divisions are made of.
pub(super) struct Divisions {
    pub suspects: Suspects,
    slots: HashMap<Operands, f64>,
}

impl Divisions {
    pub fn of(subject: &Subject<'_>) -> Self {
        let mut divisions = Self { suspects: Suspects::default(), slots: HashMap::new() };
        let mut ptx_lines = HashMap::new();
        for (index, step) in subject.executed() {
            let function = step.function;
            let routine = function.routine_at(step.instruction.offset).map_or(&function.name, |routine| &routine.name);
            let part = if is_helper(routine) {
                of_helper(routine).map(Part::single)
            } else if function.ptx.is_empty() {
                of_sequence(step)
            } else {
                let lines = ptx_lines.entry(&function.name).or_insert_with(|| dividing_lines(function));
                step.instruction.ptx_line.and_then(|line| lines.get(&line).copied()).map(Part::single)
            };
            if let Some(Part { operands, instructions }) = part {
                let slots = step.slots() * instructions;
                divisions.suspects.0.insert(index, slots);
                *divisions.slots.entry(operands).or_default() += slots;
            }
        }
        divisions
    }
}

/// What one instruction stands for.
struct Part {
    operands: Operands,
    instructions: f64,
}

impl Part {
    fn single(operands: Operands) -> Self {
        Self { operands, instructions: 1.0 }
    }
}

pub(super) fn find(subject: &Subject<'_>, divisions: &Divisions) -> Option<Finding> {
    let suspects = &divisions.suspects;
    if subject.share(suspects.slots()) < LEAST_SHARE {
        return None;
    }
    let slots = |operands| divisions.slots.get(&operands).copied().unwrap_or(0.0);
    let all = [Operands::Integer, Operands::Float, Operands::Double];
    let (name, remedy) = match heaviest(all.into_iter().map(|it| (it, slots(it))))? {
        Operands::Integer => (
            "integers",
            "Make the divisor a compile-time constant or a power of two, keep indices in 32 bits, or avoid the division \
             with a two-dimensional grid or a running index.",
        ),
        Operands::Float => (
            "floats",
            "Multiply by a reciprocal that is computed once, or use __fdividef or -prec-div=false if two units in the \
             last place do not matter.",
        ),
        Operands::Double => ("doubles", "Multiply by a reciprocal that is computed once, or divide floats."),
    };
    let about = if subject.steps[0].function.ptx.is_empty() { "about " } else { "" };
    let evidence = format!(
        "A GPU has no instruction that divides, and dividing {name} took {about}{} warp instructions.",
        grouped(suspects.slots() as u64)
    );
    Some(subject.finding_among(Kind::SlowDivision, suspects, evidence, remedy))
}

/// Such as `__cuda_sm20_rem_u64` and `__cuda_sm3x_div_rn_noftz_f32_slowpath`.
fn of_helper(name: &str) -> Option<Operands> {
    let words: Vec<_> = name.split('_').collect();
    let divides = words.iter().any(|word| matches!(*word, "div" | "rem" | "rcp" | "dblrcp"));
    divides.then(|| if words.contains(&"dblrcp") { Operands::Double } else { of_type(&words) })
}

fn of_type(words: &[&str]) -> Operands {
    match words.iter().find(|word| matches!(**word, "f32" | "f64")) {
        Some(&"f32") => Operands::Float,
        Some(_) => Operands::Double,
        None => Operands::Integer,
    }
}

/// The whole sequence, for the one instruction that marks it.
fn of_sequence(step: &Step<'_>) -> Option<Part> {
    match step.family() {
        "FCHK" => Some(Part { operands: Operands::Float, instructions: 9.0 }),
        "I2F" if step.has_modifier("RP") && !step.opcode.contains("64") => {
            Some(Part { operands: Operands::Integer, instructions: 17.0 })
        }
        "MUFU" if step.has_modifier("RCP64H") => Some(Part { operands: Operands::Double, instructions: 14.0 }),
        _ => None,
    }
}

/// Approximate division is fast, and so is that of integers by a constant.
fn dividing_lines(function: &Function) -> HashMap<u32, Operands> {
    let lines =
        function.ptx.iter().flat_map(|definition| (definition.first_line..u32::MAX).zip(definition.text.lines()));
    let dividing = lines.filter_map(|(number, text)| {
        let opcode: Vec<_> = text.split_whitespace().find(|word| !word.starts_with('@'))?.split('.').collect();
        let is_exact =
            matches!(opcode[0], "div" | "rem" | "rcp") && !opcode.iter().any(|it| matches!(*it, "approx" | "full"));
        let by_constant = text.rsplit(',').next()?.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let operands = of_type(&opcode);
        (is_exact && !(by_constant && operands == Operands::Integer)).then_some((number, operands))
    });
    dividing.collect()
}
