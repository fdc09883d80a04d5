//! Inserted code touches only registers that exist and are at rest, and waits long enough for its own results.

use warpcount_sass::encode::STACK_POINTER;
use warpcount_sass::{Decoded, Flow, Register, RegisterSet, Timing};

use super::{Inserted, Pair, Violation, require};
use crate::budget::{HARDWARE_REGISTERS, untouchable, usable_registers, used};
use crate::pending::Pending;

// In cycles, and no smaller than what NVIDIA's compiler leaves.
const PROGRAM_SETTLED: u32 = 15;
const PREDICATE_OVERWRITE: u32 = 6;
const SCOREBOARD_VISIBLE: u32 = 2;

/// These read and write uniform registers this many cycles sooner than the rest of the uniform datapath writes them.
const EARLY_UNIFORM: ([&str; 3], u32) = (["UMOV", "ULDC", "VOTEU"], 7);

fn is_early(decoded: &Decoded) -> bool {
    EARLY_UNIFORM.0.contains(&decoded.mnemonic)
}

/// From issuing `producer` to issuing a `reader` of `register`; `None` stands for any instruction.
fn latency(producer: &Decoded, register: Register, reader: Option<&Decoded>) -> u32 {
    match (register, reader.filter(|reader| reader.mnemonic.starts_with('U'))) {
        (Register::General(_), _) => 6,
        (Register::Uniform(_), Some(_)) if is_early(producer) => 3,
        (Register::Uniform(_), Some(reader)) if is_early(reader) => EARLY_UNIFORM.1,
        (Register::Uniform(_), Some(_)) => 4,
        _ if producer.mnemonic == "ELECT" => 15,
        _ => 13,
    }
}

pub struct Hazards<'h, 'p, 'a> {
    pair: &'h Pair<'p, 'a>,
    used: RegisterSet,
    /// What no inserted instruction may write.
    forbidden: RegisterSet,
    /// What the prologue loads for good.
    constants: RegisterSet,
    /// Whether the prologue has loaded the stack pointer, which shows that R1 is one.
    has_stack: bool,
}

impl<'h, 'p, 'a> Hazards<'h, 'p, 'a> {
    pub fn new(pair: &'h Pair<'p, 'a>) -> Self {
        let used = used(pair.unit);
        let shared =
            used.iter().filter(|register| matches!(register, Register::Uniform(_) | Register::UniformPredicate(_)));
        let count = usable_registers(pair.unit).min(pair.function.registers.saturating_sub(HARDWARE_REGISTERS));
        let absent = (count as u8..u8::MAX).map(Register::General);
        let forbidden = untouchable(pair.unit) | shared.chain(absent).collect();
        Self { pair, used, forbidden, constants: RegisterSet::EMPTY, has_stack: false }
    }

    pub fn check(&mut self, index: usize, inserted: &[Inserted], program: &Pending) -> Result<(), Violation> {
        let (next, next_wait) = (&self.pair.unit.decoded[index], self.pair.unit.words[index].control().wait);
        let stack_pointer = RegisterSet::from_iter([Register::General(STACK_POINTER)]);
        // Before the first instruction nothing is in flight, and a loop back to it ends in a branch.
        let settled = if index == 0 { 0 } else { PROGRAM_SETTLED };
        let (mut program, mut own) = (program.clone(), Pending::default());
        let (mut cycle, mut waited, mut taken_at) = (0, 0, [None; 8]);
        let mut results: Vec<(u32, &Decoded)> = Vec::new();
        let mut written = RegisterSet::EMPTY;

        for Inserted { position, word, decoded } in inserted {
            let rule = |holds, text| require(holds, *position, text);
            let control = word.control();
            rule(matches!(decoded.flow, Flow::Next | Flow::Branch { .. }), "a probe changes the active lanes")?;
            let too_early = |number: usize| taken_at[number].is_some_and(|taken| cycle < taken + SCOREBOARD_VISIBLE);
            rule(!(0..6).any(|number| control.wait >> number & 1 != 0 && too_early(number)), "a wait comes too early")?;
            program.wait(control.wait);
            own.wait(control.wait);
            waited |= control.wait;

            rule(
                !decoded.writes.intersects(self.forbidden | self.constants),
                "a probe writes a register that it may not",
            )?;
            rule(index == 0 || !decoded.writes.intersects(stack_pointer), "a probe moves the stack pointer")?;
            self.has_stack |= decoded.writes.intersects(stack_pointer);
            rule(self.has_stack || !decoded.reads.intersects(stack_pointer), "a probe uses a stack that is not there")?;
            // What the next instruction reads is as ready for us as for it, once we have waited as it does.
            let ready = if waited & next_wait == next_wait { next.reads } else { RegisterSet::EMPTY };
            let inherited = (decoded.reads & self.used) - written - stack_pointer;
            let needs_rest = (inherited - ready) | decoded.writes;
            rule(
                !(needs_rest - stack_pointer).intersects(program.all()),
                "a register of the kernel is still in flight",
            )?;
            rule(cycle >= settled || (inherited - ready).is_empty(), "a register of the kernel is read too early")?;
            let overwritten = decoded.writes & self.used;
            let rest =
                if overwritten.intersects(RegisterSet::GENERAL) { settled } else { settled.min(PREDICATE_OVERWRITE) };
            rule(cycle >= rest || overwritten.is_empty(), "a register of the kernel is written too early")?;

            let unfinished = own.all() - stack_pointer;
            rule(!decoded.writes.intersects(unfinished), "a probe overwrites a register that it has in flight")?;
            rule(
                !decoded.reads.intersects(unfinished - own.unwatched_reads),
                "a probe reads a result that it has not waited for",
            )?;
            let overtakes = |&(issued, earlier): &(u32, &Decoded)| {
                earlier.writes.intersects(decoded.writes) && !is_early(earlier) && cycle < issued + EARLY_UNIFORM.1
            };
            rule(!(is_early(decoded) && results.iter().any(overtakes)), "a write overtakes an earlier one")?;
            for register in (decoded.reads & written).iter() {
                let producer = results.iter().rfind(|(_, producer)| producer.writes.contains(register));
                let is_too_soon = producer.is_some_and(|&(issued, producer)| {
                    producer.timing == Timing::Fixed && cycle < issued + latency(producer, register, Some(decoded))
                });
                rule(!is_too_soon, "a probe reads a result too early")?;
            }

            own.issue(control, decoded);
            for number in control.read_scoreboard.into_iter().chain(control.write_scoreboard) {
                taken_at[usize::from(number)] = Some(cycle);
            }
            results.push((cycle, decoded));
            written |= decoded.writes;
            cycle += u32::from(control.stall);
        }

        if index == 0 {
            self.constants = own.unwatched_reads - self.used;
        }
        let end = self.pair.position(index);
        require((own.all() - self.constants).is_empty(), end, "a probe leaves a register in flight")?;
        let is_late = |&(issued, producer): &(u32, &Decoded)| {
            let mut theirs = (producer.writes & self.used).iter();
            producer.timing == Timing::Fixed
                && theirs.any(|register| cycle < issued + latency(producer, register, None))
        };
        require(!results.iter().any(is_late), end, "the kernel goes on before a probe's last write is done")
    }
}
